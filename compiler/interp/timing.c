/* The operators that take times from values, and those that take values in time order. */
#include "compiler/core/precompile/precompile.h"
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"
#include "runtime/core/zone_table.h"
#include "runtime/node/lateness.h"

/* The places of the arguments: of streamTimedWithin and streamLate, of hopping, and of streamTrailingFold. */
enum { SPAN, TIME_OF, HOP = 1, ADD = 1, REMOVE, SUMMARY };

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
    emit_watermark(stage, horizon(stage));
}

static void timed(Stage *stage, Input *input, Event event)
{
    Moment time = own_time(stage, event);
    if (live_take(stage, event, time))
        return;
    if (is_before(time, horizon(stage))) {
        if (stage->runner->node)
            sio_report_late(stage->runner->node, time.time, stage->edge.time);
        drop_event(stage, input, event);
        return;
    }
    if (stage->data && is_before(stage->edge, time))
        sio_source_moved_clock(stage->data);
    sorter_add(stage, (Event){.is_timed = true, .has_value = true, .time = time.time, .value = event.value});
    move_clock(stage, time);
}

static void timed_end(Stage *stage, Input *input)
{
    live_end(stage);
    sorter_release(stage, input, stage->edge, pass_on);
    emit_end(stage, stage->edge);
}

static void late(Stage *stage, Input *input, Event event)
{
    Moment time = own_time(stage, event);
    if (live_take(stage, event, time))
        return;
    (is_before(time, horizon(stage)) ? pass_on : drop_event)(stage, input, event);
    if (is_before(stage->edge, time))
        stage->edge = time;
}

static void late_end(Stage *stage, Input *input)
{
    live_end(stage);
    emit_end(stage, input->clock);
}

static int64_t hop_of(const Stage *stage)
{
    return span_of(stage, operator_maker(stage->op) == PRIMITIVE_HOPPING ? HOP : SPAN);
}

/* A window whose start lies a given distance before a time. The distance avoids overflow at either end of the range of
 * times. A window that never ends holds every time from its start. */
static Window window_around(const Stage *stage, int64_t time, int64_t since_start)
{
    int64_t end = sio_saturating_add(time, span_of(stage, SPAN) - since_start);
    return (Window){moment_at(end == NEVER ? NEVER : end - 1), sio_saturating_add(time, -since_start), .end = end};
}

/* How far before a time the first window that ends after it starts. Negative if the time is between two windows. */
static int64_t since_first_start(const Stage *stage, int64_t time)
{
    int64_t span = span_of(stage, SPAN), hop = hop_of(stage);
    return span - 1 - sio_mod(sio_mod(span - 1, hop) - sio_mod(time, hop), hop);
}

static size_t count_up_to_edge(const Stage *stage, const Input *input)
{
    size_t count = 0;
    while (count < held_count(input) && held_at(input, count)->event.time <= stage->edge.time)
        count++;
    return count;
}

/* The first window of the oldest value held that has not been emitted. `start` counts those of its windows that have.
 */
static bool find_open_window(Stage *stage, Input *input, Window *window)
{
    while (held_count(input) > 0) {
        int64_t time = held_at(input, 0)->event.time;
        int64_t since_start = sio_subtract(since_first_start(stage, time), sio_multiply(stage->start, hop_of(stage)));
        if (since_start >= 0) {
            *window = window_around(stage, time, since_start);
            return true;
        }
        drop_held(stage, input, 1);
        /* The next value's windows up to the same one have been emitted too. */
        int64_t next = held_count(input) > 0 ? held_at(input, 0)->event.time : time;
        int64_t distance;
        bool is_near =
            held_count(input) > 0 && !__builtin_sub_overflow(next, time, &distance) && distance < span_of(stage, SPAN);
        int64_t emitted = is_near ? since_first_start(stage, next) - (since_start + distance) : 0;
        stage->start = emitted > 0 ? emitted / hop_of(stage) : 0;
    }
    return false;
}

/* Emits the windows that end by `now`, or all if that is not known. The edge is left at the first that is still open.
 */
static void hopping_close(Stage *stage, Input *input, Moment now)
{
    for (Window window; find_open_window(stage, input, &window); stage->start++) {
        stage->edge = window.time;
        if (now.is_known && now.time <= window.time.time)
            return;
        window.count = count_up_to_edge(stage, input);
        emit_window(stage, input, window);
        if (window.end == NEVER) {
            drop_held(stage, input, held_count(input));
            break;
        }
    }
    stage->start = 0;
    stage->edge = (Moment){0};
}

/* A value that is behind the watermark is emitted alone for each of its windows that has closed, and is added to those
 * that are still open. */
static void hopping_behind(Stage *stage, Input *input, Event event)
{
    Window open;
    find_open_window(stage, input, &open);
    int64_t emitted = 0;
    for (int64_t since = since_first_start(stage, event.time);
         since >= 0 && window_around(stage, event.time, since).start < open.start; since -= hop_of(stage), emitted++)
        emit_alone(stage, event, window_around(stage, event.time, since));
    if (event.time < open.start) {
        drop_event(stage, input, event);
        return;
    }
    hold(stage, input, event);
    size_t place = held_count(input) - 1;
    Held added = *held_at(input, place);
    for (; hop_of(stage) < span_of(stage, SPAN) && place > 0 && held_at(input, place - 1)->event.time > event.time;
         place--)
        *held_at(input, place) = *held_at(input, place - 1);
    *held_at(input, place) = added;
    stage->start = place == 0 ? emitted : stage->start;
}

static void hopping(Stage *stage, Input *input, Event event)
{
    event.time = sio_int_least(event.time, NEVER - 1); /* So that no window starts there. */
    bool is_behind = held_count(input) > 0 && stage->runner->may_break_watermarks &&
                     (event.time < held_at(input, held_count(input) - 1)->event.time ||
                      event.time <= sio_saturating_add(stage->edge.time, -hop_of(stage)));
    (is_behind ? hopping_behind : hold)(stage, input, event);
    hopping_close(stage, input, moment_of(event));
}

static void hopping_watermark(Stage *stage, Input *input)
{
    hopping_close(stage, input, input->watermark);
    emit_watermark(stage, input->watermark);
}

static void hopping_end(Stage *stage, Input *input)
{
    hopping_close(stage, input, (Moment){0});
    emit_end(stage, input->clock);
}

static void session_close(Stage *stage, Input *input, bool is_over)
{
    if (!is_over || held_count(input) == 0)
        return;
    emit_window(stage, input,
                (Window){stage->edge, stage->start, sio_saturating_add(stage->edge.time, 1), held_count(input)});
    drop_held(stage, input, held_count(input));
}

/* `own` is the window that the value would have by itself. An open window that this reaches grows to cover it. */
static void join_or_open(Stage *stage, Input *input, Event event, Window own)
{
    session_close(stage, input, is_before(stage->edge, moment_of(event)));
    bool is_open = held_count(input) > 0;
    if (is_open && own.time.time < stage->start) {
        emit_alone(stage, event, own);
        drop_event(stage, input, event);
        return;
    }
    hold(stage, input, event);
    stage->start = is_open && stage->start < own.start ? stage->start : own.start;
    stage->edge = is_open && is_before(own.time, stage->edge) ? stage->edge : own.time;
}

static void session(Stage *stage, Input *input, Event event)
{
    join_or_open(stage, input, event, window_around(stage, event.time, 0));
}

/* Periods never overlap, so one is like a session that cannot grow. */
static void calendar(Stage *stage, Input *input, Event event)
{
    SioSlice zone =
        precompile(stage->evaluator->program, PRIMITIVE_ZONE, sequence_for_runtime(stage->arguments[1]), (Span){0});
    int64_t period = (int64_t)stage->arguments[0].tag, end = sio_period_end(zone, period, event.time);
    Window own = {moment_at(end == NEVER ? NEVER : end - 1), sio_period_start(zone, period, event.time), .end = end};
    join_or_open(stage, input, event, own);
}

static void session_watermark(Stage *stage, Input *input)
{
    session_close(stage, input, is_before(stage->edge, input->watermark));
    emit_watermark(stage, input->watermark);
}

static void session_end(Stage *stage, Input *input)
{
    session_close(stage, input, true);
    emit_end(stage, input->clock);
}

bool timing_heed_jump(Stage *stage, int64_t to)
{
    Primitive maker = operator_maker(stage->op);
    bool hops = maker == PRIMITIVE_TUMBLING || maker == PRIMITIVE_HOPPING;
    Window open;
    if (hops && find_open_window(stage, stage->inputs, &open) && to < open.start)
        hopping_close(stage, stage->inputs, (Moment){0});
    bool has_one_open = maker == PRIMITIVE_SESSION || maker == PRIMITIVE_CALENDAR;
    if (has_one_open)
        session_close(stage, stage->inputs, to < stage->start);
    return hops || has_one_open;
}

/* Whether the oldest value held is no longer in the trailing window at that time. */
static bool has_left(const Stage *stage, const Input *input, int64_t time)
{
    int64_t oldest = held_count(input) > 0 ? held_at(input, 0)->event.time : time;
    return oldest < time && (uint64_t)time - (uint64_t)oldest >= (uint64_t)span_of(stage, SPAN);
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
    if (held_count(input) > 0 && has_come(stage, stage->edge, now))
        emit_value(stage, stage->edge, take_held(input).value);
}

static void timeout(Stage *stage, Input *input, Event event)
{
    timeout_reach(stage, input, moment_of(event));
    if (held_count(input) > 0 && event.time < held_at(input, 0)->event.time) {
        drop_event(stage, input, event);
        return;
    }
    drop_held(stage, input, held_count(input));
    hold(stage, input, event);
    stage->edge = moment_at(sio_saturating_add(event.time, span_of(stage, SPAN)));
}

void timeout_heed_silence(Stage *stage, int64_t time)
{
    sorter_release(stage, stage->inputs, moment_at(time), timeout);
    timeout_reach(stage, stage->inputs, moment_at(time));
}

static void timeout_watermark(Stage *stage, Input *input)
{
    timeout_reach(stage, input, input->watermark);
    emit_watermark(stage, input->watermark);
}

static void timeout_end(Stage *stage, Input *input)
{
    timeout_reach(stage, input, input->clock);
    emit_end(stage, input->clock);
}

const Behaviour timed_behaviour = {.value = timed, .tick = drop_event, .watermark = drop_watermark, .end = timed_end};
const Behaviour late_behaviour = {.value = late, .end = late_end};
const Behaviour timeout_behaviour = {.value = timeout, .watermark = timeout_watermark, .end = timeout_end};
const Behaviour trailing_fold_behaviour = {.value = trailing_fold};

Behaviour behaviour_of_sorted_window(Primitive maker)
{
    static const Behaviour makers[PRIMITIVE_COUNT] = {
        [PRIMITIVE_TUMBLING] = {.value = hopping, .watermark = hopping_watermark, .end = hopping_end},
        [PRIMITIVE_HOPPING] = {.value = hopping, .watermark = hopping_watermark, .end = hopping_end},
        [PRIMITIVE_SESSION] = {.value = session, .watermark = session_watermark, .end = session_end},
        [PRIMITIVE_CALENDAR] = {.value = calendar, .watermark = session_watermark, .end = session_end},
        [PRIMITIVE_TRAILING] = {.value = trailing},
    };
    return makers[maker];
}
