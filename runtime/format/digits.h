/* Fast scanners for common numbers, which read a 64-bit word at a time (SWAR). Up to 40 bytes past the start may be
 * loaded, so the text must be padded. Each scanner returns the end of the number, or NULL for any spelling that it
 * leaves to number.h. */
#pragma once

#include "runtime/core/number.h"
#include "runtime/core/text.h"

/* For a word with '0' taken from each byte. */
SIO_INLINE uint64_t sio_flag_non_digits(uint64_t digits)
{
    return ((digits + SIO_EACH_BYTE(0x76)) | digits) & SIO_EACH_BYTE(0x80);
}

/* Goes on from the first eight bytes of a number, for up to eleven more digits. */
SIO_INLINE const char *sio_scan_more_digits(const char *next, uint64_t *value)
{
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint64_t digits = sio_load_word(next) ^ SIO_EACH_BYTE('0'), flags = sio_flag_non_digits(digits);
    if (!flags) {
        *value = *value * 100000000 + sio_combine_digits(digits);
        digits = sio_load_word(next += 8) ^ SIO_EACH_BYTE('0');
        flags = sio_flag_non_digits(digits);
        if (!(uint32_t)flags)
            return NULL;
    }
    unsigned count = sio_first_flag(flags);
    *value = *value * powers[count] + sio_combine_digits(digits << (63 - 8 * count) << 1);
    return *value <= INT64_MAX ? next + count : NULL;
}

/* The end of the number is found without waiting for its sign, which keeps the chain from cell to cell short. */
SIO_FUSED const char *sio_scan_int(const char *next, int64_t *result)
{
    uint64_t digits = sio_load_word(next) ^ SIO_EACH_BYTE('0');
    uint64_t flags = sio_flag_non_digits(digits) & ~UINT64_C(0xFF), value;
    uint64_t sign = 0 - (uint64_t)(*next == '-');
    digits ^= sign & ('-' ^ '0');
    if (SIO_UNLIKELY((uint8_t)digits > 9 || (flags & sign & 0x8000)))
        return NULL;
    if (flags) {
        unsigned flag = (unsigned)__builtin_ctzll(flags);
        value = sio_combine_digits(digits << (71 - flag));
        next += flag / 8;
    } else {
        value = sio_combine_digits(digits);
        next = sio_scan_more_digits(next + 8, &value);
    }
    *result = (int64_t)((value ^ sign) - sign);
    return next;
}

/* Appends up to eight digits to `*value`, and gives how many. */
SIO_INLINE unsigned sio_take_digits(const char *next, uint64_t *value)
{
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    uint64_t digits = sio_load_word(next) ^ SIO_EACH_BYTE('0'), flags = sio_flag_non_digits(digits);
    unsigned count = flags ? sio_first_flag(flags) : 8;
    *value = *value * powers[count] + (count ? sio_combine_digits(digits << (64 - 8 * count)) : 0);
    return count;
}

/* Up to seven digits, and maybe a point and up to eight more. Those are exact as a double, and so is the power of ten,
 * so their quotient is rounded correctly. What follows may be more of the number: the caller must look. */
SIO_INLINE const char *sio_scan_short_float(const char *next, char point, double *result)
{
    static const double scales[2][9] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8},
                                        {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8}};
    bool is_negative = *next == '-';
    uint64_t digits = 0;
    unsigned whole = sio_take_digits(next += is_negative, &digits), places = 0;
    if (SIO_UNLIKELY(whole - 1 > 6))
        return NULL;
    next += whole;
    if (*next == point) {
        if (SIO_UNLIKELY(!(places = sio_take_digits(next + 1, &digits))))
            return NULL;
        next += places + 1;
    }
    *result = (double)(int64_t)digits / scales[is_negative][places];
    return next;
}

/* One with up to nineteen digits and no exponent, as a Float is when all of its digits are written. */
SIO_INLINE const char *sio_scan_long_float(const char *next, char point, double *result)
{
    SioDecimal number = {.start = next, .is_negative = *next == '-'};
    unsigned whole = sio_take_digits(next += number.is_negative, &number.digits), places = 0;
    if (whole - 1 > 6 || next[whole] != point)
        return NULL;
    next += whole + 1;
    for (unsigned more = 8; more == 8 && places <= 16; places += more)
        more = sio_take_digits(next + places, &number.digits);
    number.exponent = -(int64_t)places;
    number.end = next + places;
    bool is_all = places > 0 && whole + places <= 19 && (*number.end | 0x20) != 'e';
    return is_all && sio_decimal_to_float(&number, result) ? number.end : NULL;
}

/* Any number that number.h takes. */
SIO_INLINE const char *sio_scan_float(const char *next, const char *end, char point, double *result)
{
    const char *stop = sio_scan_short_float(next, point, result);
    if (SIO_LIKELY(stop && !sio_is_digit(*stop) && sio_to_lower(*stop) != 'e'))
        return stop;
    if ((stop = sio_scan_long_float(next, point, result)))
        return stop;
    SioDecimal number;
    return sio_scan_decimal(next, end, point, &number) && sio_decimal_to_float(&number, result) ? number.end : NULL;
}
