#include "runtime/format/text.h"

#include "runtime/core/text.h"
#include "runtime/format/rejection.h"

static const char *sio_read_whole_text(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)reader;
    bool is_message = source->topic.start || source->payload.start;
    if (!is_last || (next == end && sio_source_is_live(source) && !is_message))
        return next;
    SioSlice text = source->row = sio_text_between(next, end);
    if (sio_utf8_is_valid(text))
        source->on_text(source->input.context,
                        sio_slice_from_bytes(source->endpoint.node->instance, next, (size_t)text.length));
    else
        sio_source_reject(source, source->line, text, SIO_TEXT_IS_NOT_UTF8);
    return end;
}

static void sio_configure_whole_text(SioSource *source, void *reader)
{
    (void)reader;
    if (source->endpoint.scheme == SIO_CONNECTOR_file && sio_option_switch(&source->endpoint, "follow") > 0)
        sio_option_refuse(&source->endpoint, "follow",
                          "`text` waits for the end of a file; follow one with format=lines");
}

SIO_API void sio_source_on_whole_text(SioSource *source, SioOnText *on_text)
{
    static const SioFormatKind kind = {.read = sio_read_whole_text, .configure = sio_configure_whole_text};
    source->on_text = on_text;
    sio_source_add_reader(source, SIO_FORMAT_TEXT, &kind, NULL);
}
