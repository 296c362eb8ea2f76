#include "runtime/format/jsonl/jsonl.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/json/json.h"
#include "runtime/format/jsonl/pattern_simd.h"
#include "runtime/format/rejection.h"
#include "runtime/format/source_reader.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

enum { SIO_ROWS_BEFORE_WARNING = 1000 }; /* On a live source, which has no end to wait for. */

/* The place in an item of the array that is too long, and is being passed over. */
typedef struct {
    int64_t depth;
    bool is_on, in_string, is_escaped;
} SioSkip;

typedef struct {
    SioSource *source;
    SioJson json;
    SioSkip skip;
    SioOnJson *on_row;
    bool is_array;
    bool may_be_one_array; /* Until the first value is seen. */
    SioCsv *batches;       /* Or NULL. */
    const char *starts[SIO_BATCH_ROWS + 1];
    bool has_warned;      /* Of the fields that are never there. */
    size_t room;          /* How many rows the next batch tries for. */
    size_t pause, waited; /* How many rows go singly before a pattern is tried again. */
} SioJsonl;

static SIO_COLD void sio_jsonl_reject(SioSource *source, const SioJsonl *jsonl)
{
    char problem[SIO_PROBLEM_SIZE];
    sio_json_explain(&jsonl->json, "", problem, sizeof problem);
    sio_source_reject(source, source->line, source->row, problem);
}

static inline void sio_jsonl_row(SioSource *source, SioJsonl *jsonl, SioSlice row)
{
    sio_json_reset(&jsonl->json, source->row = row);
    jsonl->on_row(source->input.context, &jsonl->json);
    if (SIO_UNLIKELY(sio_json_failed(&jsonl->json)))
        sio_jsonl_reject(source, jsonl);
}

/* The first comma or closing bracket that is outside every string and bracket; or NULL. */
static SIO_NOINLINE const char *sio_find_item_end(const char *next, const char *end, bool stops_at_comma)
{
    for (int64_t depth = 0; next < end; next++) {
        if (*next == '"') {
            while (++next < end && *next != '"' && *next != '\n')
                next += *next == '\\';
        } else if (*next == '[' || *next == '{') {
            depth++;
        } else if (*next == ']' || *next == '}' ? depth-- == 0 : *next == ',' && depth == 0 && stops_at_comma) {
            return next;
        }
    }
    return NULL;
}

/* Returns the item's end, or that of the text. Only the file of rejects keeps it. */
static SIO_COLD const char *sio_jsonl_skip(SioSource *source, SioSkip *skip, const char *start, const char *end)
{
    const char *next = start;
    for (; next < end && (skip->in_string || skip->depth > 0 || (*next != ',' && *next != ']')); next++) {
        if (!skip->in_string)
            skip->depth += (*next == '[' || *next == '{') - (*next == ']' || *next == '}');
        skip->in_string ^= *next == '"' && !skip->is_escaped;
        skip->is_escaped = *next == '\\' && !skip->is_escaped;
        source->line += *next == '\n';
    }
    skip->is_on = next == end;
    if (source->rejects.owner) {
        sio_write_text(&source->rejects.buffer, sio_text_between(start, next));
        sio_write_literal(&source->rejects.buffer, "\n", !skip->is_on);
    }
    source->rows_span_lines = skip->is_on || *next == ',';
    return next + !skip->is_on;
}

static SIO_COLD const char *sio_jsonl_refuse_item(SioSource *source, SioJsonl *jsonl, const char *next, const char *end)
{
    size_t kept = source->rejects.buffer.size;
    sio_source_reject(source, source->line, sio_text_between(next, end), SIO_ROW_IS_TOO_LONG);
    source->rejects.buffer.size = kept;
    jsonl->skip = (SioSkip){0};
    return sio_jsonl_skip(source, &jsonl->skip, next, end);
}

/* Each reader of a row returns its end, or NULL if it is not yet whole. */
static const char *sio_jsonl_item(SioSource *source, SioJsonl *jsonl, const char *next, const char *end, bool is_last)
{
    const char *stop = sio_find_item_end(next, end, true);
    if (!stop && !is_last)
        return (size_t)(end - next) > source->longest_row ? sio_jsonl_refuse_item(source, jsonl, next, end) : NULL;
    SioSlice item = sio_text_trim(sio_text_between(next, stop ? stop : end));
    if (!stop)
        sio_source_reject(source, source->line, item, "the file ends before its array does");
    else if (item.length > 0 || *stop != ']')
        sio_jsonl_row(source, jsonl, item);
    source->rows_span_lines = stop && *stop == ',';
    source->line += sio_count_lines(next, stop ? stop : end);
    return stop ? stop + 1 : end;
}

/* A value that is laid out over several lines starts with a bracket alone, and goes on indented. */
static SIO_COLD const char *sio_jsonl_block(SioSource *source, SioJsonl *jsonl, const char *next, const char *close)
{
    sio_jsonl_row(source, jsonl, sio_text_between(next, close + 1));
    source->line += sio_count_lines(next, close);
    return close + 1;
}

static const char *sio_jsonl_line(SioSource *source, SioJsonl *jsonl, const char *next, const char *end, bool is_last)
{
    SioSlice line;
    const char *after = sio_next_line(next, end, is_last, &line);
    if (!after)
        return NULL;
    if (SIO_UNLIKELY(line.length == 1 && (*next == '{' || *next == '[') && (after == end || sio_is_space(*after)))) {
        const char *close = sio_find_item_end(after, end, false);
        if (close || !is_last)
            return close ? sio_jsonl_block(source, jsonl, next, close) : NULL;
    }
    if (!sio_source_is_comment(source, next))
        sio_jsonl_row(source, jsonl, line);
    source->line++;
    return after;
}

/* An array with more after it is only the first row. */
static SIO_COLD bool sio_is_one_array(const char *next, const char *end)
{
    if (*next != '[')
        return false;
    const char *close = sio_find_item_end(next + 1, end, false);
    return !close || sio_text_trim(sio_text_between(close + 1, end)).length == 0;
}

/* Returns false unless the message is one value that is laid out over several lines, in any way. */
static bool sio_jsonl_message(SioSource *source, SioJsonl *jsonl, const char *next, const char *end)
{
    SioSlice text = sio_text_trim(sio_text_between(next, end));
    if (!memchr(text.start, '\n', (size_t)text.length) ||
        !(*text.start == '{' || (*text.start == '[' && jsonl->is_array)) ||
        sio_find_item_end(text.start + 1, end, false) != text.start + text.length - 1)
        return false;
    sio_jsonl_row(source, jsonl, text);
    return true;
}

/* Reads batches of the rows that are written like `sample`. When rows differ often, it tries for fewer, and seldom. */
static SIO_NOINLINE const char *sio_jsonl_batches(SioSource *source, SioJsonl *jsonl, const char *sample,
                                                  const char *next, const char *end)
{
    enum { FEW_ROWS = 8, LONGEST_PAUSE = 1024 };
    SioLinePattern pattern;
    int64_t first_line = source->line;
    bool is_going = sio_pattern_cut(&pattern, jsonl->batches, &source->spelling, sample);
    while (is_going && !sio_source_has_failed(source)) {
        size_t found = jsonl->room + FEW_ROWS < SIO_BATCH_ROWS ? jsonl->room + FEW_ROWS : SIO_BATCH_ROWS;
        size_t rows = sio_pattern_read(&pattern, next, end, &found, jsonl->starts);
        sio_csv_call_back(jsonl->batches, rows);
        source->line += (int64_t)rows;
        next = jsonl->starts[rows];
        is_going = rows == found && rows > 0;
        jsonl->room = rows < found ? rows : jsonl->room + rows < SIO_BATCH_ROWS ? jsonl->room + rows : SIO_BATCH_ROWS;
    }
    jsonl->pause = source->line - first_line >= FEW_ROWS ? 0 : (2 * jsonl->pause + 1) % LONGEST_PAUSE;
    jsonl->waited = 0;
    return next;
}

/* A run of lines that each hold an object, with nothing else to look out for. */
static const char *sio_jsonl_objects(SioSource *source, SioJsonl *jsonl, const char *next, const char *end)
{
    for (const char *stop; next[0] == '{' && next[1] == '"' && !sio_source_has_failed(source) &&
                           (stop = memchr(next, '\n', (size_t)(end - next)));) {
        const char *row = next;
        sio_jsonl_row(source, jsonl, sio_text_between(row, stop - (stop[-1] == '\r')));
        source->line++;
        next = stop + 1;
        if (SIO_HAS(SPEED) && jsonl->batches && jsonl->waited++ >= jsonl->pause && !sio_json_failed(&jsonl->json) &&
            !jsonl->json.has_loose_key && next - source->text.start >= SIO_BLOCK_MARGIN &&
            end - next >= SIO_BLOCK_LEAST_TEXT)
            next = sio_jsonl_batches(source, jsonl, row, next, end);
    }
    return next;
}

static const char *sio_jsonl_read(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    SioJsonl *jsonl = reader;
    if (SIO_UNLIKELY(!jsonl->has_warned && source->line > SIO_ROWS_BEFORE_WARNING) && source->input.origin.cannot_end) {
        sio_json_warn_of_absence(&jsonl->json);
        jsonl->has_warned = true;
    }
    if (sio_source_has_messages(source) && sio_jsonl_message(source, jsonl, next, end))
        return end;
    if (SIO_UNLIKELY(jsonl->skip.is_on))
        next = sio_jsonl_skip(source, &jsonl->skip, next, end);
    while (!sio_source_has_failed(source)) {
        for (; next < end && sio_is_space(*next); next++)
            source->line += *next == '\n';
        if (next == end && !(is_last && source->rows_span_lines))
            break;
        if (SIO_UNLIKELY(*next == '\xEF') && end - next >= 3 && memcmp(next, "\xEF\xBB\xBF", 3) == 0) {
            next += 3; /* Files were joined. */
            continue;
        }
        if (SIO_UNLIKELY(jsonl->may_be_one_array) && !sio_source_is_comment(source, next)) {
            jsonl->may_be_one_array = false;
            source->rows_span_lines = sio_is_one_array(next, end);
            next += source->rows_span_lines;
            continue;
        }
        const char *after = source->rows_span_lines ? sio_jsonl_item(source, jsonl, next, end, is_last)
                                                    : sio_jsonl_line(source, jsonl, next, end, is_last);
        if (!after)
            break;
        next = source->rows_span_lines ? after : sio_jsonl_objects(source, jsonl, after, end);
    }
    return next;
}

static SioInputRow sio_jsonl_row_at(const void *reader, size_t place)
{
    const SioJsonl *jsonl = reader;
    SioInputRow row = {.line = jsonl->source->line + (int64_t)place};
    sio_next_line(jsonl->starts[place], jsonl->starts[place + 1], true, &row.text);
    return row;
}

static void sio_jsonl_restart(void *reader)
{
    SioJsonl *jsonl = reader;
    jsonl->may_be_one_array = !jsonl->is_array;
    jsonl->skip.is_on = false;
}

static void sio_jsonl_keep(void *reader, SioSnapshot *snapshot)
{
    SioJsonl *jsonl = reader;
    SIO_KEEP(snapshot, jsonl->may_be_one_array);
    SIO_KEEP(snapshot, jsonl->skip.is_on);
    SIO_KEEP(snapshot, jsonl->skip.depth);
    SIO_KEEP(snapshot, jsonl->skip.in_string);
    SIO_KEEP(snapshot, jsonl->skip.is_escaped);
}

static void sio_jsonl_destroy(void *reader)
{
    SioJsonl *jsonl = reader;
    if (!sio_source_has_failed(jsonl->source) && !jsonl->source->input.component.resumes)
        sio_json_warn_of_absence(&jsonl->json);
    sio_json_release(&jsonl->json);
    free(reader);
}

SIO_API void sio_jsonl_create(SioSource *source, SioOnJson *on_row, bool is_array, SioCsv *batches)
{
    static const SioFormatKind kind = {.read = sio_jsonl_read,
                                       .destroy = sio_jsonl_destroy,
                                       .restart = sio_jsonl_restart,
                                       .keep = SIO_IF(STATE, sio_jsonl_keep),
                                       .row = sio_jsonl_row_at};
    if (!SIO_HAS(JSONL))
        return;
    SioJsonl *jsonl = sio_allocate_zeroed(sizeof *jsonl);
    *jsonl = (SioJsonl){.source = source,
                        .batches = batches,
                        .json = {.spelling = &source->spelling, .is_padded = true},
                        .on_row = on_row,
                        .is_array = is_array,
                        .may_be_one_array = !is_array};
    sio_source_add_reader(source, SIO_FORMAT_JSONL, &kind, jsonl);
}
