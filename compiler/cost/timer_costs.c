/* What timers and the joins of one key emit, and the work and memory that they take. Arrivals are taken to be random.
 */
#include "compiler/cost/job.h"

/* To call a timer, and to keep its deadline. */
#define TIMER_SECONDS 20e-9

static double span_at(const Job *job, size_t argument)
{
    return literal_size(job->op->arguments.items[argument]);
}

static void emit_own_type(Job *job)
{
    job->load.out.shape = shape_of_type(job->model->pool, job->op->type);
}

void job_cost_machine(Job *job)
{
    ShapePool *pool = job->model->pool;
    Estimator *estimator = &job->model->estimator;
    const Expr *step = job->op->arguments.items[0];
    const Type *trigger = type_result(step->type, 2)->parts.items[0];
    const Shape *state = shape_of_type(pool, step->type->parts.items[0]);
    const Shape *arguments[] = {state, shape_of_type(pool, type_simple(estimator->program, TYPE_TIME)),
                                shape_construct(pool, trigger, 0, &job->in.shape, 1)};
    estimate_call(estimator, estimate_term(estimator, step), arguments, 3, type_result(step->type, 3));
    job_spend(job, TIMER_SECONDS);
    job_keep_estimated(job, 0.5);
    emit_own_type(job);
    job->load.memory = state_memory(state);
}

void job_cost_throttle(Job *job)
{
    job_spend(job, TIMER_SECONDS);
    job_keep_estimated(job, 1 / (1 + job->in.rate * span_at(job, 0)));
}

void job_cost_held_for(Job *job)
{
    job_call(job, 1, job->in.shape, NULL);
    job_spend(job, TIMER_SECONDS);
    job_keep_estimated(job, SELDOM);
    job->load.memory = job->in.shape->memory;
}

/* It emits once in each period, whatever arrives. */
void job_cost_periodic(Job *job)
{
    double rate = 1 / span_at(job, 0);
    if (operator_info(job->op)->values != VALUES_PASSED)
        emit_own_type(job);
    if (operator_info(job->op)->values == VALUES_ACCUMULATED)
        job_call(job, 1, job->load.out.shape, job->in.shape);
    job_spend(job, TIMER_SECONDS * (job->in.rate > 0 ? 1 + rate / job->in.rate : 1));
    job_set_rate(job, rate);
    job->load.out.instants = job->load.out.beats = rate;
    job->load.memory = job->load.out.shape->memory;
}

/* At worst each value starts an attempt, which holds a value for every step. */
void job_cost_match(Job *job)
{
    double steps = literal_size(job->op->arguments.items[0]);
    job_spend(job, steps * TIMER_SECONDS);
    job_keep_estimated(job, SELDOM);
    emit_own_type(job);
    job->load.memory = queue_memory(job->in.rate * span_at(job, 1) * steps, job->in.shape);
}

/* The Maybe that holds the values of one side. */
static const Shape *side_of(const Job *job, size_t side)
{
    const Shape *both = job->in.shape;
    if (both->kind == SHAPE_PRODUCT && both->parts[side]->kind == SHAPE_CHOICE)
        return both->parts[side];
    return shape_of_type(job->model->pool, job->op->inputs.items[0]->type->parts.items[side]);
}

/* A lookup holds one right value. A join within a span holds what both sides send in that time. */
void job_cost_pairs(Job *job)
{
    ShapePool *pool = job->model->pool;
    bool is_left = operator_info(job->op)->values == VALUES_LEFT_MATCHES, is_lookup = job->op->arguments.count == 0;
    const Shape *left = side_of(job, 0)->parts[TAG_JUST]->parts[0], *right = side_of(job, 1)->parts[TAG_JUST]->parts[0];
    double lefts = shape_odds(side_of(job, 0));
    if (is_lookup) {
        job_set_rate(job, job->in.rate * lefts);
        job->load.memory = right->memory;
    } else {
        double partners = job->in.rate * (1 - lefts) * 2 * span_at(job, 0);
        job_keep_estimated(job, lefts * (is_left ? partners + exp(-partners) : partners));
        job->load.memory = queue_memory(job->in.rate * span_at(job, 0) * lefts, left) +
                           queue_memory(job->in.rate * span_at(job, 0) * (1 - lefts), right);
    }
    job_spend(job, is_lookup ? HOLD_SECONDS : TIMER_SECONDS + HOLD_SECONDS * (1 + job->in.rate * span_at(job, 0)));
    if (is_left)
        right = shape_construct(pool, job->op->type->parts.items[1], TAG_JUST, &right, 1);
    job->load.out.shape = shape_product(pool, (const Shape *[]){left, right}, 2);
}
