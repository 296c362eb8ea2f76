/* The primitives on Strings and Bytes. Each borrows its operands; a result is owned by the caller. */
#pragma once

#include "runtime/core/ascii.h"
#include "runtime/core/slice.h"

#include <string.h>

SIO_INLINE bool sio_text_equal(SioSlice left, SioSlice right)
{
    return left.length == right.length &&
           (left.length == 0 || memcmp(left.start, right.start, (size_t)left.length) == 0);
}

/* -1, 0 or 1, by byte. */
SIO_API int64_t sio_text_compare(SioSlice left, SioSlice right);

/* The byte offset of the first `needle` at or after `start`, or -1. */
SIO_API int64_t sio_text_find(int64_t start, SioSlice needle, SioSlice text);

/* An optional sign and digits that fit an Int; nothing else, not even white space. */
SIO_API bool sio_text_to_int(SioSlice text, int64_t *result);

/* A finite decimal number, such as `-1.5e3`, `.5` or `7`; nothing else. */
SIO_API bool sio_text_to_float(SioSlice text, double *result);

/* Takes either alphabet, with or without padding. */
SIO_API bool sio_bytes_from_base64(SioInstance *instance, SioSlice text, SioSlice *result);

/* For the readers. `bytes` may be the text itself; with NULL, this only checks. */
SIO_API bool sio_base64_decode(SioSlice text, char *bytes, int64_t *length);

/* The length of the well-formed UTF-8 character at `next`, or 0. */
SIO_API size_t sio_utf8_length(const char *next, const char *end);
SIO_API bool sio_utf8_is_valid(SioSlice text);

/* The same as an Int, which is what a primitive gives. */
SIO_INLINE int64_t sio_text_validity(SioSlice text)
{
    return sio_utf8_is_valid(text);
}

/* Writes up to four bytes, and returns their end. */
SIO_API char *sio_utf8_encode(char *out, uint32_t code);

/* These return a view of the same bytes, which holds no count. */
SIO_API SioSlice sio_text_trim(SioSlice text);

SIO_INLINE SioSlice sio_text_between(const char *start, const char *end)
{
    return sio_slice_literal(start, end - start);
}

SIO_INLINE SioSlice sio_text_of(const char *string)
{
    return sio_slice_literal(string, (int64_t)strlen(string));
}

/* The place of `text` among words that are each followed by a space, whatever its letter case; or -1. */
SIO_API int sio_text_among(SioSlice text, const char *words);

/* Text of 4 to 15 bytes, by loads that stay inside it. Any other gives zeros. */
typedef struct {
    uint64_t words[2];  /* The bytes, and then zeros. */
    uint64_t covers[2]; /* Each of the bytes at least once, and no other. */
} SioShortText;

SIO_FUSED SioShortText sio_short_text(SioSlice text)
{
    if (text.length >= 8 && text.length < 16) {
        uint64_t first = sio_load_word(text.start), last = sio_load_word(text.start + text.length - 8);
        return (SioShortText){{first, last >> 8 >> 8 * (15 - text.length)}, {first, last}};
    }
    if (text.length < 4 || text.length >= 16)
        return (SioShortText){{0}, {0}};
    char halves[8];
    memcpy(halves, text.start, 4);
    memcpy(halves + 4, text.start + text.length - 4, 4);
    uint64_t both = sio_load_word(halves);
    return (SioShortText){{(uint32_t)both | both >> 32 << 8 * (text.length - 4)}, {both, both}};
}
