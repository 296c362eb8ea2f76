/* The keys of a streamByKey, as the records of a checkpoint have them: entries of two texts, a key and its state. A
 * later entry replaces an earlier one for the same key, and an empty state says that the key has gone. Its reader owns
 * it. */
#pragma once

#include "runtime/core/wire.h"

/* Zeroed, it is empty. */
typedef struct {
    SioWriter entries;
    size_t count, compact_size;
    bool has_begun;
} SioKeyLog;

/* Returns how many entries it has added. The reader fails if they are not valid. */
SIO_API size_t sio_key_log_add(SioKeyLog *log, SioReader *entries);

/* Frees the log, and gives the keys that are left as sio_keys_save would have written them. */
SIO_API SioWriter sio_key_log_finish(SioKeyLog *log);
