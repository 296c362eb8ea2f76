#include "compiler/plan/model.h"

#include <string.h>

/* Seconds on a node of speed 1. tests/bench/predictions.py holds these against real runs. */
static const double READ_EVENT = 15e-9, READ_BYTE = 3e-9, WRITE_EVENT = 20e-9, WRITE_BYTE = 8e-9;
static const double ENCODE_EVENT = 6e-9, ENCODE_BYTE = 1e-9, DECODE_EVENT = 6e-9, DECODE_BYTE = 1e-9;
static const double SEND_FRAME = 5e-6, RECEIVE_FRAME = 5e-6;
static const double HOLD_EVENT = 4e-9; /* In a window, or the queue of a merge or join. */

enum { FRAME_HEADER_BYTES = 16, FRAME_LIMIT_BYTES = 32 * 1024, MARK_BYTES = 2 };

enum { STAMP_FLAG_BITS = 3, LONGEST_STAMP_BYTES = 9 }; /* A step in time has a sign, and two bits for its unit. */

/* Where something has no bound, the model takes what builds up in an hour, or this many items. */
enum { HORIZON_SECONDS = 3600, GUESSED_BACKLOG = 1000 };

/* A length at which no list is empty and every `take` bites, and what is left of it after any share is kept. */
static const double HUGE_LENGTH = 1e9, STILL_HUGE = 1e7;

static const double MILLISECOND = 1e-3, NANOSECOND = 1e-9;
static const double RECENT_SECONDS = 1.7e9; /* Since the epoch. */

/* An operator in the graph as written. Estimates of its output hold for as long as its input is the same. */
typedef struct {
    const Operator *op;
    double rate_in;
    double plain_length; /* Of a window's or an expand's lists, before `items`. */
} Written;

struct Model {
    Estimator estimator;
    ShapePool *pool;
    Table by_operator, by_content, written;
};

/* One operator being costed. */
typedef struct {
    Model *model;
    const Operator *op;
    const Estimate *estimate; /* Never NULL. */
    Written *written;         /* NULL if it has no origin. */
    Flow in;                  /* Its first input. */
    Load load;
} Job;

/* What an event takes on a link beside its value. Events are on a regular beat, of which filters skip some. */
static double envelope(Flow flow)
{
    if (flow.resolution == 0 || flow.instants == 0 || flow.rate == 0)
        return 1;
    double skipped = fmax(1 - flow.instants / flow.beats, 0), more = 0;
    for (int bytes = 1; bytes < LONGEST_STAMP_BYTES; bytes++) {
        double too_long = ldexp(flow.resolution, 7 * bytes - STAMP_FLAG_BITS);
        more += pow(skipped, ceil(too_long * flow.beats) - 1);
    }
    return 1 + more * fmin(flow.instants / flow.rate, 1);
}

static void spend(Job *job, double seconds)
{
    work_add(&job->model->estimator.tally.work, work_guess(seconds), 1);
}

static void set_rate(Job *job, double rate)
{
    job->load.out.rate = rate;
    job->load.out.instants = fmin(job->load.out.instants, rate);
}

static const Shape *call(Job *job, size_t argument, const Shape *first, const Shape *second)
{
    Estimator *estimator = &job->model->estimator;
    const Expr *term = job->op->arguments.items[argument];
    Work before = estimator->tally.work;
    const Shape *function = estimate_term(estimator, term);
    estimator->tally.work = before;
    size_t count = second ? 2 : 1;
    return estimate_call(estimator, function, (const Shape *[]){first, second}, count, type_result(term->type, count));
}

/* Takes stock of a state that was given huge sequences and then stepped. `young` is the state after its first step. */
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
    const Shape *result = call(job, 0, state, job->in.shape);
    if (job->op->kind != OPERATOR_MAP_ACC)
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
    job->load.memory = state->memory;
    estimator_reset(estimator);
    return state;
}

static void keep_share(Job *job, double odds)
{
    set_rate(job, job->in.rate * odds);
    job->load.guesses |= job->model->estimator.tally.has_guessed_odds ? GUESS_SELECTIVITY : 0;
}

static void cost_filter(Job *job)
{
    const Shape *state = job->op->kind == OPERATOR_FILTER_ACC ? steady_state(job) : NULL, *value = job->in.shape;
    double odds = shape_odds(call(job, state ? 2 : 0, value, state));
    keep_share(job, odds);
    if (value->kind == SHAPE_LIST && odds > 0 && odds < 1) {
        /* Dropping lists for being empty drops no items, so the others are longer. */
        Tally tally = job->model->estimator.tally;
        job->model->estimator.assumes_items = true;
        double when_full = shape_odds(call(job, state ? 2 : 0, value, state));
        job->model->estimator.assumes_items = false;
        job->model->estimator.tally = tally;
        job->load.out.shape =
            shape_with_length(job->model->pool, value, SHAPE_LIST, value->number * fmax(when_full / odds, 1));
    }
    if (state)
        call(job, 0, state, value);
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
    job->load.out =
        (Flow){rate, shape_of_type(job->model->pool, job->op->type), uri_is_path(uri) ? 0 : NANOSECOND, rate, rate};
}

static double window_size(const Expr *maker)
{
    const Expr *size = maker->primitive.operands.items[0];
    return size->kind == EXPR_INT ? (double)size->integer : size->real * MILLISECOND;
}

/* Sets the rate of windows, and returns their length. */
static double make_windows(Job *job, const Expr *maker)
{
    double rate = job->in.rate, share = job->estimate->selectivity, windows = 0;
    switch (maker->primitive.operation) {
    case PRIMITIVE_SLIDING:
        return window_size(maker);
    case PRIMITIVE_SLIDING_TIME:
        return fmax(1, rate * window_size(maker));
    case PRIMITIVE_CHOP:
        windows = rate / window_size(maker);
        break;
    case PRIMITIVE_CHOP_TIME:
        windows = rate > 0 ? 1 / window_size(maker) : 0;
        break;
    case PRIMITIVE_TUMBLING: /* A selectivity says how many periods have events, wherever the window is moved. */
        windows = fmin(fmin(rate, 1 / window_size(maker)), is_set(share) ? share * job->written->rate_in : rate);
        break;
    case PRIMITIVE_COMPLETE:
        job->load.growth = is_set(job->estimate->items) ? GROWTH_NONE : GROWTH_WINDOW;
        windows = fmin(rate, is_set(job->estimate->items) ? rate / job->estimate->items : 1.0 / HORIZON_SECONDS);
        break;
    default:
        job->load.guesses |= is_set(share) || is_set(job->estimate->items) ? 0 : GUESS_SELECTIVITY;
        windows = rate * set_or(share, 1 / fmax(set_or(job->estimate->items, GUESSED_ITEMS), 1));
    }
    set_rate(job, windows);
    job->load.out.beats = job->load.out.instants;
    return windows > 0 ? rate / windows : 0;
}

/* `items` is of the operator as written. Where a rule has changed its lists, it is scaled to match. */
static double estimated_length(Job *job, double plain)
{
    Written *written = job->written;
    if (written && written->op == job->op)
        written->plain_length = plain;
    if (!written || !is_set(job->estimate->items))
        return plain;
    return job->estimate->items * (written->plain_length > 0 ? plain / written->plain_length : 1);
}

static void cost_window(Job *job)
{
    double length = estimated_length(job, make_windows(job, job->op->arguments.items[0]));
    const Shape *item = job->in.shape;
    item = item->kind == SHAPE_COUNT ? shape_atom(job->model->pool, item->bytes) : item;
    job->load.out.shape = shape_sequence(job->model->pool, SHAPE_LIST, length, item);
    job->load.memory = job->load.out.shape->memory;
    spend(job, HOLD_EVENT);
}

static void cost_expand(Job *job)
{
    const Shape *list = job->in.shape;
    double length = estimated_length(job, list->kind == SHAPE_LIST ? list->number : GUESSED_ITEMS);
    job->load.out.shape = part_of(job, list, 0);
    set_rate(job, job->in.rate * length);
    spend(job, length * NANOSECOND);
}

static void cost_merge(Job *job)
{
    Flow *out = &job->load.out;
    for (size_t index = 1; index < job->op->inputs.count; index++) {
        Flow next = model_load(job->model, job->op->inputs.items[index])->out;
        out->rate += next.rate;
        out->instants += next.instants;
        out->beats += next.beats;
        out->shape = shape_mix(job->model->pool, next.shape, out->shape, out->rate > 0 ? next.rate / out->rate : 0);
        if (next.resolution > 0 && (out->resolution == 0 || next.resolution < out->resolution))
            out->resolution = next.resolution;
    }
    spend(job, HOLD_EVENT);
}

static void cost_join(Job *job)
{
    Flow left = job->in, right = model_load(job->model, job->op->inputs.items[1])->out;
    set_rate(job, fmin(left.rate, right.rate));
    job->load.out.shape = shape_product(job->model->pool, (const Shape *[]){left.shape, right.shape}, 2);
    if (fabs(left.rate - right.rate) > 1e-6 * job->load.rate_in) {
        job->load.growth = GROWTH_JOIN;
        job->load.backlog = fabs(left.rate - right.rate);
        job->load.memory = GUESSED_BACKLOG * (left.rate > right.rate ? left : right).shape->memory;
    }
    spend(job, HOLD_EVENT);
}

static void cost_timed(Job *job)
{
    call(job, 1, job->in.shape, NULL);
    job->load.out.resolution = set_or(job->estimate->resolution, MILLISECOND);
    job->load.out.instants = job->load.out.beats = job->in.rate;
    set_rate(job, job->in.rate * set_or(job->estimate->selectivity, 1));
    const Operator *input = job->op->inputs.items[0];
    const Estimate *source = binding_estimate(job->model->estimator.bindings, input->origin);
    if (input->kind == OPERATOR_SOURCE && source) { /* This is part of the source, so that `size` is its size. */
        job->load.out.resolution = set_or(source->resolution, job->load.out.resolution);
        job->load.out.shape = shape_as_estimated(job->model->pool, job->in.shape, source, envelope(job->load.out));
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

static void cost_by_kind(Job *job)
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
        out->shape = call(job, 0, job->in.shape, NULL);
        break;
    case OPERATOR_MAP_MAYBE:
        keep_justs(job, call(job, 0, job->in.shape, NULL));
        break;
    case OPERATOR_SCAN:
        out->shape = steady_state(job);
        call(job, 0, out->shape, job->in.shape);
        break;
    case OPERATOR_MAP_ACC:
        out->shape = part_of(job, call(job, 0, steady_state(job), job->in.shape), 1);
        break;
    case OPERATOR_WINDOW:
        cost_window(job);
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
    default:
        break;
    }
}

/* Whether its estimates reach it through the tag on a function, rather than through its origin. */
static bool is_tagged(OperatorKind kind)
{
    return kind == OPERATOR_FILTER || kind == OPERATOR_FILTER_ACC || kind == OPERATOR_MAP || kind == OPERATOR_SCAN ||
           kind == OPERATOR_MAP_MAYBE || kind == OPERATOR_MAP_ACC || kind == OPERATOR_TIMED;
}

static void apply_sizes(Job *job)
{
    OperatorKind kind = job->op->kind;
    bool makes_values =
        is_tagged(kind) && kind != OPERATOR_FILTER && kind != OPERATOR_FILTER_ACC && kind != OPERATOR_TIMED;
    if (makes_values || !job->written || !type_same(job->op->type, job->written->op->type) ||
        fabs(job->load.rate_in - job->written->rate_in) > 1e-9 * job->load.rate_in)
        return;
    Estimate sizes = *job->estimate;
    if (kind != OPERATOR_SOURCE) /* These were of its state or its input. */
        sizes.items = sizes.keys = NAN;
    job->load.out.shape = shape_as_estimated(job->model->pool, job->load.out.shape, &sizes, envelope(job->load.out));
}

static void finish(Job *job)
{
    Load *load = &job->load;
    Estimator *estimator = &job->model->estimator;
    double bytes = load->out.shape->bytes, resolution = load->out.resolution;
    if (job->op->kind == OPERATOR_SOURCE)
        spend(job, READ_EVENT + READ_BYTE * bytes);
    if (job->op->kind == OPERATOR_SINK)
        spend(job, WRITE_EVENT + WRITE_BYTE * bytes);
    load->work = estimator->tally.work;
    if (!is_tagged(job->op->kind) && is_set(job->estimate->service))
        load->work = (Work){.mean = job->estimate->service, .longest = job->estimate->service};
    load->guesses |= load->work.guessed > 0.5 * load->work.mean ? GUESS_SERVICE : 0;
    estimator_demand(estimator, job->estimate);
    load->demands = estimator->tally.demands;
    load->event_bytes = bytes + envelope(load->out);
    load->frame_bytes = FRAME_HEADER_BYTES;
    if (resolution > 0) /* A frame's first time is given in full, and a mark follows its last event. */
        load->frame_bytes += varint_bytes(ldexp(RECENT_SECONDS / resolution, STAMP_FLAG_BITS)) - envelope(load->out) + MARK_BYTES;
}

static const Load *cost_operator(Model *model, const Operator *op)
{
    const Estimate none = estimate_empty(), *estimate = binding_estimate(model->estimator.bindings, op->origin);
    Job job = {model, op, estimate ? estimate : &none, .in = {.shape = shape_of_type(model->pool, op->type)}};
    job.written = op->origin ? table_get_pointer(&model->written, op->origin) : NULL;
    for (size_t index = op->inputs.count; index-- > 0;) {
        job.in = model_load(model, op->inputs.items[index])->out;
        job.load.rate_in += job.in.rate;
    }
    job.load.out = job.in;
    estimator_reset(&model->estimator);
    model->estimator.envelope = envelope(job.in);
    bool is_written = job.written && job.written->op == op;
    if (is_written)
        job.written->rate_in = op->kind == OPERATOR_SOURCE ? set_or(job.estimate->rate, 1) : job.load.rate_in;
    cost_by_kind(&job);
    apply_sizes(&job);
    finish(&job);
    return arena_copy(model->pool->arena, &job.load, sizeof job.load);
}

/* A rule makes new operators of all those downstream, but what flows into most of them is as it was. */
const Load *model_load(Model *model, const Operator *op)
{
    const Load *load = table_get_pointer(&model->by_operator, op);
    if (load)
        return load;
    const void *identity[] = {op->origin, op->type, operator_kind_name(op->kind)};
    size_t arguments = op->arguments.count * sizeof *op->arguments.items, size = sizeof identity + arguments;
    char key[size + op->inputs.count * sizeof(Flow)];
    memcpy(key, identity, sizeof identity);
    if (arguments > 0)
        memcpy(key + sizeof identity, op->arguments.items, arguments);
    vector_each (input, op->inputs) {
        memcpy(key + size, &model_load(model, *input)->out, sizeof(Flow));
        size += sizeof(Flow);
    }
    load = table_get(&model->by_content, key, size);
    if (!load) {
        load = cost_operator(model, op);
        table_put(model->pool->arena, &model->by_content, key, size, load);
    }
    table_put_pointer(model->pool->arena, &model->by_operator, op, load);
    return load;
}

Model *model_create(Program *program, const Bindings *bindings, const Graph *written)
{
    Arena *arena = program->context->arena;
    Model *model = arena_new(arena, Model);
    model->estimator = (Estimator){.program = program, .bindings = bindings, .pool = {.arena = arena}};
    model->pool = &model->estimator.pool;
    vector_each (vertex, written->vertices) {
        Written *record = arena_new(arena, Written);
        record->op = vertex->op;
        table_put_pointer(arena, &model->written, vertex->op->origin, record);
        model_load(model, vertex->op);
    }
    return model;
}

Carriage model_carriage(const Load *stream, const LinkSpec *link)
{
    double rate = stream->out.rate, bytes = rate * stream->event_bytes;
    double frames = link->batch > 0 ? fmin(rate, fmax(1 / link->batch, bytes / FRAME_LIMIT_BYTES)) : rate;
    double frame = set_or(link->overhead, stream->frame_bytes);
    double each = frames > 0 ? bytes / frames + frame : 0;
    return (Carriage){
        .frames = frames,
        .bytes = bytes + frames * frame,
        .sending = rate * ENCODE_EVENT + bytes * ENCODE_BYTE + frames * SEND_FRAME,
        .receiving = rate * DECODE_EVENT + bytes * DECODE_BYTE + frames * RECEIVE_FRAME,
        .delay = link->latency + link->batch + SEND_FRAME + RECEIVE_FRAME,
        .transmission = each / set_or(link->bandwidth, INFINITY),
    };
}
