/* With --state, input that cannot be asked for again is written to a journal before it is used. After a crash the
 * source is given what came after the checkpoint once more, with the arrival times that it had. The node owns it. */
#pragma once

#include "runtime/connector.h"

typedef struct SioJournal SioJournal;

typedef enum { SIO_ENTRY_MESSAGE, SIO_ENTRY_ENDED, SIO_ENTRY_BROKE_OFF } SioEntryKind;

/* In the source's SIO_STEP_OPEN_INPUT. `serial` is where it keeps the number of its latest entry, which checkpoints
 * save. */
SIO_API SioJournal *sio_journal_create(SioPart *source, const SioTaker *taker, int64_t *serial);

/* A message's key and partition are not kept. `journal` may be NULL. */
SIO_API void sio_journal_note(SioJournal *journal, SioEntryKind kind, int64_t arrival, const SioMessage *message);

/* In the source's SIO_STEP_REPLAY. */
SIO_API void sio_journal_replay(SioJournal *journal);
