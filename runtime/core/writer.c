#include "runtime/core/writer.h"

#include <stdarg.h>
#include <stdio.h>

enum { SIO_FIRST_CAPACITY = 128 };

SIO_API SioWriter *sio_writer_create(SioInstance *instance)
{
    SioWriter *writer = sio_allocate(instance, sizeof *writer);
    *writer = (SioWriter){.instance = instance};
    return writer;
}

SIO_API SioSlice sio_writer_finish(SioWriter *writer)
{
    SioSlice text = sio_slice_from_bytes(writer->instance, writer->start, writer->size);
    sio_writer_release(writer);
    sio_free(writer->instance, writer, sizeof *writer);
    return text;
}

static char *sio_writer_resize(const SioWriter *writer, size_t capacity)
{
#if __STDC_HOSTED__ && !defined(SIO_IS_LIBRARY)
    if (!writer->instance)
        return sio_platform_resize(writer->start, writer->capacity, capacity);
#endif
    if (capacity > 0)
        return sio_enlarge(writer->instance, writer->start, writer->capacity, capacity);
    sio_free(writer->instance, writer->start, writer->capacity);
    return NULL;
}

SIO_API SIO_NOINLINE void sio_writer_release(SioWriter *writer)
{
    if (writer->start)
        sio_writer_resize(writer, 0);
    *writer = (SioWriter){.instance = writer->instance};
}

/* On overflow it asks for an impossible size, so that the host reports running out of memory. */
SIO_API SIO_NOINLINE void sio_writer_grow(SioWriter *writer, size_t room)
{
    bool is_too_large = room > SIZE_MAX / 4 || writer->size > SIZE_MAX / 4;
    size_t capacity = is_too_large ? SIZE_MAX : 2 * writer->size + room + SIO_FIRST_CAPACITY;
    writer->start = sio_writer_resize(writer, capacity);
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
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start has just set it. */
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(sio_writer_reserve(writer, size + 1), size + 1, format, arguments);
    va_end(arguments);
    writer->size += size;
}
