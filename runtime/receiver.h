/* The receiving ends of a node's channels, which share one listening port. The node owns them. A value's callback is
 *
 *     Value value = get it from the reader;
 *     if (sio_get_failed(reader)) release(value); else emit(value);
 *
 * Marks and the end come through the callbacks of sio_receiver_input(). */
#pragma once

#include "runtime/node.h"
#include "runtime/wire.h"

typedef struct SioListener SioListener;
typedef struct SioReceiver SioReceiver;

typedef void SioOnValue(void *context, SioReader *reader, bool is_timed, int64_t time);
typedef void SioOnTick(void *context, bool is_timed, int64_t time);

/* At most one for a node. `address` is the default HOST:PORT, or NULL. --listen overrides it, and also takes `fd:N`,
 * an inherited socket that is already listening. */
SIO_API SioListener *sio_listener_create(SioNode *node, const char *address, int64_t plan_hash);

/* For links through a broker: takes a connection that came another way; and opens no port, if all of them do. */
SIO_API void sio_listener_adopt(SioListener *listener, int descriptor);
SIO_API void sio_listener_keep_closed(SioListener *listener);

/* `peer` is the sending node. `on_tick` may be NULL. */
SIO_API SioReceiver *sio_receiver_create(SioListener *listener, const char *peer, int64_t channel, int64_t type_hash,
                                         SioOnValue *on_value, SioOnTick *on_tick, void *context);
SIO_API SioInput *sio_receiver_input(SioReceiver *receiver);
