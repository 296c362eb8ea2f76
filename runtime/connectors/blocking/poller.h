/* A source that asks its peer for input through a worker: at the interval of every=, or else once, which is a batch. It
 * owns what a call has brought until that has been handed on. */
#pragma once

#include "runtime/connectors/blocking/worker.h"

typedef struct {
    SioWorker worker;
    SioPeerCall *fetch;
    int64_t interval; /* -1 to ask once. */
    int64_t due;
    SioWriter answers; /* The topic and the payload of each. */
} SioPoller;

/* The hooks of its connector. */
SIO_API void sio_poller_open(SioPoller *poller);
SIO_API void sio_poller_act(SioPoller *poller);
SIO_API void sio_poller_load(SioConnection *connection);

/* For `fetch`. A call that brings answers and yet fails draws a warning, and is not repeated before its time. One that
 * ends with SIO_CALL_BAD_ROWS has its answers rejected, for its reason. */
SIO_API void sio_poller_add(SioPoller *poller, SioSlice topic, SioSlice payload);
