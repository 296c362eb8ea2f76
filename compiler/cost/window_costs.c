/* The rates, lengths and memory of windows, and of operators that are kept for each key. */
#include "compiler/cost/job.h"
#include "runtime/core/calendar.h"
#include "runtime/core/zone_table.h"

/* For each key, beside its bytes: its header, and its place in a table that may be growing. For each operator that
 * holds values: its times and counts, and the key's place in a heap of deadlines. */
enum { KEY_MEMORY = 64, MEMBER_MEMORY = 96 };

static const double KEY_SECONDS = 30e-9;

/* A selectivity says how many periods have events, wherever the window is moved. */
static double busy_periods(const Job *job, double most)
{
    return is_set(job->estimate->selectivity) ? fmin(most, job->estimate->selectivity * job->written->rate_in) : most;
}

/* For a maker whose windows end when the data says so. */
static double guess_windows(Job *job, double items)
{
    const Estimate *estimate = job->estimate;
    job->load.guesses |= is_set(estimate->selectivity) || is_set(estimate->items) ? 0 : GUESS_SELECTIVITY;
    return job->in.rate * set_or(estimate->selectivity, 1 / fmax(set_or(estimate->items, items), 1));
}

/* A count, or seconds. A calendar's period has its mean length. */
static double size_at(const Expr *maker, size_t index)
{
    static const double days[] = {
        [SIO_PERIOD_DAY] = 1, [SIO_PERIOD_WEEK] = 7, [SIO_PERIOD_MONTH] = 365.2425 / 12, [SIO_PERIOD_YEAR] = 365.2425};
    ExprList operands = maker->primitive.operands;
    if (maker->primitive.operation == PRIMITIVE_CALENDAR)
        return days[operands.items[0]->construct.tag] * SIO_DAY_SECONDS;
    if (maker->primitive.operation == PRIMITIVE_WINDOW_MAKER || operands.count == 0)
        return 1;
    return literal_size(operands.items[index < operands.count ? index : 0]);
}

/* Sets the rate of windows, and returns their length. */
static double make_windows(Job *job, const Expr *maker)
{
    Primitive kind = maker->primitive.operation;
    double size = size_at(maker, 0), step = size_at(maker, 1);
    double items = job->in.rate * size / step, windows = 0; /* Both a second. */
    switch (kind) {
    case PRIMITIVE_SLIDING:
    case PRIMITIVE_TRAILING_COUNT:
        return size;
    case PRIMITIVE_SLIDING_TIME:
    case PRIMITIVE_TRAILING:
        return fmax(1, items * size);
    case PRIMITIVE_CHOP:
        windows = items / size;
        break;
    case PRIMITIVE_CHOP_TIME:
        windows = items > 0 ? 1 / size : 0;
        break;
    case PRIMITIVE_TUMBLING:
    case PRIMITIVE_HOPPING:
    case PRIMITIVE_CALENDAR:
        windows = busy_periods(job, fmin(items, 1 / step));
        break;
    case PRIMITIVE_COMPLETE:
        job->load.growth = is_set(job->estimate->items) ? GROWTH_NONE : GROWTH_WINDOW;
        windows = fmin(items, is_set(job->estimate->items) ? items / job->estimate->items : 1.0 / HORIZON_SECONDS);
        break;
    default:
        windows = guess_windows(job, kind == PRIMITIVE_SESSION && items * size <= 1 ? 1 : GUESSED_ITEMS);
    }
    job->load.out.rate = job->load.out.instants = job->load.out.beats = windows;
    return windows > 0 ? items / windows : 0;
}

void job_cost_window(Job *job)
{
    ShapePool *pool = job->model->pool;
    const Type *type = job->op->type;
    double length = job_length(job, make_windows(job, job->op->arguments.items[0]));
    const Shape *item = job->in.shape->kind == SHAPE_COUNT ? shape_atom(pool, job->in.shape->bytes) : job->in.shape;
    const Shape *list = shape_sequence(pool, SHAPE_LIST, length, item);
    job->load.out.shape =
        operator_info(job->op)->values == VALUES_WINDOWS
            ? list
            : shape_with_part(pool, shape_of_type(pool, type), type_field_index(type, "values"), list);
    const Expr *maker = job->op->arguments.items[0];
    bool hops = operator_maker(job->op) == PRIMITIVE_HOPPING;
    job_hold_windows(job, list, hops ? 2 * ceil(size_at(maker, 0) / size_at(maker, 1)) : INFINITY);
    job->load.out.offset = operator_maker_has(job->op, IS_CLOSING) ? NANOSECOND : job->in.offset;
    if (!operator_maker_has(job->op, IS_CLOSING | IS_TRAILING) && job->in.rate > 0) /* It has its first event's time. */
        job->load.out.lag += length / job->in.rate;
    job_spend(job, HOLD_SECONDS);
}

/* Its summary is taken to hold no more than the values that it is of. */
void job_cost_trailing_fold(Job *job)
{
    ShapePool *pool = job->model->pool;
    double length = fmax(1, job->in.rate * literal_size(job->op->arguments.items[0]));
    const Shape *state = shape_with_length(pool, shape_of_type(pool, job->op->type), SHAPE_LIST, length);
    state = shape_with_length(pool, state, SHAPE_TABLE, set_or(job->estimate->keys, fmin(length, GUESSED_KEYS)));
    job_call(job, 1, state, job->in.shape);
    job_call(job, 2, state, job->in.shape);
    job_spend(job, HOLD_SECONDS);
    job->load.out.shape = state;
    job->load.memory = state_memory(state) + queue_memory(length, job->in.shape);
}

/* A key may be one that has been counted before, or hold one. Otherwise the guess is that each sends a value a second.
 */
static double guess_keys(Job *job, const Shape *key)
{
    if (key->distinct > 0)
        return key->distinct;
    job->load.guesses |= is_set(job->estimate->keys) ? 0 : GUESS_KEYS;
    double guess = fmin(ceil(job->in.rate), key->kind == SHAPE_CHOICE && key->bytes <= 1 ? key->count : GUESSED_KEYS);
    guess = job->in.is_keyed ? fmax(guess, GUESSED_ITEMS) : guess;
    for (size_t index = 0; key->kind == SHAPE_PRODUCT && index < key->count; index++)
        guess = fmax(guess, key->parts[index]->distinct * GUESSED_ITEMS);
    return guess;
}

/* Wherever a rule moves or copies it, it may meet all the keys that it had as written, unless it was left a share. */
static double key_count(Job *job, const Shape *key)
{
    double keys = fmax(set_or(job->estimate->keys, guess_keys(job, key)), 1);
    if (job->is_written)
        job->written->keys = keys;
    if (!job->written || job->written->rate_in == 0)
        return keys;
    bool has_share = job->op->has_share_of_keys || job->op->replication;
    return job->written->keys * (has_share ? job->in.rate / job->written->rate_in : 1);
}

/* `selectivity` is of the operator as written. Where a rule has changed its input, it is scaled to match. */
static double keyed_rate(Job *job, double plain)
{
    if (job->is_written)
        job->written->plain_rate = plain;
    if (!job->written || !is_set(job->estimate->selectivity))
        return plain;
    double rate = job->estimate->selectivity * job->written->rate_in;
    return job->written->plain_rate > 0 ? rate * plain / job->written->plain_rate : rate;
}

static bool is_never_idle(const Operator *op)
{
    return operator_has(op, TRAIT_NEVER_IDLE) && !operator_needs_order(op);
}

/* Adds an inner operator's load to that of the whole. */
static void add_inner(Job *job, Tally *tally, const Operator *op, const Load *inner, double keys)
{
    Load *load = &job->load;
    if (job->in.rate > 0)
        work_add(&tally->work, inner->work, keys * inner->rate_in / job->in.rate);
    vector_each (demand, inner->demands)
        vector_push(job->model->pool->arena, &tally->demands, *demand);

    load->memory += operator_info(op)->state > STATE_ACCUMULATOR || operator_needs_order(op) ? keys * MEMBER_MEMORY : 0;
    load->guesses |= is_set(job->estimate->selectivity) ? 0 : inner->guesses & GUESS_SELECTIVITY;
    bool forgets = job->op->arguments.count > 1;
    if (inner->growth != GROWTH_NONE) {
        load->growth = inner->growth;
        load->backlog = keys * inner->backlog;
    } else if (load->growth == GROWTH_NONE && is_never_idle(op) && !forgets && job->load.guesses & GUESS_KEYS) {
        load->growth = GROWTH_KEYS;
    }
}

/* If the length of its windows is a guess, and fewer results were measured than that gives, they are so much longer. */
static double window_stretch(const Job *job, double guessed_rate, double rate)
{
    for (size_t i = 0; rate > 0 && rate < guessed_rate && i < job->op->inner->vertices.count; i++)
        if (operator_is_window(job->op->inner->vertices.items[i].op) && job->load.inner[i]->guesses & GUESS_SELECTIVITY)
            return guessed_rate / rate;
    return 1;
}

/* The inner pipeline is costed for one key, and multiplied. */
void job_cost_keyed(Job *job)
{
    Model *model = job->model;
    const Graph *graph = job->op->inner;
    const Shape *key = shape_forget(model->pool, job_call(job, job->op->arguments.count - 1, job->in.shape, NULL));
    job_spend(job, KEY_SECONDS);
    double keys = key_count(job, key), share = keys > 0 ? 1 / keys : 0;
    Load input = {.out = job->in};
    input.out.rate *= share;
    input.out.is_keyed = true;
    input.out.windows = (OpenWindows){0};
    input.out.instants = fmin(input.out.instants, input.out.rate);
    Tally tally = model->estimator.tally;
    Table outer = model->by_operator; /* An inner graph may be shared by operators with different inputs. */
    model->by_operator = (Table){0};
    table_put_pointer(model->pool->arena, &model->by_operator, graph->vertices.items[0].op, &input);
    job->load.memory = keys * (KEY_MEMORY + key->memory);
    job->load.keys = keys;
    job->load.inner = arena_array(model->pool->arena, const Load *, graph->vertices.count);
    for (size_t i = 0; i < graph->vertices.count; i++) {
        job->load.inner[i] = model_load(model, graph->vertices.items[i].op);
        add_inner(job, &tally, graph->vertices.items[i].op, job->load.inner[i], keys);
    }
    Flow result = model_load(model, vector_last(graph->vertices).op)->out;
    double rate = keyed_rate(job, keys * result.rate), stretch = window_stretch(job, keys * result.rate, rate);
    for (size_t i = 0; i < graph->vertices.count; i++)
        job_hold_for_keys(job, i, keys * stretch);
    model->by_operator = outer;
    model->estimator.tally = tally;
    job->load.out = result; /* The windows of all keys close at the same instants, whereas their other events have
                               separate times. */
    job->load.out.instants = result.beats == job->in.beats ? job->in.instants : result.instants;
    job->load.out.shape =
        shape_product(model->pool, (const Shape *[]){shape_with_distinct(model->pool, key, keys), result.shape}, 2);
    job->load.out.is_keyed = job->in.is_keyed;
    job->load.out.windows.memory *= keys * stretch;
    job->load.out.windows.count *= keys;
    job_set_rate(job, rate);
}
