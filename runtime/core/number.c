/* Both directions have an exact fast path for everyday magnitudes. It takes a guess from floating-point arithmetic,
 * and corrects it by a remainder that is known to be small, so that 64-bit arithmetic, though it wraps, gives it
 * exactly. The C library handles the rest. */
#include "runtime/core/number.h"

#include "runtime/core/ascii.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIO_DIGIT_GROUP = 100000000, /* Eight digits are printed at a time. */
    SIO_EXACT_POWERS = 22,       /* Ten to this power is the last that a double holds exactly. */
    SIO_DECIDING_DIGITS = 780    /* No double lies halfway between two numbers that agree in this many. */
};

#define SIO_HIDDEN_BIT (UINT64_C(1) << 52)

static const double sio_powers_of_ten[SIO_EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                               1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                               1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* A positive normal double as mantissa * 2^exponent. */
typedef struct {
    uint64_t mantissa;
    int exponent;
} SioBinary;

static SioBinary sio_binary_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (SioBinary){bits % SIO_HIDDEN_BIT + SIO_HIDDEN_BIT, (int)(bits >> 52) - 1075};
}

static int64_t sio_power_of_five(int power)
{
    uint64_t bits;
    double five;
    memcpy(&bits, &sio_powers_of_ten[power], sizeof bits);
    bits -= (uint64_t)power << 52; /* Divides by that power of two, faster than a division. */
    memcpy(&five, &bits, sizeof five);
    return (int64_t)five;
}

/* Writes eight bytes, of which those up to the end that it returns are digits. */
static inline char *sio_print_group(char *out, uint32_t value, int width)
{
    uint64_t digits = sio_split_digits(value);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    zeros = zeros < 8 - width ? zeros : 8 - width;
    digits = (digits | SIO_EACH_BYTE('0')) >> 8 * zeros;
    digits = sio_load_word((const char *)&digits); /* Into the order of memory. */
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
}

SIO_API SIO_NOINLINE char *sio_print_digits(char *out, uint64_t value, int width)
{
    if (value < SIO_DIGIT_GROUP && width <= 8)
        return sio_print_group(out, (uint32_t)value, width);
    return sio_print_group(sio_print_digits(out, value / SIO_DIGIT_GROUP, width - 8),
                           (uint32_t)(value % SIO_DIGIT_GROUP), 8);
}

SIO_API char *sio_print_int(char *out, int64_t value)
{
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    *out = '-';
    out += value < 0;
    return size < SIO_DIGIT_GROUP ? sio_print_group(out, (uint32_t)size, 1) : sio_print_digits(out, size, 1);
}

static const char *sio_scan_digits(const char *next, const char *end, bool is_fraction, SioDecimal *decimal)
{
    const char *first = next;
    uint64_t digits = decimal->digits;
    for (; next < end && sio_is_digit(*next) && digits < UINT64_C(1000000000000000000); next++)
        digits = digits * 10 + (uint64_t)(*next - '0');
    decimal->digits = digits;
    decimal->exponent -= is_fraction ? next - first : 0;
    for (; next < end && sio_is_digit(*next); next++) {
        decimal->is_inexact |= *next != '0';
        decimal->exponent += !is_fraction;
    }
    return next;
}

static const char *sio_scan_exponent(const char *start, const char *end, SioDecimal *decimal)
{
    const char *next = start + 1;
    bool is_negative = next < end && *next == '-';
    next += is_negative || (next < end && *next == '+');
    if (next == end || !sio_is_digit(*next))
        return start;
    int64_t exponent = 0;
    for (; next < end && sio_is_digit(*next); next++)
        if (exponent < INT32_MAX)
            exponent = exponent * 10 + (*next - '0');
    decimal->exponent += is_negative ? -exponent : exponent;
    return next;
}

SIO_API SIO_NOINLINE bool sio_scan_decimal(const char *next, const char *end, char point, SioDecimal *decimal)
{
    *decimal = (SioDecimal){.start = next, .is_negative = next < end && *next == '-'};
    if (next == end)
        return false;
    const char *first = next + (*next == '-' || *next == '+');
    next = sio_scan_digits(first, end, false, decimal);
    if (next < end && *next == point) {
        const char *fraction = next + 1;
        next = sio_scan_digits(fraction, end, true, decimal);
        decimal->has_bare_point = next == fraction;
        first++;
    }
    if (next == first)
        return false;
    decimal->end = next < end && (*next == 'e' || *next == 'E') ? sio_scan_exponent(next, end, decimal) : next;
    return true;
}

static SIO_NOINLINE bool sio_decimal_scale(const SioDecimal *decimal, int scale, bool may_round, int64_t *result)
{
    uint64_t value = decimal->digits, dropped = 0;
    int64_t exponent = decimal->exponent + scale;
    bool is_exact = !decimal->is_inexact;
    for (; exponent < 0 && (value || dropped); exponent++, value /= 10) {
        dropped = value % 10;
        is_exact &= dropped == 0;
    }
    value += dropped >= 5;
    for (; exponent > 0 && value; exponent--, value *= 10)
        if (value > UINT64_MAX / 10)
            return false;
    *result = (int64_t)(decimal->is_negative ? 0 - value : value);
    return (is_exact || may_round) && value <= (uint64_t)INT64_MAX + decimal->is_negative;
}

SIO_API bool sio_decimal_to_int(const SioDecimal *decimal, int64_t *result)
{
    if (decimal->exponent != 0 || decimal->is_inexact || decimal->digits > INT64_MAX)
        return sio_decimal_scale(decimal, 0, false, result);
    *result = decimal->is_negative ? -(int64_t)decimal->digits : (int64_t)decimal->digits;
    return true;
}

SIO_API bool sio_decimal_to_scaled(const SioDecimal *decimal, int scale, int64_t *result)
{
    return sio_decimal_scale(decimal, scale, true, result);
}

/* The text given to strtod has no decimal mark, so the locale does not matter. */
static SIO_COLD double sio_convert_slowly(const SioDecimal *decimal)
{
    char text[SIO_DECIDING_DIGITS + SIO_NUMBER_SIZE], *out = sio_print_digits(text, decimal->digits, 1);
    int64_t exponent = decimal->exponent;
    if (decimal->is_inexact) {
        exponent += out - text;
        out = text;
        for (const char *next = decimal->start; next < decimal->end && sio_to_lower(*next) != 'e'; next++) {
            if (!sio_is_digit(*next) || (*next == '0' && out == text))
                continue;
            if (out - text < SIO_DECIDING_DIGITS)
                *out++ = *next;
            else if (*next != '0')
                out[-1] = '1';
        }
        exponent -= out - text;
    }
    *out++ = 'e';
    *sio_print_int(out, exponent) = '\0';
    return strtod(text, NULL);
}

/* For digits too many for a double to hold, over an exact power of ten. */
static SIO_NOINLINE double sio_convert_long(const SioDecimal *decimal)
{
    if (decimal->is_inexact || decimal->exponent > 0 || decimal->exponent < -SIO_EXACT_POWERS)
        return sio_convert_slowly(decimal);
    int places = (int)-decimal->exponent;
    SioBinary guess = sio_binary_of((double)decimal->digits / sio_powers_of_ten[places]);
    int shift = -guess.exponent - places;
    if (shift < 0 || (guess.mantissa + 4) % SIO_HIDDEN_BIT < 8) /* Near a power of two, the spacing changes. */
        return sio_convert_slowly(decimal);
    int64_t step = sio_power_of_five(places);
    int64_t rest = (int64_t)((shift < 64 ? decimal->digits << shift : 0) - guess.mantissa * (uint64_t)step);
    do { /* The guess is mostly out by one at most, and which way cannot be predicted. */
        int64_t correction = (2 * rest > step) - (2 * rest < -step);
        guess.mantissa += (uint64_t)correction;
        rest -= correction * step;
    } while (SIO_UNLIKELY((uint64_t)(2 * rest + step) > (uint64_t)(2 * step)));
    uint64_t bits = (uint64_t)(guess.exponent + 1023) << 52; /* Not ldexp(), which would map libm into each node. */
    double scale;
    memcpy(&scale, &bits, sizeof scale);
    return (double)guess.mantissa * scale;
}

SIO_API SIO_NOINLINE bool sio_decimal_to_float(const SioDecimal *decimal, double *result)
{
    int64_t exponent = decimal->exponent;
    double value;
    if (SIO_UNLIKELY(decimal->digits > 2 * SIO_HIDDEN_BIT || exponent < -SIO_EXACT_POWERS ||
                     exponent > SIO_EXACT_POWERS))
        value = sio_convert_long(decimal);
    else if (exponent < 0)
        value = (double)(int64_t)decimal->digits / sio_powers_of_ten[-exponent];
    else
        value = (double)(int64_t)decimal->digits * sio_powers_of_ten[exponent];
    *result = decimal->is_negative ? -value : value;
    return value <= DBL_MAX;
}

/* Rounds to that many decimal places, and says whether the result reads back as the value. */
static bool sio_round_to_places(double value, int places, SioDecimal *decimal)
{
    SioBinary binary = sio_binary_of(value);
    int shift = -binary.exponent - places;
    int64_t step = sio_power_of_five(places);
    uint64_t scaled = binary.mantissa * (uint64_t)step;
    if (shift <= 0) {
        *decimal = (SioDecimal){.digits = scaled << -shift, .exponent = -places};
        return true;
    }
    int64_t digits = (int64_t)(value * sio_powers_of_ten[places]), unit = INT64_C(1) << shift;
    int64_t rest = (int64_t)(scaled - ((uint64_t)digits << shift));
    digits += rest >> shift;
    rest &= unit - 1;
    bool rounds_up = 2 * rest + (digits & 1) > unit;
    *decimal = (SioDecimal){.digits = (uint64_t)(digits + rounds_up), .exponent = -places};
    return 2 * (rounds_up ? unit - rest : rest) < step;
}

/* If 15 digits or fewer will do, they are the nearest 15, less their zeros; else the nearest 16 or 17. */
static bool sio_shorten_quickly(double value, SioDecimal *decimal)
{
    if (value < 1e-5 || value >= 1e15)
        return false;
    SioBinary binary = sio_binary_of(value);
    int places = 14 - ((binary.exponent + 52) * 1233 >> 12); /* 1233 / 4096 is about log10(2). */
    places -= places > 0 && value * sio_powers_of_ten[places] >= 1e15;
    for (; places <= SIO_EXACT_POWERS; places++)
        if (sio_round_to_places(value, places, decimal))
            return true;
    return false;
}

static SIO_COLD void sio_shorten_slowly(double value, SioDecimal *decimal)
{
    for (int decimals = value < DBL_MIN ? 0 : 14;; decimals++) {
        char text[SIO_NUMBER_SIZE];
        int size = snprintf(text, sizeof text, "%.*e", decimals, value);
        SioDecimal nearest;
        sio_scan_decimal(text, text + size, (char)(decimals > 0 ? text[1] : '.'), &nearest);
        *decimal = (SioDecimal){.digits = nearest.digits, .exponent = nearest.exponent};
        /* Above a power of two there is more room, so the next number up may do where the nearest does not. */
        for (int attempt = 0; attempt < 2; attempt++, decimal->digits++)
            if (sio_convert_slowly(decimal) == value)
                return;
    }
}

/* The digits start at `out + 1`. `point` is the number of them before the decimal point, which is not among them. */
static SIO_NOINLINE char *sio_lay_out(char *out, int count, int point)
{
    char digits[SIO_NUMBER_SIZE];
    memcpy(digits, out + 1, (size_t)count);
    if (point > 16 || point < -3) {
        for (int index = 0; index < count; index++) {
            if (index == 1)
                *out++ = '.';
            *out++ = digits[index];
        }
        *out++ = 'e';
        *out++ = point > 0 ? '+' : '-';
        return sio_print_digits(out, (uint64_t)abs(point - 1), 2);
    }
    for (int index = point > 0 ? 0 : point - 1; index < count || index <= point; index++) {
        if (index == point)
            *out++ = '.';
        *out++ = (char)(index >= 0 && index < count ? digits[index] : '0');
    }
    return out;
}

/* For a value of 1 or more, with at most sixteen decimals. The zeros at their end are counted, not divided away. */
static inline char *sio_print_with_point(char *out, double value, const SioDecimal *decimal)
{
    int64_t whole = (int64_t)value, places = -decimal->exponent;
    uint64_t fraction = (decimal->digits - (uint64_t)(whole * (int64_t)sio_powers_of_ten[places])) *
                        (uint64_t)(int64_t)sio_powers_of_ten[16 - places];
    uint64_t first = sio_split_digits((uint32_t)(fraction / SIO_DIGIT_GROUP));
    uint64_t second = sio_split_digits((uint32_t)(fraction % SIO_DIGIT_GROUP));
    out = sio_print_int(out, whole);
    *out++ = '.';
    sio_store_word(out, first | SIO_EACH_BYTE('0'));
    sio_store_word(out + 8, second | SIO_EACH_BYTE('0'));
    return out + (second ? 16 : 8) - __builtin_clzll((second ? second : first) | 1) / 8;
}

SIO_API char *sio_print_float(char *out, double value)
{
    if (!isfinite(value))
        return mempcpy(out, "null", 4);
    *out = '-';
    out += signbit(value) != 0;
    value = fabs(value);
    SioDecimal decimal = {0};
    bool is_quick = sio_shorten_quickly(value, &decimal);
    if (is_quick && value >= 1 && decimal.exponent >= -16)
        return sio_print_with_point(out, value, &decimal);
    if (!is_quick && value != 0)
        sio_shorten_slowly(value, &decimal);
    for (; decimal.digits && decimal.digits % 10000 == 0; decimal.digits /= 10000)
        decimal.exponent += 4;
    for (; decimal.digits && decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    int count = (int)(sio_print_digits(out + 1, decimal.digits, 1) - (out + 1)), point = count + (int)decimal.exponent;
    if (point <= 0 || point >= count)
        return sio_lay_out(out, count, point);
    for (int index = 0; index < point; index++)
        out[index] = out[index + 1];
    out[point] = '.';
    return out + count + 1;
}
