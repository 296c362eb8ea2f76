/* The window makers. Each holds the events of its open windows. */
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"
#include "runtime/arithmetic.h"

#include <stdlib.h>

enum { EMPTY_WINDOW_LIMIT = 1000000 };

/* The places of the arguments of windowMaker. */
enum { STATE, STEP, FLUSH };

/* The values among the first `count` events held. */
static Value held_values(Stage *stage, const Input *input, size_t count)
{
    Value list = sequence_reserve(stage->heap, ITEMS_PLAIN, count);
    for (size_t i = 0; i < count; i++) {
        Event event = held_at(input, i)->event;
        if (event.has_value)
            list = sequence_push_back(stage->heap, ITEMS_PLAIN, list, value_retain(event.value));
    }
    return list;
}

/* Emits a window of the first `count` events held, and lets the first `spent` of them go. */
static void emit_window_at(Stage *stage, Input *input, Moment time, size_t count, size_t spent)
{
    Value values = held_values(stage, input, count);
    for (size_t i = 0; i < spent; i++)
        drop_event(stage, input, take_held(input));
    emit_value(stage, time, values);
}

static void emit_window(Stage *stage, Input *input, size_t count, size_t spent)
{
    emit_window_at(stage, input, count > 0 ? moment_of(held_at(input, 0)->event) : (Moment){0}, count, spent);
}

static void emit_all_held(Stage *stage, Input *input)
{
    if (held_count(input) > 0)
        emit_window(stage, input, held_count(input), held_count(input));
}

static void mark_up_to_held(Stage *stage, Input *input)
{
    emit_mark(stage, input_floor(input));
}

static void end_with_held(Stage *stage, Input *input)
{
    emit_all_held(stage, input);
    emit_end(stage, input->clock);
}

static void chop(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    if (held_count(input) == (uint64_t)stage->arguments[0].integer)
        emit_all_held(stage, input);
    mark_up_to_held(stage, input);
}

static void sliding(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    if (held_count(input) == (uint64_t)stage->arguments[0].integer)
        emit_window(stage, input, held_count(input), 1);
    mark_up_to_held(stage, input);
}

static void sliding_end(Stage *stage, Input *input)
{
    while (held_count(input) > 0)
        emit_window(stage, input, held_count(input), 1);
    emit_end(stage, input->clock);
}

static void complete_end(Stage *stage, Input *input)
{
    emit_window(stage, input, held_count(input), held_count(input));
    emit_end(stage, input->clock);
}

static int64_t span_of(const Stage *stage)
{
    return sio_nanoseconds(stage->arguments[0].real);
}

/* The last nanosecond of a window in which `time` comes that long after the start. */
static Moment edge_of(const Stage *stage, int64_t time, int64_t into)
{
    return moment_at(sio_saturating_add(time, span_of(stage) - 1 - into));
}

/* Moves on to the window that holds a time past the edge, emitting those between. */
static void skip_to(Stage *stage, int64_t time)
{
    uint64_t start = (uint64_t)stage->edge.time + 1, span = (uint64_t)span_of(stage);
    uint64_t distance = (uint64_t)time - start, empty_count = distance / span;
    if (empty_count > EMPTY_WINDOW_LIMIT && stage->node)
        sio_report_gap(stage->node, empty_count > INT64_MAX ? INT64_MAX : (int64_t)empty_count);
    for (uint64_t i = 0; empty_count <= EMPTY_WINDOW_LIMIT && i < empty_count; i++)
        emit_value(stage, moment_at((int64_t)(start + i * span)), (Value){0});
    stage->edge = edge_of(stage, time, (int64_t)(distance % span));
}

/* Empty windows wait for a later event, so once the open one has closed, they are what may still come. */
static void chop_time_mark(Stage *stage, Input *input)
{
    if (!stage->edge.is_known || !is_before(stage->edge, input->mark)) {
        mark_up_to_held(stage, input);
        return;
    }
    emit_all_held(stage, input);
    emit_mark(stage, moment_at(stage->edge.time + 1));
}

static void chop_time(Stage *stage, Input *input, Event event)
{
    if (!event.is_timed) {
        drop_event(stage, input, event);
        return;
    }
    if (!stage->edge.is_known) {
        stage->edge = edge_of(stage, event.time, 0);
    } else if (event.time > stage->edge.time) {
        emit_all_held(stage, input);
        skip_to(stage, event.time);
    }
    hold(stage, input, event);
    mark_up_to_held(stage, input);
}

static bool is_past_first(const Stage *stage, const Input *input, Moment time)
{
    return held_count(input) > 0 && is_before(edge_of(stage, held_at(input, 0)->event.time, 0), time);
}

/* Emits each window that an event, the mark or the end has closed. */
static void sliding_time_close(Stage *stage, Input *input)
{
    while (held_count(input) > 0) {
        size_t count = 1;
        while (count < held_count(input) && !is_past_first(stage, input, moment_of(held_at(input, count)->event)))
            count++;
        if (count == held_count(input) && !input->has_ended && !is_past_first(stage, input, input->mark))
            return;
        emit_window(stage, input, count, 1);
    }
}

static void sliding_time_mark(Stage *stage, Input *input)
{
    if (is_past_first(stage, input, input->mark))
        sliding_time_close(stage, input);
    mark_up_to_held(stage, input);
}

static void sliding_time(Stage *stage, Input *input, Event event)
{
    (event.is_timed ? hold : drop_event)(stage, input, event);
    if (is_past_first(stage, input, moment_of(event)))
        sliding_time_close(stage, input);
    mark_up_to_held(stage, input);
}

static void sliding_time_end(Stage *stage, Input *input)
{
    sliding_time_close(stage, input);
    emit_end(stage, input->clock);
}

static Moment tumbling_edge(const Stage *stage, const Event *event)
{
    return edge_of(stage, event->time, sio_mod(event->time, span_of(stage)));
}

/* The stage's edge is that of the earliest window held. */
static void tumbling(Stage *stage, Input *input, Event event)
{
    if (event.is_timed && (held_count(input) == 0 || event.time <= stage->edge.time))
        stage->edge = tumbling_edge(stage, &event);
    (event.is_timed ? hold : drop_event)(stage, input, event);
}

static int compare_held(const void *left_held, const void *right_held)
{
    const Held *left = left_held, *right = right_held;
    if (left->event.time != right->event.time)
        return left->event.time < right->event.time ? -1 : 1;
    return (left->turn > right->turn) - (left->turn < right->turn);
}

static bool is_tumbling_due(const Stage *stage, const Input *input)
{
    return held_count(input) > 0 && (input->has_ended || is_before(stage->edge, input->mark));
}

static void tumbling_advance(Stage *stage, Input *input)
{
    if (is_tumbling_due(stage, input))
        qsort(held_at(input, 0), held_count(input), sizeof(Held), compare_held);
    while (is_tumbling_due(stage, input)) {
        size_t count = 1;
        while (count < held_count(input) && held_at(input, count)->event.time <= stage->edge.time)
            count++;
        emit_mark(stage, stage->edge);
        emit_window_at(stage, input, stage->edge, count, count);
        if (held_count(input) > 0)
            stage->edge = tumbling_edge(stage, &held_at(input, 0)->event);
    }
    if (input->has_ended)
        emit_end(stage, input->clock);
    else
        emit_mark(stage, input->mark);
}

/* Consumes a list of lists of Events. */
static void emit_made_windows(Stage *stage, Input *input, Value windows)
{
    for (size_t i = 0; i < windows.length; i++) {
        Value window = sequence_item(windows, i);
        for (size_t k = 0; k < window.length; k++)
            hold(stage, input, event_from_record(stage->heap, value_retain(sequence_item(window, k))));
        emit_window(stage, input, window.length, window.length);
    }
    value_release(stage->heap, windows);
}

static void made(Stage *stage, Input *input, Event event)
{
    Value arguments[] = {stage->arguments[STATE], event_to_record(stage->heap, event)};
    Value pair = evaluate_call(stage->evaluator, stage->arguments[STEP], arguments, 2);
    stage->arguments[STATE] = value_retain(value_field(pair, 0));
    emit_made_windows(stage, input, value_retain(value_field(pair, 1)));
    value_release(stage->heap, pair);
}

static void made_end(Stage *stage, Input *input)
{
    Value windows = evaluate_call(stage->evaluator, stage->arguments[FLUSH], &stage->arguments[STATE], 1);
    emit_made_windows(stage, input, windows);
    emit_end(stage, (Moment){0});
}

const Behaviour *behaviour_of_window(Primitive maker)
{
    static const Behaviour behaviours[PRIMITIVE_COUNT] = {
        [PRIMITIVE_CHOP] = {chop, drop_event, mark_up_to_held, end_with_held},
        [PRIMITIVE_SLIDING] = {sliding, drop_event, mark_up_to_held, sliding_end},
        [PRIMITIVE_CHOP_TIME] = {chop_time, chop_time, chop_time_mark, end_with_held},
        [PRIMITIVE_SLIDING_TIME] = {sliding_time, sliding_time, sliding_time_mark, sliding_time_end},
        [PRIMITIVE_TUMBLING] = {tumbling, drop_event, tumbling_advance, tumbling_advance},
        [PRIMITIVE_COMPLETE] = {hold, hold, drop_mark, complete_end},
        [PRIMITIVE_WINDOW_MAKER] = {made, made, drop_mark, made_end},
    };
    return &behaviours[maker];
}
