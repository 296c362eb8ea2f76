/* Prints a Float with a given number of decimals, exactly and whatever the locale. The caller owns the result. */
#pragma once

#include "runtime/core/slice.h"

/* As printf's `%.*f`: a tie goes to the even digit. `decimals` is taken into the range from 0 to 1074, after which
 * every Float has only zeros. What is not finite is `nan`, `inf` or `-inf`. */
SIO_API SioSlice sio_text_fixed(SioInstance *instance, int64_t decimals, double value);
