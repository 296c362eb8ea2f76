/* Whether a stream is live or a batch. Each input declares its SioOrigin, and links carry that to the next node. A
 * component that treats the two differently looks at its feeders: the inputs upstream of it. */
#pragma once

#include "runtime/core/arithmetic.h"
#include "runtime/core/wire.h"
#include "runtime/node/node.h"

/* The inputs upstream of a component, on its own node. Zeroed, there are none. That component owns the list. */
typedef struct {
    SioInput **inputs;
    size_t count;
    int64_t silence, counted_until;
} SioFeeders;

SIO_API void sio_feeders_add(SioFeeders *feeders, SioInput *input);
SIO_API void sio_feeders_release(SioFeeders *feeders);

/* What holds for a stream that is made from both. */
SIO_API SioOrigin sio_origin_join(SioOrigin first, SioOrigin second);
SIO_API SioOrigin sio_feeders_origin(const SioFeeders *feeders);

SIO_API bool sio_feeders_have_ended(const SioFeeders *feeders);

SIO_INLINE bool sio_origin_is_live(SioOrigin origin)
{
    return origin.cannot_replay || origin.cannot_end;
}

/* Whether the two are equal in all that a link carries. */
SIO_API bool sio_origin_is_same(SioOrigin first, SioOrigin second);

/* For links and checkpoints. */
SIO_API void sio_put_origin(SioWriter *writer, SioOrigin origin);
SIO_API SioOrigin sio_get_origin(SioReader *reader);

/* Before each wait, an input says whether it is connected, and the time up to which it is sure of that. It has caught
 * up unless it `is_behind`. */
SIO_API void sio_input_note_contact(SioInput *input, bool is_connected, int64_t until);

/* How much longer than the last row the next may take to arrive, before a silence is presumed. */
#define SIO_SILENCE_GRACE (10 * SIO_SECOND)

/* The clock by which silence is measured, in nanoseconds. It runs only while all of the feeders are connected and have
 * caught up, since at any other time there may be rows that have not yet been seen. */
SIO_API int64_t sio_feeders_silence_clock(SioFeeders *feeders);
