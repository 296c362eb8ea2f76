#include "compiler/plan/scaling.h"

#include <string.h>

#include "compiler/plan/explain.h"

/* The count that the load calls for leaves out what the replicas' own machines and frames take, so more are tried. */
static const size_t spare_replicas[] = {0, 1, 2, 4, 8, 16};

typedef struct {
    Planner *planner;
    const Problem *problem; /* Of a variant without replicas. */
    size_t pool;            /* A kind of node. */
    double members;         /* As many as it may use. */
    bool is_last_resort;    /* It replicates only what no node of any kind could take. */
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
        Carriage carriage = *task_carriage(&scaler->problem->tasks[stream], link);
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
        memory += scaler->problem->tasks[vertex].footprint.placed;
    }
    if (utilisation > limit / 2)
        utilisation += link_load(scaler, input, kind, true) + link_load(scaler, last, kind, false);
    return fmax(utilisation / limit, memory / fmax(node->memory - PROCESS_MEMORY - SENDER_MEMORY - RECEIVER_MEMORY, 1));
}

static bool is_too_much(const Scaler *scaler, size_t vertex)
{
    for (size_t kind = 0; kind < scaler->problem->network->kinds.count; kind++)
        if ((kind == scaler->pool || scaler->is_last_resort) && may_run_on(scaler, vertex, kind, false) &&
            nodes_filled(scaler, vertex, vertex, kind) <= 1)
            return false;
    return true;
}

static bool *vertices_free_for_pool(const Scaler *scaler)
{
    bool *is_free = arena_array(scaler->planner->arena, bool, scaler->problem->graph->vertices.count);
    for (size_t vertex = 0; vertex < scaler->problem->graph->vertices.count; vertex++)
        is_free[vertex] = may_run_on(scaler, vertex, scaler->pool, true);
    return is_free;
}

static Replication stage_between(const Scaler *scaler, size_t first, size_t last)
{
    return (Replication){vertex_of(scaler, first)->op, vertex_of(scaler, last)->op,
                         .pool = scaler->problem->network->kinds.items[scaler->pool].name};
}

/* Stateless operators stay with the one before them, which saves a link and lets windows be aggregated incrementally.
 * There are no stages if the pool or the keys are too few for one of them. */
static ReplicationList choose_stages(const Scaler *scaler, size_t spare)
{
    const Problem *problem = scaler->problem;
    ReplicationList stages = {0};
    bool *is_free = vertices_free_for_pool(scaler);
    for (size_t first = 0; first < problem->graph->vertices.count; first++) {
        if (!is_free[first] || !graph_can_replicate(problem->graph, first) || !is_too_much(scaler, first))
            continue;
        size_t last = graph_stage_end(problem->graph, first, is_free);
        Replication stage = stage_between(scaler, first, last);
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

Replication scaling_stage_named(Planner *planner, const Problem *problem, const char *name, const char *pool)
{
    Scaler scaler = {planner, problem, .pool = 0};
    while (scaler.pool < problem->network->kinds.count &&
           strcmp(problem->network->kinds.items[scaler.pool].name, pool) != 0)
        scaler.pool++;
    const bool *is_free = vertices_free_for_pool(&scaler);
    for (size_t first = 0; first < problem->graph->vertices.count; first++)
        if (is_free[first] && graph_can_replicate(problem->graph, first) &&
            strcmp(operator_name(planner->program, vertex_of(&scaler, first)->op), name) == 0)
            return stage_between(&scaler, first, graph_stage_end(problem->graph, first, is_free));
    return (Replication){0};
}

Problem *scaling_problem(Planner *planner, const Catalog *catalog, const Problem *problem, ReplicationList stages)
{
    size_t most = planner->network->most;
    vector_each (stage, stages)
        most += stage->count;
    Variant *variant = arena_copy(planner->arena, problem->variant, sizeof *variant);
    variant->graph = graph_replicate(planner->program, variant->graph, stages);
    Network *network = network_create(planner->program->context, catalog, most);
    Problem *scaled = problem_create(planner->program, planner->model, network, variant, false);
    if (scaled) {
        scaled->variant = problem->variant;
        scaled->rank = planner->problems.count + problem->rank; /* A tie goes to a plan without replicas. */
    }
    return scaled;
}

/* Tries ever more replicas, until some plan is viable. Adds that problem to the list. */
static void add_fewest(const Scaler *scaler, const Catalog *catalog, double effort, ProblemList *problems)
{
    Planner *planner = scaler->planner;
    for (size_t round = 0; round < COUNT_OF(spare_replicas); round++) {
        ReplicationList stages = choose_stages(scaler, spare_replicas[round]);
        Problem *problem = stages.count > 0 ? scaling_problem(planner, catalog, scaler->problem, stages) : NULL;
        if (!problem)
            return;
        planner->has_tried_replicas = true;
        Outcome outcome = search_plans(planner->arena, (ProblemList){&problem, 1, 1},
                                       (SearchOptions){1, .effort = effort, .lenient = LIMIT_COUNT});
        if (outcome_is_viable(&outcome)) {
            vector_push(planner->arena, problems, problem);
            return;
        }
    }
}

/* Of the program as written, and of the variant that has done best without replicas. On each pool, it tries all the
 * stages that are too much for a member; and if they are fewer, only those that no node could take. */
static ProblemList viable_with_replicas(Planner *planner, const Catalog *catalog, double effort)
{
    const Problem *plain[] = {planner->searched.items[0], planner->outcome.plans.items[0].problem};
    ProblemList problems = {0};
    for (size_t variant = 0; variant < (plain[0] == plain[1] ? 1 : COUNT_OF(plain)); variant++)
        for (size_t pool = 0; pool < catalog->nodes.count; pool++) {
            Scaler all = {planner, plain[variant], pool, fmin(catalog->nodes.items[pool].count, MOST_REPLICAS), false};
            Scaler fewer = all;
            fewer.is_last_resort = true;
            if (all.members < 2)
                continue;
            add_fewest(&all, catalog, effort, &problems);
            if (choose_stages(&fewer, 0).count != choose_stages(&all, 0).count)
                add_fewest(&fewer, catalog, effort, &problems);
        }
    return problems;
}

void scaling_search(Planner *planner)
{
    ProblemList problems = viable_with_replicas(planner, planner->catalog, 1);
    if (problems.count == 0)
        return;
    SearchOptions options = {planner_keep(planner), .effort = 1, .lenient = LIMIT_COUNT};
    Outcome scaled = search_plans(planner->arena, problems, options);
    if (outcome_is_viable(&planner->outcome))
        vector_each (problem, planner->searched)
            vector_push(planner->arena, &problems, *problem);
    planner->searched = problems;
    planner->outcome = outcome_unite(planner->arena, planner->outcome, scaled, options.keep);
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
    ProblemList problems = viable_with_replicas(planner, arena_copy(arena, &roomy, sizeof roomy), EXPLAINING_EFFORT);
    Outcome outcome =
        search_plans(arena, problems, (SearchOptions){1, .effort = EXPLAINING_EFFORT, .lenient = LIMIT_COUNT});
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
