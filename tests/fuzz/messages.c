/* Fuzzes a source that takes messages, in every format, and a broker sink that fills in fields from each of them. */
#include "runtime/connectors/broker.h"
#include "runtime/connectors/driver.h"
#include "runtime/core/json_text.h"
#include "runtime/endpoint/sink.h"
#include "runtime/format/csv/csv.h"
#include "runtime/format/jsonl/jsonl.h"
#include "runtime/format/lines.h"
#include "runtime/format/raw.h"
#include "runtime/io/connector_registry.h"
#include "runtime/io/outbox.h"
#include "tests/fuzz/reader.h"

/* Each message ends at a byte that UTF-8 never uses. */
static const char separator = (char)0xFF;

static SioSlice unread;
static SioSink *sink;

static void *open_messages(const char *argument, int *descriptor)
{
    (void)argument;
    *descriptor = -1;
    return &unread;
}

static int read_message(void *state, char *message, size_t room)
{
    (void)state, (void)room;
    if (unread.length <= 0)
        return -1;
    const char *end = memchr(unread.start, separator, (size_t)unread.length);
    int size = (int)(end ? end - unread.start : unread.length);
    memcpy(message, unread.start, (size_t)size);
    unread = sio_slice_literal(unread.start + size + (end != NULL), unread.length - size - 1);
    return size;
}

static void close_messages(void *state)
{
    (void)state;
}

static void configure_broker(SioComponent *part)
{
    sio_broker_configure((SioBroker *)part);
    part->deadline = SIO_NEVER;
}

static void deliver(SioComponent *part)
{
    for (SioMessage message; sio_outbox_next((SioConnection *)part, &message);) {
        if (strpbrk(message.topic.start, "+#") || (int64_t)strlen(message.topic.start) != message.topic.length)
            abort();
        sio_outbox_sent((SioConnection *)part, &message);
        sio_outbox_landed((SioConnection *)part);
    }
}

static void close_broker(SioComponent *part)
{
    sio_broker_release((SioBroker *)part);
}

static void on_row(void *context, SioJson *json)
{
    (void)context;
    read_fields(json);
    sio_json_finish(json);
}

static void on_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)context, (void)csv, (void)rows;
}

static void on_line(void *context, SioSlice text)
{
    (void)context;
    if (!sio_sink_verbatim(sink, text)) {
        sio_write_string(sio_sink_writer(sink), text);
        sio_sink_end_row(sink);
    }
    check_text(text);
}

static void on_raw(void *context, SioSlice bytes)
{
    (void)context;
    if (!sio_sink_verbatim(sink, bytes)) {
        sio_write_bytes(sio_sink_writer(sink), bytes);
        sio_sink_end_row(sink);
    }
    sio_slice_release(sio_process_instance(), bytes);
}

static void add_readers(SioSource *source)
{
    SioCsv *csv = sio_csv_create(source, on_batch);
    sio_csv_add_column(csv, "n", SIO_COLUMN_INT, false, true);
    sio_csv_add_column(csv, "s", SIO_COLUMN_STRING, true, true);
    sio_jsonl_create(source, on_row, false, NULL);
    sio_source_on_line(source, on_line);
    sio_source_on_raw(source, on_raw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const uris[] = {"driver://d?every=0s", "driver://d?every=0s&format=csv",
                                       "driver://d?every=0s&format=csv&header=true", "driver://d?every=0s&format=lines",
                                       "driver://d?every=0s&format=raw"};
    static const SioConnector broker = {.id = SIO_CONNECTOR_kafka,
                                        .size = sizeof(SioBroker),
                                        .kind = {.steps = {[SIO_STEP_CONFIGURE] = configure_broker,
                                                           [SIO_STEP_PREPARE] = deliver,
                                                           [SIO_STEP_CLOSE] = close_broker}},
                                        .write = sio_broker_write};
    if (size > FUZZ_LARGEST)
        return 0;
    unread = sio_slice_literal((const char *)data, (int64_t)size);
    SioNode *node = sio_node_create(sio_process_instance(), "main");
    sio_add_driver(node, "d", true, (SioAnyFunction *)open_messages, (SioAnyFunction *)read_message,
                   (SioAnyFunction *)close_messages);
    sio_connector_add(node, &broker, sizeof(SioRegistration), NULL);
    /* No String has a field, so the second rejects every row. */
    sink = sio_sink_create(node, "main", size % 7 ? "kafka://host/a/{}?key={}&payload={}" : "kafka://host/{id.1}");
    add_readers(sio_source_create(node, "fuzz", uris[size % SIO_COUNT(uris)], NULL));
    run_quietly(node);
    return 0;
}
