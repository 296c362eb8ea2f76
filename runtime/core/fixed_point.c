/* Every Float is held exactly by a binary number of about two thousand bits with a fixed point. Dividing its whole
 * part by ten, and multiplying its fraction by ten, gives the digits, and what is left decides the rounding. */
#include "runtime/core/fixed_point.h"

#include "runtime/core/text.h"

#include <math.h>

enum { SIO_FRACTION_LIMBS = 34, SIO_FIXED_LIMBS = 67, SIO_MOST_DECIMALS = 1074, SIO_MOST_WHOLE_DIGITS = 309 };

typedef struct {
    uint32_t limbs[SIO_FIXED_LIMBS]; /* The lowest comes first. */
    int low, high;                   /* Only those from `low` up to, but not including, `high` may be set. */
} SioFixed;

static void sio_fixed_set(SioFixed *fixed, double value)
{
    uint64_t bits, hidden = UINT64_C(1) << 52;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7FF);
    uint64_t mantissa = bits % hidden + (exponent ? hidden : 0);
    int place = (exponent ? exponent : 1) - 1075 + 32 * SIO_FRACTION_LIMBS, low = place / 32;
    *fixed = (SioFixed){.low = low, .high = low + 3};
    fixed->limbs[low] = (uint32_t)(mantissa << place % 32);
    mantissa >>= 32 - place % 32;
    fixed->limbs[low + 1] = (uint32_t)mantissa;
    fixed->limbs[low + 2] = (uint32_t)(mantissa >> 32);
}

/* Writes the digits of the whole part so that they end at `end`, and returns their start. */
static char *sio_fixed_take_whole(SioFixed *fixed, char *end)
{
    do {
        uint64_t rest = 0;
        for (int index = fixed->high - 1; index >= SIO_FRACTION_LIMBS; index--) {
            rest = rest << 32 | fixed->limbs[index];
            fixed->limbs[index] = (uint32_t)(rest / 10);
            rest %= 10;
        }
        *--end = (char)('0' + rest);
        while (fixed->high > SIO_FRACTION_LIMBS && fixed->limbs[fixed->high - 1] == 0)
            fixed->high--;
    } while (fixed->high > SIO_FRACTION_LIMBS);
    return end;
}

static char sio_fixed_take_decimal(SioFixed *fixed)
{
    uint64_t carry = 0;
    for (int index = fixed->low; index < SIO_FRACTION_LIMBS; index++, carry >>= 32) {
        carry += (uint64_t)fixed->limbs[index] * 10;
        fixed->limbs[index] = (uint32_t)carry;
    }
    return (char)('0' + carry);
}

static bool sio_fixed_rounds_up(const SioFixed *fixed, bool is_odd)
{
    uint32_t first = fixed->limbs[SIO_FRACTION_LIMBS - 1], half = UINT32_C(1) << 31;
    bool has_more = false;
    for (int index = fixed->low; index < SIO_FRACTION_LIMBS - 1; index++)
        has_more |= fixed->limbs[index] != 0;
    return first > half || (first == half && (has_more || is_odd));
}

/* Adds one to the last digit, and returns the start, which a carry may move. */
static char *sio_digits_increment(char *start, char *end)
{
    while (end-- > start) {
        if (*end == '.')
            continue;
        if (*end < '9') {
            ++*end;
            return start;
        }
        *end = '0';
    }
    *--start = '1';
    return start;
}

SIO_API SioSlice sio_text_fixed(SioInstance *instance, int64_t decimals, double value)
{
    if (!isfinite(value))
        return sio_text_of(value != value ? "nan" : value < 0 ? "-inf" : "inf");
    SioFixed fixed;
    sio_fixed_set(&fixed, value);
    char text[2 + SIO_MOST_WHOLE_DIGITS + 1 + SIO_MOST_DECIMALS], *end = text + 2 + SIO_MOST_WHOLE_DIGITS;
    char *start = sio_fixed_take_whole(&fixed, end);
    if (decimals > 0)
        *end++ = '.';
    for (int count = 0; count < decimals && count < SIO_MOST_DECIMALS; count++)
        *end++ = sio_fixed_take_decimal(&fixed);
    if (sio_fixed_rounds_up(&fixed, end[-1] & 1))
        start = sio_digits_increment(start, end);
    if (signbit(value))
        *--start = '-';
    return sio_slice_from_bytes(instance, start, (size_t)(end - start));
}
