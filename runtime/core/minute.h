/* The last minute that was read as text. Times mostly differ from the one before only in their seconds, so whatever
 * their spelling, only those digits need reading. Its user owns it, and zeroed it knows nothing. Text is borrowed. */
#pragma once

#include "runtime/core/arithmetic.h"
#include "runtime/core/ascii.h"
#include "runtime/core/slice.h"

enum { SIO_MINUTE_TEXT = 48, SIO_MINUTE_WORDS = SIO_MINUTE_TEXT / 8 };

typedef struct {
    /* The text as words, of which none goes past its end, with 0 for each digit that may change. */
    uint64_t words[SIO_MINUTE_WORDS];
    uint64_t slack[SIO_MINUTE_WORDS]; /* What takes a byte to its top bit if it differs from those by too much. */
    int64_t length;
    int64_t seconds_at, fraction_end;
    uint64_t fraction_mask; /* Of the word that ends with the fraction. */
    uint32_t fraction_unit; /* In nanoseconds. */
    bool has_tenths_apart;  /* They come before that word. */
    int64_t start;
} SioMinute;

/* `seconds` and `fraction` are the digits within the text that gave those parts of the time. If they are unusual, it
 * forgets what it knew instead. */
SIO_API void sio_minute_remember(SioMinute *minute, SioSlice text, SioSlice seconds, SioSlice fraction, int64_t time);

SIO_FUSED int64_t sio_minute_word_start(const SioMinute *minute, int64_t index)
{
    return sio_int_least(8 * index, minute->length - 8);
}

SIO_FUSED int64_t sio_time_in_minute(const SioMinute *minute, const char *text)
{
    const char *seconds = text + minute->seconds_at, *fraction = text + minute->fraction_end - 8;
    uint64_t digits = (sio_load_word(fraction) ^ SIO_EACH_BYTE('0')) & minute->fraction_mask;
    int64_t tenths =
        (seconds[0] - '0') * 100 + (seconds[1] - '0') * 10 + (minute->has_tenths_apart ? fraction[-1] - '0' : 0);
    return tenths * (SIO_SECOND / 10) + (int64_t)sio_combine_digits(digits) * minute->fraction_unit;
}

/* False unless the text differs from the one remembered only in those digits. */
SIO_FUSED bool sio_minute_recall(const SioMinute *minute, SioSlice text, int64_t *time)
{
    enum { USUAL_WORDS = 3 };
    if (SIO_UNLIKELY(text.length != minute->length || text.length == 0))
        return false;
    uint64_t bad = 0;
#pragma GCC unroll 6
    for (int64_t index = 0; index < SIO_MINUTE_WORDS; index++) {
        if (index >= USUAL_WORDS && 8 * index >= minute->length)
            break;
        uint64_t differences = sio_load_word(text.start + sio_minute_word_start(minute, index)) ^ minute->words[index];
        bad |= (differences + minute->slack[index]) | differences;
    }
    if (SIO_UNLIKELY(bad & SIO_EACH_BYTE(0x80) || text.start[minute->seconds_at] > '5'))
        return false;
    *time = minute->start + sio_time_in_minute(minute, text.start);
    return true;
}
