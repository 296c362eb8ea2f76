/* Clock events on a live stream. When the clock jumps, a stage shifts the times that it holds or closes its windows. A
 * silence fires timeouts. */
#include "compiler/graph/clocks.h"
#include "compiler/interp/stage.h"
#include "runtime/event_time/merge_watch.h"

static void shift(Moment *moment, ClockEvent jump)
{
    moment->time = sio_after_jump(jump.from, jump.to, moment->time);
}

static void shift_held(Input *input, ClockEvent jump)
{
    for (size_t i = 0; i < held_count(input); i++) {
        Held *held = held_at(input, i);
        held->event.time = sio_after_jump(jump.from, jump.to, held->event.time);
        shift(&held->floor, jump);
        shift(&held->rank, jump);
    }
}

static void heed_jump(Stage *stage, ClockEvent jump)
{
    if (operator_needs_order(stage->op))
        sorter_release(stage, stage->inputs, moment_at(INT64_MAX), stage->behaviour->value);
    bool is_bound_to_times = timing_heed_jump(stage, jump.to) || window_heed_jump(stage, jump.to);
    for (Input *input = stage->inputs; input < stage->inputs + stage->op->inputs.count; input++) {
        shift(&input->watermark, jump);
        shift(&input->rank, jump);
        if (!is_bound_to_times)
            shift_held(input, jump);
    }
    if (operator_has(stage->op, TRAIT_IS_TIMER))
        timer_heed(stage, jump);
    else if (operator_has(stage->op, TRAIT_FIRES_ON_SILENCE) && held_count(stage->inputs) > 0)
        stage->edge = moment_at(sio_saturating_add(held_at(stage->inputs, 0)->event.time, span_of(stage, 0)));
}

/* A merge is silent only if all of its inputs are. */
static bool passes_on(const Stage *stage, const Input *input, ClockEvent clock_event)
{
    if (!operator_passes_clock_event(stage->op, (size_t)(input - stage->inputs), !clock_event.is_jump))
        return false;
    bool asks_watch = !clock_event.is_jump && stage->watch && operator_info(stage->op)->times == TIMES_MERGED;
    return !asks_watch || sio_merge_watch_is_quiet(stage->watch);
}

void emit_clock_event(Stage *stage, ClockEvent clock_event)
{
    if (stage->has_ended)
        return;
    stage->runner->may_break_watermarks = true;
    if (clock_event.is_jump)
        stage->watermark = stage->last = (Moment){0};
    vector_each (outlet, stage->outlets) {
        Stage *next = outlet->stage;
        if (!next->runner || next->op->kind == OPERATOR_SINK) /* The first is the exit of a key. */
            continue;
        if (next->jump) {
            next->jump(next, clock_event.to);
            continue;
        }
        if (next->op->inner)
            keys_heed(next, clock_event);
        if (clock_event.is_jump)
            heed_jump(next, clock_event);
        else if (operator_has(next->op, TRAIT_FIRES_ON_SILENCE) && operator_has(next->op, TRAIT_IS_TIMER))
            timer_heed(next, clock_event);
        else if (operator_has(next->op, TRAIT_FIRES_ON_SILENCE))

            timeout_heed_silence(next, clock_event.to);
        if (passes_on(next, outlet->input, clock_event))
            emit_clock_event(next, clock_event);
    }
}
