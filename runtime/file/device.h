/* A device, such as a serial port, or a named pipe with `follow=true`. Being unplugged is an outage: the node waits for
 * it, and opens it again when it is back. The node owns the connection. */
#pragma once

#include "runtime/io/connector.h"

/* Whether the path is a device that can come and go, or is missing and will be one. The node's own terminal and the
 * likes of /dev/null are not. */
SIO_API bool sio_is_device(const SioEndpoint *endpoint);

/* Its connections need no more than a SioConnection. */
SIO_API const SioConnector *sio_device_connector(void);
