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
            source->on_text(source->input.context, sio_slice_from_bytes(source->input.component.node->instance,
                                                                        line.start, (size_t)line.length));
        else
            sio_source_reject(source, source->line, line, "the line is not UTF-8; set encoding=");
    }
    return next;
}

SIO_API void sio_source_on_line(SioSource *source, SioOnText *on_line)
{
    static const SioFormatKind kind = {.read = sio_read_lines};
    source->on_text = on_line;
    sio_source_add_reader(source, SIO_FORMAT_LINES, &kind, NULL);
}
