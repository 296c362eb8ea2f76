#include "runtime/connectors/blocking/blocking.h"

#include "runtime/io/outbox.h"

static const SioBlockingConnector *sio_blocking_connector(const SioBlocking *client)
{
    return (const SioBlockingConnector *)client->connection.connector;
}

SIO_API void sio_blocking_configure(SioComponent *component)
{
    SioBlocking *client = (SioBlocking *)component;
    const SioBlockingConnector *connector = sio_blocking_connector(client);
    if (client->connection.handler) {
        client->poller.fetch = connector->fetch;
        client->poller.interval = sio_option_duration(&client->connection.endpoint, "every");
    } else {
        client->sink.deliver = connector->deliver;
        client->sink.most_rows = SIZE_MAX;
    }
    connector->configure(client);
}

SIO_API void sio_blocking_open(SioComponent *component)
{
    SioBlocking *client = (SioBlocking *)component;
    sio_worker_open(&client->worker);
    if (client->connection.handler)
        sio_poller_open(&client->poller);
    else
        sio_batch_sink_open(&client->sink);
}

SIO_API void sio_blocking_prepare(SioComponent *component)
{
    if (!((SioConnection *)component)->handler)
        sio_batch_sink_prepare((SioBatchSink *)component);
}

SIO_API void sio_blocking_confirm(SioComponent *component)
{
    if (!((SioConnection *)component)->handler)
        sio_batch_sink_confirm((SioBatchSink *)component);
}

SIO_API void sio_blocking_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    if (((SioConnection *)component)->handler)
        sio_poller_act((SioPoller *)component);
    else
        sio_batch_sink_act((SioBatchSink *)component);
}

SIO_API void sio_blocking_close(SioComponent *component)
{
    SioBlocking *client = (SioBlocking *)component;
    component->is_needed = component->delivered < component->written;
    sio_outbox_close(&client->connection);
    if (!sio_worker_close(&client->worker))
        return;
    sio_blocking_connector(client)->release(client);
    if (client->connection.handler)
        sio_writer_release(&client->poller.answers);
    else
        sio_batch_sink_release(&client->sink);
    sio_connection_release(&client->connection);
}
