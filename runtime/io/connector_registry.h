/* How a connector makes itself known to a node. Only connectors include this, so a node that does not hold this module
 * has none. The node owns its offers. */
#pragma once

#include "runtime/io/connector.h"

/* Lets the node's endpoints use a connector. Returns `size` zeroed bytes that start with a SioRegistration. */
SIO_API void *sio_connector_add(SioNode *node, const SioConnector *connector, size_t size, const char *name);
