#include "runtime/format/lines.h"

#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/format/source_reader.h"

static const char *sio_read_lines(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)reader;
    SioSlice line;
    for (const char *after;
         next < end && !sio_source_has_failed(source) && (after = sio_next_line(next, end, is_last, &line));
         next = after, source->line++) {
        if (sio_source_is_comment(source, next))
            continue;
        if (sio_utf8_is_valid(source->row = line))
            source->on_line(source->input.context, sio_slice_from_bytes(line.start, (size_t)line.length));
        else
            sio_source_reject(source, source->line, line, "the line is not UTF-8; set encoding=");
    }
    return next;
}

/* A regular file is one message; anything else gives one for each read. Only a broker's may be empty. */
static const char *sio_read_raw(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)reader;
    if ((next == end && !source->topic.start) || !(is_last || source->is_timed))
        return next;
    source->row = sio_text_between(next, end);
    source->on_raw(source->input.context, sio_slice_from_bytes(next, (size_t)(end - next)));
    return end;
}

SIO_API void sio_source_on_line(SioSource *source, SioOnText *on_line)
{
    static const SioFormatKind kind = {.read = sio_read_lines};
    source->on_line = on_line;
    sio_source_add_reader(source, SIO_FORMAT_LINES, &kind, NULL);
}

SIO_API void sio_source_on_raw(SioSource *source, SioOnText *on_message)
{
    static const SioFormatKind kind = {.read = sio_read_raw};
    source->on_raw = on_message;
    sio_source_add_reader(source, SIO_FORMAT_RAW, &kind, NULL);
}
