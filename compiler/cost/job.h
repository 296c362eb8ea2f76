/* Inside the cost model: one operator while it is being costed. job_cost() has a case for each kind, and leaves windows
 * and keys to window_costs.c, timers to timer_costs.c and replicas to replica_costs.c. The model's arena owns
 * everything. */
#pragma once

#include "compiler/cost/model.h"

/* Where something has no bound, the model takes what builds up in an hour, or this many items. */
enum { HORIZON_SECONDS = 3600, GUESSED_BACKLOG = 1000 };

#define MILLISECOND 1e-3
#define NANOSECOND 1e-9

/* To keep an event in a window, or in the queue of a merge or join. */
#define HOLD_SECONDS 8e-9

/* For an idle node to wake from poll(), with its caches cold, and go back to sleep. */
#define WAKE_SECONDS 20e-6

/* A list has up to twice the room that it needs, and a queue moves to a new block before it lets go of the old. */
enum { LIST_ROOM = 2, QUEUE_ROOM = 4 };

/* The share of values that is guessed for what should seldom happen. */
#define SELDOM 0.01

/* An operator in the graph as written. Estimates of its output hold for as long as its input is the same. */
typedef struct {
    const Operator *op;
    double rate_in;
    double plain_length;     /* Of a window's or an expand's lists, before `items`. */
    double plain_rate, keys; /* Of a streamByKey; the first is before `selectivity`. */
} Written;

struct Model {
    Estimator estimator;
    ShapePool *pool;
    Table by_operator, by_content; /* To Loads. */
    Table code_sizes;              /* From each operator. */
    Table written;                 /* From each Origin. */
};

typedef struct {
    Model *model;
    const Operator *op;
    const Estimate *estimate; /* Never NULL. */
    Written *written;         /* NULL if it has no origin. */
    bool is_written;
    Flow in;   /* Its first input. */
    Load load; /* What it emits starts as that. */
} Job;

/* What an event takes on a link beside its value. */
double flow_envelope(Flow flow);

void job_spend(Job *job, double seconds);
void job_set_rate(Job *job, double rate);

/* Sets its rate by the catalog's selectivity, or else by a guess. */
void job_keep_estimated(Job *job, double guess);

/* Calls one of its arguments. `second` may be NULL. */
const Shape *job_call(Job *job, size_t argument, const Shape *first, const Shape *second);

/* `items` is of the operator as written. Where a rule has changed its lists, it is scaled to match. */
double job_length(Job *job, double plain);

/* An argument, or an operand of a window maker, that is a count or a duration; the latter in seconds. */
static inline double literal_size(const Expr *size)
{
    return size->kind == EXPR_INT ? (double)size->integer : size->real * MILLISECOND;
}

/* memory.c: for a window with such lists, of at most so many panes; for a vertex of a streamByKey's pipeline; and for
 * whatever else any operator holds, once the rest of its load is known. */
void job_hold_windows(Job *job, const Shape *list, double panes);
void job_hold_for_keys(Job *job, size_t vertex, double keys);
void job_hold(Job *job);

double state_memory(const Shape *state);

/* Of so many events that wait, each with its times. */
double queue_memory(double events, const Shape *value);

void job_cost(Job *job);
void job_cost_window(Job *job);
void job_cost_trailing_fold(Job *job);
void job_cost_machine(Job *job);
void job_cost_throttle(Job *job);
void job_cost_held_for(Job *job);
void job_cost_periodic(Job *job);
void job_cost_match(Job *job);
void job_cost_pairs(Job *job);
void job_cost_keyed(Job *job);
void job_cost_split(Job *job);
void job_cost_share(Job *job);
void job_cost_enter(Job *job);
void job_cost_leave(Job *job);
void job_cost_collect(Job *job);
