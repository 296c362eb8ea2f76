#include "runtime/core/writer.h"

#include "runtime/core/heap.h"

#include <stdarg.h>
#include <stdio.h>

enum { SIO_FIRST_CAPACITY = 128 };

SIO_API SioWriter *sio_writer_create(void)
{
    SioWriter *writer = sio_allocate(sizeof *writer);
    *writer = (SioWriter){0};
    return writer;
}

SIO_API SioSlice sio_writer_finish(SioWriter *writer)
{
    SioSlice text = sio_slice_from_bytes(writer->start, writer->size);
    sio_writer_release(writer);
    sio_free(writer, sizeof *writer);
    return text;
}

SIO_API SIO_NOINLINE void sio_writer_release(SioWriter *writer)
{
    if (writer->start)
        sio_free(writer->start, writer->capacity);
    *writer = (SioWriter){0};
}

SIO_API SIO_NOINLINE void sio_writer_grow(SioWriter *writer, size_t room)
{
    if (room > SIZE_MAX / 4 || writer->size > SIZE_MAX / 4)
        sio_out_of_memory();
    size_t capacity = 2 * writer->size + room + SIO_FIRST_CAPACITY;
    writer->start = sio_enlarge(writer->start, writer->capacity, capacity);
    writer->capacity = capacity;
}

SIO_API void sio_writer_drop_front(SioWriter *writer, size_t size)
{
    writer->size -= size;
    if (size > 0)
        memmove(writer->start, writer->start + size, writer->size);
}

SIO_API SIO_COLD void sio_write_format(SioWriter *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(sio_writer_reserve(writer, size + 1), size + 1, format, arguments);
    va_end(arguments);
    writer->size += size;
}
