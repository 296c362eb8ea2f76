#include <stdlib.h>
#include <string.h>

#include "compiler/catalog/fleet.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/uri.h"
#include "compiler/plan/scaling.h"
#include "compiler/rewrite/fingerprint.h"

/* How many plans are kept: for `--all`, and for `--all --exhaustive`. */
enum { KEEP_MANY = 1000, KEEP_ALL = 100000 };

/* Rewriting adds at most a few operators, and so the need for a few more members of a pool. */
enum { SPARE_MEMBERS = 8 };

/* Smaller programs have their variants listed in full, or nearly, with no need for guidance. */
enum { GUIDED_VERTICES = 16, GUIDANCE_STEPS = 3000000 };

PlanStatus planner_create(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options,
                          Planner **result)
{
    Planner *planner = *result = arena_new(program->context->arena, Planner);
    *planner = (Planner){program, program->context->arena, graph, options, catalog, .network = NULL};
    PlanStatus status = bindings_make(program, graph, catalog, options, &planner->bindings);
    size_t errors = program->context->error_count;
    fleets_check_instances(program->context, catalog, options.instances);
    if (status == PLAN_WRONG_USAGE || program->context->error_count > errors)
        return PLAN_WRONG_USAGE;
    fleets_bind(program, graph, catalog, &planner->bindings);
    planner->network = network_create(program->context, catalog, graph->vertices.count + SPARE_MEMBERS);
    return program->context->error_count == errors ? status : PLAN_ERROR;
}

PlanStatus plan_prepare(Program *program, const Graph *graph, PlanOptions options, Planner **planner)
{
    const Catalog *catalog = options.catalog;
    if (options.catalogs.count == 0) { /* Every number is then a guess, and none is a reason to refuse. */
        Catalog *lenient = arena_copy(program->context->arena, catalog, sizeof *catalog);
        lenient->require.utilisation = INFINITY;
        catalog = lenient;
    }
    return planner_create(program, graph, catalog, options, planner);
}

static double promise_of(void *data, const Graph *graph)
{
    Planner *planner = data;
    if (planner->guidance <= 0)
        return INFINITY;
    Problem *problem =
        problem_create(planner->program, planner->model, planner->network, &(Variant){graph, {0}}, false);
    return problem ? search_promise(problem, &planner->guidance) : INFINITY;
}

ProblemList planner_problems(Planner *planner, RewriteOptions options, Variants *variants)
{
    if (planner->written->vertices.count > GUIDED_VERTICES) {
        options.score = promise_of;
        options.score_data = planner;
    }
    options.junctions = network_junctions(planner->network, &planner->bindings);
    *variants = (Variants){0};
    if (options.depth > 0 || !planner->network->is_lone)
        *variants = rewrite_variants(planner->program, planner->written, options);
    else
        vector_push(planner->arena, &variants->variants, (Variant){planner->written, {0}});
    ProblemList problems = {0};
    vector_each (variant, variants->variants) {
        Problem *problem = problem_create(planner->program, planner->model, planner->network, variant, false);
        if (problem) {
            problem->rank = problems.count;
            vector_push(planner->arena, &problems, problem);
        }
    }
    return problems;
}

size_t planner_keep(const Planner *planner)
{
    PlanOptions options = planner->options;
    return !options.all && options.choice <= 1 && !planner->form ? 1 : options.exhaustive ? KEEP_ALL : KEEP_MANY;
}

void planner_search_among(Planner *planner, ProblemList problems)
{
    SearchOptions options = {planner_keep(planner), planner->options.exhaustive, 1, LIMIT_COUNT, false};
    planner->searched = problems;
    planner->outcome = search_plans(planner->arena, problems, options);
    if (planner->outcome.plans.count > 0)
        scaling_search(planner);
}

void planner_search_form(Planner *planner, const char *form)
{
    Fingerprints prints = {.program = planner->program};
    ProblemList problems = {0};
    vector_each (problem, planner->problems)
        if (strcmp(fingerprint_form(&prints, (*problem)->graph), form) == 0)
            vector_push(planner->arena, &problems, *problem);
    planner->form = form;
    planner_search_among(planner, problems);
}

static void search_to_depth(Planner *planner, size_t depth)
{
    const Requirements *require = &planner->catalog->require;
    RewriteOptions rules = {depth, .allowed = require->allowed};
    planner->problems = planner_problems(planner, rules, &planner->variants);
    if (planner->catalog->plan.form)
        planner_search_form(planner, planner->catalog->plan.form->text);
    else
        planner_search_among(planner, planner->problems);
}

static PlanStatus judge(Planner *planner)
{
    Context *context = planner->program->context;
    const Outcome *outcome = &planner->outcome;
    if (planner->options.exhaustive && !outcome->is_proven && !plan_has_replicas(planner)) {
        Diagnostic *error =
            report_error(context, (Span){0}, "there are too many plans to cost them all: over %zu", outcome->costed);
        report_hint(context, error, "leave out --exhaustive");
        return PLAN_ERROR;
    }
    if (planner->form && planner->searched.count == 0) {
        Diagnostic *error = report_error(context, planner->catalog->plan.form->span,
                                         "no variant of the program has the form `%s`", planner->form);
        report_hint(context, error, "the program or the options have changed since `sio replan`; take `plan` out");
        return PLAN_ERROR;
    }
    if (outcome->plans.count == 0) {
        if (problem_create(planner->program, planner->model, planner->network, planner->variants.variants.items, true))
            report_error(context,
                         planner->catalog->links.count > 0 ? planner->catalog->links.items[0].from->span : (Span){0},
                         "no placement gives every stream a route between the nodes that its operators must run on");
        return PLAN_ERROR;
    }
    if (!outcome_is_viable(outcome))
        return PLAN_NOT_VIABLE;
    if (planner->options.choice > outcome->plans.count) {
        report_error(context, (Span){0}, "there is no plan %zu: --all lists %zu", planner->options.choice,
                     outcome->plans.count);
        return PLAN_WRONG_USAGE;
    }
    return PLAN_OK;
}

PlanStatus plan_search(Planner *planner)
{
    if (planner->options.choice == 0)
        planner->options.choice = (size_t)planner->catalog->plan.rank;
    PlanOptions options = planner->options;
    size_t errors = planner->program->context->error_count;
    planner->guidance = GUIDANCE_STEPS;
    planner->model = model_create(planner->program, &planner->bindings, planner->written);
    /* On the lone node the program as written wins if it fits, so the rules need not be tried. */
    bool wants_one = planner->network->is_lone && !options.all && !options.exhaustive && options.choice <= 1;
    if (wants_one)
        search_to_depth(planner, 0);
    if (!wants_one || (!outcome_is_viable(&planner->outcome) && options.depth > 0))
        search_to_depth(planner, options.depth);
    return planner->program->context->error_count > errors ? PLAN_ERROR : judge(planner);
}

bool planner_is_proven(const Planner *planner)
{
    return planner->outcome.is_proven && variants_are_all(&planner->variants) && !planner->has_tried_replicas;
}

const Plan *planner_choice(const Planner *planner)
{
    if (planner->kept)
        return planner->kept;
    size_t choice = outcome_is_viable(&planner->outcome) ? planner->options.choice : 0;
    return &planner->outcome.plans.items[choice > 0 ? choice - 1 : 0];
}

bool plan_has_replicas(const Planner *planner)
{
    const Problem *problem = planner->outcome.plans.count > 0 ? planner_choice(planner)->problem : NULL;
    return problem && problem->graph != problem->variant->graph;
}

bool plan_has_recordings(const Planner *planner)
{
    vector_each (vertex, planner->written->vertices)
        if (vertex->op->kind == OPERATOR_SOURCE && uri_is_recording(binding_uri(&planner->bindings, vertex->op)))
            return true;
    return false;
}

static Deployment *deployment_of(const Planner *planner, const Graph *graph, const size_t *node_of)
{
    Deployment *deployment = arena_new(planner->arena, Deployment);
    *deployment =
        (Deployment){graph, node_of, .uri_of = arena_array(planner->arena, const char *, graph->vertices.count),
                     .foreign = planner->catalog->foreign};
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Operator *op = graph->vertices.items[index].op;
        if (operator_is_endpoint(op))
            deployment->uri_of[index] = binding_uri(&planner->bindings, op);
    }
    return deployment;
}

/* The members of a pool take ports in turn, from the one given. */
static const char *address_of(Arena *arena, const PlannedNode *node)
{
    if (!node->spec->address)
        return NULL;
    const char *address = node->spec->address->text, *colon = strrchr(address, ':');
    size_t port = colon ? strtoul(colon + 1, NULL, 10) : 0;
    if (node->member <= 1 || port == 0)
        return address;
    return arena_format(arena, "%.*s:%zu", (int)(colon - address), address, port + node->member - 1);
}

static NodeNeeds needs_of(Arena *arena, const PlannedNode *node)
{
    NodeNeeds needs = {node->utilisation, node->memory, .most_memory = node->spec->memory,
                       .most_flash = node->spec->flash};
    vector_each (tag, node->spec->has)
        vector_push(arena, &needs.tags, (*tag)->text);
    return needs;
}

static SharedTopics shared_topics(const Planner *planner, const ResolvedPlan *resolved, const PlannedLink *link)
{
    const PlannedNode *from = &resolved->nodes.items[link->from], *to = &resolved->nodes.items[link->to];
    if (!plan_has_replicas(planner) || from->member + to->member == 0)
        return (SharedTopics){0};
    return to->member > 0 ? (SharedTopics){from->name, to->spec->name, to->member - 1}
                          : (SharedTopics){from->spec->name, to->name, from->member - 1};
}

const Deployment *planner_deploy(Planner *planner, const ResolvedPlan *resolved)
{
    Deployment *deployment = deployment_of(planner, resolved->graph, resolved->node_of);
    vector_each (node, resolved->nodes)
        vector_push(planner->arena, &deployment->nodes,
                    (DeployedNode){node->name, node->spec->target ? node->spec->target->text : NULL,
                                   address_of(planner->arena, node), node->spec->has_fpu, node->spec->tools,
                                   (size_t)node->spec->fleet,
                                   fleet_instances(planner->arena, node->spec, planner->options.instances),
                                   needs_of(planner->arena, node), node->member > 0 ? node->spec->name : NULL,
                                   node->spec->is_library, node->spec->core});
    vector_each (node, deployment->nodes)
        fleet_check_count(planner->program->context, node, planner->options.instances);
    vector_each (link, resolved->links)
        vector_push(planner->arena, &deployment->links,
                    (DeployedLink){link->from, link->to, link->spec->batch, link->spec->broker, link->spec->delivery,
                                   shared_topics(planner, resolved, link)});
    return deployment;
}

bool plan_has_libraries(const Planner *planner)
{
    return planner->network->has_library;
}

const Deployment *plan_deployment(Planner *planner)
{
    return planner_deploy(planner, resolved_plan_make(planner->program, planner->model, planner_choice(planner)));
}

const ResolvedPlan *planner_recost(Planner *planner, const Plan *plan)
{
    Arena *arena = planner->arena;
    planner->model = model_create(planner->program, &planner->bindings, planner->written);
    Plan *recosted = arena_copy(arena, plan, sizeof *plan);
    Problem *problem = recosted->problem = arena_copy(arena, plan->problem, sizeof *problem);
    size_t count = problem->graph->vertices.count;
    problem->network = network_create(planner->program->context, planner->catalog, problem->network->most);
    problem->tasks = arena_copy(arena, problem->tasks, count * sizeof *problem->tasks);
    for (size_t vertex = 0; vertex < count; vertex++) {
        problem->tasks[vertex].load = model_load(planner->model, problem->graph->vertices.items[vertex].op);
        problem->tasks[vertex].footprint = footprint_of(planner->model, problem->graph, vertex);
        problem->tasks[vertex].link = NULL;
    }
    Board board;
    const Placement *placement = plan_replay(arena, recosted, &board);
    recosted->score = placement_score(&board, placement);
    return resolved_plan_make(planner->program, planner->model, recosted);
}

/* NULL for an operator that runs only once. */
static const NodeSpec *fleet_of(const Planner *planner, const Operator *op)
{
    return table_get_pointer(&planner->bindings.fleets, op->origin);
}

static const char *for_first_device(const Planner *planner, const NodeSpec *fleet, const char *text)
{
    if (!fleet || !text)
        return text;
    return uri_for_instance(planner->arena, text,
                            fleet_instances(planner->arena, fleet, planner->options.instances).items[0]);
}

/* Where the machines are left out, a fleet's first device stands for it, also in the program's tables and
 * parameters. */
static Deployment *deployment_without_fleets(const Planner *planner, const Graph *graph, const size_t *node_of)
{
    Deployment *deployment = deployment_of(planner, graph, node_of);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Operator *op = graph->vertices.items[index].op;
        deployment->uri_of[index] = for_first_device(planner, fleet_of(planner, op), deployment->uri_of[index]);
        OutsideList outsides = outsides_read_by(planner->program, op);
        vector_each (outside, outsides)
            (*outside)->text = for_first_device(planner, fleet_of(planner, op), (*outside)->text);
    }
    return deployment;
}

const Deployment *plan_unreplicated(Planner *planner)
{
    const Graph *graph = planner->written;
    size_t *node_of = arena_array(planner->arena, size_t, graph->vertices.count);
    Deployment *deployment = deployment_of(planner, graph, node_of);
    vector_push(planner->arena, &deployment->nodes, (DeployedNode){.name = symbol(planner->program->context, "main")});
    vector_each (node, planner->catalog->nodes) {
        for (size_t index = 0; index < graph->vertices.count; index++)
            if (fleet_of(planner, graph->vertices.items[index].op) == node)
                node_of[index] = deployment->nodes.count;
        vector_push(planner->arena, &deployment->nodes,
                    (DeployedNode){node->name, .fleet = (size_t)node->fleet,
                                   .instances = fleet_instances(planner->arena, node, planner->options.instances)});
    }
    return deployment;
}

const Deployment *plan_single(Planner *planner)
{
    const size_t *node_of = arena_array(planner->arena, size_t, planner->written->vertices.count);
    Deployment *deployment = deployment_without_fleets(planner, planner->written, node_of);
    vector_push(planner->arena, &deployment->nodes,
                (DeployedNode){symbol(planner->program->context, "main"), .has_fpu = true});
    return deployment;
}

/* For each vertex, the first of those that edges which cannot be cut tie it to. */
static size_t *find_clusters(Arena *arena, const Graph *graph)
{
    size_t count = graph->vertices.count, *cluster = arena_array(arena, size_t, count);
    for (size_t vertex = 0; vertex < count; vertex++) {
        cluster[vertex] = vertex;
        vector_each (input, graph->vertices.items[vertex].inputs) {
            size_t own = cluster[vertex], other = cluster[*input];
            for (size_t member = 0; !edge_can_be_cut(graph, *input, vertex) && member <= vertex; member++)
                if (cluster[member] == own || cluster[member] == other)
                    cluster[member] = own < other ? own : other;
        }
    }
    return cluster;
}

static bool borders_on(const Graph *graph, const size_t *cluster, const size_t *node_of, size_t first, size_t node)
{
    for (size_t vertex = first; vertex < graph->vertices.count; vertex++) {
        const IndexList sides[] = {graph->vertices.items[vertex].inputs, graph->vertices.items[vertex].consumers};
        for (size_t side = 0; cluster[vertex] == first && side < COUNT_OF(sides); side++)
            vector_each (neighbour, sides[side])
                if (cluster[*neighbour] < first && node_of[cluster[*neighbour]] == node)
                    return true;
    }
    return false;
}

static void add_link(Arena *arena, Deployment *deployment, size_t from, size_t to)
{
    vector_each (link, deployment->links)
        if (link->from == from && link->to == to)
            return;
    if (from != to)
        vector_push(arena, &deployment->links, (DeployedLink){from, to, .batch = 0});
}

const Deployment *plan_spread(Planner *planner, size_t replicas)
{
    Arena *arena = planner->arena;
    const Graph *graph =
        replicas > 0 ? graph_replicate_all(planner->program, planner->written, replicas) : planner->written;
    size_t *cluster = find_clusters(arena, graph), *node_of = arena_array(arena, size_t, graph->vertices.count);
    Deployment *deployment = deployment_without_fleets(planner, graph, node_of);
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        node_of[vertex] = node_of[cluster[vertex]];
        while (cluster[vertex] == vertex && borders_on(graph, cluster, node_of, vertex, node_of[vertex]))
            node_of[vertex]++;
        if (node_of[vertex] == deployment->nodes.count) {
            Symbol name = symbol(planner->program->context, arena_format(arena, "node%zu", node_of[vertex] + 1));
            vector_push(arena, &deployment->nodes, (DeployedNode){name, .has_fpu = true});
        }
        vector_each (input, graph->vertices.items[vertex].inputs)
            add_link(arena, deployment, node_of[*input], node_of[vertex]);
    }
    return deployment;
}
