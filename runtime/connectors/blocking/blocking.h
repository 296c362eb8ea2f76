/* Makes a connector of a library that blocks. Its sources are pollers and its sinks deliver batches, so all that it has
 * to write are the calls to its peer. Its connections start with a SioBlocking, and the node owns them. */
#pragma once

#include "runtime/connectors/blocking/batch_sink.h"
#include "runtime/connectors/blocking/poller.h"

typedef union {
    SioConnection connection;
    SioWorker worker;
    SioPoller poller;
    SioBatchSink sink;
} SioBlocking;

typedef struct {
    SioConnector connector; /* By SIO_BLOCKING_CONNECTOR. */
    void (*configure)(SioBlocking *client);
    SioPeerCall *fetch, *deliver;
    void (*release)(SioBlocking *client); /* It is called even if `configure` was not. */
} SioBlockingConnector;

SIO_API void sio_blocking_configure(SioComponent *component);
SIO_API void sio_blocking_open(SioComponent *component);
SIO_API void sio_blocking_prepare(SioComponent *component);
SIO_API void sio_blocking_confirm(SioComponent *component);
SIO_API void sio_blocking_close(SioComponent *component);
SIO_API void sio_blocking_act(SioComponent *component, bool is_ready);

#define SIO_BLOCKING_CONNECTOR(name, Connection)                                                                       \
    {                                                                                                                  \
        .id = SIO_CONNECTOR_##name, .size = sizeof(Connection),                                                        \
        .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_blocking_configure,                                              \
                           [SIO_STEP_OPEN_INPUT] = sio_blocking_open,                                                  \
                           [SIO_STEP_PREPARE] = sio_blocking_prepare,                                                  \
                           [SIO_STEP_SAFE] = sio_blocking_confirm,                                                     \
                           [SIO_STEP_CLOSE] = sio_blocking_close},                                                     \
                 .act = sio_blocking_act},                                                                             \
        .write = sio_batch_sink_write, .keep = sio_batch_sink_keep, .load = sio_poller_load                            \
    }
