#include "runtime/core/wire.h"

/* Items that take no room on the wire are not bounded by the size of their frame. */
enum { SIO_MOST_EMPTY_ITEMS = 1 << 30 };

SIO_API void sio_put_fixed(SioWriter *writer, uint64_t value, size_t width)
{
    char *out = sio_writer_reserve(writer, width);
    for (size_t index = 0; index < width; index++)
        out[index] = (char)(value >> 8 * index);
    writer->size += width;
}

SIO_API void sio_put_float(SioWriter *writer, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    sio_put_fixed(writer, bits, sizeof bits);
}

SIO_API void sio_put_text(SioWriter *writer, SioSlice text)
{
    sio_put_count(writer, text.length);
    sio_write_text(writer, text);
}

SIO_API int64_t sio_get_fail(SioReader *reader)
{
    reader->next = reader->end;
    reader->has_failed = true;
    return 0;
}

SIO_API uint64_t sio_get_fixed(SioReader *reader, size_t width)
{
    if ((size_t)(reader->end - reader->next) < width)
        return (uint64_t)sio_get_fail(reader);
    uint64_t value = 0;
    for (size_t index = 0; index < width; index++)
        value |= (uint64_t)(unsigned char)reader->next[index] << 8 * index;
    reader->next += width;
    return value;
}

SIO_API int64_t sio_get_count(SioReader *reader, size_t item_size)
{
    uint64_t count = sio_get_varint(reader);
    size_t most = item_size > 0 ? (size_t)(reader->end - reader->next) / item_size : SIO_MOST_EMPTY_ITEMS;
    return count <= most ? (int64_t)count : sio_get_fail(reader);
}

SIO_API double sio_get_float(SioReader *reader)
{
    uint64_t bits = sio_get_fixed(reader, sizeof bits);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SIO_API SioSlice sio_get_view(SioReader *reader)
{
    int64_t size = sio_get_count(reader, 1);
    reader->next += size;
    return sio_slice_literal(reader->next - size, size);
}

SIO_API SioSlice sio_get_text(SioInstance *instance, SioReader *reader)
{
    SioSlice view = sio_get_view(reader);
    return sio_slice_from_bytes(instance, view.start, (size_t)view.length);
}
