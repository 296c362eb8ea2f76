#include "runtime/endpoint/source.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/endpoint/framing.h"
#include "runtime/endpoint/source_options.h"
#include "runtime/endpoint/source_position.h"
#include "runtime/file/device.h"
#include "runtime/file/follow.h"
#include "runtime/file/serial.h"
#include "runtime/format/rejection.h"
#include "runtime/format/source_reader.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/fatal_rows.h"
#include "runtime/node/log.h"
#include "runtime/node/missing_feature.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIO_PROGRESS_INTERVAL (250 * SIO_MILLISECOND)

SIO_API SioInput *sio_source_input(SioSource *source)
{
    return &source->input;
}

SIO_API void sio_source_needs_times(SioSource *source, const char *place)
{
    source->needs_times = place;
}

SIO_API bool sio_source_is_timed(const SioSource *source)
{
    return source->is_timed;
}

SIO_API int64_t sio_source_time(const SioSource *source)
{
    return source->arrival;
}

SIO_API SioSlice sio_source_topic(SioInstance *instance, const SioSource *source)
{
    const SioEndpoint *endpoint = &source->endpoint;
    SioSlice topic = source->topic.start ? source->topic
                                         : sio_text_of(sio_connector_traits(endpoint->scheme)->is_url ? endpoint->label
                                                                                                      : endpoint->path);
    return sio_slice_from_bytes(instance, topic.start, sio_utf8_is_valid(topic) ? (size_t)topic.length : 0);
}

SIO_API bool sio_source_is_retained(const SioSource *source)
{
    return source->is_retained;
}

SIO_API void sio_source_moved_clock(SioSource *source)
{
    source->clock_row = source->row_in_hand;
    source->clock_line = source->line;
}

static void sio_source_stamp(SioSource *source)
{
    source->arrival = source->is_timed ? sio_arrival_time(source->input.component.node) : 0;
}

/* Returns whether to use the input now. Otherwise the write-ahead log replays it later. */
static bool sio_source_admit(SioSource *source, SioEntryKind kind, const SioMessage *message)
{
    int64_t arrival = source->is_timed ? sio_arrival_time(source->input.component.node) : 0;
    if (source->divert) {
        source->divert(source->input.context, kind, arrival, message);
        return false;
    }
    if (!(source->connection && source->connection->can_seek) && sio_wal_note(source->wal, kind, arrival, message))
        return false;
    source->arrival = arrival;
    return true;
}

static bool sio_source_defer_jump(SioInput *input, int64_t from, int64_t to)
{
    return sio_wal_note(((SioSource *)input)->wal, SIO_ENTRY_JUMP, from, &(SioMessage){.receipt = to});
}

static void sio_source_end(SioSource *source, bool is_whole)
{
    if (sio_source_connection(source) && !source->is_ending)
        sio_connection_stop(source->connection);
    source->is_ending = true;
    source->ends_whole = is_whole;
    if (source->input.spooled > 0)
        return;
    sio_progress_clear();
    sio_source_stamp(source);
    if (is_whole)
        sio_source_deliver(source, 0, true);
    else if (sio_source_connection(source))
        sio_source_close_open_lines(source);
    if (sio_node_state(source->input.component.node))
        sio_source_note_end(source);
    sio_component_close_descriptor(&source->input.component);
    if (!sio_source_has_failed(source))
        sio_input_end(&source->input, source->is_timed, source->arrival);
}

static void sio_source_show_progress(SioSource *source)
{
    int64_t now = source->input.component.node->now;
    if (source->show_progress_at > 0)
        sio_progress_show(source->input.component.name, source->offset, source->file_size);
    source->show_progress_at = now + (source->show_progress_at > 0 ? SIO_PROGRESS_INTERVAL : SIO_SECOND);
}

static void sio_source_read(SioSource *source)
{
    SioComponent *component = &source->input.component;
    char *fresh = sio_writer_reserve(&source->text, SIO_READ_SIZE + SIO_TEXT_PADDING);
    const char *problem = NULL;
    ssize_t size = source->compressed ? source->gzip->read(source->compressed, fresh, SIO_READ_SIZE, &problem)
                                      : read(component->descriptor, fresh, SIO_READ_SIZE);
    if (size > 0) {
        source->text.size += (size_t)size;
        source->offset += size;
        component->bytes += size;
        source->input.has_more = size >= SIO_FULL_PIPE || !source->is_timed;
        sio_source_admit(source, SIO_ENTRY_MESSAGE, &(SioMessage){.payload = sio_slice_literal(fresh, size)});
        sio_source_deliver(source, (size_t)size, false);
        if (source->file_size > 0 && component->node->now >= source->show_progress_at)
            sio_source_show_progress(source);
    } else if (size == 0) {
        sio_source_end(source, true);
    } else if (problem || (errno != EAGAIN && errno != EINTR)) {
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot read %s: %s", source->input.path,
                      problem ? problem : strerror(errno));
    }
}

static void sio_source_keep_time(SioSource *source)
{
    SioComponent *component = &source->input.component;
    component->deadline = SIO_NEVER;
    if (!source->is_timed || !source->input.on_watermark || !component->is_needed || sio_source_has_failed(source))
        return;
    component->node->reading = NULL;
    sio_input_keep_time(&source->input, source->arrival);
}

static void sio_source_act(SioComponent *component, bool is_ready)
{
    SioSource *source = (SioSource *)component;
    component->deadline = SIO_NEVER;
    if (source->input.spooled > 0)
        return; /* Queued input sets the clock, and the write-ahead log wakes the source once it is replayed. */
    if (source->is_ending)
        sio_source_end(source, source->ends_whole);
    else if (is_ready)
        sio_source_read(source);
    else
        sio_source_stamp(source);
    sio_source_keep_time(source);
}

/* What a connection brings */

/* What is wrong with a message as a whole, or NULL. */
static const char *sio_source_judge(SioSource *source, SioSlice payload)
{
    SioNode *node = source->input.component.node;
    if ((size_t)payload.length > source->longest_row)
        return SIO_ROW_IS_TOO_LONG;
    return SIO_HAS(STATE) && node->fatal_rows.size > 0 && sio_fatal_rows_match(node, payload) ? SIO_ROW_WAS_FATAL
                                                                                              : NULL;
}

/* Each message counts as a line, in reports. */
static void sio_source_take(void *client, const SioMessage *message)
{
    SioSource *source = client;
    const SioConnectorTraits *connector = source->connection ? sio_connection_traits(source->connection) : NULL;
    bool is_whole = connector && connector->has_messages;
    int64_t line = source->line;
    if (!sio_source_admit(source, SIO_ENTRY_MESSAGE, message))
        return;
    source->input.component.node->reading = &source->input;
    source->topic = message->topic;
    source->payload = is_whole ? message->payload : (SioSlice){0};
    source->is_retained = message->receipt & SIO_WAS_RETAINED;
    source->input.partition = message->partition;
    source->input.component.bytes += message->payload.length;
    const char *problem = is_whole && !message->problem ? sio_source_judge(source, message->payload) : message->problem;
    if (problem) {
        sio_source_reject(source, line, message->payload, problem);
        sio_output_flush(&source->rejects);
    } else {
        source->decoder.starts_mid_way = !is_whole && connector && connector->loses_unread_input;
        sio_writer_reserve(&source->text, SIO_TEXT_PADDING);
        sio_write_text(&source->text, message->payload);
        sio_source_deliver(source, (size_t)message->payload.length, is_whole);
    }
    source->topic = source->payload = (SioSlice){0};
    if (is_whole) {
        source->line = connector->has_documents ? 1 : line + 1;
        if (!source->spelling.has_given_unit) /* One device's unit says nothing of another's. */
            source->spelling.epochs = (SioEpochs){0};
        sio_source_start_afresh(source);
    } else if (connector) {
        sio_source_watch_open_row(source);
    }
    sio_source_keep_time(source);
}

static void sio_source_restart(void *client, bool is_whole)
{
    SioSource *source = client;
    if (!sio_source_admit(source, is_whole ? SIO_ENTRY_ENDED : SIO_ENTRY_BROKE_OFF, &(SioMessage){0}))
        return;
    if (is_whole)
        sio_source_deliver(source, 0, true);
    else
        sio_source_close_open_lines(source);
    if (!is_whole && source->text.size > 0)
        sio_source_reject(source, source->line, sio_slice_literal(source->text.start, (int64_t)source->text.size),
                          SIO_ROW_BROKE_OFF);
    sio_output_flush(&source->rejects);
    sio_source_start_afresh(source);
    source->line = 1;
}

/* The tail of a row whose start was missed may parse as a whole row, with wrong values. */
static void sio_source_join(void *client)
{
    SioSource *source = client;
    if (!sio_endpoint_format(&source->endpoint)->has_lines ||
        !sio_source_admit(source, SIO_ENTRY_JOINED, &(SioMessage){0}))
        return;
    source->is_discarding = true;
    sio_source_reject(source, source->line, sio_text_of("…"),
                      "the device was part way through a row when it was opened");
}

static void sio_source_take_end(void *client)
{
    sio_source_end(client, !sio_connection_traits(((SioSource *)client)->connection)->has_messages);
}

static const SioMessageHandler sio_source_handler = {sio_source_take, sio_source_restart, sio_source_take_end,
                                                     sio_source_join};

/* Starting and stopping */

static void sio_source_connect(SioSource *source)
{
    SioEndpoint *endpoint = &source->endpoint;
    int follows = endpoint->connector || endpoint->is_standard ? 0 : sio_option_switch(endpoint, "follow");
    bool is_device = SIO_HAS(DEVICES) && sio_is_device(endpoint);
    source->input.origin.cannot_replay = is_device;
    if ((source->gzip = sio_gzip_for(endpoint)) && follows > 0)
        sio_option_refuse(endpoint, "follow", "a compressed file cannot be followed");
    if ((follows < 0 ? is_device : follows) && SIO_REQUIRE(endpoint->node, DEVICES))
        endpoint->connector = is_device ? sio_device_connector() : sio_follow_connector();
    if (!SIO_IF_CONNECTS(endpoint->connector) || sio_source_has_failed(source))
        return;
    source->connection = sio_connect(&source->input.component, endpoint, &sio_source_handler);
    source->connection->longest_row = source->longest_row;
    source->input.origin.has_partitions = sio_connection_traits(source->connection)->has_partitions;
}

static void sio_source_configure(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    SioEndpoint *endpoint = &source->endpoint;
    sio_connector_resolve(endpoint, component, SIO_USE_SOURCE);
    source->input.path = endpoint->is_standard ? "<stdin>" : endpoint->label;
    sio_source_read_options(source);
    sio_source_connect(source);
    component->shape = endpoint->format;
    if (SIO_HAS(STATE))
        sio_endpoint_describe(endpoint, component);
    const SioFormatKind *kind = source->formats[endpoint->format].kind;
    const SioFormatTraits *format = sio_endpoint_format(endpoint);
    if (format->feature & ~SIO_FEATURES)
        sio_refuse_feature(component->node, format->feature);
    else if (!kind && format->is_optional)
        sio_endpoint_refuse_missing(endpoint, format->name);
    else if (!kind)
        sio_node_fail(component->node, SIO_STATUS_ERROR,
                      "the source `%s` cannot be read in the format of %s: `%s` needs a Stream %s", component->name,
                      endpoint->label, format->name, format->rows == SIO_ROWS_BYTES ? "Bytes" : "String");
    else if (kind->configure)
        kind->configure(source, source->formats[endpoint->format].reader);
    for (const SioComponent *other = component->node->components; other != component; other = other->next)
        if (other->kind->act == component->kind->act && endpoint->is_standard &&
            ((const SioSource *)other)->endpoint.is_standard)
            sio_node_fail(component->node, SIO_STATUS_USAGE,
                          "`%s` and `%s` both read standard input; bind one by --in NAME=URI", other->name,
                          component->name);
}

/* Without O_NONBLOCK, opening a FIFO would wait for its writer. */
static void sio_source_open_file(SioSource *source)
{
    SioComponent *component = &source->input.component;
    const SioEndpoint *endpoint = &source->endpoint;
    component->events = POLLIN;
    component->descriptor = endpoint->is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(endpoint->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (component->descriptor < 0 || fstat(component->descriptor, &status) != 0 || S_ISDIR(status.st_mode)) {
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot open %s for the source `%s`: %s", endpoint->label,
                      component->name, strerror(component->descriptor < 0 ? errno : EISDIR));
        return;
    }
    sio_component_claim_file(component, component->descriptor);
    sio_serial_set_up(endpoint, component->descriptor);
    source->is_timed = endpoint->is_standard || !S_ISREG(status.st_mode);
    source->file_size = S_ISREG(status.st_mode) && !source->gzip && isatty(STDERR_FILENO) ? status.st_size : 0;
    if (source->gzip && S_ISREG(status.st_mode))
        source->compressed = source->gzip->open(component->node, component->descriptor);
}

/* A followed path may yet turn out to be a device. */
static void sio_source_open_wal(SioSource *source)
{
    SioConnection *connection = sio_source_connection(source);
    const SioComponent *component = &source->input.component;
    if (!SIO_HAS(STATE) || component->node->replay.is_on || !component->kind->keep || !source->is_timed ||
        !(connection || component->node->state))
        return;
    source->wal = sio_wal_create(&source->input, &sio_source_handler, connection, &source->serials);
    source->input.defers_jump = sio_source_defer_jump;
    if (connection)
        connection->wal = source->wal;
}

static void sio_source_open(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    const SioEndpoint *endpoint = &source->endpoint;
    source->is_timed = true;
    if (sio_source_connection(source))
        source->connection->is_held = sio_node_state(component->node) != NULL;
    else
        sio_source_open_file(source);
    component->node->depends_on_timing |= source->input.has_arrival_times = source->is_timed;
    sio_source_open_wal(source);
    SioOrigin origin = source->input.origin;
    if (!source->input.has_event_times && (origin.max_ahead || (origin.idle && !source->is_timed)))
        sio_option_refuse(endpoint, origin.max_ahead ? "max_ahead" : "idle", "it needs a streamTimed on the stream");
    source->input.origin.idle = source->is_timed ? origin.idle : 0;
    if (source->is_timed) {
        component->deadline = 0;
    } else if (source->needs_times) {
        sio_log(component->node,
                "%s: error: this operator needs times, but the events of `%s` have none, since %s is a file; take them "
                "from the values with `streamTimed`",
                source->needs_times, component->name, endpoint->label);
        component->node->failure = SIO_STATUS_ERROR;
    }
}

static void sio_source_open_rejects(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    const char *path = sio_option(&source->endpoint, "rejects");
    source->rejects.has_lines = true;
    sio_feeders_add(&source->rejects.feeders, &source->input);
    if (path)
        sio_output_open(&source->rejects, component, path, "the file that rejects= names");
}

static void sio_source_prepare(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    const SioConnection *connection = sio_source_connection(source);
    sio_output_begin(&source->rejects);
    sio_output_flush(&source->rejects);
    source->input.has_backlog = connection && connection->is_up && connection->has_backlog;
    source->input.origin.is_cut_off = connection && !connection->is_up && !source->input.has_ended;
    sio_input_note_contact(&source->input, !connection || (connection->is_up && !connection->has_backlog),
                           connection && connection->heard_at ? connection->heard_at : sio_stream_now(component->node));
}

static void sio_source_reopen(SioComponent *component)
{
    sio_output_reopen(&((SioSource *)component)->rejects);
}

/* Half a row is not a row, so it is left unread. */
static void sio_source_interrupt(SioComponent *component)
{
    if (component->is_needed)
        sio_source_end((SioSource *)component, false);
}

static void sio_source_measure(const SioComponent *component, int64_t *values)
{
    const SioConnection *connection = sio_source_connection((const SioSource *)component);
    if (connection && !connection->has_stopped)
        values[SIO_METRIC_CONNECTED] = connection->is_up;
}

static void sio_source_close(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    for (int format = 0; format < SIO_FORMAT_COUNT; format++)
        if (source->formats[format].reader)
            source->formats[format].kind->destroy(source->formats[format].reader);
    if (source->compressed)
        source->gzip->close(source->compressed);
    sio_output_close(&source->rejects);
    sio_writer_release(&source->text);
    sio_writer_release(&source->position);
    sio_zone_release(&source->spelling.zone);
    sio_decoder_release(&source->first_decoder);
    if (!sio_source_connection(source))
        sio_endpoint_release(&source->endpoint);
}

static void sio_source_read_table(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    sio_output_begin(&source->rejects);
    SioConnection *connection = sio_source_connection(source);
    if (connection && connection->connector->load)
        connection->connector->load(connection);
    else if (connection)
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "the table `%s` is read whole, so it must be a file, a pipe, a database or a URL",
                      component->name);
    while (component->is_needed && !sio_source_has_failed(source)) {
        poll(&(struct pollfd){.fd = component->descriptor, .events = POLLIN}, 1, -1);
        sio_source_read(source);
    }
}

SIO_API void sio_source_make_table(SioSource *source)
{
    source->table_kind = *source->input.component.kind;
    source->table_kind.steps[SIO_STEP_START] = sio_source_read_table;
    source->table_kind.keep = NULL; /* It is read again at each start. */
    source->input.component.kind = &source->table_kind;
}

SIO_API SioSource *sio_source_create(SioNode *node, const char *name, const char *uri, void *context)
{
    static const SioComponentKind kind = {.flag = "in",
                                          .role = "source",
                                          .keep = SIO_IF(STATE, sio_source_keep),
                                          .measure = SIO_IF_MEASURED(sio_source_measure),
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_source_configure,
                                                    [SIO_STEP_OPEN_INPUT] = sio_source_open,
                                                    [SIO_STEP_OPEN_OUTPUT] = sio_source_open_rejects,
                                                    [SIO_STEP_REPLAY] = SIO_IF(STATE, sio_source_resume),
                                                    [SIO_STEP_PREPARE] = sio_source_prepare,
                                                    [SIO_STEP_REOPEN] = sio_source_reopen,
                                                    [SIO_STEP_SAFE] = SIO_IF(STATE, sio_source_confirm),
                                                    [SIO_STEP_INTERRUPT] = sio_source_interrupt,
                                                    [SIO_STEP_CLOSE] = sio_source_close},
                                          .act = sio_source_act};
    SioSource *source = sio_node_add_input(node, sizeof *source, &kind, name, uri, context);
    source->input.row_in_hand = sio_source_row_in_hand;
    source->input.clock_line = sio_source_clock_line;
    source->input.reject = sio_source_reject_row;
    source->line = 1;
    source->clock_row = source->row_in_hand = SIO_ABSENT;
    return source;
}
