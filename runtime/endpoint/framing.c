#include "runtime/endpoint/framing.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/node/fatal_rows.h"
#include "runtime/node/log.h"
#include "runtime/node/missing_feature.h"

#define SIO_LONGEST_OPEN_ROW (2 * SIO_SECOND)

enum { SIO_LEAST_HOLE = 4 }; /* Fewer NULs within a row are part of its text. */

/* Passes over a line of a row that is too long, as it comes, keeping it only in the file of rejects. */
static const char *sio_source_discard(SioSource *source, const char *next, const char *end)
{
    const char *newline = memchr(next, '\n', (size_t)(end - next)), *after = newline ? newline + 1 : end;
    if (source->rejects.owner)
        sio_write_text(&source->rejects.buffer, sio_text_between(next, after));
    source->is_discarding = !newline;
    source->line += newline != NULL;
    return after;
}

static const char *sio_source_refuse_row(SioSource *source, const char *next, const char *end)
{
    SioSlice line;
    sio_next_line(next, end, true, &line);
    source->is_discarding = true;
    source->stops_on_error |= !sio_endpoint_format(&source->endpoint)->has_lines && !sio_source_is_live(source);
    sio_source_reject(source, source->line, line, SIO_ROW_IS_TOO_LONG);
    return next + line.length;
}

/* Reads the text as if it ended at `cut`. */
static void sio_source_read_to(SioSource *source, const char *next, const char *cut, bool is_last)
{
    char rest[SIO_TEXT_PADDING];
    memcpy(rest, cut, sizeof rest);
    memset((char *)cut, 0, sizeof rest);
    if (next < cut)
        source->formats[source->endpoint.format].kind->read(source, source->formats[source->endpoint.format].reader,
                                                            next, cut, is_last);
    memcpy((char *)cut, rest, sizeof rest);
}

/* The end of the lines that are held in an open row, or NULL if there are none. */
static const char *sio_source_open_lines(const SioSource *source)
{
    const SioWriter *text = &source->text;
    size_t size = text->size - source->decoder.held;
    char opener = sio_endpoint_format(&source->endpoint)->opens_long_row;
    bool may_be_open = size > 0 && opener && memchr(text->start, opener, size);
    const char *newline = may_be_open ? memrchr(text->start, '\n', size) : NULL;
    return newline ? newline + 1 : NULL;
}

SIO_API void sio_source_close_open_lines(SioSource *source)
{
    sio_writer_reserve(&source->text, SIO_TEXT_PADDING);
    const char *end = sio_source_open_lines(source);
    source->open_since = 0;
    if (!end || sio_source_has_failed(source))
        return;
    source->rows_span_lines = false;
    sio_source_read_to(source, source->text.start, end, true);
    source->row = (SioSlice){0};
    sio_writer_drop_front(&source->text, (size_t)(end - source->text.start));
    sio_output_flush(&source->rejects);
}

SIO_API void sio_source_watch_open_row(SioSource *source)
{
    if (!sio_source_open_lines(source))
        source->open_since = 0;
    else if (!source->open_since || source->connection->has_backlog)
        source->open_since = source->arrival;
    else if (source->arrival - source->open_since > SIO_LONGEST_OPEN_ROW)
        sio_source_close_open_lines(source);
}

/* Reads up to the last line that was fatal before the restart, and rejects each such line. */
static const char *sio_source_pass_fatal_rows(SioSource *source, const char *next, const char *end, bool is_last)
{
    SioSlice line;
    for (const char *start = next, *after; start < end && (after = sio_next_line(start, end, is_last, &line));
         start = after) {
        if (!sio_fatal_rows_match(source->input.component.node, line))
            continue;
        sio_source_read_to(source, next, start, false);
        sio_source_reject(source, source->line++, line, SIO_ROW_WAS_FATAL);
        next = after;
    }
    return next;
}

/* A power cut leaves a hole of NULs in a log, after a whole row or part of one; and some firmware ends each message
 * with one. `out` is where the text before them now ends. Returns where what follows them is to go. */
static char *sio_source_close_hole(SioSource *source, char *out, size_t size, const char *after, bool may_go_on)
{
    const char *start = source->text.start;
    SioNuls nuls = sio_endpoint_format(&source->endpoint)->nuls;
    bool ends_row = after ? *after == '\n' || *after == '\r' : !may_go_on;
    if (out == start || out[-1] == '\n' || (ends_row && nuls != SIO_NULS_ARE_TEXT))
        return out;
    if (nuls == SIO_NULS_END_ROW) {
        *out = '\n';
        return out + 1;
    }
    if (nuls == SIO_NULS_ARE_TEXT || size < SIO_LEAST_HOLE || !after) {
        size = nuls == SIO_NULS_SPOIL_ROW && size > SIO_LEAST_HOLE ? SIO_LEAST_HOLE : size;
        return (char *)memset(out, 0, size) + size;
    }
    const char *newline = memrchr(start, '\n', (size_t)(out - start)), *row = newline ? newline + 1 : start;
    sio_source_reject(source, source->line + sio_count_lines(start, row), sio_text_between(row, out),
                      "NUL bytes cut this row short");
    return (char *)row;
}

static void sio_source_remove_padding(SioSource *source, char *out, bool is_last)
{
    SioWriter *text = &source->text;
    const char *next = out, *end = text->start + text->size - source->decoder.held;
    while (next < end) {
        const char *after = next;
        while (after < end && !*after)
            after++;
        out = sio_source_close_hole(source, out, (size_t)(after - next), after < end ? after : NULL, !is_last);
        next = memchr(after, '\0', (size_t)(end - after));
        next = next ? next : end;
        out = (char *)memmove(out, after, (size_t)(next - after)) + (next - after);
    }
    sio_writer_commit(text, (char *)memmove(out, end, source->decoder.held) + source->decoder.held);
}

/* A small node that cannot convert an encoding leaves a live source's text as it is, to be rejected row by row. */
static bool sio_source_decode(SioSource *source, size_t fresh, bool is_last)
{
    SioWriter *text = &source->text;
    const SioFormatTraits *format = sio_endpoint_format(&source->endpoint);
    if (format->is_binary)
        return true;
    const char *problem = sio_decode(&source->decoder, text, fresh, is_last);
    if (SIO_UNLIKELY(problem) && sio_source_is_live(source)) {
        sio_source_reject(source, source->line, sio_writer_text(text), problem);
        text->size = source->decoder.held = 0;
    } else if (SIO_UNLIKELY(problem)) {
        sio_source_fail(source, source->line, problem);
    }
    char *hole =
        text->size > 0 && format->has_lines ? memchr(text->start, '\0', text->size - source->decoder.held) : NULL;
    if (SIO_UNLIKELY(hole) && !problem)
        sio_source_remove_padding(source, hole, is_last);
    return source->decoder.encoding <= SIO_ENCODING_UTF8 || sio_source_is_live(source) ||
           SIO_REQUIRE(source->input.component.node, SPELLINGS);
}

static const char *sio_source_skip_lines(SioSource *source, const char *next, const char *end)
{
    for (const char *newline; source->line <= source->skipped_lines; next = newline + 1, source->line++)
        if (!(newline = memchr(next, '\n', (size_t)(end - next))))
            return end;
    return next;
}

static void sio_source_warn_of_hour(SioSource *source)
{
    for (SioTimeColumn *column = source->spelling.columns; column < source->spelling.columns + SIO_TIME_COLUMNS;
         column++) {
        if (column->history.is_unsure)
            sio_log(
                source->endpoint.node,
                "%s: warning: the hour that happens twice is before line %lld, and the rows do not show for sure which "
                "of the two each is in; times with an offset would",
                source->input.path, (long long)source->line);
        column->history.is_unsure = false;
    }
}

SIO_API void sio_source_deliver(SioSource *source, size_t fresh, bool is_last)
{
    SioWriter *text = &source->text;
    SioFormat format = source->endpoint.format;
    source->input.component.node->has_changed = true;
    if (!sio_source_decode(source, fresh, is_last))
        return;
    memset(sio_writer_reserve(text, SIO_TEXT_PADDING), 0, SIO_TEXT_PADDING);
    const char *next = text->start, *end = next + text->size - source->decoder.held;
    if (SIO_UNLIKELY(source->line <= source->skipped_lines))
        next = sio_source_skip_lines(source, next, end);
    if (SIO_HAS(STATE) && source->input.component.node->fatal_rows.size > 0)
        next = sio_source_pass_fatal_rows(source, next, end, is_last);
    while (!sio_source_has_failed(source)) {
        if (source->is_discarding)
            next = sio_source_discard(source, next, end);
        next = source->formats[format].kind->read(source, source->formats[format].reader, next, end, is_last);
        if ((size_t)(end - next) <= source->longest_row || sio_source_has_failed(source))
            break;
        next = sio_source_refuse_row(source, next, end);
    }
    if (SIO_IF(SPELLINGS, source->spelling.zone.rules))
        sio_source_warn_of_hour(source);
    source->row = (SioSlice){0};
    source->open_since = next > text->start ? 0 : source->open_since;
    sio_writer_drop_front(text, (size_t)(next - text->start));
    sio_output_flush(&source->rejects);
}

SIO_API void sio_source_start_afresh(SioSource *source)
{
    const SioFormatKind *kind = source->formats[source->endpoint.format].kind;
    source->text.size = 0;
    source->decoder = source->first_decoder;
    source->is_discarding = source->rows_span_lines = false;
    if (kind->restart)
        kind->restart(source->formats[source->endpoint.format].reader);
}
