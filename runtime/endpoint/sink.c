#include "runtime/endpoint/sink.h"

#include "runtime/core/calendar.h"
#include "runtime/core/checksum.h"
#include "runtime/core/feature.h"
#include "runtime/core/json_text.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"
#include "runtime/file/device.h"
#include "runtime/file/serial.h"
#include "runtime/io/connector.h"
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
    SioWriter names;           /* Each ends with a NUL. */
    SioConnection *connection; /* If there is one, it takes the buffer's rows, and no file is open. */
    size_t full_size;          /* Of the buffer. 0 makes each row a message. */
    size_t cell_start, cell_count;
    char delimiter, point;
    bool has_header;
    int guards_formulas; /* The option; or -1, to guard only what is plainly one. */
};

SIO_API void sio_sink_add_column(SioSink *sink, const char *name)
{
    sink->has_header |= name[strspn(name, "0123456789.")] != '\0';
    sio_write_text(&sink->names, sio_text_of(*name ? name : "value"));
    sio_write_byte(&sink->names, '\0');
}

SIO_API void sio_sink_fed_by(SioSink *sink, SioInput *input)
{
    sio_feeders_add(&sink->own.feeders, input);
}

SIO_API int64_t sio_sink_format(const SioSink *sink)
{
    return sink->endpoint.format;
}

SIO_API SioWriter *sio_sink_writer(SioSink *sink)
{
    return &sink->output->buffer;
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
    size_t size = buffer->size - (sink->full_size == 0 && sink->format->has_lines);
    sink->component.bytes += (int64_t)size;
    sink->component.node->has_changed = true;
    connection->connector->write(connection, sio_slice_literal(buffer->start, (int64_t)size));
    buffer->size = sink->full_size == 0 ? connection->header.size : 0;
}

static void sio_sink_flush_if_full(SioSink *sink)
{
    if (sink->output->buffer.size >= sink->full_size)
        sio_sink_flush(sink);
}

SIO_API void sio_sink_end_row(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    if (sink->cell_count == 1 && writer->size == sink->cell_start)
        sio_write_literal(writer, "\"\"", 2); /* Or it would be a blank row, which readers pass over. */
    sink->cell_count = 0;
    bool is_json_line =
        sink->format->rows != SIO_ROWS_ANY && sink->full_size > 0; /* Text formats take other types so. */
    if (sink->format->has_lines || is_json_line)
        sio_write_byte(writer, '\n');
    sio_sink_flush_if_full(sink);
}

static SioWriter *sio_cell_begin(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    if (sink->cell_count++ > 0)
        sio_write_byte(writer, sink->delimiter);
    sink->cell_start = writer->size;
    return writer;
}

/* Quotes the cell just written, in place, if it needs that. */
static SIO_NOINLINE void sio_cell_end(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    size_t quotes = 0;
    bool is_plain = true;
    for (size_t index = sink->cell_start; index < writer->size; index++) {
        char byte = writer->start[index];
        quotes += byte == '"';
        is_plain &= byte != sink->delimiter && byte != '\n' && byte != '\r';
    }
    if (is_plain && quotes == 0)
        return;
    char *from = sio_writer_reserve(writer, quotes + 2), *to = from + quotes + 2;
    sio_writer_commit(writer, to);
    *--to = '"';
    while (from > writer->start + sink->cell_start)
        if ((*--to = *--from) == '"')
            *--to = '"';
    *--to = '"';
}

SIO_API void sio_cell_empty(SioSink *sink)
{
    sio_cell_begin(sink);
}

SIO_API void sio_cell_int(SioSink *sink, int64_t value)
{
    sio_write_int(sio_cell_begin(sink), value);
    sio_cell_end(sink);
}

SIO_API void sio_cell_float(SioSink *sink, double value)
{
    SioWriter *writer = sio_cell_begin(sink);
    sio_write_float(writer, value);
    if (sink->point != '.')
        for (size_t index = sink->cell_start; index < writer->size; index++)
            if (writer->start[index] == '.')
                writer->start[index] = sink->point;
    sio_cell_end(sink);
}

SIO_API void sio_cell_bool(SioSink *sink, bool value)
{
    sio_write_bool(sio_cell_begin(sink), value);
    sio_cell_end(sink);
}

SIO_API void sio_cell_time(SioSink *sink, int64_t time)
{
    SioWriter *writer = sio_cell_begin(sink);
    sio_writer_commit(writer, sio_print_time(sio_writer_reserve(writer, SIO_TIME_SIZE), time));
    sio_cell_end(sink);
}

/* Whether what follows a sign or an @ calls a function, names a cell or a program, or is a sum. A number, a telephone
 * number, a name or a dash is none of those. */
static bool sio_is_formula(const char *next, const char *end)
{
    const char *first = next;
    bool has_letter = false;
    for (; next < end && *next; next++) {
        if (strchr("|!=&*^$", *next) || (*next == '(' && (has_letter || next == first)) ||
            (*next == '+' && next > first) ||
            (first[-1] != '@' && sio_is_digit(*next) && next > first && sio_is_letter(next[-1]) && next - first <= 3))
            return true;
        has_letter = sio_is_letter(*next) || (has_letter && (sio_is_digit(*next) || *next == '.' || *next == '_'));
    }
    return false;
}

/* After an apostrophe, a spreadsheet takes the cell for text. */
static void sio_cell_guard(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    char *end = sio_writer_reserve(writer, 1), *cell = writer->start + sink->cell_start, *first = cell;
    bool guards_all = sink->guards_formulas > 0;
    while (first < end && (*first == ' ' || *first == '\n' || (!guards_all && sio_is_space(*first))))
        first++;
    if (first == end || !*first || !strchr("=+-@\t\r", *first))
        return;
    if (!guards_all && (*first == '=' ? first + 1 == end : !sio_is_formula(first + 1, end)))
        return;
    memmove(cell + 1, cell, (size_t)(end - cell));
    *cell = '\'';
    writer->size++;
}

SIO_API SIO_NOINLINE void sio_cell_string(SioSink *sink, SioSlice text)
{
    sio_write_text(sio_cell_begin(sink), text);
    if (sink->guards_formulas && text.length > 0 && (unsigned char)*text.start <= '@' && !sio_is_digit(*text.start))
        sio_cell_guard(sink);
    sio_cell_end(sink);
}

SIO_API void sio_cell_bytes(SioSink *sink, SioSlice bytes)
{
    sio_write_bytes(sio_cell_begin(sink), bytes);
    sio_cell_end_json(sink);
}

SIO_API SioWriter *sio_cell_begin_json(SioSink *sink)
{
    return sio_cell_begin(sink);
}

SIO_API void sio_cell_end_json(SioSink *sink)
{
    SioWriter *writer = sio_sink_writer(sink);
    char *cell = writer->start + sink->cell_start;
    size_t size = writer->size - sink->cell_start;
    if (size >= 2 && *cell == '"' && !memchr(cell, '\\', size)) {
        memmove(cell, cell + 1, size - 2);
        writer->size -= 2;
        if (sink->guards_formulas)
            sio_cell_guard(sink);
    }
    sio_cell_end(sink);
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

/* The file need not exist yet, so it is its folder whose real path is taken. */
static void sio_sink_describe(SioSink *sink)
{
    const SioEndpoint *endpoint = &sink->endpoint;
    sio_endpoint_describe(endpoint, &sink->component);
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

static void sio_sink_configure(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    SioEndpoint *endpoint = &sink->endpoint;
    sio_connector_resolve(endpoint, component, SIO_USE_SINK);
    sink->format = sio_endpoint_format(endpoint);
    component->shape = (int64_t)sio_checksum(endpoint->format, endpoint->label, strlen(endpoint->label));
    sink->point = sio_option_decimal(endpoint) == ',' ? ',' : '.';
    sink->delimiter = sio_written_delimiter(endpoint);
    int header = sio_option_switch(endpoint, "header");
    if (SIO_HAS(DEVICES) && sio_is_device(endpoint))
        endpoint->connector = sio_device_connector();
    if (SIO_IF_CONNECTS(endpoint->connector) && !component->node->failure) {
        sink->connection = sio_connect(component, endpoint, NULL);
        sink->connection->feeders = &sink->own.feeders;
    }
    sink->has_header &= !sio_endpoint_has_messages(endpoint);
    sink->guards_formulas = sio_option_switch(endpoint, "guard_formulas");
    sink->has_header =
        endpoint->format == SIO_FORMAT_CSV && sink->names.size > 0 && (header < 0 ? sink->has_header : header);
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
    SioWriter *buffer = &sink->own.buffer;
    SioOutput *output = sink->output;
    sink->full_size = SIZE_MAX;
    sink->output = &sink->own;
    for (const char *name = sink->names.start; sink->has_header && name < sink->names.start + sink->names.size;
         name += strlen(name) + 1)
        sio_cell_string(sink, sio_text_of(name));
    if (sink->has_header)
        sio_sink_end_row(sink);
    sink->output = output;
    sink->full_size = sink->connection && sio_connection_traits(sink->connection)->has_messages ? 0 : SIO_SINK_BUFFER;
    sio_write_literal(sink->connection ? &sink->connection->header : &output->header, buffer->start, buffer->size);
    buffer->size = sink->full_size == 0 ? buffer->size : 0;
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

/* Messages that a broker has not acknowledged are saved, and sent again. */
static void sio_sink_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioSink *sink = (SioSink *)component;
    SioConnection *connection = SIO_IF_CONNECTS(sink->connection);
    sio_output_keep(&sink->own, snapshot);
    if (!connection)
        return;
    SioOutbox *outbox = &connection->outbox;
    SioWriter unsafe = {0};
    sio_sink_prepare(component);
    if (connection->component.delivered < outbox->flight_count)
        sio_write_literal(&unsafe, outbox->flight.start, outbox->flight.size);
    sio_write_literal(&unsafe, outbox->waiting.start, outbox->waiting.size);
    sio_keep_bytes(snapshot, snapshot->is_restoring ? &outbox->waiting : &unsafe);
    sio_keep_pending(snapshot, unsafe.size > 0);
    sio_writer_release(&unsafe);
    if (snapshot->is_restoring && outbox->waiting.size > 0) {
        connection->component.written++;
        connection->component.is_needed = true;
    }
}

static void sio_sink_measure(const SioComponent *component, int64_t *values)
{
    const SioConnection *connection = ((const SioSink *)component)->connection;
    if (connection)
        values[SIO_METRIC_QUEUE] = (int64_t)(connection->component.written - connection->component.delivered);
}

static void sio_sink_close(SioComponent *component)
{
    SioSink *sink = (SioSink *)component;
    sio_output_close(&sink->own);
    sio_writer_release(&sink->names);
    if (!sink->connection)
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
