#include "runtime/core/minute.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/ascii.h"

SIO_FUSED int64_t sio_time_in_minute(const SioMinute *minute, const char *text)
{
    const char *seconds = text + minute->seconds_at, *fraction = text + minute->fraction_end - 8;
    uint64_t digits = (sio_load_word(fraction) ^ SIO_EACH_BYTE('0')) & minute->fraction_mask;
    int64_t tenths =
        (seconds[0] - '0') * 100 + (seconds[1] - '0') * 10 + (minute->has_tenths_apart ? fraction[-1] - '0' : 0);
    return tenths * (SIO_SECOND / 10) + (int64_t)sio_combine_digits(digits) * minute->fraction_unit;
}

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
    for (int64_t at = 0; at < text.length; at += 8) {
        int64_t start = at + 8 < text.length ? at : text.length - 8;
        minute->words[at / 8] = sio_load_word(model + start);
        minute->slack[at / 8] = sio_load_word(slack + start);
    }
    minute->length = text.length;
    minute->seconds_at = seconds.start - text.start;
    minute->fraction_mask = fraction.length >= 8 ? UINT64_MAX : ~(UINT64_MAX >> 8 * fraction.length);
    minute->has_tenths_apart = fraction.length > 8;
    minute->fraction_unit = 1;
    for (int64_t place = fraction.length; place < 9; place++)
        minute->fraction_unit *= 10;
    minute->start = time - sio_time_in_minute(minute, text.start);
}

SIO_API bool sio_minute_recall(const SioMinute *minute, SioSlice text, int64_t *time)
{
    if (text.length != minute->length || text.length == 0)
        return false;
    size_t last = (size_t)(text.length - 1) / 8;
    uint64_t differences = sio_load_word(text.start + text.length - 8) ^ minute->words[last];
    uint64_t bad = (differences + minute->slack[last]) | differences;
    for (size_t index = 0; index < last; index++) {
        differences = sio_load_word(text.start + 8 * index) ^ minute->words[index];
        bad |= (differences + minute->slack[index]) | differences;
    }
    if (bad & SIO_EACH_BYTE(0x80) || text.start[minute->seconds_at] > '5')
        return false;
    *time = minute->start + sio_time_in_minute(minute, text.start);
    return true;
}
