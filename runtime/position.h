/* Where a source has got to, so that a node can take up there again, and can put off acknowledging its input until
 * that is safe. Call these between turns of the loop. A position is for the same build on the same machine. */
#pragma once

#include "runtime/source.h"
#include "runtime/wire.h"

/* Whether the input after a position can be read again: from a file, a followed file or Kafka.
 * Known after SIO_STEP_OPEN_INPUT. */
SIO_API bool sio_source_is_replayable(const SioSource *source);

/* Appends the position after all that has been handed to the callbacks. It includes any row that is not yet whole, and
 * what the source has learnt of its layout and spelling. */
SIO_API void sio_source_save(SioSource *source, SioWriter *position);

/* After SIO_STEP_OPEN_INPUT, and before the loop's first turn. False if the position does not fit this source. */
SIO_API bool sio_source_restore(SioSource *source, SioSlice position);

/* From here on it acknowledges (MQTT's PUBACK, Kafka's commit) only when told. After SIO_STEP_CONFIGURE. */
SIO_API void sio_source_hold(SioSource *source);

/* All before this position is safe. Confirm each position that is saved, in order: an MQTT source reads nothing
 * in between, and its broker sends only some twenty messages ahead of their acknowledgements. */
SIO_API void sio_source_confirm(SioSource *source, SioSlice position);
