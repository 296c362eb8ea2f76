/* Holds a source's input that cannot be asked for again. With --state it is written here before it is used, and after
 * a crash the source is given what came after the checkpoint once more. With or without, it waits here while the
 * source is held up, if it would otherwise be lost. Either way it keeps its arrival times. The node owns the journal.
 */
#pragma once

#include "runtime/durable/wal_file.h"

/* The serial numbers of the last entry that the source has had, and of the last of all. Checkpoints save them. */
typedef struct {
    int64_t given, written;
} SioSerials;

/* In the source's SIO_STEP_OPEN_INPUT. `connection` may be NULL. */
SIO_API SioWal *sio_wal_create(SioInput *source, const SioMessageHandler *handler, SioConnection *connection,
                               SioSerials *serials);

/* Returns whether the entry waits its turn, and will be given to the source later. `journal` may be NULL. */
SIO_API bool sio_wal_note(SioWal *wal, SioEntryKind kind, int64_t arrival, const SioMessage *message);

/* Starts to sync what has been noted, unless that is under way, and returns whether all of it is on disk. It does not
 * block: the loop turns when it is worth asking again. */
SIO_API bool sio_wal_sync(SioWal *wal);

/* When the source is saved; and in its SIO_STEP_REPLAY, after which what the checkpoint lacks is waiting. */
SIO_API void sio_wal_save(SioWal *wal, SioSnapshot *snapshot);
SIO_API void sio_wal_load(SioWal *wal);

/* Of the input that was loaded; a line end if that stopped with a break, and NUL if there was none. */
SIO_API unsigned char sio_wal_last_byte(const SioWal *wal);
