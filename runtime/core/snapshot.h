/* Saves a component's state to a checkpoint, and restores it. One function does both, so the two cannot disagree:
 *
 *     SIO_KEEP(snapshot, thing->count);
 *     sio_keep_bytes(snapshot, &thing->pending);
 *
 * What is stored does not depend on the machine. docs/guarantees.md describes the file. Components borrow the snapshot
 * for the length of a call. */
#pragma once

#include "runtime/core/wire.h"

/* The flags of a checkpoint's section. Those from SIO_SECTION_IS_LAST on are only for the node's own section. */
enum {
    SIO_SECTION_HAS_KEYS = 1,   /* See checkpoint.h. */
    SIO_SECTION_IS_PENDING = 2, /* It holds undelivered events. */
    SIO_SECTION_IS_LAST = 4,
    SIO_SECTION_IS_LIVE = 8,    /* A restart would not make the same events again. */
    SIO_SECTION_IS_EDITED = 16, /* By `sio move` or `sio state rollback`. */
    SIO_SECTION_IS_ROLLED_BACK = 32,
};

typedef struct SioSnapshot {
    bool is_restoring;
    bool is_whole;      /* While saving: all keys are wanted, and not only those that have changed. */
    uint64_t flags;     /* Of the current section. */
    uint64_t key_count; /* How many have been saved. */
    bool is_last;       /* While saving: the node is stopping, and will write nothing more. */
    SioReader reader;   /* Over the component's own section. */
    SioWriter writer;
    SioWriter files; /* Descriptors that must be on disk before the checkpoint is. */
    SioWriter paths; /* The same for files that are not open. Each ends with a NUL. */
    size_t path_count;
} SioSnapshot;

/* Saves a number and returns it, or returns the one that was saved. */
SIO_API int64_t sio_keep(SioSnapshot *snapshot, int64_t value);
#define SIO_KEEP(snapshot, place) ((place) = (__typeof__(place))sio_keep(snapshot, (int64_t)(place)))

/* Whether the checkpoint has the fields that were added in that version. If not, the component keeps its defaults. */
SIO_INLINE bool sio_keeps_version(const SioSnapshot *snapshot, int version)
{
    return !snapshot->is_restoring || sio_reads_version(&snapshot->reader, version);
}

SIO_INLINE void sio_keep_pending(SioSnapshot *snapshot, bool is_pending)
{
    snapshot->flags |= is_pending ? SIO_SECTION_IS_PENDING : 0;
}

SIO_INLINE SioWriter *sio_snapshot_writer(SioSnapshot *snapshot)
{
    return &snapshot->writer;
}

SIO_API void sio_keep_bytes(SioSnapshot *snapshot, SioWriter *bytes);

/* While saving: has this file synced before the checkpoint is written. The file must stay open. */
SIO_API void sio_keep_file(SioSnapshot *snapshot, int descriptor);
SIO_API void sio_keep_path(SioSnapshot *snapshot, const char *path);
