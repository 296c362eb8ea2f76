/* Registers a connector with a node. Only connectors include this, so a node without this module has none. The node
 * owns its registrations. */
#pragma once

#include "runtime/io/connector.h"

/* Lets the node's endpoints use a connector. Returns `size` zeroed bytes that start with a SioRegistration. */
SIO_API void *sio_connector_add(SioNode *node, const SioConnector *connector, size_t size, const char *name);
