/* The port that all of a node's incoming channels share. Each new connection goes to a greeter, which reads its hello
 * and passes it to the inlet of the stream that it describes. The node owns the listener. */
#pragma once

#include "runtime/link/link.h"

typedef struct SioListener SioListener;

typedef struct {
    SioHello hello;
    const char *sent, *wanted; /* The schemas (schema.h) of the stream at its two ends. */
    SioComponent *from;
    SioSession **session;
} SioCall;

/* What the listener knows of a receiver, which starts with one. */
typedef struct SioInlet {
    SioInput input; /* Its name is that of the sending node. */
    SioChannel channel;
    bool is_fleet; /* Each of its callers proves to be the device that it names. */
    struct SioInlet *next;
    /* For a caller that has passed every other check. If it is welcome, this takes the connection. */
    SioVerdict (*welcome)(struct SioInlet *inlet, const SioCall *call);
} SioInlet;

/* At most one for a node. `address` is the default HOST:PORT, or NULL. --listen overrides it, and also takes `fd:N`,
 * an inherited socket that is already listening. */
SIO_API SioListener *sio_listener_create(SioNode *node, const char *address);

SIO_API void sio_listener_add(SioListener *listener, SioInlet *inlet);

/* For links through a broker: takes a connection that came another way; and opens no port, if all of them do. */
SIO_API void sio_listener_adopt(SioListener *listener, int descriptor);
SIO_API void sio_listener_keep_closed(SioListener *listener);

/* For links from libraries (gateway.h). The first passes on each caller that is no node, with its socket. The second
 * lets the node go without a port, if it has no other links that need one. */
typedef void SioTakePipe(void *gateway, int descriptor, bool is_local);
SIO_API void sio_listener_pass_pipes(SioListener *listener, SioTakePipe *take, void *gateway);
SIO_API void sio_listener_make_optional(SioListener *listener);
SIO_API bool sio_listener_has_address(const SioListener *listener);
