/* A link through a broker. Each channel's connection becomes a pair of local sockets, whose bytes travel as messages
 * on two topics, one each way. So the ends acknowledge and resume just as over TCP, and the broker need keep nothing:
 * a message that it loses only breaks the connection. The node owns the tunnel. */
#pragma once

#include "runtime/link/receiver.h"
#include "runtime/link/sender.h"

typedef struct SioTunnel SioTunnel;

/* `uri` is the default, which --via overrides. Create a tunnel to a peer, and then give it each sender to that peer. */
SIO_API SioTunnel *sio_tunnel_to(SioNode *node, const char *peer, const char *uri);
SIO_API void sio_tunnel_carry(SioTunnel *tunnel, SioSender *sender);

SIO_API SioTunnel *sio_tunnel_from(SioNode *node, const char *peer, const char *uri, SioListener *listener);

/* If the broker has partitions, the tunnel uses that one, of the topics of a link between these names. */
SIO_API void sio_tunnel_share_topics(SioTunnel *tunnel, const char *from, const char *to, int64_t partition);

/* For a tunnel from a fleet, over MQTT. */
SIO_API void sio_tunnel_serve_fleet(SioTunnel *tunnel);
