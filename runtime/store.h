/* How a part's state passes to and from a checkpoint. One function serves for both ways, so they cannot disagree:
 *
 *     SIO_KEEP(store, thing->count);
 *     sio_keep_bytes(store, &thing->pending);
 *
 * What is stored does not depend on the machine. docs/guarantees.md describes the file. */
#pragma once

#include "runtime/feature.h"
#include "runtime/wire.h"

/* What a section of a checkpoint says of itself. Those from SIO_SECTION_IS_LAST on are the node's. */
enum {
    SIO_SECTION_HAS_KEYS = 1,   /* See checkpoint.h. */
    SIO_SECTION_IS_PENDING = 2, /* It holds events on their way. */
    SIO_SECTION_IS_LAST = 4,
    SIO_SECTION_IS_LIVE = 8,    /* A restart would not make the same events again. */
    SIO_SECTION_IS_EDITED = 16, /* By `sio move` or `sio state rollback`. */
    SIO_SECTION_IS_ROLLED_BACK = 32,
};

struct SioStore {
    bool is_restoring;
    bool is_whole;      /* While saving: all keys are wanted, and not only those that have changed. */
    uint64_t flags;     /* Of the section in hand. */
    uint64_t key_count; /* How many have been saved. */
    bool is_last;       /* While saving: the node is stopping, and will write nothing more. */
    SioReader reader;   /* Over the part's own section. */
    SioWriter writer;
    SioWriter files; /* Descriptors that must be on disk before the checkpoint is. */
};

/* Saves a number and returns it, or returns the one that was saved. */
SIO_API int64_t sio_keep(SioStore *store, int64_t value);
#define SIO_KEEP(store, place) ((place) = (__typeof__(place))sio_keep(store, (int64_t)(place)))

/* Whether the checkpoint has what that version added. A part has a default for that. */
SIO_INLINE bool sio_keeps_version(const SioStore *store, int version)
{
    return !store->is_restoring || sio_reads_version(&store->reader, version);
}

SIO_INLINE void sio_keep_pending(SioStore *store, bool is_pending)
{
    store->flags |= is_pending ? SIO_SECTION_IS_PENDING : 0;
}

SIO_INLINE SioWriter *sio_store_writer(SioStore *store)
{
    return &store->writer;
}

/* Appends the part's description (identity.h). */
SIO_API void sio_part_put_description(const SioPart *part, SioWriter *description);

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
