/* The receiving end of a channel that each device of a fleet has a link to. Values come as the devices send them,
 * through a receiver's callback. The end comes once as many devices as the fleet has, and all that have called, have
 * ended their streams; or on a signal, as for a source. A device with live input that is stopped has not ended. The
 * node owns it. */
#pragma once

#include "runtime/link/receiver.h"

typedef struct SioFleet SioFleet;

/* As sio_receiver_create. `size` is the number of devices. */
SIO_API SioFleet *sio_fleet_create(SioListener *listener, const char *peer, int64_t type_hash, SioOnValue *on_value,
                                   int64_t size);
SIO_API SioInput *sio_fleet_input(SioFleet *fleet);

/* As sio_sender_describe. */
SIO_API void sio_fleet_describe(SioFleet *fleet, const char *stream, SioSecurity *security, bool is_exposed);

/* The instance name of the device that sent the current value. It is borrowed, and lasts as long as the node. */
SIO_API SioSlice sio_fleet_tag(const SioFleet *fleet);
