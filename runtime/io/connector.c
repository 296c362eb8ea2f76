#include "runtime/io/connector.h"

#include "runtime/core/text.h"
#include "runtime/node/log.h"

#include <stdlib.h>

#define SIO_FIRST_REST (20 * SIO_MILLISECOND)
#define SIO_LONGEST_REST SIO_SECOND
#define SIO_OUTAGE_INTERVAL (60 * SIO_SECOND)

SIO_API const SioRegistration *sio_connector_find(const SioNode *node, SioConnectorId id, const char *name)
{
    for (const SioRegistration *registration = SIO_IF_HELD(connector_registry, node->registrations); registration;
         registration = registration->earlier)
        if (registration->connector->id == id && (!name || strcmp(name, registration->component.name) == 0))
            return registration;
    return NULL;
}

SIO_API void sio_endpoint_refuse_missing(const SioEndpoint *endpoint, const char *name)
{
    sio_node_fail(endpoint->node, SIO_STATUS_USAGE,
                  "%s: this node was built without `%s`; give `sio build` such a URI, or list that in the node's "
                  "`connectors`",
                  endpoint->label, name);
}

SIO_API const SioRegistration *sio_connector_require(const SioEndpoint *endpoint, SioConnectorId id)
{
    const SioRegistration *registration = sio_connector_find(endpoint->node, id, NULL);
    if (!registration)
        sio_endpoint_refuse_missing(endpoint, sio_connector_traits(id)->name);
    return registration;
}

SIO_API void sio_connector_resolve(SioEndpoint *endpoint, const SioComponent *component, SioUse use)
{
    sio_endpoint_parse(endpoint, component, use);
    SioConnectorId id = sio_connector_of_path(endpoint->scheme, use, sio_text_of(endpoint->path));
    const SioRegistration *registration =
        id == endpoint->scheme ? sio_connector_find(component->node, id, NULL) : sio_connector_require(endpoint, id);
    if (use == SIO_USE_SINK && sio_connector_traits(endpoint->scheme)->only_reads)
        sio_node_fail(component->node, SIO_STATUS_USAGE, "%s can only be read", endpoint->label);
    else if (registration && registration->connector->stand_in)
        registration->connector->stand_in(endpoint);
    else if (registration)
        endpoint->connector = registration->connector;
    else if (endpoint->scheme != SIO_CONNECTOR_file)
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "`%s`: there is no connector for %s:// in this node; give `sio build` such a URI, or list it in "
                      "the node's `connectors`",
                      component->name, sio_connector_traits(endpoint->scheme)->name);
}

SIO_API SioConnection *sio_connect(SioComponent *owner, const SioEndpoint *endpoint, const SioMessageHandler *handler)
{
    const SioConnector *connector = endpoint->connector;
    SioConnection *connection =
        sio_node_add_component(owner->node, connector->size, &connector->kind, owner->name, NULL);
    connection->component.input = owner->input;
    connection->component.deadline = 0;
    if (owner->input)
        owner->input->origin.cannot_replay = owner->input->origin.cannot_end = owner->input->origin.cannot_wait = true;
    connection->connector = connector;
    connection->endpoint = *endpoint;
    connection->handler = handler;
    connection->client = owner;
    return connection;
}

SIO_API void sio_connection_stop(SioConnection *connection)
{
    connection->has_stopped = true;
    connection->component.events = 0;
    connection->component.deadline = SIO_NEVER;
}

SIO_API void sio_connection_take(SioConnection *connection, const char *bytes, size_t size)
{
    connection->handler->take(connection->client, &(SioMessage){.payload = sio_text_between(bytes, bytes + size)});
}

SIO_API void sio_connection_complain(SioConnection *connection, const char *reason)
{
    const SioNode *node = connection->component.node;
    if (node->now < connection->complain_at)
        return;
    sio_node_warn(node, "cannot reach %s (%s); still trying", connection->endpoint.label, reason);
    connection->complain_at = node->now + SIO_OUTAGE_INTERVAL;
    connection->has_complained = true;
}

/* A short outage is not worth a message. */
SIO_API void sio_connection_rest(SioConnection *connection, const char *reason)
{
    connection->is_up = false;
    int64_t doubled = connection->back_off ? 2 * connection->back_off : SIO_FIRST_REST;
    connection->back_off = doubled < SIO_LONGEST_REST ? doubled : SIO_LONGEST_REST;
    connection->component.deadline = connection->component.node->now + connection->back_off;
    if (connection->back_off == SIO_LONGEST_REST)
        sio_connection_complain(connection, reason);
}

SIO_API void sio_connection_is_up(SioConnection *connection)
{
    if (connection->has_complained)
        sio_node_warn(connection->component.node, "%s is back", connection->endpoint.label);
    connection->has_complained = false;
    connection->is_up = true;
    connection->back_off = 0;
}

SIO_API void sio_connection_release(SioConnection *connection)
{
    sio_writer_release(&connection->outbox.waiting);
    sio_writer_release(&connection->outbox.flight);
    sio_writer_release(&connection->header);
    free(connection->columns.items);
    sio_endpoint_release(&connection->endpoint);
}

SIO_API void sio_connection_refuse(SioComponent *component)
{
    sio_node_fail(component->node, SIO_STATUS_ERROR,
                  "%s: this sio was built without that library, or with one that is too old, so it needs "
                  "`--backend cc`",
                  ((SioConnection *)component)->endpoint.label);
    sio_connection_release((SioConnection *)component);
}
