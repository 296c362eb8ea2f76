/* Parses and prints numbers, exactly and whatever the locale. The caller owns all buffers. */
#pragma once

#include "runtime/core/api.h"

enum { SIO_NUMBER_SIZE = 40 };

/* These write under SIO_NUMBER_SIZE bytes, and return their end. A Float gets the shortest digits that read back the
 * same, as `1.0`, `0.1` or `1e+16`; one that is not finite is `null`. */
SIO_API char *sio_print_int(char *out, int64_t value);
SIO_API char *sio_print_float(char *out, double value);

/* At least `width` digits, with zeros in front. It may write seven bytes past the end that it returns. */
SIO_API char *sio_print_digits(char *out, uint64_t value, int width);

/* A decimal number: `digits` times ten to the `exponent`. Digits after the first nineteen are dropped. */
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool is_negative;
    bool is_inexact;     /* A dropped digit was not 0. */
    bool has_bare_point; /* No digit follows its decimal mark. */
    const char *start, *end;
} SioDecimal;

/* Reads the longest number that starts at `next`, with `point` as its decimal mark. False if there is none. */
SIO_API bool sio_scan_decimal(const char *next, const char *end, char point, SioDecimal *decimal);

/* False unless it is whole, and fits. */
SIO_API bool sio_decimal_to_int(const SioDecimal *decimal, int64_t *result);

/* The nearest Float. False if that is infinite. */
SIO_API bool sio_decimal_to_float(const SioDecimal *decimal, double *result);

/* Times ten to the `scale`, and rounded to the nearest Int. False if that does not fit. */
SIO_API bool sio_decimal_to_scaled(const SioDecimal *decimal, int scale, int64_t *result);
