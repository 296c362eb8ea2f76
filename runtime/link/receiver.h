/* The receiving ends of a node's channels, which share one listening port. The node owns them. A value's callback is
 *
 *     Value value = get it from the reader;
 *     if (sio_get_unwanted(reader)) release(value); else emit(value);
 *
 * Watermarks, silences, jumps and the end come through the callbacks of sio_receiver_input(). */
#pragma once

#include "runtime/link/listener.h"

typedef struct SioReceiver SioReceiver;

typedef void SioOnTick(void *context, bool is_timed, int64_t time);

/* `peer` is the sending node. `on_tick` may be NULL. Its stream is the one that sio_describe() describes. */
SIO_API SioReceiver *sio_receiver_create(SioListener *listener, const char *peer, int64_t type_hash,
                                         SioOnValue *on_value, SioOnTick *on_tick, void *context);
SIO_API SioInput *sio_receiver_input(SioReceiver *receiver);

/* For a fleet: a receiver that neither the node nor the listener knows of. The caller runs its steps, and frees it. */
SIO_API SioInlet *sio_receiver_create_apart(SioNode *node, const char *peer, SioOnValue *on_value, void *context);

/* Passes on the former runs of a receiver that is being replaced, since their senders may still connect again. */
SIO_API void sio_receiver_succeed(SioInlet *inlet, const SioInlet *predecessor);

/* Whether its sender has stopped in good order, for now or for good. */
SIO_API bool sio_receiver_is_at_rest(const SioInlet *inlet);

/* Acknowledges what it has had, and hangs up. */
SIO_API void sio_receiver_dismiss(SioInlet *inlet);

/* As sio_sender_describe. */
SIO_API void sio_receiver_describe(SioReceiver *receiver, const char *stream, SioSecurity *security, bool is_exposed);
