/* Key partitioning for a replicated streamByKey: which replica owns a key, and what caused a replica's result. */
#pragma once

#include "runtime/keyed/keyed_state.h"

/* Takes a created writer that holds a key, frees it, and gives a hash that is not negative. It is the same on every
 * machine and in every run, since checkpoints hold each replica's keys. */

SIO_API int64_t sio_key_partition_hash(SioWriter *key);

/* The deadline that is passing; INT64_MAX while keys are being ended; and otherwise, for a value, INT64_MIN. */
SIO_INLINE int64_t sio_key_partition_cause(const SioKeys *keys)
{
    return keys->is_ending ? INT64_MAX : keys->passing;
}

/* The bytes of a state's key, which sort as keys do. The caller owns them. */
SIO_API SioSlice sio_key_partition_key(SioKeys *keys, const void *state);

/* Drops the keys that belong to the other replicas, which a checkpoint from another plan may hold. */
SIO_API void sio_key_partition_keep(SioKeys *keys, int64_t replica, int64_t count);
