#include "runtime/connector.h"

#include "runtime/report.h"
#include "runtime/text.h"

#define SIO_FIRST_REST (20 * SIO_MILLISECOND)
#define SIO_LONGEST_REST SIO_SECOND
#define SIO_OUTAGE_INTERVAL (60 * SIO_SECOND)

SIO_API SIO_COLD const SioOffer *sio_connector_find(const SioNode *node, SioSlice scheme, const char *name)
{
    for (const SioOffer *offer = SIO_IF_HELD(offer, node->offers); offer; offer = offer->earlier)
        if (sio_text_among(scheme, offer->connector->schemes) >= 0 && (!name || strcmp(name, offer->part.name) == 0))
            return offer;
    return NULL;
}

SIO_API SIO_COLD SioConnection *sio_connect(SioPart *owner, const SioEndpoint *endpoint, const SioTaker *taker)
{
    const SioConnector *connector = endpoint->connector;
    SioConnection *connection = sio_node_add_part(owner->node, connector->size, &connector->kind, owner->name, NULL);
    connection->part.input = owner->input;
    connection->part.deadline = 0;
    if (owner->input)
        owner->input->origin.cannot_replay = owner->input->origin.cannot_end = owner->input->origin.cannot_wait = true;
    connection->connector = connector;
    connection->endpoint = *endpoint;
    connection->taker = taker;
    connection->client = owner;
    return connection;
}

SIO_API void sio_connection_stop(SioConnection *connection)
{
    connection->has_stopped = true;
    connection->part.events = 0;
    connection->part.deadline = SIO_NEVER;
}

SIO_API void sio_connection_take(SioConnection *connection, const char *bytes, size_t size)
{
    connection->taker->take(connection->client, &(SioMessage){.payload = sio_text_between(bytes, bytes + size)});
}

SIO_API SIO_COLD void sio_connection_complain(SioConnection *connection, const char *reason)
{
    const SioNode *node = connection->part.node;
    if (node->now < connection->complain_at)
        return;
    sio_node_warn(node, "cannot reach %s (%s); still trying", connection->endpoint.label, reason);
    connection->complain_at = node->now + SIO_OUTAGE_INTERVAL;
    connection->has_complained = true;
}

/* A short outage is not worth a message. */
SIO_API SIO_COLD void sio_connection_rest(SioConnection *connection, const char *reason)
{
    connection->is_up = false;
    int64_t doubled = connection->back_off ? 2 * connection->back_off : SIO_FIRST_REST;
    connection->back_off = doubled < SIO_LONGEST_REST ? doubled : SIO_LONGEST_REST;
    connection->part.deadline = connection->part.node->now + connection->back_off;
    if (connection->back_off == SIO_LONGEST_REST)
        sio_connection_complain(connection, reason);
}

SIO_API SIO_COLD void sio_connection_is_up(SioConnection *connection)
{
    if (connection->has_complained)
        sio_node_warn(connection->part.node, "%s is back", connection->endpoint.label);
    connection->has_complained = false;
    connection->is_up = true;
    connection->back_off = 0;
}

SIO_API SIO_COLD void sio_connection_release(SioConnection *connection)
{
    sio_writer_release(&connection->outbox.waiting);
    sio_writer_release(&connection->outbox.flight);
    sio_writer_release(&connection->header);
    sio_endpoint_release(&connection->endpoint);
}
