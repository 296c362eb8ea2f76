/* How a part's state passes to and from a checkpoint. One function serves for both ways, so they cannot disagree:
 *
 *     SIO_KEEP(store, thing->count);
 *     sio_keep_bytes(store, &thing->pending);
 *
 * What is stored does not depend on the machine. docs/guarantees.md describes the file. */
#pragma once

#include "runtime/feature.h"
#include "runtime/wire.h"

struct SioStore {
    bool is_restoring;
    bool is_last;     /* While saving: the node is stopping, and will write nothing more. */
    SioReader reader; /* Over the part's own section. */
    SioWriter writer;
    SioWriter files; /* Descriptors that must be on disk before the checkpoint is. */
};

/* Saves a number and returns it, or returns the one that was saved. */
SIO_API int64_t sio_keep(SioStore *store, int64_t value);
#define SIO_KEEP(store, place) ((place) = (__typeof__(place))sio_keep(store, (int64_t)(place)))

/* Whether the checkpoint has what version 2 added. A part has a default for that. */
SIO_INLINE bool sio_keeps_version_2(const SioStore *store)
{
    return !store->is_restoring || !store->reader.is_version_1;
}

SIO_API void sio_keep_bytes(SioStore *store, SioWriter *bytes);

/* What all inputs have. One that had ended is no longer needed. */
SIO_API void sio_keep_input(SioStore *store, SioInput *input);

/* While saving: the checkpoint counts on what has been written to this file, which stays open. */
SIO_API void sio_keep_file(SioStore *store, int descriptor);

/* What takes the node's checkpoints; or NULL. */
SIO_INLINE SioPart *sio_node_state(const SioNode *node)
{
    return SIO_IF(STATE, node->state);
}

/* Asks for a checkpoint ahead of time, if the node keeps any. */
SIO_API void sio_hurry(SioNode *node);

/* Of the bytes just before an offset, which show whether a file is still the same. */
SIO_API int64_t sio_fingerprint(int descriptor, int64_t offset);

/* Against accidents, not attackers. Any change within one aligned word changes it. */
SIO_API uint64_t sio_checksum(uint64_t seed, const char *bytes, size_t size);
