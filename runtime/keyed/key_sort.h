/* Sorts keys by their bytes, in a time that does not depend on their first order. The caller owns the array. */
#pragma once

#include "runtime/keyed/key_table.h"

/* It overwrites the times. */
SIO_API void sio_key_sort(const SioKeyTable *table, SioTimedKey *items, size_t count);
