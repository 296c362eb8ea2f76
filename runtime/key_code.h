/* The coding of keys, under which equal values have equal bytes and memcmp orders them as the language does. So one
 * table serves every type of key, and a key takes no memory of its own. It mirrors wire.h, except that a list is a
 * count of 1 before each item and a 0 after the last. Puts borrow their slices; gets trust their bytes. */
#pragma once

#include "runtime/wire.h"

SIO_INLINE void sio_put_key_bits(SioWriter *writer, uint64_t bits)
{
    char *out = sio_writer_reserve(writer, sizeof bits);
    for (int shift = 56; shift >= 0; shift -= 8)
        *out++ = (char)(bits >> shift);
    sio_writer_commit(writer, out);
}

SIO_INLINE void sio_put_key_int(SioWriter *writer, int64_t value)
{
    sio_put_key_bits(writer, (uint64_t)value ^ UINT64_C(1) << 63);
}

SIO_API void sio_put_key_count(SioWriter *writer, int64_t count);
SIO_API void sio_put_key_float(SioWriter *writer, double value); /* -0.0 is 0.0, and all NaNs are one, the last. */
SIO_API void sio_put_key_text(SioWriter *writer, SioSlice text);

SIO_API int64_t sio_get_key_int(SioReader *reader);
SIO_API int64_t sio_get_key_tag(SioReader *reader, int64_t limit);
SIO_API double sio_get_key_float(SioReader *reader);
SIO_API SioSlice sio_get_key_text(SioReader *reader); /* Owned. */
