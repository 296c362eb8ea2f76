/* An operator while it runs. Events, marks and the end are pushed from stage to stage.
 *
 * A mark t promises that every later event is timed, at t or after. The arena owns the stages. An event's value is
 * consumed by whoever is given the event. */
#pragma once

#include "compiler/interp/interpret.h"
#include "runtime/node.h"

/* A time, or none, which comes before them all. */
typedef struct {
    bool is_known;
    int64_t time;
} Moment;

typedef struct {
    Event event;
    Moment floor; /* The mark before it, which holds for it and all that follow. */
    Moment rank;  /* Its time, or that of the last timed event before it. */
    uint64_t turn;
} Held;

typedef struct {
    VECTOR(Held) queue; /* Those before `first` have left. */
    size_t first;
    uint64_t turns;
    Moment mark, rank;
    bool has_ended;
    Moment clock; /* The final one. */
} Input;

typedef struct Stage Stage;

/* What a kind of operator does. A mark or the end has been noted in the Input before its entry is called. An entry
 * that is NULL passes a tick, a mark or the end straight on. */
typedef struct {
    void (*value)(Stage *stage, Input *input, Event event);
    void (*tick)(Stage *stage, Input *input, Event event);
    void (*mark)(Stage *stage, Input *input);
    void (*end)(Stage *stage, Input *input);
} Behaviour;

typedef struct {
    Stage *stage;
    Input *input;
} Outlet;

enum { ARGUMENT_LIMIT = 3 };

struct Stage {
    const Operator *op;
    const Behaviour *behaviour;
    Evaluator *evaluator;
    Heap *heap;
    SioNode *node; /* Where late values are reported, or NULL. */
    Input *inputs;
    VECTOR(Outlet) outlets;
    Value arguments[ARGUMENT_LIMIT]; /* The operator's, or its window maker's. An accumulator is kept in its place. */
    Moment mark;                     /* The latest that it has emitted. */
    bool has_ended;
    Moment edge; /* Of a time window: the last nanosecond of the one that it is filling. */
    void *data;  /* Of a sink. */
};

/* One for each vertex, connected. Those of sinks have no behaviour yet. */
Stage *stages_create(Arena *arena, const Graph *graph);

/* Works out the arguments. */
void stages_start(Stage *stages, size_t count, Evaluator *evaluator, SioNode *node);

const Behaviour *behaviour_of_operator(OperatorKind kind);
const Behaviour *behaviour_of_window(Primitive maker);
extern const Behaviour merge_behaviour, join_behaviour;

void emit(Stage *stage, Event event);
void emit_value(Stage *stage, Moment time, Value value);
void emit_mark(Stage *stage, Moment mark); /* Nothing happens unless it is an advance. */
void emit_end(Stage *stage, Moment clock);

/* For a Behaviour. */
void drop_event(Stage *stage, Input *input, Event event);
void drop_mark(Stage *stage, Input *input);

void hold(Stage *stage, Input *input, Event event);
Event take_held(Input *input); /* The oldest. */

static inline size_t held_count(const Input *input)
{
    return input->queue.count - input->first;
}

static inline Held *held_at(const Input *input, size_t index)
{
    return &input->queue.items[input->first + index];
}

/* The mark that holds for all of an input's events that are held or yet to come. */
static inline Moment input_floor(const Input *input)
{
    return held_count(input) > 0 ? held_at(input, 0)->floor : input->mark;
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

/* Between an event and a value of the type Event. Both consume what they are given. */
Value event_to_record(Heap *heap, Event event);
Event event_from_record(Heap *heap, Value record);
