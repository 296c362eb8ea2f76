/* With --state, input that cannot be asked for again is written to a journal before it is used. After a crash the
 * source is given what came after the checkpoint once more, with the arrival times that it had. The node owns it. */
#pragma once

#include "runtime/connector.h"

typedef struct SioJournal SioJournal;

typedef enum { SIO_ENTRY_MESSAGE, SIO_ENTRY_ENDED, SIO_ENTRY_BROKE_OFF } SioEntryKind;

/* In the source's SIO_STEP_OPEN_INPUT. `arrival` is where it keeps its latest arrival time, which checkpoints save.
 * If it `reconnects`, its input breaks off with the node, rather than going on from where it was. */
SIO_API SioJournal *sio_journal_create(SioPart *source, const SioTaker *taker, const int64_t *arrival, bool reconnects);

/* Once the arrival time is set. A message's topic and key are not kept. `journal` may be NULL. */
SIO_API void sio_journal_note(SioJournal *journal, SioEntryKind kind, const SioMessage *message);
