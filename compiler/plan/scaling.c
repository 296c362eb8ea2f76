#include "compiler/plan/scaling.h"

#include "compiler/plan/explain.h"

/* The count that the load calls for leaves out what the replicas' own machines and frames take, so more are tried. */
static const size_t spare_replicas[] = {0, 1, 2, 4, 8, 16};

typedef struct {
    Planner *planner;
    const Problem *problem; /* Of a variant without replicas. */
    size_t pool;            /* A kind of node. */
    double members;         /* As many as it may use. */
} Scaler;

static const Vertex *vertex_of(const Scaler *scaler, size_t vertex)
{
    return &scaler->problem->graph->vertices.items[vertex];
}

/* By its pins and needs, and the routes to its neighbours. A pin to one member of a pool rules out the pool. */
static bool may_run_on(const Scaler *scaler, size_t vertex, size_t kind, bool must_be_many)
{
    const Network *network = scaler->problem->network;
    for (size_t group = 0; group < network->groups.count; group++)
        if (network->groups.items[group].kind == kind && scaler->problem->tasks[vertex].may_use[group] &&
            !(must_be_many && network->groups.items[group].member > 0))
            return true;
    return false;
}

/* The least share of a node of that kind that it takes to receive a stream, or to send it. */
static double link_load(const Scaler *scaler, size_t stream, size_t kind, bool receives)
{
    const Network *network = scaler->problem->network;
    size_t count = network->kinds.count;
    double least = INFINITY;
    for (size_t other = 0; other < count; other++) {
        const LinkSpec *link = network->links[receives ? other * count + kind : kind * count + other];
        if (!link)
            continue;
        Carriage carriage = model_carriage(scaler->problem->tasks[stream].load, link);
        least = fmin(least, receives ? carriage.receiving : carriage.sending);
    }
    return isfinite(least) ? least / network->kinds.items[kind].speed : 0;
}

/* How many nodes of a kind the operators from `first` to `last` would fill. Their links count only once they fill half
 * a node themselves, since lighter work can stay beside its input. */
static double nodes_filled(const Scaler *scaler, size_t first, size_t last, size_t kind)
{
    const NodeSpec *node = &scaler->problem->network->kinds.items[kind];
    double limit = scaler->planner->catalog->require.utilisation, utilisation = 0, memory = 0;
    size_t input = vertex_of(scaler, first)->inputs.items[0];
    for (size_t vertex = last; vertex != input; vertex = vertex_of(scaler, vertex)->inputs.items[0]) {
        const Load *load = scaler->problem->tasks[vertex].load;
        utilisation += model_seconds(node, load->work, load->rate_in * load->work.mean);
        memory += load->memory;
    }
    if (utilisation > limit / 2)
        utilisation += link_load(scaler, input, kind, true) + link_load(scaler, last, kind, false);
    return fmax(utilisation / limit, memory / fmax(node->memory - NODE_MEMORY - 2 * CHANNEL_MEMORY, 1));
}

static bool fits_no_node(const Scaler *scaler, size_t vertex)
{
    for (size_t kind = 0; kind < scaler->problem->network->kinds.count; kind++)
        if (may_run_on(scaler, vertex, kind, false) && nodes_filled(scaler, vertex, vertex, kind) <= 1)
            return false;
    return true;
}

/* Stateless operators stay with the one before them, which saves a link and lets windows be aggregated incrementally.
 * There are no stages if the pool or the keys are too few for one of them. */
static ReplicationList choose_stages(const Scaler *scaler, size_t spare)
{
    const Problem *problem = scaler->problem;
    ReplicationList stages = {0};
    bool *is_free = arena_array(scaler->planner->arena, bool, problem->graph->vertices.count);
    for (size_t vertex = 0; vertex < problem->graph->vertices.count; vertex++)
        is_free[vertex] = may_run_on(scaler, vertex, scaler->pool, true);
    for (size_t first = 0; first < problem->graph->vertices.count; first++) {
        if (!is_free[first] || !graph_can_replicate(problem->graph, first) || !fits_no_node(scaler, first))
            continue;
        size_t last = graph_stage_end(problem->graph, first, is_free);
        Replication stage = {vertex_of(scaler, first)->op, vertex_of(scaler, last)->op,
                             .pool = problem->network->kinds.items[scaler->pool].name};
        double count = fmax(ceil(nodes_filled(scaler, first, last, scaler->pool)), 2) + (double)spare;
        if (count > scaler->members || stage.last->type->has_function ||
            (replication_is_keyed(&stage) && count > problem->tasks[first].load->keys))
            return (ReplicationList){0};
        stage.count = (size_t)count;
        vector_push(scaler->planner->arena, &stages, stage);
        for (; last != first; last = vertex_of(scaler, last)->inputs.items[0])
            is_free[last] = false;
    }
    return stages;
}

/* The nearest plan's variant has dealt with the other limits as well as any can. */
static ProblemList problems_to_scale(Planner *planner)
{
    ProblemList problems = {0};
    vector_push(planner->arena, &problems, planner->searched.items[0]);
    if (planner->outcome.plans.items[0].problem != problems.items[0])
        vector_push(planner->arena, &problems, planner->outcome.plans.items[0].problem);
    return problems;
}

static void add_problem(Scaler *scaler, const Catalog *catalog, size_t spare, ProblemList *problems)
{
    Planner *planner = scaler->planner;
    ReplicationList stages = choose_stages(scaler, spare);
    size_t most = planner->network->most;
    vector_each (stage, stages)
        most += stage->count;
    if (stages.count == 0)
        return;
    Variant *variant = arena_copy(planner->arena, scaler->problem->variant, sizeof *variant);
    variant->graph = graph_replicate(planner->program, variant->graph, stages);
    Network *network = network_create(planner->program->context, catalog, most);
    Problem *problem = problem_create(planner->program, planner->model, network, variant, false);
    if (!problem)
        return;
    problem->variant = scaler->problem->variant;
    problem->rank = problems->count;
    vector_push(planner->arena, problems, problem);
}

/* Tries ever more replicas on the catalog's pools, until some plan is viable. */
static Outcome search_replicas(Planner *planner, const Catalog *catalog, SearchOptions options, ProblemList *problems)
{
    ProblemList plain = problems_to_scale(planner);
    Outcome outcome = {0};
    for (size_t round = 0; round < COUNT_OF(spare_replicas) && !outcome_is_viable(&outcome); round++) {
        *problems = (ProblemList){0};
        vector_each (problem, plain)
            for (size_t pool = 0; pool < catalog->nodes.count; pool++)
                add_problem(&(Scaler){planner, *problem, pool, fmin(catalog->nodes.items[pool].count, MOST_REPLICAS)},
                            catalog, spare_replicas[round], problems);
        outcome = search_plans(planner->arena, *problems, options);
    }
    return outcome;
}

void scaling_search(Planner *planner)
{
    ProblemList problems;
    SearchOptions options = {planner_keep(planner), .effort = 1, .lenient = LIMIT_COUNT};
    Outcome outcome = search_replicas(planner, planner->catalog, options, &problems);
    if (!outcome_is_viable(&outcome))
        return;
    outcome.costed += planner->outcome.costed;
    planner->outcome = outcome;
    planner->searched = problems;
}

const char *scaling_remedy(Planner *planner)
{
    Arena *arena = planner->arena;
    Catalog roomy = *planner->catalog;
    roomy.nodes.items = NULL;
    roomy.nodes.count = roomy.nodes.capacity = 0;
    vector_each (node, planner->catalog->nodes) {
        vector_push(arena, &roomy.nodes, *node);
        vector_last(roomy.nodes).count = node->count > 0 ? POOL_LIMIT : 0;
    }
    ProblemList problems;
    SearchOptions options = {1, .effort = EXPLAINING_EFFORT, .lenient = LIMIT_COUNT};
    Outcome outcome = search_replicas(planner, arena_copy(arena, &roomy, sizeof roomy), options, &problems);
    if (!outcome_is_viable(&outcome))
        return NULL;
    const ResolvedPlan *resolved = resolved_plan_make(planner->program, planner->model, outcome.plans.items);
    StringList changes = {0};
    vector_each (pool, planner->catalog->nodes) {
        size_t used = 0;
        vector_each (node, resolved->nodes)
            used += node->spec->name == pool->name && node->member > 0;
        if ((double)used > pool->count)
            vector_push(arena, &changes, arena_format(arena, "raise the count of %s to %zu", pool->name, used));
    }
    return changes.count > 0 ? strings_join(arena, changes, " and ") : NULL;
}

ReplicationList scaling_stages(Arena *arena, const Graph *graph)
{
    ReplicationList stages = {0};
    vector_each (vertex, graph->vertices)
        if (vertex->op->kind == OPERATOR_SPLIT)
            vector_push(arena, &stages, *vertex->op->replication);
    return stages;
}
