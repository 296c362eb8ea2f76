#include "runtime/connectors/http/http.h"

#include "runtime/connectors/http/http_client.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/node/log.h"

#ifndef SIO_LACKS_LIBRARY

enum { SIO_HTTP_BATCH = 5000, SIO_HTTP_LARGEST_BATCH = 1000000 };

/* A status that is about the address, the credentials or the server would be the same for any rows, so it must not
 * cost them. */
static SioOutcome sio_http_outcome_of(long status)
{
    static const short refusals[] = {401, 402, 403, 404, 405, 406, 407, 410, 411,
                                     414, 415, 421, 426, 428, 431, 501, 505};
    for (size_t index = 0; index < SIO_COUNT(refusals); index++)
        if (status == refusals[index])
            return SIO_CALL_REFUSED;
    if (status == 408 || status == 423 || status == 425 || status == 429 || status >= 500)
        return SIO_CALL_BUSY;
    return status >= 400 ? SIO_CALL_BAD_ROWS : status >= 300 || status < 200 ? SIO_CALL_REFUSED : SIO_CALL_DONE;
}

/* A page of HTML says little in its first lines, and may repeat the URL. */
static SioOutcome sio_http_request(SioHttp *http)
{
    long status = 0;
    SioOutcome outcome = sio_http_client_perform(http, &status);
    if (outcome || !(outcome = sio_http_outcome_of(status)))
        return outcome;
    char excerpt[SIO_QUOTE_SIZE];
    SioSlice body = sio_text_trim(sio_writer_text(&http->response));
    bool is_shown = body.length > 0 && *body.start != '<';
    return sio_call_fail(&http->client.worker, outcome, "the server answered %ld%s%s%s", status,
                         status / 100 == 3 ? ", a redirect; give the URL that it leads to" : "", is_shown ? ": " : "",
                         is_shown ? sio_quote(excerpt, body) : "");
}

static SioOutcome sio_http_fetch(SioWorker *worker)
{
    SioHttp *http = (SioHttp *)worker;
    SioOutcome outcome = sio_http_request(http);
    if (outcome)
        return outcome == SIO_CALL_BAD_ROWS ? SIO_CALL_REFUSED : outcome;
    SioSlice body = sio_writer_text(&http->response);
    body.length = http->is_too_long ? SIO_QUOTE_SIZE : body.length;
    sio_poller_add(&http->client.poller, (SioSlice){0}, body);
    return http->is_too_long
               ? sio_call_fail(worker, SIO_CALL_BAD_ROWS, "the response is too long; max_row= gives the limit in bytes")
               : SIO_CALL_DONE;
}

/* A row that goes alone needs no line end, and one that waited for a broker before an upgrade has none. */
static SioOutcome sio_http_send(SioBatchSink *sink, const SioBatchRow *rows, size_t count)
{
    SioHttp *http = (SioHttp *)sink;
    const SioConnection *connection = &sink->worker.connection;
    bool has_lines = sio_endpoint_format(&connection->endpoint)->has_lines;
    bool ends_lines = has_lines && !http->sends_array && (sink->most_rows > 1 || connection->header.size > 0);
    SioWriter *body = &http->request;
    body->size = 0;
    sio_write_text(body, sio_writer_text(&connection->header));
    for (size_t place = 0; place < count; place++) {
        SioSlice row = rows[place].payload;
        row.length -= has_lines && row.length > 0 && row.start[row.length - 1] == '\n';
        sio_write_literal(body, place > 0 ? "," : "[", http->sends_array);
        sio_write_text(body, row);
        sio_write_literal(body, "\n", ends_lines);
    }
    sio_write_literal(body, "]", http->sends_array);
    return sio_http_request(http);
}

static SioOutcome sio_http_deliver(SioWorker *worker)
{
    SioBatchSink *sink = (SioBatchSink *)worker;
    return sio_batch_send(sink, sink->count, sio_http_send);
}

/* Gives the media type of its requests. */
static const char *sio_http_configure_sink(SioHttp *http)
{
    const SioEndpoint *endpoint = &http->client.connection.endpoint;
    const SioFormatTraits *format = sio_endpoint_format(endpoint);
    int64_t batch = sio_option_integer(endpoint, "batch", 1, SIO_HTTP_LARGEST_BATCH);
    http->sends_array = sio_option_switch(endpoint, "array") > 0;
    if (http->sends_array && endpoint->format != SIO_FORMAT_JSONL)
        sio_option_refuse(endpoint, "array", "it needs format=jsonl");
    batch = batch > 0 ? batch : format->is_sent_in_batches || http->sends_array ? SIO_HTTP_BATCH : 1;
    http->client.sink.most_rows = (size_t)batch;
    return batch > 1 && !http->sends_array && format->media_type_of_batch ? format->media_type_of_batch
           : format->media_type                                           ? format->media_type
                                                                          : "text/plain; charset=utf-8";
}

static void sio_http_configure(SioBlocking *client)
{
    SioHttp *http = (SioHttp *)client;
    sio_http_client_configure(http, client->connection.handler ? NULL : sio_http_configure_sink(http));
}

static const SioBlockingConnector sio_http_connector = {SIO_BLOCKING_CONNECTOR(http, SioHttp), sio_http_configure,
                                                        sio_http_fetch, sio_http_deliver, sio_http_client_release};
#else
static const SioBlockingConnector sio_http_connector = {
    .connector = {.id = SIO_CONNECTOR_http, SIO_LIBRARY_IS_MISSING}};
#endif

SIO_API void sio_add_http(SioNode *node)
{
    sio_connector_add(node, &sio_http_connector.connector, sizeof(SioRegistration), NULL);
}
