/* Holds a source's input that cannot be asked for again. With --state it is written here before it is used, and after
 * a crash the source is given what came after the checkpoint once more. With or without, it waits here while the
 * source is held up, if it would otherwise be lost. Either way it keeps its arrival times. The node owns the journal.
 */
#pragma once

#include "runtime/journal_file.h"

/* The serial numbers of the last entry that the source has had, and of the last of all. Checkpoints save them. */
typedef struct {
    int64_t given, written;
} SioSerials;

/* In the source's SIO_STEP_OPEN_INPUT. `connection` may be NULL. */
SIO_API SioJournal *sio_journal_create(SioInput *source, const SioTaker *taker, SioConnection *connection,
                                       SioSerials *serials);

/* Returns whether the entry waits its turn, and will be given to the source later. `journal` may be NULL. */
SIO_API bool sio_journal_note(SioJournal *journal, SioEntryKind kind, int64_t arrival, const SioMessage *message);

/* Starts to sync what has been noted, unless that is under way, and returns whether all of it is on disk. It does not
 * block: the loop turns when it is worth asking again. */
SIO_API bool sio_journal_sync(SioJournal *journal);

/* When the source is saved; and in its SIO_STEP_REPLAY, after which what the checkpoint lacks is waiting. */
SIO_API void sio_journal_save(SioJournal *journal, SioStore *store);
SIO_API void sio_journal_load(SioJournal *journal);

/* Of the input that was loaded; a line end if that stopped with a break, and NUL if there was none. */
SIO_API unsigned char sio_journal_last_byte(const SioJournal *journal);
