/* The window makers that take events as they come. Each holds the events of its open windows. */
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"
#include "runtime/node/lateness.h"

enum { EMPTY_WINDOW_LIMIT = 1000000 };

/* The places of the arguments of windowMaker. */
enum { STATE, STEP, FLUSH };

static Moment first_time(const Input *input)
{
    return held_count(input) > 0 ? moment_of(held_at(input, 0)->event) : (Moment){0};
}

/* Emits the first `count` events held at the time of the first, and lets `spent` of them go. */
static void emit_from_first(Stage *stage, Input *input, size_t count, size_t spent)
{
    int64_t end =
        operator_info(stage->op)->values == VALUES_SPANS ? sio_saturating_add(stage->start, span_of(stage, 0)) : 0;
    emit_window(stage, input, (Window){first_time(input), stage->start, end, count});
    drop_held(stage, input, spent);
}

static void emit_all_held(Stage *stage, Input *input)
{
    if (held_count(input) > 0)
        emit_from_first(stage, input, held_count(input), held_count(input));
}

/* For windows that do not overlap: those after the open one start at events yet to come. */
static void watermark_up_to_first(Stage *stage, Input *input)
{
    bool is_held_back = held_count(input) > 0 && is_before(first_time(input), input->watermark);
    emit_watermark(stage, is_held_back ? first_time(input) : input->watermark);
}

static void watermark_up_to_floor(Stage *stage, Input *input)
{
    emit_watermark(stage, input_floor(input));
}

static void end_with_held(Stage *stage, Input *input)
{
    emit_all_held(stage, input);
    emit_end(stage, input->clock);
}

static bool is_full(const Stage *stage, const Input *input)
{
    return held_count(input) == (uint64_t)stage->arguments[0].integer;
}

static void chop(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    if (is_full(stage, input))
        emit_all_held(stage, input);
    watermark_up_to_first(stage, input);
}

static void sliding(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    if (is_full(stage, input))
        emit_from_first(stage, input, held_count(input), 1);
    watermark_up_to_floor(stage, input);
}

static void sliding_end(Stage *stage, Input *input)
{
    while (held_count(input) > 0)
        emit_from_first(stage, input, held_count(input), 1);
    emit_end(stage, input->clock);
}

static void trailing_count(Stage *stage, Input *input, Event event)
{
    drop_held(stage, input, is_full(stage, input));
    hold(stage, input, event);
    emit_window(stage, input, (Window){.time = moment_of(event), .count = held_count(input)});
}

static void complete_end(Stage *stage, Input *input)
{
    emit_from_first(stage, input, held_count(input), held_count(input));
    emit_end(stage, input->clock);
}

static void start_at(Stage *stage, int64_t start)
{
    stage->start = start;
    stage->edge = moment_at(sio_saturating_add(start, span_of(stage, 0) - 1));
}

/* Moves on to the window that holds a time past the edge, emitting those between. */
static void skip_to(Stage *stage, const Input *input, int64_t time)
{
    uint64_t span = (uint64_t)span_of(stage, 0), distance = (uint64_t)time - (uint64_t)stage->edge.time - 1;
    uint64_t empty_count = distance / span;
    if (empty_count > EMPTY_WINDOW_LIMIT && stage->runner->node)
        sio_report_gap(stage->runner->node, empty_count > INT64_MAX ? INT64_MAX : (int64_t)empty_count);
    for (uint64_t i = 0; empty_count <= EMPTY_WINDOW_LIMIT && i < empty_count; i++) {
        start_at(stage, stage->edge.time + 1);
        emit_window(stage, input, (Window){moment_at(stage->start), stage->start, stage->edge.time + 1, 0});
    }
    start_at(stage, time - (int64_t)(distance % span));
}

/* An empty window is emitted only when a later event arrives. So once the open window has closed, the watermark must
 * not pass the empty ones that follow it. */
static void chop_time_watermark(Stage *stage, Input *input)
{
    if (!stage->edge.is_known || !is_before(stage->edge, input->watermark)) {
        watermark_up_to_first(stage, input);
        return;
    }
    emit_all_held(stage, input);
    emit_watermark(stage, moment_at(stage->edge.time + 1));
}

/* A value that is behind gives a result by itself. */
static void chop_time_behind(Stage *stage, Event event)
{
    int64_t span = span_of(stage, 0);
    int64_t start = event.time - sio_mod(sio_mod(event.time, span) - sio_mod(stage->start, span), span);
    if (event.has_value)
        emit_alone(stage, event, (Window){moment_of(event), start, .end = start + span});
}

static void chop_time(Stage *stage, Input *input, Event event)
{
    bool is_behind = event.is_timed && input->is_monotone && stage->edge.is_known && event.time < stage->start;
    if (is_behind)
        chop_time_behind(stage, event);
    if (!event.is_timed || is_behind) {
        drop_event(stage, input, event);
        return;
    }
    if (!stage->edge.is_known) {
        start_at(stage, event.time);
    } else if (event.time > stage->edge.time) {
        emit_all_held(stage, input);
        skip_to(stage, input, event.time);
    }
    hold(stage, input, event);
    watermark_up_to_first(stage, input);
}

static bool has_begun(const Stage *stage)
{
    return stage->edge.is_known;
}

/* Emits each window that an event, the watermark or the end has closed. */
static void sliding_time_close(Stage *stage, Input *input)
{
    while (held_count(input) > 0) {
        start_at(stage, first_time(input).time);
        size_t count = 1;
        while (count < held_count(input) && held_at(input, count)->event.time <= stage->edge.time)
            count++;
        if (count == held_count(input) && !input->has_ended && !is_before(stage->edge, input->watermark))
            return;
        emit_from_first(stage, input, count, 1);
    }
}

static void sliding_time_watermark(Stage *stage, Input *input)
{
    if (is_before(stage->edge, input->watermark))
        sliding_time_close(stage, input);
    watermark_up_to_floor(stage, input);
}

static void sliding_time(Stage *stage, Input *input, Event event)
{
    (event.is_timed ? hold : drop_event)(stage, input, event);
    if (held_count(input) == 1 || is_before(stage->edge, moment_of(event)))
        sliding_time_close(stage, input);
    watermark_up_to_floor(stage, input);
}

static void sliding_time_end(Stage *stage, Input *input)
{
    sliding_time_close(stage, input);
    emit_end(stage, input->clock);
}

bool window_heed_jump(Stage *stage, int64_t to)
{
    Primitive maker = operator_maker(stage->op);
    Input *input = stage->inputs;
    if (maker == PRIMITIVE_CHOP_TIME && stage->edge.is_known && (to < stage->start || to > stage->edge.time)) {
        emit_all_held(stage, input);
        stage->edge = (Moment){0};
    }
    while (maker == PRIMITIVE_SLIDING_TIME && held_count(input) > 0 && to < first_time(input).time) {
        start_at(stage, first_time(input).time);
        emit_from_first(stage, input, held_count(input), 1);
    }
    return maker == PRIMITIVE_CHOP_TIME || maker == PRIMITIVE_SLIDING_TIME;
}

/* Consumes a list of lists of Events. */
static void emit_made_windows(Stage *stage, Input *input, Value windows)
{
    for (size_t i = 0; i < windows.length; i++) {
        Value window = sequence_item(windows, i);
        for (size_t k = 0; k < window.length; k++)
            hold(stage, input, event_from_record(stage->heap, value_retain(sequence_item(window, k))));
        emit_from_first(stage, input, window.length, window.length);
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
    Value state = value_retain(stage->arguments[STATE]);
    emit_made_windows(stage, input, evaluate_call(stage->evaluator, stage->arguments[FLUSH], &state, 1));
    emit_end(stage, (Moment){0});
}

Behaviour behaviour_of_window(Primitive maker)
{
    static const Behaviour behaviours[PRIMITIVE_COUNT] = {
        [PRIMITIVE_CHOP] = {chop, drop_event, watermark_up_to_first, end_with_held, holds_any},
        [PRIMITIVE_SLIDING] = {sliding, drop_event, watermark_up_to_floor, sliding_end, holds_any},
        [PRIMITIVE_CHOP_TIME] = {chop_time, chop_time, chop_time_watermark, end_with_held, has_begun},
        [PRIMITIVE_SLIDING_TIME] = {sliding_time, sliding_time, sliding_time_watermark, sliding_time_end, holds_any},
        [PRIMITIVE_TRAILING_COUNT] = {.value = trailing_count, .tick = drop_event},
        [PRIMITIVE_COMPLETE] = {hold, hold, drop_watermark, complete_end, NULL},
        [PRIMITIVE_WINDOW_MAKER] = {made, made, drop_watermark, made_end, NULL},
    };
    return behaviours[maker];
}
