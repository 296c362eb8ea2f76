/* A growable byte buffer. It owns its bytes, and borrows the slices that it is given. */
#pragma once

#include "runtime/core/slice.h"

#include <string.h>

/* Zeroed, it is empty. */
typedef struct {
    char *start;
    size_t size, capacity;
    SioInstance *instance; /* Whose heap holds the bytes. The core always gives one. */
} SioWriter;

#if __STDC_HOSTED__ && !defined(SIO_IS_LIBRARY)
/* The memory of a writer that has no instance, as a host's `resize` but never NULL. The shell defines it. */
SIO_API void *sio_platform_resize(void *memory, size_t size, size_t wanted);
#endif

SIO_API SioWriter *sio_writer_create(SioInstance *instance);

/* Frees a created writer, and returns what it held as an owned String. */
SIO_API SioSlice sio_writer_finish(SioWriter *writer);

/* Frees the bytes of a writer that is part of something else. */
SIO_API void sio_writer_release(SioWriter *writer);

SIO_API void sio_writer_grow(SioWriter *writer, size_t room);
SIO_API void sio_writer_drop_front(SioWriter *writer, size_t size);

/* Where up to `room` more bytes may be put; sio_writer_commit then takes their end. */
SIO_INLINE char *sio_writer_reserve(SioWriter *writer, size_t room)
{
    if (SIO_UNLIKELY(writer->capacity - writer->size <= room))
        sio_writer_grow(writer, room);
    return writer->start + writer->size;
}

SIO_INLINE void sio_writer_commit(SioWriter *writer, const char *end)
{
    writer->size = (size_t)(end - writer->start);
}

/* Bytes as they are. */
SIO_INLINE void sio_write_literal(SioWriter *writer, const char *bytes, size_t size)
{
    if (size > 0)
        memcpy(sio_writer_reserve(writer, size), bytes, size);
    writer->size += size;
}

SIO_INLINE void sio_write_byte(SioWriter *writer, char byte)
{
    sio_write_literal(writer, &byte, 1);
}

SIO_INLINE void sio_write_text(SioWriter *writer, SioSlice text)
{
    sio_write_literal(writer, text.start, (size_t)text.length);
}

/* What it holds, borrowed until it changes. */
SIO_INLINE SioSlice sio_writer_text(const SioWriter *writer)
{
    return sio_slice_literal(writer->start, (int64_t)writer->size);
}

/* As printf does. A NUL follows, which is not counted. */
SIO_API void sio_write_format(SioWriter *writer, const char *format, ...) SIO_PRINTF(2);
