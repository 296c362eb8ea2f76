/* A source with `follow=true`: a file that grows, is rotated or is cut short, or a pipe or device that goes away and
 * comes back. It is read from its start, and never ends by itself. */
#pragma once

#include "runtime/connector.h"

SIO_API const SioConnector *sio_follow_connector(void);
