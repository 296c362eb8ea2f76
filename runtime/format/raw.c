#include "runtime/format/raw.h"

#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/format/source_reader.h"

/* A regular file is one message; anything else gives one for each read. Only a broker's may be empty. */
static const char *sio_read_raw(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)reader;
    if ((next == end && !source->topic.start) || !(is_last || source->is_timed))
        return next;
    source->row = sio_text_between(next, end);
    source->on_text(source->input.context,
                    sio_slice_from_bytes(source->input.component.node->instance, next, (size_t)(end - next)));
    return end;
}

SIO_API void sio_source_on_raw(SioSource *source, SioOnText *on_message)
{
    static const SioFormatKind kind = {.read = sio_read_raw};
    source->on_text = on_message;
    sio_source_add_reader(source, SIO_FORMAT_RAW, &kind, NULL);
}
