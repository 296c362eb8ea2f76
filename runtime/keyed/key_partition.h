/* For a replicated streamByKey: which replica has a key, and what a replica is emitting a result for. */
#pragma once

#include "runtime/keyed/keyed_state.h"

/* Put a key to the writer, and then ask for its hash, which is not negative. It is the same on every machine and in
 * every run, since checkpoints hold each replica's keys. */
SIO_API SioWriter *sio_key_partition_writer(void);
SIO_API int64_t sio_key_partition_hash(void);

/* The deadline that is passing; INT64_MAX while keys are being ended; and otherwise, for a value, INT64_MIN. */
SIO_INLINE int64_t sio_key_partition_cause(const SioKeys *keys)
{
    return keys->is_ending ? INT64_MAX : keys->passing;
}

/* The bytes of a state's key, which sort as keys do. The caller owns them. */
SIO_API SioSlice sio_key_partition_key(SioKeys *keys, const void *state);

/* Forgets the keys that belong to others of the `count` replicas, which a checkpoint of another plan has. */
SIO_API void sio_key_partition_keep(SioKeys *keys, int64_t replica, int64_t count);
