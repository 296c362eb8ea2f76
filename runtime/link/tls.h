/* TLS for links, by Mbed TLS, with both ends authenticated. --keys names a file, by default the executable's path with
 * `.keys` added, or for a device `.devices/INSTANCE.keys`. It holds either a line `PEER KEY` for each peer, with 32
 * shared bytes in hexadecimal; or, as PEM, the node's private key, its certificate, and then those of the authorities
 * that it trusts. The node owns it. */
#pragma once

#include "runtime/link/link.h"

SIO_API SioSecurity *sio_tls_create(SioNode *node);
