/* Requests to one URL through libcurl, which keeps the connection between them. Its connection owns it. */
#pragma once

#include "runtime/connectors/blocking/blocking.h"

typedef struct {
    SioBlocking client;
    void *handle;
    struct curl_slist *headers;
    SioWriter request;
    SioWriter response; /* Its body. A source takes up to its longest row, and a sink keeps the start, for messages. */
    bool is_too_long;
    bool sends_array;
    char error[SIO_REASON_SIZE];
} SioHttp;

/* Applies the endpoint's options. `media_type` is that of a sink's requests, and NULL for a source. */
SIO_API void sio_http_client_configure(SioHttp *http, const char *media_type);

/* For a worker's call: a sink sends `request`. It sets the status if the server has answered, and otherwise fails. */
SIO_API SioOutcome sio_http_client_perform(SioHttp *http, long *status);

SIO_API void sio_http_client_release(SioBlocking *client);
