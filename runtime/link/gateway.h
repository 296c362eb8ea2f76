/* The Linux end of the links that come from libraries over byte pipes: serial ports, and sockets that call the node's
 * port. It turns each connection on a pipe back into a stream, and hands that to the listener as a local socket. So
 * receivers, fleets and checkpoints treat it as any other. The node owns the gateway. */
#pragma once

#include "runtime/link/listener.h"

typedef struct SioGateway SioGateway;

SIO_API SioGateway *sio_gateway_create(SioListener *listener);

/* Admits that node. `ports` is the default for --via: the path of a serial device, which may be a pattern and have
 * options; or NULL. Unless it `is_exposed`, it may call by a socket only on loopback. */
SIO_API void sio_gateway_admit(SioGateway *gateway, const char *peer, const char *ports, bool is_exposed);
