/* A sender's events fall into eras. One ends when the program changes what the stream is, or when a node restarts that
 * would not make the same events again. Each era is sent on a connection of its own, under the description and the run
 * that it was made with. So an upgrade need not touch the events that wait, and a sender that has gone back in time
 * never gives a new event the name of an old one. The sender owns them. */
#pragma once

#include "runtime/node/checkpointing.h"

typedef struct SioEra {
    int64_t run;         /* Chosen at random. */
    uint64_t first, end; /* Numbers of events. The end, and the limit, are UINT64_MAX while it is open. */
    uint64_t limit;      /* Of its frames in the backlog. */
    SioWriter description;
    struct SioEra *next;
} SioEra;

/* A list always ends with one that is open. These two add such a one: with a run of its own, or with that one. */
SIO_API void sio_eras_begin(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description);
SIO_API void sio_eras_go_on(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description, int64_t run);

SIO_API SioEra *sio_eras_last(SioEra *eras);
SIO_API void sio_eras_drop_first(SioEra **eras);

/* When restoring, the list must be of one era. */
SIO_API void sio_eras_keep(SioEra *eras, SioSnapshot *snapshot);
