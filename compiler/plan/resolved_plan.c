#include "compiler/plan/resolved_plan.h"

const char *const limit_names[LIMIT_COUNT] = {"utilisation", "bandwidth", "memory", "latency", "flash"};

typedef struct {
    Program *program;
    Arena *arena;
    Model *model;
    Board board;
    const Placement *placement;
    ResolvedPlan *resolved;
    const Operator **copies; /* For each vertex of the variant. */
    const Operator **relays; /* For each hop: what passes its stream on, where it ends. */
    Table machines;          /* From each operator to where its machine is written. */
    size_t *node_of_machine; /* Plus one; 0 until it has a node. */
} Builder;

static const Operator *add_operator(Builder *builder, Operator op, const uint16_t *machine)
{
    const Operator *made = operator_make(builder->program, op);
    table_put_pointer(builder->arena, &builder->machines, made, machine);
    return made;
}

static bool is_passed_on(const Builder *builder, const Hop *arrival)
{
    const Hop *hops = placement_hops(&builder->board, builder->placement);
    for (size_t index = 0; index < builder->placement->hop_count; index++)
        if (hops[index].stream == arrival->stream && hops[index].from == arrival->to)
            return true;
    return false;
}

/* The operator from which those on that machine take a stream. */
static const Operator *supplier(Builder *builder, size_t stream, size_t machine)
{
    const Hop *arrival = placement_arrival(&builder->board, builder->placement, stream, machine);
    if (!arrival)
        return builder->copies[stream];
    const Operator *input = supplier(builder, stream, arrival->from);
    if (!is_passed_on(builder, arrival))
        return input;
    const Operator **relay = &builder->relays[arrival - placement_hops(&builder->board, builder->placement)];
    if (!*relay) {
        Operator op = {.kind = OPERATOR_RELAY, .type = input->type};
        vector_push(builder->arena, &op.inputs, input);
        *relay = add_operator(builder, op, &arrival->to);
    }
    return *relay;
}

static const Graph *with_relays(Builder *builder)
{
    const Graph *graph = builder->board.problem->graph;
    const uint16_t *machines = placement_machines(&builder->board, builder->placement);
    Table copies = {0};
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        Operator op = *graph->vertices.items[vertex].op;
        op.inputs = (OperatorList){0};
        vector_each (input, graph->vertices.items[vertex].inputs)
            vector_push(builder->arena, &op.inputs, supplier(builder, *input, machines[vertex]));
        builder->copies[vertex] = add_operator(builder, op, &machines[vertex]);
        table_put_pointer(builder->arena, &copies, graph->vertices.items[vertex].op, builder->copies[vertex]);
    }
    OperatorList sinks = {0};
    vector_each (sink, graph->sinks)
        vector_push(builder->arena, &sinks, table_get_pointer(&copies, *sink));
    return graph_from_sinks(builder->program, sinks);
}

/* The lowest that neither a pin nor an earlier node has taken. */
static size_t free_member(const Builder *builder, size_t kind)
{
    const Network *network = builder->board.network;
    for (size_t number = 1;; number++) {
        bool is_taken = false;
        vector_each (group, network->groups)
            is_taken |= group->kind == kind && group->member == number;
        vector_each (node, builder->resolved->nodes)
            is_taken |= node->spec == &network->kinds.items[kind] && node->member == number;
        if (!is_taken)
            return number;
    }
}

static void note_breach(Builder *builder, Limit limit, size_t index, double value, double most)
{
    if (limit_excess(value, most) > 0)
        vector_push(builder->arena, &builder->resolved->breaches, (Breach){limit, index, value, most});
}

static size_t node_for(Builder *builder, size_t machine)
{
    if (builder->node_of_machine[machine] > 0)
        return builder->node_of_machine[machine] - 1;
    const Network *network = builder->board.network;
    const Group *group = network_group(network, machine);
    const Usage *usage = &builder->placement->usages[machine];
    PlannedNode node = {.spec = network_node(network, machine),
                        .utilisation = usage_utilisation(usage),
                        .memory = usage->memory,
                        .flash = usage->flash};
    node.waking = node.utilisation - usage->utilisation;
    node.member = node.spec->count == 0 || group->member > 0 ? group->member : free_member(builder, group->kind);
    node.name = network_member_name(network, group->kind, node.member);
    size_t index = builder->resolved->nodes.count;
    vector_push(builder->arena, &builder->resolved->nodes, node);
    note_breach(builder, LIMIT_UTILISATION, index, node.utilisation, builder->board.require->utilisation);
    note_breach(builder, LIMIT_MEMORY, index, node.memory, node.spec->memory);
    note_breach(builder, LIMIT_FLASH, index, node.flash, node.spec->flash);
    builder->node_of_machine[machine] = index + 1;
    return index;
}

static void add_hop(Builder *builder, const Hop *hop)
{
    ResolvedPlan *resolved = builder->resolved;
    size_t from = node_for(builder, hop->from), to = node_for(builder, hop->to), index = 0;
    const LinkSpec *spec = network_link(builder->board.network, hop->from, hop->to);
    while (index < resolved->links.count &&
           (resolved->links.items[index].from != from || resolved->links.items[index].to != to))
        index++;
    if (index == resolved->links.count)
        vector_push(builder->arena, &resolved->links,
                    (PlannedLink){from, to, spec, .limit = network_bandwidth(builder->board.network, spec)});
    PlacementTask *task = &builder->board.problem->tasks[hop->stream];
    const Carriage *carriage = task_carriage(task, spec);
    resolved->links.items[index].rate += task->load->out.rate;
    resolved->links.items[index].frames += carriage->frames;
    resolved->links.items[index].bytes += carriage->bytes;
    resolved->nodes.items[from].link_utilisation += carriage->sending / resolved->nodes.items[from].spec->speed;
    resolved->nodes.items[to].link_utilisation += carriage->receiving / resolved->nodes.items[to].spec->speed;
}

static void add_links(Builder *builder)
{
    const Hop *hops = placement_hops(&builder->board, builder->placement);
    for (size_t vertex = 0; vertex < builder->board.problem->graph->vertices.count; vertex++)
        for (size_t index = 0; index < builder->placement->hop_count; index++)
            if (hops[index].stream == vertex)
                add_hop(builder, &hops[index]);
    for (size_t index = 0; index < builder->resolved->links.count; index++)
        note_breach(builder, LIMIT_BANDWIDTH, index, builder->resolved->links.items[index].bytes,
                    builder->resolved->links.items[index].limit);
}

static void add_load(PlanStage *stage, const Load *load, const PlannedNode *node)
{
    double utilisation = model_seconds(node->spec, load->work, load->rate_in * load->work.mean);
    stage->output = load;
    stage->utilisation += utilisation;
    stage->queue += utilisation * queueing_factor(node->utilisation);
}

static void add_stages(Program *program, Model *model, ResolvedPlan *resolved)
{
    Arena *arena = program->context->arena;
    const Graph *graph = resolved->graph;
    size_t *stage_of = arena_array(arena, size_t, graph->vertices.count);
    const ClockFacts *clocks = clock_facts(arena, graph, false);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        const Load *load = model_load(model, vertex->op);
        if (graph_is_part_of_source(graph, index)) {
            stage_of[index] = stage_of[vertex->inputs.items[0]];
        } else {
            const char *name = vertex->op->endpoint ? vertex->op->endpoint : operator_name(program, vertex->op);
            PlanStage stage = {name, vertex->op, resolved->node_of[index], .rate_in = load->rate_in,
                               .guesses = load->guesses};
            vector_each (input, vertex->inputs)
                vector_push(arena, &stage.inputs, stage_of[*input]);
            stage_of[index] = resolved->stages.count;
            vector_push(arena, &resolved->stages, stage);
        }
        add_load(&resolved->stages.items[stage_of[index]], load, &resolved->nodes.items[resolved->node_of[index]]);
        resolved->stages.items[stage_of[index]].clock = &clocks[index];
        Footprint footprint = footprint_of(model, graph, index);
        bool is_sent =
            vertex->consumers.count > 0 && resolved->node_of[vertex->consumers.items[0]] != resolved->node_of[index];
        resolved->stages.items[stage_of[index]].memory +=
            footprint_on(footprint, resolved->nodes.items[resolved->node_of[index]].spec) +
            (is_sent ? footprint.unfolded : 0);
    }
}

const ResolvedPlan *resolved_plan_make(Program *program, Model *model, const Plan *plan)
{
    Arena *arena = program->context->arena;
    ResolvedPlan *resolved = arena_new(arena, ResolvedPlan);
    Builder builder = {program, arena, model, .resolved = resolved};
    builder.placement = plan_replay(arena, plan, &builder.board);
    builder.copies = arena_array(arena, const Operator *, plan->problem->graph->vertices.count);
    builder.relays = arena_array(arena, const Operator *, builder.placement->hop_count);
    builder.node_of_machine = arena_array(arena, size_t, builder.board.network->group_of.count);
    resolved->plan = plan;
    resolved->graph = with_relays(&builder);
    resolved->node_of = arena_array(arena, size_t, resolved->graph->vertices.count);
    for (size_t index = 0; index < resolved->graph->vertices.count; index++) {
        const uint16_t *machine = table_get_pointer(&builder.machines, resolved->graph->vertices.items[index].op);
        resolved->node_of[index] = node_for(&builder, *machine);
    }
    add_links(&builder);
    note_breach(&builder, LIMIT_LATENCY, 0, plan->score.objectives[OBJECTIVE_LATENCY], builder.board.require->latency);
    add_stages(program, model, resolved);
    return resolved;
}

const ResolvedPlan *resolved_plan_unplaced(Program *program, Model *model, const Graph *graph)
{
    Arena *arena = program->context->arena;
    ResolvedPlan *resolved = arena_new(arena, ResolvedPlan);
    NodeSpec *spec = arena_new(arena, NodeSpec);
    *spec = node_spec_default("");
    resolved->graph = graph;
    resolved->node_of = arena_array(arena, size_t, graph->vertices.count);
    vector_push(arena, &resolved->nodes, (PlannedNode){.name = "", .spec = spec});
    add_stages(program, model, resolved);
    return resolved;
}
