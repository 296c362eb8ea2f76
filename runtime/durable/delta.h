/* Delta encoding: expresses a buffer as copies from an earlier one, with literal bytes between them. The caller owns
 * all the buffers. */
#pragma once

#include "runtime/core/wire.h"

/* Makes all the room that sio_delta_encode needs, so that it can run on a thread that must not allocate. */
SIO_API void sio_delta_reserve(const SioWriter *base, const SioWriter *target, SioWriter *index, SioWriter *delta);

/* Appends to `delta`. `index` is room to work in. */
SIO_API void sio_delta_encode(const SioWriter *base, const SioWriter *target, SioWriter *index, SioWriter *delta);

/* Appends to `target`. False if the delta is not valid. */
SIO_API bool sio_delta_apply(const SioWriter *base, SioReader delta, SioWriter *target);
