/* Hides the cache misses of a large Map or Set whose keys are a column of the input. The reader learns which column
 * that is by watching the program's searches, and prefetches for all rows of a batch at once. A wrong guess changes no
 * answer. The reader owns this. */
#pragma once

#include "runtime/format/csv/layout.h"

/* Zeroed, it has no guess. */
typedef struct {
    const SioColumn *column;
    uint64_t hash_before; /* Of the last search before the batch. */
} SioKeyGuess;

/* These go around the program's work on a batch. */
SIO_API void sio_prefetch_keys(SioKeyGuess *guess, const SioInstance *instance, size_t rows);
SIO_API void sio_guess_key_column(SioKeyGuess *guess, const SioInstance *instance, const SioLayout *layout,
                                  size_t rows);
