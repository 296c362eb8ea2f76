/* Saves and restores a source: its position, any incomplete row, and what it has learnt of its layout and spelling.
 * These are hooks of the source's SioComponentKind, and the source owns all that they touch. */
#pragma once

#include "runtime/format/source_reader.h"
#include "runtime/node/node.h"

SIO_API void sio_source_keep(SioComponent *component, SioSnapshot *snapshot);

/* Once the checkpoint is restored: replays the source's write-ahead log, or checks that it has no new input. */
SIO_API void sio_source_resume(SioComponent *component);

/* Acknowledges, to a broker, what the checkpoint covers. */
SIO_API void sio_source_confirm(SioComponent *component);

/* Before a file that has been read to its end is closed, so that a restart can tell a new input from it. */
SIO_API void sio_source_note_end(SioSource *source);
