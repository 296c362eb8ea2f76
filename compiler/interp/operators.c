/* The reference meaning of each kind of operator. Those that handle each event as it arrives are defined here. */
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"

/* The places of the arguments of filterAcc, scan and mapAcc. */
enum { STEP, ACCUMULATOR, TEST };

static Value call(Stage *stage, Value argument)
{
    return evaluate_call(stage->evaluator, stage->arguments[0], &argument, 1);
}

/* Consumes the accumulator too, so that the step can change it in place. */
static Value step(Stage *stage, Value value)
{
    return evaluate_call(stage->evaluator, stage->arguments[STEP], (Value[]){stage->arguments[ACCUMULATOR], value}, 2);
}

static void relay(Stage *stage, Input *input, Event event)
{
    (void)input;
    emit(stage, event);
}

static void keep_if(Value verdict, Stage *stage, Input *input, Event event)
{
    (verdict.tag == TAG_TRUE ? relay : drop_event)(stage, input, event);
}

static void filter(Stage *stage, Input *input, Event event)
{
    keep_if(call(stage, value_retain(event.value)), stage, input, event);
}

static void filter_acc(Stage *stage, Input *input, Event event)
{
    Value tested[] = {value_retain(event.value), value_retain(stage->arguments[ACCUMULATOR])};
    Value verdict = evaluate_call(stage->evaluator, stage->arguments[TEST], tested, 2);
    stage->arguments[ACCUMULATOR] = step(stage, value_retain(event.value));
    keep_if(verdict, stage, input, event);
}

static void map(Stage *stage, Input *input, Event event)
{
    event.value = call(stage, event.value);
    relay(stage, input, event);
}

static void map_maybe(Stage *stage, Input *input, Event event)
{
    Value result = call(stage, event.value);
    if (result.tag == TAG_NOTHING)
        return;
    event.value = value_retain(value_field(result, 0));
    value_release(stage->heap, result);
    relay(stage, input, event);
}

static void map_acc(Stage *stage, Input *input, Event event)
{
    Value pair = step(stage, event.value);
    stage->arguments[ACCUMULATOR] = value_retain(value_field(pair, 0));
    event.value = value_retain(value_field(pair, 1));
    value_release(stage->heap, pair);
    relay(stage, input, event);
}

static void scan(Stage *stage, Input *input, Event event)
{
    stage->arguments[ACCUMULATOR] = step(stage, event.value);
    event.value = value_retain(stage->arguments[ACCUMULATOR]);
    relay(stage, input, event);
}

static void expand(Stage *stage, Input *input, Event event)
{
    for (size_t i = 0; i < event.value.length; i++)
        emit_value(stage, moment_of(event), value_retain(sequence_item(event.value, i)));
    drop_event(stage, input, event);
}

/* It has no arguments, so the latest right value is kept, as a Maybe, in the place of one. */
static void lookup(Stage *stage, Input *input, Event event)
{
    Value left = value_field(event.value, 0), *latest = &stage->arguments[0];
    if (left.tag == TAG_JUST) {
        emit_value(stage, moment_of(event),
                   value_pair(stage->heap, value_retain(value_field(left, 0)), value_retain(*latest)));
    } else {
        value_release(stage->heap, *latest);
        *latest = value_retain(value_field(event.value, 1));
    }
    drop_event(stage, input, event);
}

/* Its events may have any time, so the input's final clock does not apply to them. */
static void end_without_clock(Stage *stage, Input *input)
{
    (void)input;
    emit_end(stage, (Moment){0});
}

static void with_time(Stage *stage, Input *input, Event event)
{
    if (event.is_timed && event.has_value)
        event.value = value_pair(stage->heap, value_int(event.time), event.value);
    keep_if(value_bool(event.is_timed), stage, input, event);
}

static void events(Stage *stage, Input *input, Event event)
{
    (void)input;
    emit_value(stage, moment_of(event), event_to_record(stage->heap, event));
}

static void from_events(Stage *stage, Input *input, Event event)
{
    relay(stage, input, event_from_record(stage->heap, event.value));
}

Behaviour behaviour_of(const Operator *op)
{
    switch (op->kind) {
    case OPERATOR_FILTER:
        return (Behaviour){.value = filter};
    case OPERATOR_FILTER_ACC:
        return (Behaviour){.value = filter_acc};
    case OPERATOR_MAP:
        return (Behaviour){.value = map};
    case OPERATOR_MAP_MAYBE:
        return (Behaviour){.value = map_maybe};
    case OPERATOR_MAP_ACC:
        return (Behaviour){.value = map_acc};
    case OPERATOR_SCAN:
        return (Behaviour){.value = scan};
    case OPERATOR_EXPAND:
        return (Behaviour){.value = expand};
    case OPERATOR_LOOKUP:
        return (Behaviour){.value = lookup};
    case OPERATOR_SORT:
    case OPERATOR_RELAY:
        return (Behaviour){.value = relay};
    case OPERATOR_WITH_TIME:
        return (Behaviour){.value = with_time, .tick = with_time};
    case OPERATOR_EVENTS:
        return (Behaviour){.value = events, .tick = events};
    case OPERATOR_FROM_EVENTS:
        return (Behaviour){.value = from_events, .watermark = drop_watermark, .end = end_without_clock};
    case OPERATOR_WINDOW:
    case OPERATOR_WINDOW_SPAN:
        return (operator_needs_order(op) ? behaviour_of_sorted_window : behaviour_of_window)(operator_maker(op));
    case OPERATOR_LATEST:
    case OPERATOR_MERGE:
        return merge_behaviour;
    case OPERATOR_JOIN:
        return join_behaviour;
    case OPERATOR_TIMED:
        return timed_behaviour;
    case OPERATOR_LATE:
        return late_behaviour;
    case OPERATOR_TIMEOUT:
        return timeout_behaviour;
    case OPERATOR_TRAILING_FOLD:
        return trailing_fold_behaviour;
    case OPERATOR_MACHINE:
    case OPERATOR_THROTTLE:
    case OPERATOR_HELD_FOR:
    case OPERATOR_EVERY:
    case OPERATOR_FOLD_EVERY:
    case OPERATOR_RESAMPLE:
    case OPERATOR_MATCH:
    case OPERATOR_JOIN_WITHIN:
    case OPERATOR_LEFT_JOIN_WITHIN:
        return timer_behaviour;
    case OPERATOR_GATHER:
        return gather_behaviour;
    case OPERATOR_BY_KEY:
        return by_key_behaviour;
    case OPERATOR_SOURCE:
    case OPERATOR_SINK:
    case OPERATOR_KEY_INPUT:
    case OPERATOR_HOLE:
    case OPERATOR_SPLIT: /* The interpreter runs a plan without its replicas. */
    case OPERATOR_SHARE:
    case OPERATOR_ENTER:
    case OPERATOR_LEAVE:
    case OPERATOR_COLLECT:
        break;
    }
    return (Behaviour){0};
}
