/* A source that reads a recording takes the traits and the options of the one that was recorded, so it frames, rejects
 * and judges its input as that did.
 *
 * The components that go by the stream's clock (sio_is_replayed) are left alone by the loop, and the player runs them
 * instead, as a discrete-event simulation: it moves the clock to the next deadline or entry, and lets each act. Sinks
 * stay on the real clock, and while one is full the virtual clock stands still. So the result does not depend on how
 * fast the machine is. */
#include "runtime/replay/player.h"

#include "runtime/io/connector_registry.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/replay/recording.h"

#include <stdio.h>
#include <stdlib.h>

/* In a quiet spell a step is at least this share of the spell so far, so that a year takes hardly longer than a day. */
enum { SIO_QUIET_SHARE = 1000, SIO_STEPS_IN_TURN = 1024 };

#define SIO_VIRTUAL_START SIO_SECOND /* Not 0, which often stands for no time. */

typedef struct {
    FILE *file;
    const SioEndpoint *endpoint;
    char *text;
    size_t capacity;
    long long line;
    SioRecorded entry;
} SioRecordingReader;

typedef struct SioTape {
    SioConnection connection;
    SioRecordingReader reader; /* Its entry is the next to be played. */
    SioRecorded header;
    int64_t offset; /* Its times, less this, are on the stream's clock. */
    SioWriter row;
    struct SioTape *next;
} SioTape;

typedef struct {
    SioRegistration registration;
    SioTape *tapes;
    int64_t played_at;
} SioPlayer;

/* Reading */

static SioSlice sio_reader_next_line(SioRecordingReader *reader, bool *is_whole)
{
    for (ssize_t size; (size = getline(&reader->text, &reader->capacity, reader->file)) > 0;) {
        int64_t mark = reader->line++ == 0 && strncmp(reader->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        SioSlice line = sio_text_trim(sio_slice_literal(reader->text + mark, size - mark));
        *is_whole = reader->text[size - 1] == '\n';
        if (line.length > 0)
            return line;
    }
    if (ferror(reader->file))
        sio_node_fail(reader->endpoint->node, SIO_STATUS_ERROR, "cannot read %s: %m", reader->endpoint->label);
    return (SioSlice){0};
}

/* A recorder that lost its power leaves no last entry, and perhaps half a line. Then the source is stopped there. */
static void sio_reader_advance(SioRecordingReader *reader)
{
    SioNode *node = reader->endpoint->node;
    char problem[SIO_RECORDED_PROBLEM_SIZE];
    bool is_whole = false;
    int64_t last = reader->entry.event == SIO_EVENT_STEP ? reader->entry.to : reader->entry.at;
    SioSlice line = sio_reader_next_line(reader, &is_whole);
    if (line.start && sio_recorded_read(node->instance, &reader->entry, line, problem)) {
        if (reader->entry.at < last || (reader->entry.version && last))
            sio_node_fail(node, SIO_STATUS_ERROR, "%s:%lld: %s", reader->endpoint->label, reader->line,
                          reader->entry.version ? "a second recording starts here; keep each in a file of its own"
                                                : "this entry is earlier than the one before it");
        return;
    }
    if (line.start && is_whole)
        sio_node_fail(node, SIO_STATUS_ERROR, "%s:%lld: this is no entry of a recording: %s", reader->endpoint->label,
                      reader->line, problem);
    else if (line.start)
        sio_node_warn(node, "%s:%lld: the recording breaks off in this line", reader->endpoint->label, reader->line);
    sio_recorded_release(node->instance, &reader->entry);
    reader->entry = (SioRecorded){last, .event = SIO_EVENT_STOP};
}

/* Gives whether its entry is then the header. */
static bool sio_reader_open(SioRecordingReader *reader, const SioEndpoint *endpoint)
{
    *reader = (SioRecordingReader){fopen(endpoint->path, "re"), .endpoint = endpoint};
    if (reader->file)
        sio_reader_advance(reader);
    else
        sio_node_fail(endpoint->node, SIO_STATUS_ERROR, "cannot open %s: %m", endpoint->label);
    if (!reader->entry.version)
        sio_node_fail(endpoint->node, SIO_STATUS_ERROR, "%s does not start with the line that `sio record` writes",
                      endpoint->label);
    return !endpoint->node->failure;
}

static void sio_reader_close(SioRecordingReader *reader, SioInstance *instance)
{
    if (reader->file)
        fclose(reader->file);
    free(reader->text);
    sio_recorded_release(instance, &reader->entry);
}

/* Tapes */

static SioPlayer *sio_player_of(const SioNode *node)
{
    return (SioPlayer *)sio_connector_find(node, SIO_CONNECTOR_recording, NULL);
}

static void sio_tape_open(SioComponent *component)
{
    SioTape *tape = (SioTape *)component, **last = &sio_player_of(component->node)->tapes;
    component->deadline = SIO_NEVER;
    if (!sio_reader_open(&tape->reader, &tape->connection.endpoint))
        return;
    sio_component_claim_file(&component->input->component, fileno(tape->reader.file));
    tape->header = tape->reader.entry;
    tape->reader.entry = (SioRecorded){.at = tape->header.at};
    sio_reader_advance(&tape->reader);
    tape->connection.is_up = true;
    component->input->origin.cannot_replay = false;
    component->input->origin.cannot_end = component->input->origin.cannot_wait = tape->header.is_live;
    while (*last)
        last = &(*last)->next;
    *last = tape;
}

static void sio_tape_close(SioComponent *component)
{
    SioTape *tape = (SioTape *)component;
    sio_reader_close(&tape->reader, component->node->instance);
    sio_recorded_release(component->node->instance, &tape->header);
    sio_writer_release(&tape->row);
    sio_connection_release(&tape->connection);
}

static int64_t sio_tape_due(const SioTape *tape)
{
    return tape->reader.entry.at - tape->offset;
}

/* Where the input is a stream of bytes, a `value` is a line of it. */
static void sio_tape_play_message(SioTape *tape)
{
    SioConnection *connection = &tape->connection;
    SioMessage message = tape->reader.entry.message;
    message.topic = message.topic.start ? message.topic : tape->header.message.topic;
    if (tape->reader.entry.is_value && !sio_connection_traits(connection)->has_messages) {
        tape->row.size = 0;
        sio_write_text(&tape->row, message.payload);
        sio_write_byte(&tape->row, '\n');
        message.payload = sio_writer_text(&tape->row);
    }
    connection->handler->take(connection->client, &message);
}

/* Recordings that were made side by side each have the step, and only the first moves the node's clock. */
static void sio_tape_play_step(SioTape *tape)
{
    SioNode *node = tape->connection.component.node;
    int64_t from = sio_arrival_now(node);
    tape->offset = tape->reader.entry.to - node->replay.now;
    if (sio_abs(tape->reader.entry.to - from) <= SIO_SECOND)
        return;
    node->replay.offset = tape->offset;
    sio_arrival_jump(node, from, tape->reader.entry.to);
}

static void sio_tape_play(SioTape *tape)
{
    SioConnection *connection = &tape->connection;
    SioInput *input = connection->component.input;
    SioRecordedEvent event = tape->reader.entry.event;
    input->component.node->reading = input;
    if (event == SIO_EVENT_MESSAGE) {
        sio_tape_play_message(tape);
    } else if (event <= SIO_EVENT_BACKLOG) {
        connection->is_up = event != SIO_EVENT_DOWN;
        connection->has_backlog = event == SIO_EVENT_BACKLOG;
        input->awaited.size = 0;
        sio_write_text(&input->awaited, sio_writer_text(&tape->reader.entry.awaited));
    } else if (event == SIO_EVENT_STEP) {
        sio_tape_play_step(tape);
    } else if (event == SIO_EVENT_NEW_FILE || event == SIO_EVENT_BROKE_OFF) {
        connection->handler->restart(connection->client, event == SIO_EVENT_NEW_FILE);
    } else if (event == SIO_EVENT_JOINED) {
        connection->handler->join(connection->client);
    } else if (event == SIO_EVENT_END) {
        connection->handler->end(connection->client);
    } else {
        input->component.kind->steps[SIO_STEP_INTERRUPT](&input->component);
    }
    if (!connection->has_stopped)
        sio_reader_advance(&tape->reader);
}

/* The clock */

static SioTape *sio_player_next(const SioPlayer *player)
{
    SioTape *next = NULL;
    for (SioTape *tape = player->tapes; tape; tape = tape->next)
        if (!tape->connection.has_stopped && (!next || sio_tape_due(tape) < sio_tape_due(next)))
            next = tape;
    return next;
}

/* A plain file is read first, as far as it can be. In an outage a join holds its other side back, and only the passing
 * of time ends that. */
static bool sio_player_must_wait(const SioNode *node)
{
    bool is_full = false, has_outage = false;
    for (const SioComponent *component = node->components; component; component = component->next) {
        const SioInput *input = component->input;
        if (!input || input->has_ended)
            continue;
        if (!input->has_arrival_times && !sio_input_is_paused(input) && !sio_input_is_ahead(input))
            return true;
        is_full |= input->full_channels > 0;
        has_outage |= input->origin.is_cut_off;
    }
    return is_full && !has_outage;
}

/* Gives the earliest deadline. */
static int64_t sio_player_prepare(const SioNode *node)
{
    int64_t deadline = SIO_NEVER;
    for (SioComponent *component = node->components; component; component = component->next) {
        if (!sio_is_replayed(component))
            continue;
        if (component->kind->steps[SIO_STEP_PREPARE])
            component->kind->steps[SIO_STEP_PREPARE](component);
        deadline = sio_int_least(deadline, component->deadline);
    }
    return deadline;
}

static void sio_player_step(SioPlayer *player, SioTape *next)
{
    SioNode *node = player->registration.component.node;
    int64_t now = node->replay.now, deadline = sio_player_prepare(node), due = sio_tape_due(next);
    int64_t soonest = now + SIO_MILLISECOND + (now - player->played_at) / SIO_QUIET_SHARE;
    if (due > now) {
        node->replay.now = sio_int_least(due, deadline > soonest ? deadline : soonest);
        sio_player_prepare(node);
        for (SioComponent *component = node->components; component && !node->failure; component = component->next)
            if (sio_is_replayed(component) && component->deadline <= node->replay.now) {
                node->reading = component->input;
                component->kind->act(component, false);
            }
    }
    if (due > node->replay.now || node->failure)
        return;
    player->played_at = node->replay.now;
    sio_tape_play(next);
}

static void sio_player_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioPlayer *player = (SioPlayer *)component;
    SioNode *node = component->node;
    for (int steps = 0; steps < SIO_STEPS_IN_TURN && !node->failure; steps++) {
        SioTape *next = sio_player_next(player);
        bool waits = next && sio_player_must_wait(node);
        component->deadline = !next ? SIO_NEVER : waits ? node->now + SIO_MILLISECOND : 0;
        if (component->deadline)
            return;
        sio_player_step(player, next);
    }
}

static bool sio_player_feeds(const SioPlayer *player, const SioInput *input)
{
    const SioTape *tape = player->tapes;
    while (tape && tape->connection.component.input != input)
        tape = tape->next;
    return tape;
}

/* Before any output is opened. */
static void sio_player_check(SioComponent *own)
{
    SioNode *node = own->node;
    for (const SioComponent *other = node->components; other && node->replay.is_on; other = other->next) {
        const char *flag = other->kind->flag ? other->kind->flag : "";
        if (strcmp(flag, "in") == 0 && other->input->has_arrival_times && other->kind->keep &&
            !sio_player_feeds((SioPlayer *)own, other->input))
            sio_node_fail(node, SIO_STATUS_USAGE,
                          "a recording is replayed in virtual time, so `%s` needs a recording or a plain file too",
                          other->name);
        else if (sio_text_among(sio_text_of(flag), "listen peer via ") >= 0 || other == node->state)
            sio_node_fail(node, SIO_STATUS_USAGE, "a recording is replayed by a node with no links and no --state");
    }
}

static void sio_player_start(SioComponent *component)
{
    SioPlayer *player = (SioPlayer *)component;
    int64_t earliest = SIO_NEVER;
    if (!player->tapes)
        return;
    for (const SioTape *tape = player->tapes; tape; tape = tape->next)
        earliest = sio_int_least(earliest, tape->header.at);
    for (SioTape *tape = player->tapes; tape; tape = tape->next)
        tape->offset = component->node->replay.offset = earliest - SIO_VIRTUAL_START;
    player->played_at = SIO_VIRTUAL_START;
    component->deadline = 0;
}

/* Standing in */

/* An option of the URI wins over that of the recording. */
static void sio_player_stand_in(SioEndpoint *endpoint)
{
    static const SioConnector tapes[] = {
#define CONNECTOR(name, ...)                                                                                           \
    {SIO_CONNECTOR_##name, sizeof(SioTape),                                                                            \
     .kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_tape_open, [SIO_STEP_CLOSE] = sio_tape_close}}},
#include "runtime/io/connectors.def"
    };
    SioRecordingReader reader;
    if (sio_reader_open(&reader, endpoint)) {
        sio_endpoint_add_defaults(endpoint, &reader.entry.options);
        endpoint->scheme = reader.entry.connector;
        endpoint->connector = &tapes[endpoint->scheme];
        endpoint->node->replay = (SioReplayClock){.is_on = true, .now = SIO_VIRTUAL_START};
    }
    sio_reader_close(&reader, endpoint->node->instance);
}

SIO_API void sio_add_recording(SioNode *node)
{
    static const SioConnector connector = {SIO_CONNECTOR_recording, .stand_in = sio_player_stand_in};
    static const SioComponentKind kind = {
        .steps = {[SIO_STEP_OPEN_OUTPUT] = sio_player_check, [SIO_STEP_START] = sio_player_start},
        .act = sio_player_act};
    ((SioComponent *)sio_connector_add(node, &connector, sizeof(SioPlayer), NULL))->kind = &kind;
}
