/* The rates, sizes and work of the operators around a replicated stage. Its load is taken to be spread evenly. */
#include "compiler/cost/job.h"
#include "compiler/graph/replicas.h"

/* On a link: a turn's number and tag; a step's number and two counts; a result's tags and time. */
enum { TURN_BYTES = 5, STEP_BYTES = 5, RESULT_BYTES = 3 };

static const double HASH_SECONDS = 10e-9, PASS_SECONDS = 1e-9, RESULT_SECONDS = 30e-9;
static const double COLLECT_SECONDS = 60e-9, SURVEY_SECONDS = 18e-9; /* For each step; and for each replica too. */

static const Flow *stage_output(const Job *job)
{
    return &model_load(job->model, job->op->replication->last)->out;
}

void job_cost_split(Job *job)
{
    ShapePool *pool = job->model->pool;
    if (job->op->arguments.count > 0)
        job_call(job, 0, job->in.shape, NULL);
    job_spend(job, job->op->arguments.count > 0 ? HASH_SECONDS : PASS_SECONDS);
    job->load.out.shape = shape_product(pool, (const Shape *[]){job->in.shape, shape_atom(pool, TURN_BYTES)}, 2);
}

/* There is a step for each turn, and perhaps for each result too, which then has its key twice. */
void job_cost_leave(Job *job)
{
    ShapePool *pool = job->model->pool;
    const Replication *stage = job->op->replication;
    Flow turns = model_load(job->model, job->op->inputs.items[1])->out;
    double results = job->in.rate, steps = turns.rate + (stage->has_deadlines ? results : 0);
    double extra = RESULT_BYTES + (stage->has_deadlines ? GUESSED_TEXT_BYTES : 0);
    const Shape *result = shape_product(pool, (const Shape *[]){stage_output(job)->shape, shape_atom(pool, extra)}, 2);
    const Shape *list = shape_sequence(pool, SHAPE_LIST, steps > 0 ? results / steps : 0, result);
    job->load.out = turns;
    job->load.out.rate = steps;
    job->load.out.shape = shape_product(pool, (const Shape *[]){list, shape_atom(pool, STEP_BYTES)}, 2);
    job_spend(job, PASS_SECONDS + (results > 0 ? RESULT_SECONDS * results / job->load.rate_in : 0));
}

void job_cost_share(Job *job)
{
    job_set_rate(job, job->in.rate / (double)job->op->replication->count);
    job_spend(job, PASS_SECONDS);
}

void job_cost_enter(Job *job)
{
    job->load.out.shape = job->in.shape->parts[0];
}

void job_cost_collect(Job *job)
{
    job->load.out = *stage_output(job);
    job_spend(job, COLLECT_SECONDS + (double)job->op->replication->count * SURVEY_SECONDS);
}
