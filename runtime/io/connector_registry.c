#include "runtime/io/connector_registry.h"

SIO_API void *sio_connector_add(SioNode *node, const SioConnector *connector, size_t size, const char *name)
{
    static const SioComponentKind kind = {0};
    SioRegistration *registration = sio_node_add_component(node, size, &kind, name, NULL);
    registration->connector = connector;
    registration->earlier = node->registrations;
    return node->registrations = registration;
}
