#include "compiler/cost/job.h"

#include <string.h>

#include "compiler/graph/outside.h"
#include "compiler/graph/replicas.h"
#include "compiler/graph/uri.h"
#include "runtime/library/packet.h"
#include "runtime/link/sender.h"

/* Seconds on a node of speed 1. tests/bench/predictions.py holds these against real runs. */
static const double READ_EVENT = 15e-9, READ_BYTE = 3e-9, WRITE_EVENT = 20e-9, WRITE_BYTE = 8e-9;
static const double ENCODE_EVENT = 5e-9, DECODE_EVENT = 7e-9, DECODE_CELL = 18e-9;
static const double CODE_BYTE = 0.6e-9, COPY_BYTE = 0.2e-9; /* At each end. Text is copied, and the rest is coded. */
static const double SEND_FRAME = 5e-6, RECEIVE_FRAME = 5e-6;
static const double CALL_LIBRARY = 10e-9, PIPE_EVENT = 40e-9, PIPE_BYTE = 6e-9, PIPE_PACKET = 200e-9;
static const double MOST_PIPE_QUESTIONS = 2; /* A second, about whether events are safe yet. */
static const double MOST_ACKNOWLEDGEMENTS = 10, FEWEST_ACKNOWLEDGEMENTS = 0.25; /* A second, on one link. */

enum { FRAME_HEADER_BYTES = 16, FRAME_LIMIT_BYTES = 32 * 1024, LONE_WATERMARK_BYTES = 10, CONTACT_BYTES = 6 };

enum { STAMP_FLAG_BITS = 3, LONGEST_STAMP_BYTES = 9 }; /* A step in time has a sign, and two bits for its unit. */

static const double FASTEST_RATE = 1e18;    /* So that nothing worked out from a rate overflows. */
static const double RECENT_SECONDS = 1.7e9; /* Since the epoch. */

/* What an event takes on a link beside its value. Events are on a regular beat, of which filters skip some. */
double flow_envelope(Flow flow)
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

void job_spend(Job *job, double seconds)
{
    work_add(&job->model->estimator.tally.work, work_guess(seconds), 1);
}

void job_set_rate(Job *job, double rate)
{
    job->load.out.rate = fmin(rate, FASTEST_RATE);
    job->load.out.instants = fmin(job->load.out.instants, rate);
}

const Shape *job_call(Job *job, size_t argument, const Shape *first, const Shape *second)
{
    Estimator *estimator = &job->model->estimator;
    const Expr *term = job->op->arguments.items[argument];
    Work before = estimator->tally.work;
    const Shape *function = estimate_term(estimator, term);
    estimator->tally.work = before;
    size_t count = second ? 2 : 1;
    return estimate_call(estimator, function, (const Shape *[]){first, second}, count, type_result(term->type, count));
}

double job_length(Job *job, double plain)
{
    if (job->is_written)
        job->written->plain_length = plain;
    if (!job->written || !is_set(job->estimate->items))
        return plain;
    return job->estimate->items * (job->written->plain_length > 0 ? plain / job->written->plain_length : 1);
}

static void apply_sizes(Job *job)
{
    ValueFlow values = operator_info(job->op)->values;
    bool makes_values = operator_has(job->op, TRAIT_COST_IN_TAGS) && values != VALUES_PASSED;
    if (makes_values || !job->written || !type_same(job->op->type, job->written->op->type) ||
        fabs(job->load.rate_in - job->written->rate_in) > 1e-9 * job->load.rate_in)
        return;
    Estimate sizes = *job->estimate;
    if (values != VALUES_READ && values != VALUES_ACCUMULATED) /* For others, they describe the state or the input. */
        sizes.items = sizes.keys = NAN;
    job->load.out.shape =
        shape_as_estimated(job->model->pool, job->load.out.shape, &sizes, flow_envelope(job->load.out));
}

/* A table is read on the node that uses it, so what the catalog asks of the table it asks of the operator. */
static void demand_tables(Estimator *estimator, const Operator *op)
{
    OutsideList outsides = outsides_read_by(estimator->program, op);
    vector_each (outside, outsides)
        if ((*outside)->source)
            estimator_demand(estimator, binding_estimate(estimator->bindings, (*outside)->source->origin));
}

/* A microcontroller is given its values, and gives its results, as structs. */
static void spend_on_format(Job *job, double seconds)
{
    job_spend(job, seconds);
    for (Arithmetic core = ARITHMETIC_M0; core < ARITHMETIC_COUNT; core++)
        job->model->estimator.tally.work.surcharges[core] += CALL_LIBRARY - seconds;
}

static void finish(Job *job)
{
    Load *load = &job->load;
    Estimator *estimator = &job->model->estimator;
    double bytes = load->out.shape->bytes, resolution = load->out.resolution;
    if (operator_is_endpoint(job->op))
        spend_on_format(job, job->op->kind == OPERATOR_SOURCE ? READ_EVENT + READ_BYTE * bytes
                                                              : WRITE_EVENT + WRITE_BYTE * bytes);
    load->work = estimator->tally.work;
    if (!operator_has(job->op, TRAIT_COST_IN_TAGS) && is_set(job->estimate->service))
        load->work = (Work){.mean = job->estimate->service, .longest = job->estimate->service};
    load->guesses |= load->work.guessed > 0.5 * load->work.mean ? GUESS_SERVICE : 0;
    estimator_demand(estimator, job->estimate);
    demand_tables(estimator, job->op);
    load->demands = estimator->tally.demands;
    load->event_bytes = bytes + flow_envelope(load->out);
    load->frame_bytes = FRAME_HEADER_BYTES;
    if (resolution > 0) /* A frame's first time is given in full. */
        load->frame_bytes += varint_bytes(ldexp(RECENT_SECONDS / (load->out.offset > 0 ? load->out.offset : resolution),
                                                STAMP_FLAG_BITS)) -
                             flow_envelope(load->out);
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
    if (op->replication && operator_serves_replicas(op)) /* First, because costing it resets the estimator. */
        model_load(model, op->replication->last);
    job.load.out = job.in;
    job.load.out.windows = (OpenWindows){0};
    estimator_reset(&model->estimator);
    model->estimator.envelope = flow_envelope(job.in);
    job.is_written = job.written && !job.written->op;
    if (job.is_written)
        *job.written =
            (Written){op, op->kind == OPERATOR_SOURCE ? set_or(job.estimate->rate, 1) : job.load.rate_in, .keys = 0};
    job_cost(&job);
    if (!op->facts.may_watermark)
        job.load.out.pulse = 0;
    if (operator_serves_replicas(op)) /* No profile could replace these figures. */
        model->estimator.tally.work.guessed = 0;
    apply_sizes(&job);
    job_hold(&job);
    finish(&job);
    return arena_copy(model->pool->arena, &job.load, sizeof job.load);
}

Lack model_lack(const Model *model, const Operator *op)
{
    return library_lacks(model->estimator.program, op,
                         operator_is_endpoint(op) ? binding_uri(model->estimator.bindings, op) : NULL);
}

/* A rule remakes every operator downstream of it, but most of them get the same input as before. So loads are also
 * cached by content. */
const Load *model_load(Model *model, const Operator *op)
{
    const Load *load = table_get_pointer(&model->by_operator, op);
    if (load)
        return load;
    Facts facts = op->inputs.count > 0 ? op->inputs.items[0]->facts : op->facts;
    const uintptr_t identity[] = {
        (uintptr_t)op->origin, (uintptr_t)op->type, (uintptr_t)op->inner, (uintptr_t)op->replication, op->kind,
        op->has_share_of_keys, facts.is_monotone,   facts.may_watermark,  op->facts.may_watermark};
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
    OperatorList operators = graph_operators(program, written);
    vector_each (op, operators)
        table_put_pointer(arena, &model->written, (*op)->origin, arena_new(arena, Written));
    vector_each (vertex, written->vertices)
        model_load(model, vertex->op);
    return model;
}

/* The one that ends a frame is as far past the last event as it has moved while the frame was held. */
static double watermark_bytes(Flow flow, const LinkSpec *link)
{
    if (flow.pulse == 0 || flow.fleet)
        return 0;
    double held = flow.pulse > flow.instants ? fmin(link->batch, 1 / flow.instants) : 0;
    return 1 + varint_bytes(2 * held / NANOSECOND);
}

/* Frames a second that the passing of time alone would call for. */
static double signal_rate(Flow flow, const ClockFacts *clock, const LinkSpec *link)
{
    double marks = clock->grain == NO_GRAIN ? 0 : fmin(flow.pulse, 1 / ((double)clock->grain * NANOSECOND));
    bool needs_contact = flow.is_live && (clock->feeds_timed || (clock->feeds_merge && clock->grain == 1));
    double wanted = fmax(marks, needs_contact ? 1 / (SIO_CONTACT_INTERVAL * NANOSECOND) : 0);
    return flow.fleet ? 0 : fmin(wanted, 1 / fmax(link->batch, SIO_LONE_WATERMARK_INTERVAL * NANOSECOND));
}

/* A library cuts its frames into packets, and does not wake as a process does. */
static Carriage through_pipe(Carriage carriage, double rate, const LinkSpec *link)
{
    enum { PACKET_BYTES = SIO_DATA_START + SIO_CHECKSUM_SIZE + 2 };
    double packets = carriage.frames + carriage.bytes / SIO_MOST_DATA + fmin(carriage.frames, MOST_PIPE_QUESTIONS);
    carriage.bytes += is_set(link->overhead) ? 0 : packets * PACKET_BYTES;
    carriage.sending = rate * PIPE_EVENT + carriage.bytes * PIPE_BYTE + packets * PIPE_PACKET;
    carriage.waking_sender = 0;
    return carriage;
}

Carriage model_carriage(const Load *stream, const ClockFacts *clock, const LinkSpec *link)
{
    double rate = stream->out.rate, bytes = rate * stream->event_bytes;
    double bursts = stream->out.instants > 0 ? stream->out.instants : rate; /* Events of one instant leave together. */
    double frames = fmin(rate, fmax(fmin(bursts, 1 / link->batch), bytes / FRAME_LIMIT_BYTES));
    double frame = set_or(link->overhead, stream->frame_bytes + watermark_bytes(stream->out, link));
    double signals = fmax(signal_rate(stream->out, clock, link) - frames, 0);
    bytes += signals * (set_or(link->overhead, FRAME_HEADER_BYTES) + LONE_WATERMARK_BYTES - frame);
    frames += signals;
    if (stream->out.is_live && !stream->out.fleet && (clock->feeds_timed || clock->feeds_merge))
        bytes += fmin(frames, 1 / (SIO_CONTACT_INTERVAL * NANOSECOND)) * CONTACT_BYTES;
    double each = frames > 0 ? bytes / frames + frame : 0;
    double text = rate * stream->out.shape->text, coding = (bytes - text) * CODE_BYTE + text * COPY_BYTE;
    double effort = set_or(link->effort, 1);
    double receiving = rate * (DECODE_EVENT + stream->out.shape->cells * DECODE_CELL) + coding + frames * RECEIVE_FRAME;
    double acknowledgements = fmax(fmin(frames, MOST_ACKNOWLEDGEMENTS), FEWEST_ACKNOWLEDGEMENTS);
    double senders = stream->out.fleet ? stream->out.fleet->fleet : 1;
    if (stream->out.fleet) /* Few frames share an acknowledgement, and a silent device needs its heartbeat. */
        receiving = senders * (receiving + acknowledgements * SEND_FRAME);
    Carriage carriage = {
        .frames = frames,
        .bytes = bytes + frames * frame,
        .sending = effort * (rate * ENCODE_EVENT + coding + frames * SEND_FRAME),
        .receiving = effort * receiving,
        .waking_sender = effort * acknowledgements * WAKE_SECONDS,
        .waking_receiver = effort * senders * (frames + acknowledgements) * WAKE_SECONDS,
        .delay = link->latency + link->batch + effort * (SEND_FRAME + RECEIVE_FRAME),
        .connectors = link->broker ? 1U << uri_connector(link->broker) : 0,
        .transmission = each / set_or(link->bandwidth, INFINITY),
    };
    return link->is_pipe ? through_pipe(carriage, rate, link) : carriage;
}
