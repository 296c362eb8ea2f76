/* Quick passes over JSON text that check it but take nothing from it. The text is borrowed, and must be padded
 * (source_reader.h). */
#pragma once

#include "runtime/core/ascii.h"
#include "runtime/format/simd.h"

enum { SIO_SKIM_DEPTH = 63 };

/* The bytes that end a string, or that need a closer look: a backslash, a control character, or one past ASCII. */
SIO_INLINE uint64_t sio_json_flag_text_ends(uint64_t word)
{
    return sio_flag_equal(word, '"') | sio_flag_equal(word, '\\') | sio_flag_below(word, ' ') |
           (word & SIO_EACH_BYTE(0x80));
}

/* The first of those from here on. */
SIO_FUSED const char *sio_json_find_text_end(const char *next)
{
    for (;;) {
#ifdef SIO_LANES
        SioSixteen bytes;
        memcpy(&bytes, next, sizeof bytes);
        unsigned place = sio_first_of_sixteen((bytes == '"') | (bytes == '\\') | (bytes < ' '));
        if (SIO_LIKELY(place < sizeof bytes))
            return next + place;
        next += sizeof bytes;
#else
        uint64_t flags = sio_json_flag_text_ends(sio_load_word(next));
        if (flags)
            return next + sio_first_flag(flags);
        next += sizeof flags;
#endif
    }
}

/* The end of the value that starts here, if it is strict JSON on one line, and nested at most SIO_SKIM_DEPTH deep. Else
 * NULL, which leaves the cursor to take it or to say what is wrong. */
SIO_API const char *sio_json_skim(const char *next);
