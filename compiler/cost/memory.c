#include "compiler/cost/memory.h"

#include "compiler/cost/job.h"
#include "compiler/graph/clocks.h"
#include "compiler/graph/uri.h"
#include "compiler/rewrite/summary.h"
#include "runtime/event_time/merge_watch.h"
#include "runtime/format/source_reader.h"

/* A function of a list makes a few more, as it maps or sorts it. */
static const double WORKING_COPIES = 4;

enum { STAMP_MEMORY = 16, QUEUED_MEMORY = 64 }; /* Beside a value: its time in a window, and its times in a queue. */
enum { LEAST_ROOM = 4 };                        /* Of a list that has grown, in items. */
enum { ROLLING_MEMORY = 32 };                   /* Of one rolling aggregate, for each value. */
enum { SOURCE_MEMORY = 400 * 1000, SINK_MEMORY = 100 * 1000 };

static const double KILOBYTE = 1000;

double queue_memory(double events, const Shape *value)
{
    return QUEUE_ROOM * events * (QUEUED_MEMORY + value->memory);
}

/* Only lists, texts and tables have room to grow into. */
double state_memory(const Shape *state)
{
    return state->cells > 0 ? LIST_ROOM * state->memory : state->memory;
}

/* Windows */

void job_hold_windows(Job *job, const Shape *list, double panes)
{
    Gathering gathering = window_gathering(job->op);
    bool overlaps = operator_maker_has(job->op, IS_OVERLAPPING) || gathering == GATHERS_LIST;
    job->load.memory = overlaps ? QUEUE_ROOM * (list->memory + list->number * STAMP_MEMORY) : LIST_ROOM * list->memory;
    job->load.out.windows =
        (OpenWindows){.gathering = gathering,
                      .may_roll = window_may_roll(job->op),
                      .memory = job->load.memory,
                      .count = 1,
                      .length = list->number,
                      .totals = overlaps ? QUEUE_ROOM * (fmin(panes, list->number) + LEAST_ROOM) : 1};
}

/* Where the list is in the values of a window, or of the streamByKey operators around one. */
static IndexList path_to_list(Arena *arena, const Type *type)
{
    IndexList path = {0};
    for (; type->kind != TYPE_LIST; type = type->parts.items[vector_last(path)])
        vector_push(arena, &path, type->kind == TYPE_TUPLE ? 1 : type_field_index(type, "values"));
    return path;
}

/* A total that is a list or a table may hold as much as the window would. */
static void fold_windows(Job *job)
{
    Program *program = job->model->estimator.program;
    ShapePool *pool = job->model->pool;
    OpenWindows windows = job->in.windows;
    Summarised found;
    if (windows.gathering == GATHERS_LIST || !operator_is_map(job->op))
        return;
    const Expr *function = job->op->arguments.items[0];
    IndexList path = path_to_list(pool->arena, job->op->inputs.items[0]->type);
    if (!summary_find(program, function, path, windows.gathering == GATHERS_QUEUE ? SUMMARY_COMBINED : SUMMARY_FOLDED,
                      &found)) {
        if (windows.may_roll && summary_find(program, function, path, SUMMARY_ROLLING, &found))
            job->load.memory += windows.count * windows.length * QUEUE_ROOM * ROLLING_MEMORY * (double)found.count;
        return;
    }
    const Shape *total = shape_with_length(pool, shape_of_type(pool, found.type), SHAPE_LIST, windows.length);
    const Shape *empty = shape_with_length(pool, shape_with_length(pool, total, SHAPE_LIST, 0), SHAPE_TABLE, 0);
    total = shape_with_length(pool, total, SHAPE_TABLE, windows.length);
    double each = windows.totals * (STAMP_MEMORY + empty->memory) +
                  fmin(windows.totals, QUEUE_ROOM) * LIST_ROOM * (total->memory - empty->memory);
    job->load.folds = true;
    job->load.saved_by_folding = fmax(windows.memory - windows.count * each, 0);
    job->load.memory += fmax(windows.count * each - windows.memory, 0);
}

/* Merges and sorting */

/* An input that can wait is left unread once its queue is long, but may by then have been given one more read. */
static double events_read_ahead(const Load *input)
{
    return input->out.is_live ? input->out.rate * (double)SIO_MERGE_PATIENCE * NANOSECOND
                              : SIO_MANY_WAITING + SIO_READ_SIZE / fmax(input->event_bytes, 2);
}

static void hold_to_the_end(Job *job, Flow flow)
{
    job->load.growth = GROWTH_WAITING;
    job->load.memory += queue_memory(flow.rate * HORIZON_SECONDS, flow.shape);
}

/* Each input waits for the one that lags most. Events with no times wait for the end of the inputs before them, which
 * never comes if those have the same source. */
static void hold_inputs(Job *job)
{
    bool is_keyed = job->in.is_keyed, merges = operator_merges(job->op);
    double lag = 0;
    vector_each (input, job->op->inputs)
        lag = fmax(lag, model_load(job->model, *input)->out.lag);
    vector_each (input, job->op->inputs) {
        const Load *load = model_load(job->model, *input);
        Flow flow = load->out;
        double events = flow.rate * (lag - flow.lag) + 1 + (is_keyed ? 0 : events_read_ahead(load));
        job->load.memory += queue_memory(events, flow.shape);
        job->load.buffers += is_keyed ? 0 : queue_memory(events_read_ahead(load), flow.shape);
        if (merges && input > job->op->inputs.items && flow.source && flow.source == job->in.source && !flow.resolution)
            hold_to_the_end(job, flow);
        job->load.out.source = flow.source == job->load.out.source ? flow.source : NULL;
        job->load.out.is_live |= flow.is_live;
    }
    job->load.out.lag = lag;
}

static void hold_for_sorting(Job *job)
{
    if (job->op->inputs.items[0]->facts.may_watermark) {
        job->load.memory += queue_memory(job->in.rate * job->in.lag, job->in.shape);
    } else {
        hold_to_the_end(job, job->in);
        job->load.out.lag = HORIZON_SECONDS;
    }
}

/* Endpoints */

double library_memory(unsigned connectors)
{
    double memory = 0;
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++)
        memory += connectors >> connector & 1 ? sio_connector_traits(connector)->library_kb * KILOBYTE : 0;
    return memory;
}

/* Of the sources, only one with partitions is read far ahead. */
static void hold_buffers(Job *job)
{
    const char *uri = binding_uri(job->model->estimator.bindings, job->op);
    bool is_sink = job->op->kind == OPERATOR_SINK;
    SioConnectorId connector = uri_connector(uri);
    job->load.buffers = is_sink ? SINK_MEMORY : SOURCE_MEMORY;
    job->load.memory += job->load.buffers;
    if (connector == SIO_CONNECTOR_COUNT)
        return;
    if (is_sink && sio_path_is_file_set(uri_local_path(uri)))
        connector = SIO_CONNECTOR_file_set;
    const SioConnectorTraits *traits = sio_connector_traits(connector);
    job->load.memory += is_sink || traits->has_partitions ? traits->buffer_kb * KILOBYTE : 0;
    job->load.connectors = 1U << connector;
}

void job_hold(Job *job)
{
    const Operator *op = job->op;
    if (operator_is_endpoint(op))
        hold_buffers(job);
    if (op->inputs.count > 1 && !operator_has(op, TRAIT_SERVES_REPLICAS))
        hold_inputs(job);
    if (operator_needs_order(op) && !op->inputs.items[0]->facts.is_monotone)
        hold_for_sorting(job);
    fold_windows(job);
    if (op->kind == OPERATOR_SINK || (op->arguments.count > 0 && !op->inner && !operator_is_window(op)))
        job->load.working += WORKING_COPIES * fmax(job->in.shape->memory, job->load.out.shape->memory);
}

/* The operator that folds this vertex's windows, if there is one. */
static const Load *folder_of(Model *model, const Graph *graph, size_t vertex)
{
    const Vertex *own = &graph->vertices.items[vertex];
    if (own->consumers.count != 1 || !(own->op->inner || operator_is_window(own->op)))
        return NULL;
    const Load *next = model_load(model, graph->vertices.items[own->consumers.items[0]].op);
    return next->folds ? next : NULL;
}

Footprint footprint_of(Model *model, const Graph *graph, size_t vertex)
{
    const Vertex *own = &graph->vertices.items[vertex];
    const Load *load = model_load(model, own->op), *folder = folder_of(model, graph, vertex);
    bool is_folding = own->inputs.count > 0 && folder_of(model, graph, own->inputs.items[0]);
    double saved = folder ? folder->saved_by_folding : 0;
    return (Footprint){
        load->memory - saved + (is_folding ? 0 : load->working), saved + WORKING_COPIES * load->event_bytes,
        (folder ? folder->working : 0) + WORKING_COPIES * (load->event_bytes + load->out.shape->memory), load->buffers};
}

/* Only one key is worked on at a time. */
void job_hold_for_keys(Job *job, size_t vertex, double keys)
{
    const Graph *inner = job->op->inner;
    const Load *load = job->load.inner[vertex];
    IndexList inputs = inner->vertices.items[vertex].inputs;
    double working = inputs.count > 0 && folder_of(job->model, inner, inputs.items[0]) ? 0 : load->working;
    job->load.memory += keys * (footprint_of(job->model, inner, vertex).placed - working);
    job->load.working += working;
}
