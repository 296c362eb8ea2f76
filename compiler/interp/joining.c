/* The operators with several inputs. Each holds events until it knows what comes next. */
#include "compiler/interp/stage.h"

static bool is_spent(const Input *input)
{
    return input->has_ended && held_count(input) == 0;
}

/* No event that an input has yet to give ranks before this. */
static Moment next_rank(const Input *input)
{
    return held_count(input) > 0 ? held_at(input, 0)->rank : input->mark;
}

/* The first of the inputs that are not spent for which `measure` is earliest, or NULL. */
static Input *earliest_input(Stage *stage, Moment (*measure)(const Input *input))
{
    Input *earliest = NULL;
    for (Input *input = stage->inputs; input < stage->inputs + stage->op->inputs.count; input++)
        if (!is_spent(input) && (!earliest || is_before(measure(input), measure(earliest))))
            earliest = input;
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

static void merge_advance(Stage *stage, Input *input)
{
    while ((input = earliest_input(stage, next_rank))) {
        emit_mark(stage, input_floor(earliest_input(stage, input_floor)));
        if (held_count(input) == 0)
            return;
        emit(stage, take_held(input));
    }
    emit_end(stage, latest_clock(stage));
}

static void merge_event(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    merge_advance(stage, input);
}

const Behaviour merge_behaviour = {merge_event, merge_event, merge_advance, merge_advance};

/* How far the longer side had come when the shorter ended is chance, so a join ends without a clock. */
static void join_advance(Stage *stage, Input *input)
{
    (void)input;
    Input *left = &stage->inputs[0], *right = &stage->inputs[1];
    while (held_count(left) > 0 && held_count(right) > 0) {
        Event event = take_held(left);
        event.value = value_pair(stage->heap, event.value, take_held(right).value);
        emit(stage, event);
    }
    if (is_spent(left) || is_spent(right))
        emit_end(stage, (Moment){0});
    else
        emit_mark(stage, input_floor(left));
}

static void join_value(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    join_advance(stage, input);
}

const Behaviour join_behaviour = {join_value, drop_event, join_advance, join_advance};
