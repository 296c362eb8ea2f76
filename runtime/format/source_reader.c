#include "runtime/format/source_reader.h"

#include "runtime/core/text.h"

SIO_API void sio_source_add_reader(SioSource *source, SioFormat format, const SioFormatKind *kind, void *reader)
{
    source->formats[format].kind = kind;
    source->formats[format].reader = reader;
}

SIO_API bool sio_source_keeps_all_fields(const SioSource *source)
{
    return sio_node_state(source->input.component.node) || source->input.component.node->may_be_tapped;
}

SIO_API void sio_source_at_row(SioSource *source, size_t row)
{
    source->row_in_hand = row;
}

SIO_API const char *sio_next_line(const char *next, const char *end, bool is_last, SioSlice *line)
{
    const char *newline = memchr(next, '\n', (size_t)(end - next)), *stop = newline ? newline : end;
    *line = sio_text_between(next, stop - (stop > next && stop[-1] == '\r'));
    return newline ? newline + 1 : is_last ? end : NULL;
}

SIO_API int64_t sio_count_lines(const char *next, const char *end)
{
    int64_t count = 0;
    for (; (next = memchr(next, '\n', (size_t)(end - next))); next++)
        count++;
    return count;
}
