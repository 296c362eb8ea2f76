/* Joins stages to what the runtime does for live input: the clock of a streamTimed, and the watch on a merge. A row is
 * given to the runtime as the bytes of its Value, which keep their count until they come back. */
#include <string.h>

#include "compiler/interp/endpoints.h"
#include "runtime/event_time/event_time.h"
#include "runtime/event_time/merge_watch.h"

/* For one operator that reads times, at or inside one vertex. */
struct LiveTiming {
    Interpreter *interpreter;
    Stage *outermost;
    const Operator *op;
    SioTiming *timing;
    bool is_in_charge;
    LiveTiming *next;
};

static const LiveTiming *timing_in_charge(const Stage *stage)
{
    const Stage *outermost = stage;
    while (outermost->owner)
        outermost = outermost->owner;
    const LiveTiming *live = outermost->timings;
    while (live && live->op != stage->op)
        live = live->next;
    return live && live->is_in_charge ? live : NULL;
}

static void write_row(const LiveTiming *live, Event event)
{
    sio_write_literal(sio_timing_writer(live->timing, event.is_timed, event.time), (const char *)&event.value,
                      sizeof event.value);
}

/* NULL on a batch. */
static const LiveTiming *take_charge(Stage *stage)
{
    const LiveTiming *live = timing_in_charge(stage);
    if (live && !stage->clock) {
        stage->runner->may_break_watermarks = true;
        stage->clock = sio_event_clock_create(live->timing, INT64_MIN, stage);
    }
    return live;
}

bool live_take(Stage *stage, Event event, Moment time)
{
    const LiveTiming *live = take_charge(stage);
    if (live) {
        write_row(live, event);
        sio_event_clock_take(stage->clock, time.time);
    }
    return live;
}

void live_end(Stage *stage)
{
    if (take_charge(stage))
        stage->edge = moment_at(sio_event_clock_end(stage->clock));
    sio_event_clock_destroy(stage->clock);
    stage->clock = NULL;
}

static void on_value(void *context, SioReader *reader, bool is_timed, int64_t time)
{
    Stage *stage = context;
    Value value;
    memcpy(&value, reader->next, sizeof value);
    if (sio_get_unwanted(reader))
        value_release(stage->heap, value);
    else
        emit_value(stage, (Moment){is_timed, time}, value);
}

static void on_watermark(void *stage, int64_t time)
{
    emit_watermark(stage, moment_at(time));
}

static void on_jump(void *stage, int64_t from, int64_t to)
{
    emit_clock_event(stage, (ClockEvent){.is_jump = true, .from = from, .to = to});
}

static void on_silence(void *stage, int64_t time)
{
    emit_clock_event(stage, (ClockEvent){.to = time});
}

static void pulse_stage(Stage *stage, const void *op)
{
    if (stage->op == op && !stage->has_ended && take_charge(stage))
        sio_event_clock_pulse(stage->clock);
    else if (stage->op->inner)
        keys_visit_stages(stage, pulse_stage, op);
}

static void pulse(void *data)
{
    const LiveTiming *live = data;
    pulse_stage(live->outermost, live->op);
}

static void on_pulse(void *data)
{
    interpreter_try(((LiveTiming *)data)->interpreter, pulse, data);
}

static void add_timings(Interpreter *interpreter, size_t outermost, const Graph *graph, const ClockFacts *facts,
                        size_t vertex)
{
    Arena *arena = interpreter->runner.arena;
    const Vertex *own = &graph->vertices.items[vertex];
    const Graph *inner = own->op->inner;
    const ClockFacts *inner_facts = inner ? clock_facts(arena, inner, facts[own->inputs.items[0]].is_direct) : NULL;
    for (size_t i = 0; inner && i < inner->vertices.count; i++)
        add_timings(interpreter, outermost, inner, inner_facts, i);
    if (!operator_reads_times(own->op))
        return;
    Stage *stage = &interpreter->stages[outermost];
    LiveTiming *live = arena_new(arena, LiveTiming);
    *live = (LiveTiming){interpreter, stage, own->op, .next = stage->timings};
    stage->timings = live;
    live->timing = sio_timing_create(interpreter->runner.node, sio_nanoseconds(own->op->arguments.items[0]->real),
                                     clock_traits(graph, facts, vertex), &live->is_in_charge, on_pulse, live);
    sio_timing_connect(live->timing, on_value, on_watermark, on_jump, on_silence);
    FeederList feeders = interpreter_feeders(interpreter, outermost);
    vector_each (input, feeders)
        sio_timing_fed_by(live->timing, *input);
}

/* Merges */

typedef struct {
    Interpreter *interpreter;
    Stage *stage;
    Input *input;
    int64_t watermark;
} Watched;

static int64_t ask_newest(void *data)
{
    const Input *input = ((const Watched *)data)->input;
    Moment rank = held_count(input) > 0 ? held_at(input, held_count(input) - 1)->rank : (Moment){0};
    return rank.is_known ? rank.time : INT64_MIN;
}

static int64_t ask_right_waiting(void *data)
{
    return (int64_t)held_count(((const Watched *)data)->input + 1);
}

static int64_t ask_waiting(void *data)
{
    return (int64_t)held_count(((const Watched *)data)->input);
}

static void stop_waiting(void *data)
{
    const Watched *watched = data;
    watched->stage->runner->may_break_watermarks = true;
    watched->input->watermark = moment_at(watched->watermark);
    watched->stage->behaviour->watermark(watched->stage, watched->input);
}

static void on_stop_waiting(void *data, int64_t time)
{
    ((Watched *)data)->watermark = time;
    interpreter_try(((Watched *)data)->interpreter, stop_waiting, data);
}

static void add_watch(Interpreter *interpreter, size_t vertex)
{
    Stage *stage = &interpreter->stages[vertex];
    IndexList inputs = interpreter->graph->vertices.items[vertex].inputs;
    stage->watch = sio_merge_watch_create(interpreter->runner.node, (int64_t)inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        Watched *watched = arena_new(interpreter->runner.arena, Watched);
        *watched = (Watched){interpreter, stage, .input = &stage->inputs[i]};
        sio_merge_watch_input(stage->watch, (int64_t)i, &watched->input->event_count, &watched->input->last_time,
                              clock_patience(interpreter->clocks[inputs.items[i]]), ask_newest, on_stop_waiting,
                              watched);
        if (interpreter->clocks[vertex].feeds_join)
            sio_merge_watch_await_outages(stage->watch, (int64_t)i, ask_waiting);
        FeederList feeders = interpreter_feeders(interpreter, inputs.items[i]);
        vector_each (input, feeders)
            sio_merge_watch_fed_by(stage->watch, (int64_t)i, *input);
    }
    if (stage->op->kind == OPERATOR_LATEST)
        sio_merge_watch_favour(stage->watch, 0, ask_right_waiting);
}

void interpreter_add_live(Interpreter *interpreter, size_t vertex)
{
    add_timings(interpreter, vertex, interpreter->graph, interpreter->clocks, vertex);
    if (operator_merges(interpreter->stages[vertex].op))
        add_watch(interpreter, vertex);
}
