/* The words that a source may use for a missing value, for truth, and for the name of a field. CSV and JSON share them,
 * and so agree. All text is borrowed. */
#pragma once

#include "runtime/core/number.h"
#include "runtime/core/slice.h"

enum { SIO_MOST_NULLS = 16 };

/* What null= gives. Zeroed, it is nothing. */
typedef struct {
    const char *texts[SIO_MOST_NULLS];
    double numbers[SIO_MOST_NULLS]; /* Of those that are numbers. */
    size_t count, number_count;
} SioNulls;

/* False if it has too many. */
SIO_API bool sio_nulls_add(SioNulls *nulls, const char *text);

SIO_API bool sio_is_null_text(const SioNulls *nulls, SioSlice text);
SIO_API bool sio_is_null_number(const SioNulls *nulls, const SioDecimal *number);

/* Whether it stands for a missing value in a field that is not text, whatever the options. */
SIO_API bool sio_is_usual_null(SioSlice text);

/* 0 or 1; or -1 if it is neither. */
SIO_API int sio_read_truth(SioSlice text);

/* Whether they are the same but for letter case, spaces, `_`, `-` and `#`. */
SIO_API bool sio_names_alike(SioSlice written, const char *name);
