/* The write-ahead log of a source whose input cannot be read again. With --state, input is logged before it is used,
 * and after a crash whatever came after the checkpoint is replayed. With or without --state, the log also buffers input
 * that would otherwise be lost while the source is under backpressure. Either way, entries keep their arrival times.
 * The node owns the log. */
#pragma once

#include "runtime/durable/wal_file.h"

/* The serial numbers of the last entry given to the source, and of the last one written. Checkpoints save them. */
typedef struct {
    int64_t given, written;
} SioSerials;

/* In the source's SIO_STEP_OPEN_INPUT. `connection` may be NULL. */
SIO_API SioWal *sio_wal_create(SioInput *source, const SioMessageHandler *handler, SioConnection *connection,
                               SioSerials *serials);

/* Logs an entry if need be. Returns whether it is queued, and will be given to the source later. `wal` may be NULL. */
SIO_API bool sio_wal_note(SioWal *wal, SioEntryKind kind, int64_t arrival, const SioMessage *message);

/* Starts to sync the log, unless that is under way, and returns whether all of it is on disk. It does not block: the
 * loop is woken when it is worth asking again. */
SIO_API bool sio_wal_sync(SioWal *wal);

/* Call the first when the source is saved. The second, in SIO_STEP_REPLAY, queues the entries that the checkpoint does
 * not cover. */
SIO_API void sio_wal_save(SioWal *wal, SioSnapshot *snapshot);
SIO_API void sio_wal_load(SioWal *wal);

/* The last byte of the input that was loaded: a line end if that input broke off, and NUL if there was none. */
SIO_API unsigned char sio_wal_last_byte(const SioWal *wal);
