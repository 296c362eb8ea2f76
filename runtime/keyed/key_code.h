/* The coding of keys, under which equal values have equal bytes and memcmp orders them as the language does. So one
 * table serves every type of key, and a key takes no memory of its own. It mirrors wire.h, except that a list is a
 * count of 1 before each item and a 0 after the last. Puts borrow their slices; gets trust their bytes. */
#pragma once

#include "runtime/core/text.h"
#include "runtime/core/wire.h"

/* A count below this is one byte. In text, 0 and 1 are written after a 1, so that a 0 can end it. */
enum { SIO_KEY_LONG_COUNT = 255, SIO_KEY_ESCAPE = 1 };

SIO_INLINE void sio_put_key_bits(SioWriter *writer, uint64_t bits)
{
    char *out = sio_writer_reserve(writer, sizeof bits);
    sio_store_word(out, __builtin_bswap64(bits));
    sio_writer_commit(writer, out + sizeof bits);
}

SIO_INLINE void sio_put_key_int(SioWriter *writer, int64_t value)
{
    sio_put_key_bits(writer, (uint64_t)value ^ UINT64_C(1) << 63);
}

SIO_API void sio_put_key_count(SioWriter *writer, int64_t count);
SIO_API void sio_put_key_float(SioWriter *writer, double value); /* -0.0 is 0.0, and all NaNs are one, the last. */
SIO_API void sio_put_key_any_text(SioWriter *writer, SioSlice text);

/* Whether the text's words are already its encoding: it is short, and needs no escape. */
SIO_INLINE bool sio_is_own_key(SioShortText few)
{
    return !(sio_flag_below(few.covers[0], SIO_KEY_ESCAPE + 1) | sio_flag_below(few.covers[1], SIO_KEY_ESCAPE + 1));
}

/* Short text is stored as whole words, since the hash is about to load them, and would wait for smaller stores. */
SIO_INLINE void sio_put_key_text(SioWriter *writer, SioSlice text)
{
    SioShortText few = sio_short_text(text);
    if (SIO_UNLIKELY(!sio_is_own_key(few))) {
        sio_put_key_any_text(writer, text);
        return;
    }
    char *out = sio_writer_reserve(writer, sizeof few.words);
    sio_store_word(out, few.words[0]);
    sio_store_word(out + 8, few.words[1]);
    writer->size += (size_t)text.length + 1;
}

SIO_API int64_t sio_get_key_int(SioReader *reader);
SIO_API int64_t sio_get_key_tag(SioReader *reader, int64_t limit);
SIO_API double sio_get_key_float(SioReader *reader);
SIO_API SioSlice sio_get_key_text(SioInstance *instance, SioReader *reader); /* Owned. */
