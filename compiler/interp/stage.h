/* An operator while it runs. Events, watermarks and the end are pushed from stage to stage.
 *
 * A watermark t promises that every later event is timed, at t or after. The end carries the final clock, which no
 * watermark exceeds. On live input an event may still arrive behind the watermark.
 *
 * The runner's arena owns the stages. Whoever is given an event consumes its value. */
#pragma once

#include "compiler/interp/interpret.h"
#include "runtime/core/arithmetic.h"
#include "runtime/endpoint/source.h"
#include "runtime/event_time/event_time.h"
#include "runtime/event_time/merge_watch.h"
#include "runtime/observe/taps.h"

/* An event may have this time, but a deadline at this time never fires. */
#define NEVER INT64_MAX

/* A time, or none, which comes before them all. */
typedef struct {
    bool is_known;
    int64_t time;
} Moment;

typedef struct {
    Event event;
    Moment floor;  /* A watermark that holds for it and all that follow. */
    Moment rank;   /* Its time, or that of the last timed event before it. */
    uint64_t turn; /* Its place in the order of arrival. */
} Held;

typedef struct {
    VECTOR(Held) queue; /* Those before `first` have left. */
    size_t first;
    bool is_monotone;
    Moment watermark, rank;
    bool has_ended;
    Moment clock;                   /* The final one. */
    int64_t event_count, last_time; /* For the watch on a merge. */
} Input;

/* Values that wait to be taken in time order, ties as they came. */
typedef struct {
    VECTOR(Held) heap;
    uint64_t turns;
} Sorter;

/* What the stages of one run share. */
typedef struct {
    Evaluator *evaluator;
    Arena *arena;
    SioNode *node;   /* Where late values are reported, or NULL. */
    Table arguments; /* From each operator to the values of its arguments, which are worked out once. */
    Table indexes;   /* From each type of key to its IndexFunctions. */
    SioTaps *taps;   /* NULL unless some operator is tapped. */
    Table tapped;    /* From each that is to its flag. */
    VECTOR(Value) owned;
    bool may_break_watermarks; /* Live input has done something that can put events behind the watermark. */
} Runner;

typedef enum {
    PHASE_RUNNING,
    PHASE_FROZEN, /* Watermarks past the final clock are closing the keys' last windows. */
    PHASE_ENDING, /* The keys are being ended. They pass on no watermark, since it could be past that clock. */
} Phase;

typedef struct Stage Stage;
typedef struct LiveTiming LiveTiming;

/* What a kind of operator does. A watermark or the end has been noted in the Input before its entry is called. An entry
 * that is NULL passes a tick, a watermark or the end straight on. If the operator needs order, `value` is given only
 * timed values, in time order. */
typedef struct {
    void (*value)(Stage *stage, Input *input, Event event);
    void (*tick)(Stage *stage, Input *input, Event event);
    void (*watermark)(Stage *stage, Input *input);
    void (*end)(Stage *stage, Input *input);
    bool (*is_holding)(const Stage *stage); /* Whether it would delay a late enough watermark. May be NULL. */
} Behaviour;

typedef struct {
    Stage *stage;
    Input *input;
} Outlet;

struct Stage {
    const Operator *op;
    const Behaviour *behaviour;
    Evaluator *evaluator;
    Heap *heap;
    Runner *runner;
    const Stage *owner; /* The streamByKey that it is inside, or NULL. */
    Input *inputs;
    VECTOR(Outlet) outlets;
    Value arguments[MOST_ARGUMENTS]; /* The operator's, or its window maker's. An accumulator is kept in its place. */
    Sorter sorter;
    Moment watermark, last; /* The latest watermark, and the latest time of an event, that it has emitted. */
    bool has_ended;
    Phase phase;   /* Of a streamByKey. */
    int64_t start; /* Of the time window in hand. */
    Moment edge;   /* The last nanosecond of that window; a deadline; or the latest time that a streamTimed has seen. */
    void *data;    /* A sink's writer, a streamByKey's keys, or the SioSource that a streamTimed is on. */

    /* For live input; see live.c. A stage outside any streamByKey has the timings of all that are inside it. */
    LiveTiming *timings;
    struct SioEventClock *clock;
    struct SioMergeWatch *watch;
    void (*jump)(Stage *stage, int64_t to); /* If not NULL, it takes each jump of the clock, which goes no further. */
};

/* One for each vertex, connected. Those of sinks have no behaviour yet. */
Stage *stages_create(Runner *runner, const Graph *graph, const Stage *owner);

/* Gives them their arguments. Stopping releases what they hold, after which they can start again. */
void stages_start(Stage *stages, size_t count);
void stages_stop(Stage *stages, size_t count);

/* All zero for an operator that is never given an event, and for a sink, whose behaviour depends on its format. */
Behaviour behaviour_of(const Operator *op);

/* For behaviour_of(). The first two are for makers that sort their input, and for those that do not. */
Behaviour behaviour_of_sorted_window(Primitive maker);
Behaviour behaviour_of_window(Primitive maker);
extern const Behaviour timed_behaviour, late_behaviour, timeout_behaviour, trailing_fold_behaviour;
extern const Behaviour merge_behaviour, join_behaviour, by_key_behaviour, gather_behaviour, timer_behaviour;

/* What the stage of a timer has in place of the operator's arguments. */
ExprList timer_operands(Program *program, const Operator *op);

/* For an operator that reads times. The first gives the event to the runtime, if that is in charge. The second has it
 * emit what it holds, and leaves the final clock at the edge. */
bool live_take(Stage *stage, Event event, Moment time);
void live_end(Stage *stage);

/* A jump of the clock, or else a silence up to `to`. */
typedef struct {
    bool is_jump;
    int64_t from, to;
} ClockEvent;

void emit_clock_event(Stage *stage, ClockEvent clock_event);
void keys_heed(Stage *stage, ClockEvent clock_event);
void timer_heed(Stage *stage, ClockEvent clock_event);
void timeout_heed_silence(Stage *stage, int64_t time);

/* Each closes the windows that the clock has jumped out of. It returns whether the stage is one of the time windows
 * that its file defines. */
bool timing_heed_jump(Stage *stage, int64_t to);
bool window_heed_jump(Stage *stage, int64_t to);

/* Calls back for each inner stage of each key. */
void keys_visit_stages(Stage *stage, void (*visit)(Stage *inner, const void *data), const void *data);

/* Whether `now` has reached a deadline. It goes no further than the final clock while a streamByKey around this stage
 * is frozen. */
bool has_come(const Stage *stage, Moment deadline, Moment now);

void emit(Stage *stage, Event event);
void emit_value(Stage *stage, Moment time, Value value);
void emit_watermark(Stage *stage, Moment watermark); /* Nothing happens unless it is an advance. */
void emit_end(Stage *stage, Moment clock);

/* For a Behaviour. */
void drop_event(Stage *stage, Input *input, Event event);
void drop_watermark(Stage *stage, Input *input);
bool holds_any(const Stage *stage);

void hold(Stage *stage, Input *input, Event event);
Event take_held(Input *input); /* The oldest. */

void sorter_add(Stage *stage, Event event);

/* Gives `use` each value up to that time. */
void sorter_release(Stage *stage, Input *input, Moment limit, void (*use)(Stage *stage, Input *input, Event event));

/* Emits the values of the first `count` events held, with these bounds if the operator is streamWindowSpan. */
typedef struct {
    Moment time;
    int64_t start, end;
    size_t count;
} Window;

void emit_window(Stage *stage, const Input *input, Window window);

/* The same for one value that is behind, which it borrows. */
void emit_alone(Stage *stage, Event event, Window window);

void drop_held(Stage *stage, Input *input, size_t count);

/* A duration among its arguments, in nanoseconds. */
int64_t span_of(const Stage *stage, size_t argument);

static inline size_t held_count(const Input *input)
{
    return input->queue.count - input->first;
}

static inline Held *held_at(const Input *input, size_t index)
{
    return &input->queue.items[input->first + index];
}

static inline Moment moment_at(int64_t time)
{
    return (Moment){true, time};
}

static inline Moment moment_of(Event event)
{
    return (Moment){event.is_timed, event.time};
}

static inline bool is_before(Moment left, Moment right)
{
    return right.is_known && (!left.is_known || left.time < right.time);
}

/* The input's watermark, lowered so that it also holds for the queued events. */
static inline Moment input_floor(const Input *input)
{
    bool is_held_back = held_count(input) > 0 && is_before(held_at(input, 0)->floor, input->watermark);
    return is_held_back ? held_at(input, 0)->floor : input->watermark;
}

/* Between an event and a value of the type Event. Both consume what they are given. */
Value event_to_record(Heap *heap, Event event);
Event event_from_record(Heap *heap, Value record);

/* taps.c: prints a value that the stage emits, if it is tapped. It borrows the value. */
void stage_tap(const Stage *stage, Event event);
