/* The primitives on Ints, Floats and times. Each answers for every argument, and the same on every processor. */
#pragma once

#include "runtime/core/api.h"

#include <math.h>
#include <string.h>

/* Times and durations are in nanoseconds. */
#define SIO_MILLISECOND INT64_C(1000000)
#define SIO_SECOND INT64_C(1000000000)
#define SIO_NEVER INT64_MAX

SIO_INLINE int64_t sio_abs(int64_t value)
{
    return (int64_t)(value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

SIO_INLINE int64_t sio_div(int64_t dividend, int64_t divisor)
{
    if (SIO_UNLIKELY(divisor == 0 || divisor == -1))
        return (int64_t)((uint64_t)dividend * (uint64_t)divisor);
    int64_t rest = dividend % divisor;
    return dividend / divisor - (rest != 0 && (rest < 0) != (divisor < 0));
}

SIO_INLINE int64_t sio_mod(int64_t dividend, int64_t divisor)
{
    if (SIO_UNLIKELY(divisor == 0 || divisor == -1))
        return 0;
    int64_t rest = dividend % divisor;
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

SIO_INLINE int64_t sio_power(int64_t base, int64_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
        if (bits & 1)
            result *= factor;
    return (int64_t)result;
}

/* By squaring, since the last digit of pow() varies between C libraries. */
SIO_INLINE double sio_float_power(double base, int64_t exponent)
{
    double result = 1;
    for (uint64_t bits = (uint64_t)sio_abs(exponent); bits; bits >>= 1, base *= base)
        if (bits & 1)
            result *= base;
    return exponent < 0 ? 1 / result : result;
}

SIO_INLINE int64_t sio_truncate(double value)
{
    if (SIO_LIKELY(fabs(value) < 0x1p63))
        return (int64_t)value;
    return value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0;
}

SIO_INLINE int64_t sio_floor(double value)
{
    int64_t whole = sio_truncate(value);
    return whole - (whole != INT64_MIN && (double)whole > value);
}

SIO_INLINE int64_t sio_ceiling(double value)
{
    int64_t whole = sio_truncate(value);
    return whole + (whole != INT64_MAX && (double)whole < value);
}

/* From 2^52 up a double has no fraction, so adding that much rounds, and takes halves to even. */
SIO_INLINE int64_t sio_round(double value)
{
    if (SIO_UNLIKELY(!(fabs(value) < 0x1p51)))
        return sio_truncate(rint(value));
    double shifted = value + 0x1.8p52;
    int64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return bits - 0x4338000000000000;
}

SIO_INLINE int64_t sio_shift_left(int64_t value, int64_t count)
{
    return (uint64_t)count < 64 ? (int64_t)((uint64_t)value << count) : 0;
}

SIO_INLINE int64_t sio_shift_right(int64_t value, int64_t count)
{
    return value >> ((uint64_t)count < 64 ? count : 63);
}

/* `width` is 4 or 8 bytes. */
SIO_INLINE double sio_float_from_bits(int64_t width, int64_t bits)
{
    uint32_t low = (uint32_t)bits;
    float narrow;
    double wide;
    memcpy(&narrow, &low, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return width == 4 ? narrow : wide;
}

/* -1, 0 or 1, with NaN last and equal to itself. */
SIO_INLINE int64_t sio_float_order(double left, double right)
{
    if (SIO_UNLIKELY(isunordered(left, right)))
        return (isnan(left) != 0) - (isnan(right) != 0);
    return (left > right) - (left < right);
}

SIO_INLINE int64_t sio_saturating_add(int64_t left, int64_t right)
{
    int64_t sum;
    if (SIO_UNLIKELY(__builtin_add_overflow(left, right, &sum)))
        return left < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

SIO_INLINE int64_t sio_saturating_multiply(int64_t left, int64_t right)
{
    int64_t product;
    if (SIO_UNLIKELY(__builtin_mul_overflow(left, right, &product)))
        return (left < 0) != (right < 0) ? INT64_MIN : INT64_MAX;
    return product;
}

/* The whole milliseconds are scaled apart from the fraction, so that long durations stay exact. */
SIO_INLINE int64_t sio_nanoseconds(double milliseconds)
{
    int64_t whole = sio_truncate(milliseconds);
    return sio_saturating_add(sio_saturating_multiply(whole, 1000000), sio_round((milliseconds - (double)whole) * 1e6));
}

SIO_INLINE double sio_time_diff(int64_t later, int64_t earlier)
{
    uint64_t distance = later < earlier ? (uint64_t)earlier - (uint64_t)later : (uint64_t)later - (uint64_t)earlier;
    uint64_t whole = distance / 1000000;
    double milliseconds = distance >> 53 ? (double)whole + (double)(distance % 1000000) / 1e6 : (double)distance / 1e6;
    return later < earlier ? -milliseconds : milliseconds;
}

/* Ints wrap, where C leaves overflow undefined. */
SIO_INLINE int64_t sio_add(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

SIO_INLINE int64_t sio_subtract(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

SIO_INLINE int64_t sio_multiply(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left * (uint64_t)right);
}

/* -1, 0 or 1. */
SIO_INLINE int64_t sio_int_order(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

SIO_INLINE int64_t sio_int_least(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

/* 0 or 1. Unlike ==, it tells 0.0 from -0.0. */
SIO_INLINE int64_t sio_float_bits_differ(double left, double right)
{
    uint64_t bits[2];
    memcpy(&bits[0], &left, sizeof left);
    memcpy(&bits[1], &right, sizeof right);
    return bits[0] != bits[1];
}

/* Addition compiles to a single branch. With & and |, C compilers emit two, and each may be mispredicted. */
SIO_INLINE bool sio_both(bool first, bool second)
{
    return (unsigned)first + (unsigned)second > 1;
}

SIO_INLINE bool sio_either(bool first, bool second)
{
    return (unsigned)first + (unsigned)second > 0;
}

/* Stops the C compiler from splitting a struct into a variable for each member. */
SIO_INLINE void sio_keep_in_memory(void *variable)
{
    __asm__("" : : "r"(variable));
}

/* Shifts a time from before a jump of the clock to the new clock. A time that is already nearer to `to` is left alone,
 * so a jump that arrives by several paths is applied only once. */
SIO_INLINE int64_t sio_after_jump(int64_t from, int64_t to, int64_t time)
{
    bool is_old = (time < from / 2 + to / 2) == (from < to) && time != INT64_MIN && time != INT64_MAX;
    return is_old ? sio_saturating_add(sio_saturating_add(time, to / 2 - from / 2), to / 2 - from / 2) : time;
}
