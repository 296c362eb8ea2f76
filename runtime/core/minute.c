#include "runtime/core/minute.h"

/* Sets the bytes that stand for these digits, in the model of the text and in its slack. */
static void sio_free_digits(char *model, char *slack, SioSlice text, SioSlice digits)
{
    if (digits.length == 0)
        return;
    memset(model + (digits.start - text.start), '0', (size_t)digits.length);
    memset(slack + (digits.start - text.start), 0x7F - 9, (size_t)digits.length);
}

SIO_API SIO_NOINLINE void sio_minute_remember(SioMinute *minute, SioSlice text, SioSlice seconds, SioSlice fraction,
                                              int64_t time)
{
    char model[SIO_MINUTE_TEXT], slack[SIO_MINUTE_TEXT];
    minute->length = 0;
    minute->fraction_end = fraction.length > 0 ? fraction.start + fraction.length - text.start : 8;
    if (text.length < 8 || text.length > SIO_MINUTE_TEXT || seconds.length != 2 || minute->fraction_end < 8 ||
        time < INT64_MIN + 62 * SIO_SECOND || time > INT64_MAX - 62 * SIO_SECOND)
        return;
    memcpy(model, text.start, (size_t)text.length);
    memset(slack, 0x7F, sizeof slack);
    sio_free_digits(model, slack, text, seconds);
    sio_free_digits(model, slack, text, fraction);
    minute->length = text.length;
    for (int64_t index = 0; index < SIO_MINUTE_WORDS; index++) {
        minute->words[index] = sio_load_word(model + sio_minute_word_start(minute, index));
        minute->slack[index] = sio_load_word(slack + sio_minute_word_start(minute, index));
    }
    minute->seconds_at = seconds.start - text.start;
    minute->fraction_mask = fraction.length >= 8 ? UINT64_MAX : ~(UINT64_MAX >> 8 * fraction.length);
    minute->has_tenths_apart = fraction.length > 8;
    minute->fraction_unit = 1;
    for (int64_t place = fraction.length; place < 9; place++)
        minute->fraction_unit *= 10;
    minute->start = time - sio_time_in_minute(minute, text.start);
}
