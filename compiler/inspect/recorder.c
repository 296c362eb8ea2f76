/* The recorder is a node with one source, whose input is diverted before any reader sees it. */
#include "compiler/inspect/recorder.h"

#include <stdio.h>

#include "compiler/graph/uri.h"
#include "compiler/interp/endpoints.h"
#include "runtime/endpoint/source.h"
#include "runtime/main/run.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"
#include "runtime/replay/recording.h"

typedef struct {
    SioComponent component;
    RecordOptions options;
    SioSource *source;
    FILE *file;
    SioWriter line;
    SioRecorded contact; /* The last that was written of the connection's state. */
    size_t count;
    bool is_stopping;
} Recorder;

static void write_entry(Recorder *recorder, const SioRecorded *entry)
{
    recorder->line.size = 0;
    sio_recorded_write(&recorder->line, entry);
    fwrite(recorder->line.start, 1, recorder->line.size, recorder->file);
}

/* A payload that is JSON is kept readable, if it reads back as the very same bytes. */
static bool can_stand_as_value(Recorder *recorder, SioRecorded entry)
{
    SioInstance *instance = recorder->component.node->instance;
    SioSlice payload = entry.message.payload;
    if (!sio_source_has_messages(recorder->source) || payload.length == 0 || *payload.start != '{' ||
        memchr(payload.start, '\n', (size_t)payload.length) || memchr(payload.start, '\r', (size_t)payload.length) ||
        !sio_utf8_is_valid(payload))
        return false;
    SioRecorded again = {0};
    char problem[SIO_RECORDED_PROBLEM_SIZE];
    entry.is_value = true;
    recorder->line.size = 0;
    sio_recorded_write(&recorder->line, &entry);
    bool is_same = sio_recorded_read(instance, &again, sio_writer_text(&recorder->line), problem) &&
                   sio_text_equal(again.message.payload, payload);
    sio_recorded_release(instance, &again);
    return is_same;
}

/* Only a backlog of partitions changes a result. */
static void note_contact(Recorder *recorder, int64_t time)
{
    const SioConnection *connection = recorder->source->connection;
    const SioInput *input = &recorder->source->input;
    SioRecorded *contact = &recorder->contact;
    if (!connection || input->has_ended)
        return;
    bool has_backlog = input->awaited.size > 0 || (input->origin.has_partitions && connection->has_backlog);
    SioRecordedEvent event = !connection->is_up ? SIO_EVENT_DOWN : has_backlog ? SIO_EVENT_BACKLOG : SIO_EVENT_UP;
    if (event == contact->event && sio_text_equal(sio_writer_text(&input->awaited), sio_writer_text(&contact->awaited)))
        return;
    contact->at = time;
    contact->event = event;
    contact->awaited.size = 0;
    sio_write_text(&contact->awaited, sio_writer_text(&input->awaited));
    write_entry(recorder, contact);
}

static bool counts_lines(const Recorder *recorder)
{
    const SioSource *source = recorder->source;
    return !sio_source_has_messages(source) && !sio_endpoint_format(&source->endpoint)->is_binary;
}

/* Gives the part of the payload that is within --count. */
static SioSlice count_payload(Recorder *recorder, SioSlice payload)
{
    if (!counts_lines(recorder)) {
        recorder->count++;
        return payload;
    }
    for (int64_t index = 0; index < payload.length; index++)
        if (payload.start[index] == '\n' && ++recorder->count == recorder->options.count)
            return sio_slice_literal(payload.start, index + 1);
    return payload;
}

static void take_input(void *context, SioEntryKind kind, int64_t arrival, const SioMessage *message)
{
    static const SioRecordedEvent events[] = {[SIO_ENTRY_MESSAGE] = SIO_EVENT_MESSAGE,
                                              [SIO_ENTRY_ENDED] = SIO_EVENT_NEW_FILE,
                                              [SIO_ENTRY_BROKE_OFF] = SIO_EVENT_BROKE_OFF,
                                              [SIO_ENTRY_JOINED] = SIO_EVENT_JOINED};
    Recorder *recorder = context;
    if (recorder->is_stopping)
        return;
    note_contact(recorder, arrival);
    SioRecorded entry = {arrival, events[kind], .message = *message};
    if (kind == SIO_ENTRY_MESSAGE)
        entry.message.payload = count_payload(recorder, message->payload);
    entry.is_value = can_stand_as_value(recorder, entry);
    write_entry(recorder, &entry);
    if (recorder->count > 0 && recorder->count == recorder->options.count) {
        recorder->is_stopping = true;
        recorder->component.deadline = 0;
    }
}

static void take_step_of_clock(void *recorder, int64_t from, int64_t to)
{
    write_entry(recorder, &(SioRecorded){from, SIO_EVENT_STEP, .to = to});
}

static void take_end(void *context, bool has_clock, int64_t clock)
{
    (void)has_clock;
    Recorder *recorder = context;
    bool was_stopped = recorder->is_stopping || recorder->component.node->is_stopping;
    write_entry(recorder, &(SioRecorded){clock, .event = was_stopped ? SIO_EVENT_STOP : SIO_EVENT_END});
}

static void open_file(SioComponent *component)
{
    Recorder *recorder = (Recorder *)component;
    const SioSource *source = recorder->source;
    if (!source->is_timed || component->node->replay.is_on)
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "%s is a file already; to record a log as it grows, add `?follow=true`", source->endpoint.label);
    else if (!(recorder->file = fopen(recorder->options.path, "wxe")))
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot make %s: %m", recorder->options.path);
}

static void start(SioComponent *component)
{
    Recorder *recorder = (Recorder *)component;
    sio_arrival_follow_system(component->node);
    SioRecorded header = {sio_arrival_now(component->node), .is_live = sio_source_is_live(recorder->source)};
    sio_recorded_describe(&header, &recorder->source->endpoint);
    write_entry(recorder, &header);
    sio_recorded_release(component->node->instance, &header);
    if (recorder->options.seconds > 0)
        component->deadline = sio_steady_time() + sio_nanoseconds(recorder->options.seconds * 1000);
    sio_log(component->node, "recording %s; Ctrl-C stops it", recorder->source->endpoint.label);
}

static void flush(SioComponent *component)
{
    Recorder *recorder = (Recorder *)component;
    note_contact(recorder, sio_arrival_now(component->node));
    if (component->node->is_dry && (fflush(recorder->file) != 0 || ferror(recorder->file)))
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot write %s: %m", recorder->options.path);
}

static void stop(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioComponent *source = &((Recorder *)component)->source->input.component;
    ((Recorder *)component)->is_stopping = true;
    component->deadline = SIO_NEVER;
    source->kind->steps[SIO_STEP_INTERRUPT](source);
}

static void finish(SioComponent *component)
{
    Recorder *recorder = (Recorder *)component;
    if (recorder->file && fclose(recorder->file) != 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot write %s: %m", recorder->options.path);
    else if (recorder->file)
        sio_log(component->node, "wrote %zu %s%s to %s", recorder->count, counts_lines(recorder) ? "line" : "message",
                recorder->count == 1 ? "" : "s", recorder->options.path);
    sio_writer_release(&recorder->line);
    sio_writer_release(&recorder->contact.awaited);
}

static const char *read_nothing(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)source, (void)reader, (void)next, (void)is_last;
    return end;
}

int recorder_run(Arena *arena, RecordOptions options)
{
    static const SioFormatKind unread = {.read = read_nothing};
    static const SioComponentKind kind = {.steps = {[SIO_STEP_OPEN_OUTPUT] = open_file,
                                                    [SIO_STEP_START] = start,
                                                    [SIO_STEP_PREPARE] = flush,
                                                    [SIO_STEP_CLOSE] = finish},
                                          .act = stop};
    SioNode *node = sio_node_create(sio_process_instance(), "main");
    interpreter_add_connectors(node);
    Recorder *recorder = sio_node_add_component(node, sizeof *recorder, &kind, NULL, NULL);
    recorder->options = options;
    recorder->contact.event = SIO_EVENT_UP;
    recorder->source = sio_source_create(node, "recorded", uri_for_onlooker(arena, options.uri), recorder);
    recorder->source->divert = take_input;
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++)
        sio_source_add_reader(recorder->source, format, &unread, NULL);
    sio_input_on_jump(sio_source_input(recorder->source), take_step_of_clock);
    sio_input_on_end(sio_source_input(recorder->source), take_end);
    sio_input_has_event_times(sio_source_input(recorder->source)); /* So that it may have `idle=`. */
    return (int)sio_node_run(node, 1, (char *[]){"sio", NULL});
}
