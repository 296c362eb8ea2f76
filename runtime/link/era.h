/* A sender's events are divided into eras (epochs). An era ends when an upgrade changes the stream, or when a node
 * restarts that would not produce the same events again. Each era is sent on a connection of its own, under the
 * description and the run id that it was made with. So an upgrade need not rewrite the events that wait, and a sender
 * that was rolled back never reuses an old event's run id and number. The sender owns the list. */
#pragma once

#include "runtime/node/checkpointing.h"

typedef struct SioEra {
    int64_t run;         /* Chosen at random. */
    uint64_t first, end; /* Numbers of events. The end, and the limit, are UINT64_MAX while it is open. */
    uint64_t limit;      /* The offset in the send buffer at which its frames end. */
    SioWriter description;
    struct SioEra *next;
} SioEra;

/* A list always ends with an open era. These two add one: the first with a new run id, the second with `run`. */
SIO_API void sio_eras_begin(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description);
SIO_API void sio_eras_go_on(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description, int64_t run);

SIO_API SioEra *sio_eras_last(SioEra *eras);
SIO_API void sio_eras_drop_first(SioEra **eras);

/* When restoring, the list must be of one era. */
SIO_API void sio_eras_keep(SioEra *eras, SioSnapshot *snapshot);
