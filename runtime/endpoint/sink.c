#include "runtime/endpoint/sink.h"

#include "runtime/core/checksum.h"
#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/file/device.h"
#include "runtime/file/serial.h"
#include "runtime/io/connector.h"
#include "runtime/io/outbox.h"
#include "runtime/io/output_file.h"
#include "runtime/node/log.h"
#include "runtime/upgrade/identity.h"

#include <limits.h>
#include <stdlib.h>

enum { SIO_SINK_BUFFER = 32 * 1024 };

struct SioSink {
    SioComponent component;
    SioEndpoint endpoint;
    const SioFormatTraits *format;
    SioOutput own, *output;    /* All sinks on standard output share one, which keeps their rows in order. */
    SioConnection *connection; /* If there is one, it takes the buffer's rows, and no file is open. */
    size_t full_size;          /* Of the buffer. 0 gives the connection each row by itself. */
    bool is_message;           /* Each row is one. */
    bool ends_lines, has_header;
    SioRowColumns columns;
    SioCellWriter cells;
    SioWriter fields;

    struct {
        bool is_held;
        const SioRowFormat *writer;
    } formats[SIO_FORMAT_COUNT];
    void *row_format; /* The state of its format's writer, if that takes typed rows; */
    SioWriter row;    /* and the current one. */
    int64_t rejected;
};

SIO_API void sio_sink_add_column(SioSink *sink, const char *name, int64_t kind, bool is_optional)
{
    SioRowColumns *columns = &sink->columns;
    sink->has_header |= name[strspn(name, "0123456789.")] != '\0';
    size_t size = columns->count * sizeof *columns->items;
    columns->items = sio_platform_resize(columns->items, size, size + sizeof *columns->items);
    columns->items[columns->count++] = (SioRowColumn){*name ? name : "value", kind, is_optional};
}

SIO_API void sio_sink_add_format(SioSink *sink, int64_t format, const SioRowFormat *writer)
{
    sink->formats[format].is_held = true;
    sink->formats[format].writer = writer;
}

SIO_API void sio_sink_fed_by(SioSink *sink, SioInput *input)
{
    sio_feeders_add(&sink->own.feeders, input);
}

SIO_API int64_t sio_sink_format(const SioSink *sink)
{
    return sink->row_format ? SIO_FORMAT_CSV : sink->endpoint.format;
}

SIO_API SioWriter *sio_sink_writer(SioSink *sink)
{
    return &sink->output->buffer;
}

SIO_API SioCellWriter *sio_sink_cells(SioSink *sink)
{
    return &sink->cells;
}

SIO_API bool sio_sink_wants_fields(const SioSink *sink)
{
    const SioConnection *connection = SIO_IF_HELD(connector_registry, sink->connection);
    return connection && connection->wants_fields && sink->endpoint.format != SIO_FORMAT_JSONL;
}

SIO_API SioWriter *sio_sink_fields(SioSink *sink)
{
    sink->fields.size = 0;
    return &sink->fields;
}

/* A message needs no line end, and has any header before its row. */
static SIO_NOINLINE void sio_sink_flush(SioSink *sink)
{
    SioConnection *connection = SIO_IF_CONNECTS(sink->connection);
    SioWriter *buffer = &sink->output->buffer;
    if (!connection) {
        sio_output_flush(sink->output);
        return;
    }
    SioSlice rows =
        sio_slice_literal(buffer->start, (int64_t)(buffer->size - (sink->is_message && sink->format->has_lines)));
    sink->component.bytes += rows.length;
    sink->component.node->has_changed = true;
    connection->fields = sink->endpoint.format == SIO_FORMAT_JSONL ? rows : sio_writer_text(&sink->fields);
    connection->connector->write(connection, rows);
    buffer->size = sink->is_message ? connection->header.size : 0;
}

static void sio_sink_flush_if_full(SioSink *sink)
{
    if (sink->output->buffer.size >= sink->full_size)
        sio_sink_flush(sink);
}

static SIO_COLD void sio_sink_reject(SioSink *sink, const char *problem)
{
    SioNode *node = sink->component.node;
    SioWriter shown = {0};
    char text[SIO_QUOTE_SIZE];
    sink->rejected++;
    node->has_changed = true;
    sio_row_show(&shown, &sink->columns, sio_writer_text(&sink->row));
    if (sio_tally(node, &node->rejected, "bad rows"))
        sio_log(node, "%s: error: %s; skipped the row `%s`", sink->endpoint.label, problem,
                sio_quote(text, sio_writer_text(&shown)));
    sio_writer_release(&shown);
}

/* False if it has rejected the row. */
static SIO_NOINLINE bool sio_sink_write_typed_row(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    size_t start = writer->size;
    const char *problem =
        sink->formats[sink->endpoint.format].writer->write(sink->row_format, writer, sio_writer_text(&sink->row));
    if (problem) {
        writer->size = start;
        sio_sink_reject(sink, problem);
    }
    sink->row.size = 0;
    return !problem;
}

SIO_API void sio_sink_end_row(SioSink *sink)
{
    sio_cells_end_row(&sink->cells);
    if (sink->row_format && !sio_sink_write_typed_row(sink))
        return;
    if (sink->ends_lines)
        sio_write_byte(sio_sink_writer(sink), '\n');
    sio_sink_flush_if_full(sink);
}

SIO_API bool sio_sink_verbatim(SioSink *sink, SioSlice text)
{
    if (sink->format->rows == SIO_ROWS_ANY)
        return false;
    sio_write_text(sio_sink_writer(sink), text);
    if (sink->format->has_lines)
        sio_write_byte(sio_sink_writer(sink), '\n');
    sio_sink_flush_if_full(sink);
    return true;
}

/* Starting and stopping */

/* The file need not exist yet, so it is its folder whose real path is taken. */
static void sio_sink_describe(SioSink *sink)
{
    const SioEndpoint *endpoint = &sink->endpoint;
    sio_endpoint_describe(endpoint, &sink->component);
    uint64_t kinds = 0; /* Rows that wait for a database can be read only with the same. */
    for (size_t index = 0; index < sink->columns.count; index++)
        kinds = sio_checksum(kinds, &(char){(char)sink->columns.items[index].kind}, 1);
    if (sio_connector_traits(endpoint->scheme)->is_database)
        sio_put_hash_trait(&sink->component.traits, SIO_TRAIT_DIALECT, kinds);
    if (endpoint->connector || endpoint->is_standard)
        return;
    const char *slash = strrchr(endpoint->path, '/'), *name = slash ? slash + 1 : endpoint->path;
    SioWriter path = {0};
    char folder[PATH_MAX];
    sio_write_format(&path, "%.*s.", (int)(name - endpoint->path), endpoint->path);
    if (realpath(path.start, folder)) {
        path.size = 0;
        sio_write_format(&path, "%s/%s", folder, name);
        sio_put_trait(&sink->component.traits, SIO_TRAIT_FILE, sio_writer_text(&path));
    }
    sio_writer_release(&path);
}

static void sio_sink_choose_format(SioSink *sink)
{
    const SioEndpoint *endpoint = &sink->endpoint;
    const SioRowFormat *writer = sink->formats[endpoint->format].writer;
    bool is_database = sio_connector_traits(endpoint->scheme)->is_database;
    sink->format = sio_endpoint_format(endpoint);
    if (sink->format->is_optional && !sink->formats[endpoint->format].is_held)
        sio_endpoint_refuse_missing(endpoint, sink->format->name);
    if (writer)
        sink->row_format = writer->configure(endpoint, &sink->columns, sink->component.name);
    sink->cells = (SioCellWriter){.typed = writer || is_database ? &sink->columns : NULL,
                                  .delimiter = sio_written_delimiter(endpoint),
                                  .point = sio_option_decimal(endpoint) == ',' ? ',' : '.',
                                  .guards_formulas = sio_option_switch(endpoint, "guard_formulas")};
    int header = sio_option_switch(endpoint, "header");
    sink->is_message = sio_endpoint_has_messages(endpoint);
    sink->has_header = sink->format->has_header && !is_database && sink->columns.count > 0 &&
                       (header < 0 ? sink->has_header && !sink->is_message : header);
    bool writes_json_lines = sink->format->rows != SIO_ROWS_ANY && !sink->is_message; /* For any type but its own. */
    sink->ends_lines = (sink->format->has_lines && !is_database) || writes_json_lines;
}

static void sio_sink_configure(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    SioEndpoint *endpoint = &sink->endpoint;
    sio_connector_resolve(endpoint, component, SIO_USE_SINK);
    component->shape = (int64_t)sio_checksum(endpoint->format, endpoint->label, strlen(endpoint->label));
    if (SIO_HAS(DEVICES) && !endpoint->connector && sio_is_device(endpoint))
        endpoint->connector = sio_device_connector();
    sio_sink_choose_format(sink);
    if (SIO_IF_CONNECTS(endpoint->connector) && !component->node->failure) {
        sink->connection = sio_connect(component, endpoint, NULL);
        sink->connection->feeders = &sink->own.feeders;
        sink->connection->columns = sink->columns;
    }
    sink->own.appending = (SioAppending)(sio_option_switch(endpoint, "append") + 1);
    sink->own.has_lines = sink->format->has_lines;
    if (SIO_HAS(STATE) && !component->node->failure)
        sio_sink_describe(sink);
}

static void sio_sink_open(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    const SioEndpoint *endpoint = &sink->endpoint;
    for (SioComponent *other = component->node->components; other != component && endpoint->is_standard;
         other = other->next)
        if (other->kind == component->kind && ((SioSink *)other)->endpoint.is_standard)
            sink->output = ((SioSink *)other)->output;
    if (sink->output != &sink->own || sink->connection)
        return;
    sio_output_open(&sink->own, component, endpoint->is_standard ? NULL : endpoint->path, endpoint->label);
    sio_serial_set_up(endpoint, sink->own.descriptor);
}

static void sio_sink_start(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    SioConnection *connection = sink->connection;
    sink->cells.writer = connection ? &connection->header : &sink->output->header;
    for (size_t index = 0; sink->has_header && index < sink->columns.count; index++)
        sio_cell_string(&sink->cells, sio_text_of(sink->columns.items[index].name));
    sio_cells_end_row(&sink->cells);
    sio_write_literal(sink->cells.writer, "\n", sink->has_header);
    sink->cells.writer = sink->row_format ? &sink->row : sio_sink_writer(sink);
    bool takes_single_rows = connection && (sink->is_message || sio_connection_traits(connection)->has_documents);
    sink->full_size = takes_single_rows ? 0 : SIO_SINK_BUFFER;
    if (connection && sink->is_message)
        sio_write_text(&sink->own.buffer, sio_writer_text(&connection->header));
}

static void sio_sink_prepare(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    sio_output_begin(&sink->own);
    if (sink->own.buffer.size > 0 && (sink->connection ? sink->full_size > 0 : component->node->is_dry))
        sio_sink_flush(sink);
}

static void sio_sink_resume(SioComponent *component)
{
    sio_output_resume(&((SioSink *)component)->own);
}

static void sio_sink_reopen(SioComponent *component)
{
    sio_output_reopen(&((SioSink *)component)->own);
}

/* The last row in the buffer may be half written. */
static void sio_sink_die(SioComponent *component)
{
    SioOutput *output = &((SioSink *)component)->own;
    if (!output->owner || output->buffer.size == 0)
        return;
    const char *newline = memrchr(output->buffer.start, '\n', output->buffer.size);
    if (output->has_lines)
        sio_writer_commit(&output->buffer, newline ? newline + 1 : output->buffer.start);
    sio_output_flush(output);
}

/* The section of a sink that was a plain file before an upgrade has nothing for a connection. */
static void sio_sink_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioSink *sink = (SioSink *)component;
    SioConnection *connection = SIO_IF_CONNECTS(sink->connection);
    sio_output_keep(&sink->own, snapshot);
    if (!connection || (snapshot->is_restoring && snapshot->reader.next == snapshot->reader.end))
        return;
    sio_sink_prepare(component);
    sio_outbox_keep(connection, snapshot);
    if (connection->connector->keep)
        connection->connector->keep(connection, snapshot);
}

static void sio_sink_measure(const SioComponent *component, int64_t *values)
{
    const SioSink *sink = (const SioSink *)component;
    const SioConnection *connection = sink->connection;
    if (connection || sink->row_format)
        values[SIO_METRIC_REJECTED] = sink->rejected + (connection ? connection->rejected : 0);
    if (!connection)
        return;
    values[SIO_METRIC_QUEUE] = (int64_t)(connection->component.written - connection->component.delivered);
    values[SIO_METRIC_CONNECTED] = connection->is_up;
}

static void sio_sink_close(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    sio_output_close(&sink->own);
    sio_writer_release(&sink->fields);
    sio_writer_release(&sink->row);
    free(sink->row_format);
    if (sink->connection)
        return;
    free(sink->columns.items);
    sio_endpoint_release(&sink->endpoint);
}

SIO_API SioSink *sio_sink_create(SioNode *node, const char *name, const char *uri)
{
    static const SioComponentKind kind = {.flag = "out",
                                          .role = "sink",
                                          .keep = SIO_IF(STATE, sio_sink_keep),
                                          .measure = SIO_IF_MEASURED(sio_sink_measure),
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_sink_configure,
                                                    [SIO_STEP_OPEN_OUTPUT] = sio_sink_open,
                                                    [SIO_STEP_START] = sio_sink_start,
                                                    [SIO_STEP_REPLAY] = SIO_IF(STATE, sio_sink_resume),
                                                    [SIO_STEP_PREPARE] = sio_sink_prepare,
                                                    [SIO_STEP_REOPEN] = sio_sink_reopen,
                                                    [SIO_STEP_DIE] = sio_sink_die,
                                                    [SIO_STEP_CLOSE] = sio_sink_close}};
    SioSink *sink = sio_node_add_component(node, sizeof *sink, &kind, name, uri);
    sink->output = &sink->own;
    return sink;
}
