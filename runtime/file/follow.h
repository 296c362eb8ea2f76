/* A regular file with `follow=true`, which grows, is rotated or is cut short. It is read from its start, and never ends
 * by itself. The node owns the connection. */
#pragma once

#include "runtime/io/connector.h"

SIO_API const SioConnector *sio_follow_connector(void);
