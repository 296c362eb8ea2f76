/* With --state, input that cannot be asked for again is written to a journal before it is used. After a crash the
 * source is given what came after the checkpoint once more, with the arrival times that it had. The node owns it. */
#pragma once

#include "runtime/connector.h"

/* A note is only for the connector's `recall`. */
typedef enum { SIO_ENTRY_MESSAGE, SIO_ENTRY_ENDED, SIO_ENTRY_BROKE_OFF, SIO_ENTRY_NOTE } SioEntryKind;

/* In the source's SIO_STEP_OPEN_INPUT. `serial` is where it keeps the number of its latest entry, which checkpoints
 * save. */
SIO_API SioJournal *sio_journal_create(SioPart *source, const SioTaker *taker, int64_t *serial);

/* A message's key and partition are not kept. `journal` may be NULL. */
SIO_API void sio_journal_note(SioJournal *journal, SioEntryKind kind, int64_t arrival, const SioMessage *message);

/* Starts to sync what has been noted, unless that is under way, and returns whether all of it is on disk. It does not
 * block: the loop turns when it is worth asking again. */
SIO_API bool sio_journal_sync(SioJournal *journal);

/* In the source's SIO_STEP_REPLAY. `connection` may be NULL. */
SIO_API void sio_journal_replay(SioJournal *journal, SioConnection *connection);
