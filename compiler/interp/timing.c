/* The operators that take times from values, and those that take values in time order. */
#include "compiler/interp/stage.h"
#include "runtime/arithmetic.h"

/* The places of the arguments: of streamTimedWithin and streamLate, of hopping, and of streamTrailingFold. */
enum { SPAN, TIME_OF, HOP = 1, ADD = 1, REMOVE, SUMMARY };

typedef __int128 WideTime;

static Moment own_time(Stage *stage, Event event)
{
    Value value = value_retain(event.value);
    return moment_at(evaluate_call(stage->evaluator, stage->arguments[TIME_OF], &value, 1).integer);
}

/* The earliest time that is not late. */
static Moment horizon(const Stage *stage)
{
    return (Moment){stage->edge.is_known, sio_saturating_add(stage->edge.time, -span_of(stage, SPAN))};
}

static void pass_on(Stage *stage, Input *input, Event event)
{
    (void)input;
    emit(stage, event);
}

static void move_clock(Stage *stage, Moment time)
{
    if (is_before(stage->edge, time))
        stage->edge = time;
    sorter_release(stage, stage->inputs, horizon(stage), pass_on);
    emit_mark(stage, horizon(stage));
}

static void timed(Stage *stage, Input *input, Event event)
{
    SioSource *source = stage->data;
    Moment time = own_time(stage, event);
    bool is_late = is_before(time, horizon(stage));
    if (is_late && stage->runner->node)
        sio_report_late(stage->runner->node, time.time, stage->edge.time);
    if (is_late || (source && !sio_source_admits(source, time.time))) {
        drop_event(stage, input, event);
        return;
    }
    if (source && is_before(stage->edge, time))
        sio_source_moved_clock(source);
    sorter_add(stage, (Event){.is_timed = true, .has_value = true, .time = time.time, .value = event.value});
    move_clock(stage, time);
}

void timed_idle(Stage *stage, int64_t silence, int64_t now)
{
    move_clock(stage, moment_at(stage->edge.is_known ? sio_saturating_add(stage->edge.time, silence) : now));
}

static void timed_end(Stage *stage, Input *input)
{
    sorter_release(stage, input, stage->edge, pass_on);
    emit_end(stage, stage->edge);
}

static void late(Stage *stage, Input *input, Event event)
{
    Moment time = own_time(stage, event);
    (is_before(time, horizon(stage)) ? pass_on : drop_event)(stage, input, event);
    if (is_before(stage->edge, time))
        stage->edge = time;
}

static int64_t saturate(WideTime time)
{
    return time < INT64_MIN ? INT64_MIN : time > INT64_MAX ? INT64_MAX : (int64_t)time;
}

static WideTime hop_of(const Stage *stage)
{
    return span_of(stage, operator_maker(stage->op) == PRIMITIVE_HOPPING ? HOP : SPAN);
}

/* The start of the first window whose last nanosecond is at or after a time. */
static WideTime first_start_reaching(const Stage *stage, WideTime time)
{
    WideTime hop = hop_of(stage), least = time - span_of(stage, SPAN) + 1;
    return least + (hop - least % hop) % hop;
}

static size_t count_up_to_edge(const Stage *stage, const Input *input)
{
    size_t count = 0;
    while (count < held_count(input) && held_at(input, count)->event.time <= stage->edge.time)
        count++;
    return count;
}

/* Emits the windows that end by `now`. The edge is left at the first that is still open. */
static void hopping_close(Stage *stage, Input *input, WideTime now)
{
    for (WideTime from = stage->edge.is_known ? stage->edge.time : INT64_MIN; held_count(input) > 0;) {
        WideTime time = held_at(input, 0)->event.time, start = first_start_reaching(stage, time > from ? time : from);
        WideTime end = start + span_of(stage, SPAN);
        if (start > time) {
            drop_held(stage, input, 1);
            continue;
        }
        stage->edge = moment_at(saturate(end - 1));
        if (end > now)
            return;
        emit_window(stage, input,
                    (Window){stage->edge, saturate(start), saturate(end), count_up_to_edge(stage, input)});
        from = end;
    }
    stage->edge = (Moment){0};
}

static void hopping(Stage *stage, Input *input, Event event)
{
    hold(stage, input, event);
    hopping_close(stage, input, event.time);
}

static void hopping_mark(Stage *stage, Input *input)
{
    hopping_close(stage, input, input->mark.time);
    emit_mark(stage, input->mark);
}

static void hopping_end(Stage *stage, Input *input)
{
    hopping_close(stage, input, (WideTime)INT64_MAX * 4);
    emit_end(stage, input->clock);
}

static void session_close(Stage *stage, Input *input, bool is_over)
{
    if (!is_over || held_count(input) == 0)
        return;
    int64_t start = held_at(input, 0)->event.time, end = sio_saturating_add(stage->edge.time, 1);
    emit_window(stage, input, (Window){stage->edge, start, end, held_count(input)});
    drop_held(stage, input, held_count(input));
}

static void session(Stage *stage, Input *input, Event event)
{
    session_close(stage, input, is_before(stage->edge, moment_of(event)));
    hold(stage, input, event);
    stage->edge = moment_at(sio_saturating_add(event.time, span_of(stage, SPAN) - 1));
}

static void session_mark(Stage *stage, Input *input)
{
    session_close(stage, input, is_before(stage->edge, input->mark));
    emit_mark(stage, input->mark);
}

static void session_end(Stage *stage, Input *input)
{
    session_close(stage, input, true);
    emit_end(stage, input->clock);
}

/* Whether the oldest value held is no longer in the trailing window at that time. */
static bool has_left(const Stage *stage, const Input *input, int64_t time)
{
    return held_count(input) > 0 && (WideTime)held_at(input, 0)->event.time + span_of(stage, SPAN) <= time;
}

static void trailing(Stage *stage, Input *input, Event event)
{
    while (has_left(stage, input, event.time))
        drop_held(stage, input, 1);
    hold(stage, input, event);
    int64_t start = sio_saturating_add(event.time, -span_of(stage, SPAN));
    emit_window(stage, input, (Window){moment_of(event), start, event.time, held_count(input)});
}

static void summarise(Stage *stage, size_t function, Value value)
{
    Value *summary = &stage->arguments[SUMMARY];
    *summary = evaluate_call(stage->evaluator, stage->arguments[function], (Value[]){*summary, value}, 2);
}

static void trailing_fold(Stage *stage, Input *input, Event event)
{
    while (has_left(stage, input, event.time))
        summarise(stage, REMOVE, take_held(input).value);
    hold(stage, input, event);
    summarise(stage, ADD, value_retain(event.value));
    emit_value(stage, moment_of(event), value_retain(stage->arguments[SUMMARY]));
}

/* It holds the last value, whose deadline is the edge. */
static void timeout_reach(Stage *stage, Input *input, Moment now)
{
    if (held_count(input) > 0 && !is_before(now, stage->edge) && has_time_reached(stage, stage->edge))
        emit_value(stage, stage->edge, take_held(input).value);
}

static void timeout(Stage *stage, Input *input, Event event)
{
    timeout_reach(stage, input, moment_of(event));
    drop_held(stage, input, held_count(input));
    hold(stage, input, event);
    stage->edge = moment_at(sio_saturating_add(event.time, span_of(stage, SPAN)));
}

static void timeout_mark(Stage *stage, Input *input)
{
    timeout_reach(stage, input, input->mark);
    emit_mark(stage, input->mark);
}

static void timeout_end(Stage *stage, Input *input)
{
    timeout_reach(stage, input, input->clock);
    emit_end(stage, input->clock);
}

const Behaviour *behaviour_of_timing(const Operator *op)
{
    static const Behaviour operators[OPERATOR_HOLE + 1] = {
        [OPERATOR_TIMED] = {.value = timed, .tick = drop_event, .mark = drop_mark, .end = timed_end},
        [OPERATOR_LATE] = {.value = late},
        [OPERATOR_TIMEOUT] = {.value = timeout, .mark = timeout_mark, .end = timeout_end},
        [OPERATOR_TRAILING_FOLD] = {.value = trailing_fold},
    };
    static const Behaviour makers[PRIMITIVE_COUNT] = {
        [PRIMITIVE_TUMBLING] = {.value = hopping, .mark = hopping_mark, .end = hopping_end},
        [PRIMITIVE_HOPPING] = {.value = hopping, .mark = hopping_mark, .end = hopping_end},
        [PRIMITIVE_SESSION] = {.value = session, .mark = session_mark, .end = session_end},
        [PRIMITIVE_TRAILING] = {.value = trailing},
    };
    const Behaviour *behaviour = operators[op->kind].value ? &operators[op->kind] : &makers[operator_maker(op)];
    return behaviour->value ? behaviour : NULL;
}
