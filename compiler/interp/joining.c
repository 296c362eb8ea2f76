/* The operators with several inputs. Each holds events until it knows what comes next. */
#include "compiler/interp/stage.h"

enum { LEFT, RIGHT };

static bool is_spent(const Input *input)
{
    return input->has_ended && held_count(input) == 0;
}

/* A lower bound on the rank of every event that this input has yet to give. */
static Moment next_rank(const Input *input)
{
    if (held_count(input) > 0)
        return held_at(input, 0)->rank;
    return input->is_monotone && is_before(input->watermark, input->rank) ? input->rank : input->watermark;
}

/* Of the inputs that are not spent, the one for which `measure` is earliest, or NULL. Ties go to the first, but to the
 * right one of a streamLatest. */
static Input *earliest_input(Stage *stage, Moment (*measure)(const Input *input))
{
    Input *earliest = NULL;
    for (size_t i = 0; i < stage->op->inputs.count; i++) {
        Input *input = &stage->inputs[stage->op->kind == OPERATOR_LATEST ? RIGHT - i : i];
        if (!is_spent(input) && (!earliest || is_before(measure(input), measure(earliest))))
            earliest = input;
    }
    return earliest;
}

static Moment latest_clock(const Stage *stage)
{
    Moment latest = {0};
    for (size_t i = 0; i < stage->op->inputs.count; i++)
        if (is_before(latest, stage->inputs[i].clock))
            latest = stage->inputs[i].clock;
    return latest;
}

/* It has no arguments, so the last right value is kept, as a Maybe, in the place of one. */
static void pair_with_latest(Stage *stage, const Input *input, Event event)
{
    Value *latest = &stage->arguments[0];
    if (event.has_value && input == &stage->inputs[LEFT]) {
        emit_value(stage, moment_of(event), value_pair(stage->heap, event.value, value_retain(*latest)));
    } else if (event.has_value) {
        value_release(stage->heap, *latest);
        *latest = value_just(stage->heap, event.value);
    }
}

static void merge_advance(Stage *stage, Input *input)
{
    while ((input = earliest_input(stage, next_rank)) && held_count(input) > 0)
        if (stage->op->kind == OPERATOR_LATEST)
            pair_with_latest(stage, input, take_held(input));
        else
            emit(stage, take_held(input));
    if (input)
        emit_watermark(stage, input_floor(earliest_input(stage, input_floor)));
    else
        emit_end(stage, latest_clock(stage));
}

static void merge_event(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    merge_advance(stage, input);
}

/* A join's final clock is the time of its last pair. The left input's clock would depend on how far that input happened
 * to have got when the right one ended. */
static void join_advance(Stage *stage, Input *input)
{
    (void)input;
    Input *left = &stage->inputs[LEFT], *right = &stage->inputs[RIGHT];
    while (held_count(left) > 0 && held_count(right) > 0) {
        Event event = take_held(left);
        emit_value(stage, moment_of(event), value_pair(stage->heap, event.value, take_held(right).value));
        emit_watermark(stage, moment_of(event));
    }
    if (is_spent(left) || is_spent(right))
        emit_end(stage, left->is_monotone ? stage->last : (Moment){0});
}

static void join_value(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    join_advance(stage, input);
}

const Behaviour merge_behaviour = {merge_event, merge_event, merge_advance, merge_advance, holds_any};
const Behaviour join_behaviour = {join_value, drop_event, drop_watermark, join_advance, NULL};
