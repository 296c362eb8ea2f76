#include "compiler/place/problem.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/graph/replicas.h"

bool edge_can_be_cut(const Graph *graph, size_t producer, size_t consumer)
{
    const Operator *op = graph->vertices.items[producer].op;
    if (op->kind == OPERATOR_SPLIT || (operator_is_in_replica(op) && op->kind != OPERATOR_LEAVE))
        return false;
    return !op->type->has_function && !(op->kind == OPERATOR_SOURCE && graph_is_part_of_source(graph, consumer));
}

static size_t machine_count(const Problem *problem, const bool *may_use)
{
    const Network *network = problem->network;
    size_t count = 0;
    for (size_t group = 0; (group = network_next_allowed(network, may_use, group)) < network->groups.count; group++)
        count += network->groups.items[group].count;
    return count;
}

static bool has_machine(const Problem *problem, const bool *may_use)
{
    return memchr(may_use, true, problem->network->groups.count);
}

static void allow_by_demands(const Problem *problem, const PlacementTask *task, bool *may_use)
{
    const Network *network = problem->network;
    const Operator *op = problem->graph->vertices.items[task - problem->tasks].op;
    bool is_in_replica = operator_is_in_replica(op);
    memset(may_use, true, network->groups.count);
    for (size_t group = 0; (is_in_replica || task->load->demands.count) && group < network->groups.count; group++) {
        may_use[group] =
            !is_in_replica || network->kinds.items[network->groups.items[group].kind].name == op->replication->pool;
        vector_each (demand, task->load->demands)
            may_use[group] &= network_satisfies(network, &network->groups.items[group], *demand);
    }
}

static bool reaches(const Network *network, size_t from, size_t to)
{
    return network
               ->distances[network->groups.items[from].kind * network->kinds.count + network->groups.items[to].kind] >
           0;
}

/* Keeps, for one end of an edge, only the groups that go with some group of the other end. */
static void narrow(Problem *problem, size_t producer, size_t consumer, bool narrows_consumer)
{
    const Network *network = problem->network;
    bool *own = problem->tasks[narrows_consumer ? consumer : producer].may_use;
    const bool *other = problem->tasks[narrows_consumer ? producer : consumer].may_use;
    size_t far[network->groups.count], far_count = 0;
    for (size_t group = 0; (group = network_next_allowed(network, other, group)) < network->groups.count; group++)
        far[far_count++] = group;
    far_count = edge_can_be_cut(problem->graph, producer, consumer) ? far_count : 0;
    for (size_t group = 0; (group = network_next_allowed(network, own, group)) < network->groups.count; group++) {
        bool is_supported = other[group];
        for (size_t index = 0; !is_supported && index < far_count; index++)
            is_supported = narrows_consumer ? reaches(network, far[index], group) : reaches(network, group, far[index]);
        own[group] &= is_supported;
    }
}

static const char *group_names(const Problem *problem, const bool *may_use)
{
    const Network *network = problem->network;
    Text text = {.arena = network->context->arena};
    for (size_t index = 0; index < network->groups.count; index++) {
        const Group *group = &network->groups.items[index];
        if (may_use[index])
            text_format(&text, "%s`%s`", text.size ? " or " : "",
                        group->member ? network_member_name(network, group->kind, group->member)
                                      : network->kinds.items[group->kind].name);
    }
    return text_string(&text);
}

/* Where the catalog restricts this operator; else where it lists the links. */
static Span demand_span(const Problem *problem, size_t vertex)
{
    vector_each (demand, problem->tasks[vertex].load->demands)
        return (*demand)->node ? (*demand)->node->span : (*demand)->needs.items[0]->span;
    const Catalog *catalog = problem->network->catalog;
    return catalog->links.count > 0 ? catalog->links.items[0].from->span
                                    : problem->graph->vertices.items[vertex].op->origin->span;
}

static void explain_edge(Program *program, const Problem *problem, size_t producer, size_t consumer, const bool *wanted)
{
    Context *context = program->context;
    const Operator *source = problem->graph->vertices.items[producer].op;
    const char *first = operator_name(program, source);
    const char *second = operator_name(program, problem->graph->vertices.items[consumer].op);
    const char *from = group_names(problem, problem->tasks[producer].may_use), *to = group_names(problem, wanted);
    if (edge_can_be_cut(problem->graph, producer, consumer)) {
        Diagnostic *error = report_error(context, demand_span(problem, consumer),
                                         "there is no route from %s, where `%s` can run, to %s, where `%s` must", from,
                                         first, to, second);
        report_hint(context, error, "add a link; each goes one way, from `from` to `to`");
        return;
    }
    Diagnostic *error =
        report_error(context, demand_span(problem, consumer),
                     "`%s` must run on %s, but cannot be parted from `%s` on %s", second, to, first, from);
    report_note(context, error, (Span){0}, "%s",
                source->type->has_function ? "the events between them hold functions, which no link can carry"
                                           : "a streamTimed directly on a source is part of that source");
}

/* What runs once for each device runs on the device, and nothing else does. */
static void allow_by_fleet(const Problem *problem, const PlacementTask *task)
{
    const Network *network = problem->network;
    const NodeSpec *fleet = task->load->out.fleet;
    for (size_t group = 0; network->has_fleet && group < network->groups.count; group++) {
        const NodeSpec *node = &network->kinds.items[network->groups.items[group].kind];
        task->may_use[group] &= fleet ? node->name == fleet->name : node->fleet == 0;
    }
}

static void explain_fleet(Program *program, const Problem *problem, size_t vertex)
{
    Context *context = program->context;
    const PlacementTask *task = &problem->tasks[vertex];
    const char *name = operator_name(program, problem->graph->vertices.items[vertex].op);
    allow_by_demands(problem, task, task->may_use);
    Diagnostic *error = report_error(
        context, demand_span(problem, vertex), "`%s` runs %s, so it cannot be on %s", name,
        task->load->out.fleet ? arena_format(context->arena, "on each device of `%s`", task->load->out.fleet->name)
                              : "once for all devices",
        group_names(problem, task->may_use));
    report_hint(
        context, error,
        "a fleet runs its own sources, and all that follows them up to a `streamGather`; other nodes run the rest");
}

/* False if that leaves it no machine. */
static bool allow_by_library(Program *program, Model *model, const Problem *problem, size_t vertex, bool explain)
{
    const Network *network = problem->network;
    PlacementTask *task = &problem->tasks[vertex];
    const Operator *op = problem->graph->vertices.items[vertex].op;
    if (!network->has_library)
        return true;
    task->code = code_size_of(model, op);
    Lack lack = model_lack(model, op);
    const char *names = explain && lack.problem ? group_names(problem, task->may_use) : NULL;
    for (size_t group = 0; lack.problem && group < network->groups.count; group++)
        task->may_use[group] &= !network->kinds.items[network->groups.items[group].kind].is_library;
    if (names && !has_machine(problem, task->may_use))
        report_error(program->context, demand_span(problem, vertex), "`%s` cannot run on %s: it %s",
                     operator_name(program, op), names, lack.problem)
            ->hint = lack.remedy;
    return has_machine(problem, task->may_use);
}

static bool find_machines(Program *program, Model *model, Problem *problem, size_t vertex, bool explain)
{
    size_t count = problem->network->groups.count;
    PlacementTask *task = &problem->tasks[vertex];
    allow_by_demands(problem, task, task->may_use);
    if (!has_machine(problem, task->may_use)) {
        if (explain)
            report_error(program->context, demand_span(problem, vertex),
                         "no one node meets the `node` and `needs` of `%s` and the functions that it calls",
                         operator_name(program, problem->graph->vertices.items[vertex].op));
        return false;
    }
    allow_by_fleet(problem, task);
    if (!has_machine(problem, task->may_use)) {
        if (explain)
            explain_fleet(program, problem, vertex);
        return false;
    }
    if (!allow_by_library(program, model, problem, vertex, explain))
        return false;
    vector_each (input, problem->graph->vertices.items[vertex].inputs) {
        bool wanted[count];
        memcpy(wanted, task->may_use, sizeof wanted);
        narrow(problem, *input, vertex, true);
        if (!has_machine(problem, task->may_use)) {
            if (explain)
                explain_edge(program, problem, *input, vertex, wanted);
            return false;
        }
    }
    return true;
}

static void find_downstream(Arena *arena, Problem *problem)
{
    size_t count = problem->graph->vertices.count, words = count / 64 + 1;
    for (size_t vertex = count; vertex-- > 0;) {
        uint64_t *bits = problem->tasks[vertex].downstream = arena_array(arena, uint64_t, words);
        vector_each (consumer, problem->graph->vertices.items[vertex].consumers) {
            bits[*consumer / 64] |= (uint64_t)1 << (*consumer % 64);
            for (size_t word = 0; word < words; word++)
                bits[word] |= problem->tasks[*consumer].downstream[word];
        }
    }
}

static void add_steps(Problem *problem, size_t vertex, bool *is_placed)
{
    const Vertex *own = &problem->graph->vertices.items[vertex];
    PlacementStep *steps = problem->steps.items;
    steps[problem->steps.count++] = (PlacementStep){(uint32_t)vertex, STEP_PLACES};
    is_placed[vertex] = true;
    vector_each (consumer, own->consumers)
        if (is_placed[*consumer] && edge_can_be_cut(problem->graph, vertex, *consumer))
            steps[problem->steps.count++] = (PlacementStep){(uint32_t)vertex, (uint32_t)*consumer};
    vector_each (input, own->inputs)
        if (is_placed[*input] && edge_can_be_cut(problem->graph, *input, vertex))
            steps[problem->steps.count++] = (PlacementStep){(uint32_t)*input, (uint32_t)vertex};
    if (own->op->kind == OPERATOR_SHARE && !is_placed[own->inputs.items[0]]) /* The others then have no choice. */
        add_steps(problem, own->inputs.items[0], is_placed);
}

/* What has no choice goes first, and the rest from the sinks upstream, so that each cut is paid for when it is made. */
static void order_steps(Arena *arena, Problem *problem)
{
    size_t count = problem->graph->vertices.count;
    bool *is_placed = arena_array(arena, bool, count);
    problem->steps.capacity = count + problem->edge_count;
    problem->steps.items = arena_array(arena, PlacementStep, problem->steps.capacity);
    for (size_t vertex = count; vertex-- > 0;) {
        vector_each (input, problem->graph->vertices.items[vertex].inputs)
            narrow(problem, *input, vertex, false);
        problem->tasks[vertex].is_fixed = machine_count(problem, problem->tasks[vertex].may_use) == 1;
        if (problem->tasks[vertex].is_fixed && !is_placed[vertex])
            add_steps(problem, vertex, is_placed);
    }
    for (size_t vertex = count; vertex-- > 0;)
        if (!is_placed[vertex])
            add_steps(problem, vertex, is_placed);
}

static void weigh_replica(Problem *problem, size_t leave)
{
    const Vertex *vertices = problem->graph->vertices.items;
    for (size_t vertex = leave; operator_is_in_replica(vertices[vertex].op);
         vertex = vertices[vertex].inputs.items[0]) {
        const Load *load = problem->tasks[vertex].load;
        problem->tasks[leave].replica_work += load->rate_in * load->work.mean;
        problem->tasks[leave].replica_memory += problem->tasks[vertex].footprint.placed;
    }
}

Problem *problem_create(Program *program, Model *model, Network *network, const Variant *variant, bool explain)
{
    Arena *arena = program->context->arena;
    const Graph *graph = variant->graph;
    size_t count = graph->vertices.count, groups = network->groups.count;
    Problem *problem = arena_new(arena, Problem);
    *problem = (Problem){network, variant, .graph = graph, .tasks = arena_array(arena, PlacementTask, count),
                         .is_chain = true};
    bool *may_use = arena_array(arena, bool, count *groups);
    const ClockFacts *clocks = clock_facts(arena, graph, false);
    for (size_t index = 0; index < count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        const Load *load = model_load(model, vertex->op);
        problem->tasks[index] =
            (PlacementTask){load,
                            footprint_of(model, graph, index),
                            &clocks[index],
                            vertex->op->kind == OPERATOR_SOURCE || graph_is_part_of_source(graph, index),
                            vertex->op->kind == OPERATOR_SINK,
                            .may_use = may_use + index * groups};
        problem->work += load->rate_in * load->work.mean;
        problem->edge_count += vertex->inputs.count;
        problem->is_chain &= index == 0 || (vertex->inputs.count == 1 && vertex->inputs.items[0] == index - 1);
        if (vertex->op->kind == OPERATOR_LEAVE)
            weigh_replica(problem, index);
        if (!find_machines(program, model, problem, index, explain))
            return NULL;
    }
    if (!problem->is_chain)
        find_downstream(arena, problem);
    order_steps(arena, problem);
    return problem;
}
