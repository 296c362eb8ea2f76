/* What each kind of operator emits, and the work and memory that it takes. */
#include "compiler/cost/job.h"
#include "compiler/graph/uri.h"

/* The size of a state is estimated by giving its sequences a huge length and taking one step. One that is still huge
 * afterwards is not bounded by anything, such as a `take`. */
static const double HUGE_LENGTH = 1e9, STILL_HUGE = 1e7;

/* Estimates the long-run lengths in a state that was given huge sequences and then stepped once. `young` is the state
 * after its first step from the start. */
static const Shape *settle(Job *job, const Shape *young, const Shape *old)
{
    ShapePool *pool = job->model->pool;
    if (old->kind == SHAPE_PRODUCT || old->kind == SHAPE_CHOICE) {
        for (size_t index = 0; young->kind == old->kind && index < old->count; index++)
            old = shape_with_part(pool, old, index, settle(job, young->parts[index], old->parts[index]));
        return old;
    }
    if (!shape_is_sequence(old) || old->number < STILL_HUGE)
        return old;
    bool is_table = old->kind == SHAPE_TABLE, grows = old->number > HUGE_LENGTH + 1e-3;
    if (grows && job->load.growth != GROWTH_STATE)
        job->load.growth = is_table ? GROWTH_KEYS : GROWTH_STATE;
    double guess = is_table ? GUESSED_KEYS : grows ? GUESSED_BACKLOG : GUESSED_ITEMS;
    return shape_sequence(pool, old->kind, !grows && young->number > 1 ? young->number : guess, old->parts[0]);
}

static const Shape *inflate(ShapePool *pool, const Shape *shape)
{
    for (ShapeKind kind = SHAPE_TEXT; kind <= SHAPE_TABLE; kind++)
        shape = shape_with_length(pool, shape, kind, HUGE_LENGTH);
    return shape;
}

static const Shape *step_state(Job *job, const Shape *state)
{
    const Shape *result = job_call(job, 0, state, job->in.shape);
    if (operator_info(job->op)->values != VALUES_MAPPED_WITH_STATE)
        return shape_forget(job->model->pool, result);
    return result->kind == SHAPE_PRODUCT ? shape_forget(job->model->pool, result->parts[0]) : state;
}

/* The accumulator once the stream has run for a long time. */
static const Shape *steady_state(Job *job)
{
    Estimator *estimator = &job->model->estimator;
    const Shape *start = shape_forget(job->model->pool, estimate_term(estimator, job->op->arguments.items[1]));
    const Shape *young = step_state(job, start);
    const Shape *state = settle(job, young, step_state(job, inflate(job->model->pool, young)));
    job->load.memory = state_memory(state);
    estimator_reset(estimator);
    return state;
}

static void keep_share(Job *job, double odds)
{
    job_set_rate(job, job->in.rate * odds);
    job->load.guesses |= job->model->estimator.tally.has_guessed_odds ? GUESS_SELECTIVITY : 0;
}

static void cost_filter(Job *job)
{
    const Shape *state = operator_info(job->op)->state == STATE_ACCUMULATOR ? steady_state(job) : NULL,
                *value = job->in.shape;
    double odds = shape_odds(job_call(job, state ? 2 : 0, value, state));
    keep_share(job, odds);
    if (value->kind == SHAPE_LIST && odds > 0 && odds < 1) {
        /* Dropping lists for being empty drops no items, so the others are longer. */
        Tally tally = job->model->estimator.tally;
        job->model->estimator.assumes_items = true;
        double when_full = shape_odds(job_call(job, state ? 2 : 0, value, state));
        job->model->estimator.assumes_items = false;
        job->model->estimator.tally = tally;
        job->load.out.shape =
            shape_with_length(job->model->pool, value, SHAPE_LIST, value->number * fmax(when_full / odds, 1));
    }
    if (state)
        job_call(job, 0, state, value);
}

/* That part of a shape, if the model could see inside it. */
static const Shape *part_of(const Job *job, const Shape *shape, size_t index)
{
    return shape->kind != SHAPE_FUNCTION && index < shape->count ? shape->parts[index]
                                                                 : shape_of_type(job->model->pool, job->op->type);
}

static void keep_justs(Job *job, const Shape *maybe)
{
    keep_share(job, shape_odds(maybe));
    job->load.out.shape =
        maybe->kind == SHAPE_CHOICE ? maybe->parts[TAG_JUST]->parts[0] : part_of(job, maybe, SIZE_MAX);
}

static void cost_source(Job *job)
{
    const char *uri = binding_uri(job->model->estimator.bindings, job->op);
    double rate = set_or(job->estimate->rate, 1);
    job->load.guesses |= is_set(job->estimate->rate) ? 0 : GUESS_RATE;
    job->load.rate_in = rate;
    job->load.out = (Flow){rate,
                           shape_of_type(job->model->pool, job->op->type),
                           uri_is_path(uri) ? 0 : NANOSECOND,
                           rate,
                           rate,
                           table_get_pointer(&job->model->estimator.bindings->fleets, job->op->origin),
                           .source = job->op->origin,
                           .is_live = uri_is_live(uri),
                           .pulse = uri_is_live(uri)   ? INFINITY
                                    : uri_is_path(uri) ? 0
                                                       : rate};
    /* A service time that was measured of a live source includes this. */
    job->load.waking = job->load.out.is_live && !is_set(job->estimate->service) ? rate * WAKE_SECONDS : 0;
}

static void cost_expand(Job *job)
{
    const Shape *list = job->in.shape;
    double length = job_length(job, list->kind == SHAPE_LIST ? list->number : GUESSED_ITEMS);
    job->load.out.shape = part_of(job, list, 0);
    job_set_rate(job, job->in.rate * length);
    job_spend(job, length * NANOSECOND);
}

static void cost_merge(Job *job)
{
    Flow *out = &job->load.out;
    for (size_t index = 1; index < job->op->inputs.count; index++) {
        Flow next = model_load(job->model, job->op->inputs.items[index])->out;
        out->fleet = out->fleet ? out->fleet : next.fleet;
        out->rate += next.rate;
        out->pulse += next.pulse;
        out->instants += next.instants;
        out->beats += next.beats;
        out->shape = shape_mix(job->model->pool, next.shape, out->shape, out->rate > 0 ? next.rate / out->rate : 0);
        if (next.resolution > 0 && (out->resolution == 0 || next.resolution < out->resolution))
            out->resolution = next.resolution;
    }
    job_spend(job, HOLD_SECONDS);
}

static void cost_join(Job *job)
{
    Flow left = job->in, right = model_load(job->model, job->op->inputs.items[1])->out;
    job_set_rate(job, fmin(left.rate, right.rate));
    job->load.out.shape = shape_product(job->model->pool, (const Shape *[]){left.shape, right.shape}, 2);
    if (fabs(left.rate - right.rate) > 1e-6 * job->load.rate_in) {
        job->load.growth = GROWTH_JOIN;
        job->load.backlog = fabs(left.rate - right.rate);
        job->load.memory = queue_memory(GUESSED_BACKLOG, (left.rate > right.rate ? left : right).shape);
    }
    job_spend(job, HOLD_SECONDS);
}

static void cost_latest(Job *job)
{
    ShapePool *pool = job->model->pool;
    const Shape *right = model_load(job->model, job->op->inputs.items[1])->out.shape;
    const Shape *latest = shape_construct(pool, job->op->type->parts.items[1], TAG_JUST, &right, 1);
    job->load.out.shape = shape_product(pool, (const Shape *[]){job->in.shape, latest}, 2);
    job->load.memory = right->memory;
    job_spend(job, HOLD_SECONDS);
}

static void cost_gather(Job *job)
{
    ShapePool *pool = job->model->pool;
    double rate = job->load.rate_in *= job->in.fleet ? job->in.fleet->fleet : 1;
    const Shape *name = shape_of_type(pool, job->op->type->parts.items[0]);
    const Shape *parts[] = {shape_with_distinct(pool, name, job->in.fleet ? job->in.fleet->fleet : 1), job->in.shape};
    job->load.out = (Flow){rate, shape_product(pool, parts, 2), NANOSECOND,       rate,
                           rate, .is_live = job->in.is_live,    .pulse = INFINITY};
    job_set_rate(job, rate);
    job_spend(job, NANOSECOND);
}

void job_keep_estimated(Job *job, double guess)
{
    job_set_rate(job, job->in.rate * set_or(job->estimate->selectivity, guess));
    job->load.guesses |= is_set(job->estimate->selectivity) ? 0 : GUESS_SELECTIVITY;
}

/* As often as random arrivals would leave such a gap. */
static void cost_timeout(Job *job)
{
    job_keep_estimated(job, fmax(exp(-job->in.rate * literal_size(job->op->arguments.items[0])), SELDOM));
    job->load.memory = job->in.shape->memory;
    job_spend(job, HOLD_SECONDS);
}

static void cost_timed(Job *job)
{
    job->load.out.offset = 0;
    job->load.out.lag = literal_size(job->op->arguments.items[0]);
    job->load.memory = queue_memory(job->in.rate * job->load.out.lag, job->in.shape);
    job_call(job, 1, job->in.shape, NULL);
    job->load.out.resolution = set_or(job->estimate->resolution, MILLISECOND);
    job->load.out.instants = job->load.out.beats = job->load.out.pulse = job->in.rate;
    job_set_rate(job, job->in.rate * set_or(job->estimate->selectivity, 1));
    const Operator *input = job->op->inputs.items[0];
    const Estimate *source = binding_estimate(job->model->estimator.bindings, input->origin);
    if (input->kind == OPERATOR_SOURCE && source) { /* This is part of the source, so that `size` is its size. */
        job->load.out.resolution = set_or(source->resolution, job->load.out.resolution);
        job->load.out.shape = shape_as_estimated(job->model->pool, job->in.shape, source, flow_envelope(job->load.out));
        if (is_set(source->service) && !is_set(job->estimate->service))
            job->model->estimator.tally.work = (Work){0};
    }
}

static void cost_events(Job *job)
{
    ShapePool *pool = job->model->pool;
    const Type *type = job->op->type;
    size_t time = type_field_index(type, "time"), value = type_field_index(type, "value");
    const Shape *parts[2];
    parts[time] = shape_with_odds(pool, shape_of_type(pool, type->parts.items[time]), job->in.resolution > 0);
    parts[value] = shape_construct(pool, type->parts.items[value], TAG_JUST, &job->in.shape, 1);
    job->load.out.shape = shape_product(pool, parts, 2);
}

static void cost_from_events(Job *job)
{
    const Shape *event = job->in.shape;
    const Type *type = job->op->inputs.items[0]->type;
    event = event->kind == SHAPE_PRODUCT ? event : shape_of_type(job->model->pool, type);
    const Shape *value = event->parts[type_field_index(type, "value")];
    keep_justs(job, shape_with_odds(job->model->pool, value, set_or(job->estimate->selectivity, shape_odds(value))));
}

void job_cost(Job *job)
{
    Flow *out = &job->load.out;
    switch (job->op->kind) {
    case OPERATOR_SOURCE:
        cost_source(job);
        break;
    case OPERATOR_FILTER:
    case OPERATOR_FILTER_ACC:
        cost_filter(job);
        break;
    case OPERATOR_MAP:
        out->shape = job_call(job, 0, job->in.shape, NULL);
        break;
    case OPERATOR_MAP_MAYBE:
        keep_justs(job, job_call(job, 0, job->in.shape, NULL));
        break;
    case OPERATOR_SCAN:
        out->shape = steady_state(job);
        job_call(job, 0, out->shape, job->in.shape);
        break;
    case OPERATOR_MAP_ACC:
        out->shape = part_of(job, job_call(job, 0, steady_state(job), job->in.shape), 1);
        break;
    case OPERATOR_BY_KEY:
        job_cost_keyed(job);
        break;
    case OPERATOR_SPLIT:
        job_cost_split(job);
        break;
    case OPERATOR_SHARE:
        job_cost_share(job);
        break;
    case OPERATOR_ENTER:
        job_cost_enter(job);
        break;
    case OPERATOR_LEAVE:
        job_cost_leave(job);
        break;
    case OPERATOR_COLLECT:
        job_cost_collect(job);
        break;
    case OPERATOR_TRAILING_FOLD:
        job_cost_trailing_fold(job);
        break;
    case OPERATOR_LATE:
        job_call(job, 1, job->in.shape, NULL);
        job_keep_estimated(job, SELDOM);
        break;
    case OPERATOR_TIMEOUT:
        cost_timeout(job);
        break;
    case OPERATOR_SORT:
        job_spend(job, HOLD_SECONDS);
        break;
    case OPERATOR_MACHINE:
        job_cost_machine(job);
        break;
    case OPERATOR_THROTTLE:
        job_cost_throttle(job);
        break;
    case OPERATOR_HELD_FOR:
        job_cost_held_for(job);
        break;
    case OPERATOR_EVERY:
    case OPERATOR_FOLD_EVERY:
    case OPERATOR_RESAMPLE:
        job_cost_periodic(job);
        break;
    case OPERATOR_MATCH:
        job_cost_match(job);
        break;
    case OPERATOR_JOIN_WITHIN:
    case OPERATOR_LEFT_JOIN_WITHIN:
    case OPERATOR_LOOKUP:
        job_cost_pairs(job);
        break;
    case OPERATOR_LATEST:
        cost_latest(job);
        break;
    case OPERATOR_GATHER:
        cost_gather(job);
        break;
    case OPERATOR_WINDOW:
    case OPERATOR_WINDOW_SPAN:
        job_cost_window(job);
        break;
    case OPERATOR_EXPAND:
        cost_expand(job);
        break;
    case OPERATOR_MERGE:
        cost_merge(job);
        break;
    case OPERATOR_JOIN:
        cost_join(job);
        break;
    case OPERATOR_TIMED:
        cost_timed(job);
        break;
    case OPERATOR_WITH_TIME:
        out->shape = shape_with_part(job->model->pool, shape_of_type(job->model->pool, job->op->type), 1, out->shape);
        break;
    case OPERATOR_EVENTS:
        cost_events(job);
        break;
    case OPERATOR_FROM_EVENTS:
        cost_from_events(job);
        break;
    case OPERATOR_SINK: /* These emit what they are given, and model.c charges for writing. */
    case OPERATOR_KEY_INPUT:
    case OPERATOR_HOLE:
    case OPERATOR_RELAY:
        break;
    }
}
