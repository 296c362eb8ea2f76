/* Decides when an MQTT subscriber may acknowledge the messages that it has read. With --state they must be on disk, and
 * without it the sinks must have delivered their rows. The client can only acknowledge all that it has read, so reading
 * pauses while the last of them are made safe. The subscriber owns this. */
#pragma once

#include "runtime/io/connector.h"

/* How many messages the node lets a broker send ahead. It is under half of the ids, so that these have an order. */
enum { SIO_MQTT_WINDOW = 32000 };

/* Zeroed, it is that of a new connection. */
typedef struct {
    int64_t count;  /* Of messages whose acknowledgements are held. */
    int64_t window; /* The broker has been seen to send so many ahead. */
    int64_t first_at, last_at, gap, may_linger_at;
    int64_t released_at, released_count, released_after; /* The last is how long the broker had been quiet. */
    bool stands_still;

    int64_t saved, safe; /* How many are in the checkpoint that is being written, and in the last. */

    SioWriter debts;
    int64_t indebted_count; /* How many were held when the debts were noted; 0 if they were not. */
    int64_t stand_until;
    bool has_given_up;
} SioHold;

SIO_API void sio_hold_add(SioHold *hold, int64_t now);

/* Before each wait while any are held. Returns whether they may be acknowledged now, and otherwise sets `wake_at`.
 * `note` is written to the write-ahead log before the sync that allows that. */
SIO_API bool sio_hold_is_over(SioHold *hold, SioConnection *connection, const SioMessage *note, int64_t *wake_at);

SIO_API void sio_hold_release(SioHold *hold, int64_t now);

/* The connection is over. */
SIO_API void sio_hold_clear(SioHold *hold);
