/* plan.json lists each node's operators in order of flow, by name and kind. A variant has that plan if its vertices,
 * taken in order of flow, use up exactly those lists, and the links between them are the ones that are listed. */
#include "compiler/plan/recorded.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "compiler/plan/scaling.h"
#include "compiler/rewrite/fingerprint.h"

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return hash_bytes(hash, name ? name : "", name ? strlen(name) + 1 : 1);
}

static uint64_t hash_items(uint64_t hash, ItemList items)
{
    vector_each (item, items)
        hash = hash_name(hash, (*item)->text);
    return hash;
}

#define HASH_NUMBERS(hash, ...) hash_bytes(hash, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))

static uint64_t hash_link(uint64_t hash, const LinkSpec *link)
{
    hash = hash_name(hash_name(hash, link->from ? link->from->text : NULL), link->to ? link->to->text : NULL);
    return HASH_NUMBERS(hash, link->bandwidth, link->overhead, link->effort, link->latency, link->batch);
}

static uint64_t hash_estimates(uint64_t hash, EstimateList estimates)
{
    vector_each (entry, estimates) {
        hash = hash_items(hash_name(hash_name(hash, entry->name->text), entry->node ? entry->node->text : NULL),
                          entry->needs);
        hash = HASH_NUMBERS(hash, entry->rate, entry->selectivity, entry->service, entry->size, entry->items,
                            entry->keys, entry->resolution);
        vector_each (field, entry->fields)
            hash = HASH_NUMBERS(hash, field->bytes);
    }
    return hash;
}

const char *planner_catalog_hash(const Planner *planner)
{
    const Catalog *catalog = planner->catalog;
    Requirements require = catalog->require;
    uint64_t hash = HASH_NUMBERS(0, require.utilisation, require.bandwidth, require.latency, require.objective,
                                 require.allowed, (double)planner->options.depth, (double)planner->options.choice);
    hash = hash_link(hash_name(hash, catalog->plan.form ? catalog->plan.form->text : NULL), &catalog->link_defaults);
    vector_each (node, catalog->nodes)
        hash = HASH_NUMBERS(hash_items(hash_name(hash, node->name), node->has), node->count, node->fleet, node->speed,
                            node->memory, node->cost, node->power, node->energy_per_byte, node->has_fpu);
    vector_each (node, catalog->nodes)
        if (node->is_library)
            hash = HASH_NUMBERS(hash_name(hash, node->core ? node->core->name : NULL), node->flash);
    vector_each (link, catalog->links)
        hash = hash_link(hash, link);
    hash = hash_estimates(hash_estimates(hash_estimates(hash, catalog->sources), catalog->sinks), catalog->operators);
    return arena_format(planner->arena, "%016" PRIx64, hash);
}

const char *planner_program_hash(const Planner *planner)
{
    return fingerprint_form(&(Fingerprints){.program = planner->program}, planner->written);
}

/* Matching */

typedef struct {
    Planner *planner;
    const json_t *plan, *nodes;
    Problem *problem;
    size_t *machine_of_node, *node_of_vertex;
    double distance; /* Between the sizes that were recorded and those of this variant. */
} Match;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The members of a pool that no pin names are alike, and get their numbers in order of use. */
static size_t machine_named(const Network *network, const char *name, size_t *used_of_group)
{
    vector_each (group, network->groups)
        if (group->member > 0 && strcmp(network_member_name(network, group->kind, group->member), name) == 0)
            return group->first;
    vector_each (group, network->groups) {
        const NodeSpec *kind = &network->kinds.items[group->kind];
        size_t *used = &used_of_group[group - network->groups.items];
        bool is_named = kind->count > 0 ? network_member_number(kind, name) > 0 : strcmp(kind->name, name) == 0;
        if (is_named && group->member == 0 && *used < group->count)
            return group->first + (*used)++;
    }
    return NOWHERE;
}

static bool find_machines(Match *match)
{
    const Network *network = match->problem->network;
    size_t count = json_array_size(match->nodes);
    size_t *used_of_group = arena_array(match->planner->arena, size_t, network->groups.count);
    match->machine_of_node = arena_array(match->planner->arena, size_t, count);
    for (size_t node = 0; node < count; node++) {
        const char *name = text_at(json_array_get(match->nodes, node), "name");
        match->machine_of_node[node] = machine_named(network, name, used_of_group);
        if (match->machine_of_node[node] == NOWHERE)
            return false;
    }
    return true;
}

/* The node's next operator, or NULL. Relays follow from the routes, so they are passed over. */
static const json_t *next_operator(const Match *match, size_t node, size_t *taken)
{
    const json_t *operators = json_object_get(json_array_get(match->nodes, node), "operators");
    while (strcmp(text_at(json_array_get(operators, taken[node]), "kind"), operator_kind_name(OPERATOR_RELAY)) == 0)
        taken[node]++;
    return json_array_get(operators, taken[node]);
}

static bool take_operator(Match *match, size_t vertex, size_t node, size_t *taken)
{
    const Operator *op = match->problem->graph->vertices.items[vertex].op;
    const json_t *listed = next_operator(match, node, taken);
    if (strcmp(text_at(listed, "kind"), operator_kind_name(op->kind)) != 0 ||
        strcmp(text_at(listed, "name"), op->endpoint ? op->endpoint : operator_name(match->planner->program, op)) != 0)
        return false;
    match->distance +=
        fabs(json_number_value(json_object_get(listed, "size")) - match->problem->tasks[vertex].load->event_bytes);
    match->node_of_vertex[vertex] = node;
    taken[node]++;
    return true;
}

/* Copies of an operator have one name, so each is looked for first where its input is. */
static bool find_nodes(Match *match)
{
    const Graph *graph = match->problem->graph;
    size_t count = json_array_size(match->nodes), *taken = arena_array(match->planner->arena, size_t, count);
    match->node_of_vertex = arena_array(match->planner->arena, size_t, graph->vertices.count);
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        IndexList inputs = graph->vertices.items[vertex].inputs;
        size_t near = match->node_of_vertex[vertex] = inputs.count > 0 ? match->node_of_vertex[inputs.items[0]] : 0;
        bool is_found = graph_is_part_of_source(graph, vertex);
        for (size_t turn = 0; !is_found && turn < count; turn++)
            is_found = take_operator(match, vertex, (near + turn) % count, taken);
        if (!is_found)
            return false;
    }
    for (size_t node = 0; node < count; node++)
        if (next_operator(match, node, taken))
            return false;
    return true;
}

static bool has_link(const Match *match, size_t from, size_t to)
{
    const char *ends[2] = {"", ""};
    for (size_t node = 0; node < json_array_size(match->nodes); node++)
        if (match->machine_of_node[node] == from || match->machine_of_node[node] == to)
            ends[match->machine_of_node[node] == to] = text_at(json_array_get(match->nodes, node), "name");
    const json_t *links = json_object_get(match->plan, "links");
    for (size_t index = 0; index < json_array_size(links); index++)
        if (strcmp(text_at(json_array_get(links, index), "from"), ends[0]) == 0 &&
            strcmp(text_at(json_array_get(links, index), "to"), ends[1]) == 0)
            return true;
    return false;
}

static bool allows_choice(const Match *match, const Board *board, const Placement *placement, uint16_t choice)
{
    PlacementStep step = match->problem->steps.items[placement->step];
    const uint16_t *machines = placement_machines(board, placement);
    if (choice == NOWHERE)
        return true;
    size_t from = machines[step.vertex], to = machines[step.consumer];
    vector_each (relay, network_routes(board->network, from, to).items[choice]) {
        if (!has_link(match, from, *relay))
            return false;
        from = *relay;
    }
    return has_link(match, from, to);
}

/* The choice for the next step. False if the catalog no longer allows what was recorded. */
static bool choose(const Match *match, const Board *board, const Placement *placement, uint16_t *choice)
{
    PlacementStep step = match->problem->steps.items[placement->step];
    if (step.consumer == STEP_PLACES) {
        *choice = (uint16_t)match->machine_of_node[match->node_of_vertex[step.vertex]];
        return match->problem->tasks[step.vertex].may_use[board->network->group_of.items[*choice]];
    }
    uint16_t options[board->option_limit];
    size_t count = placement_options(board, placement, options);
    for (size_t index = 0; index < count; index++)
        if (allows_choice(match, board, placement, *choice = options[index]))
            return true;
    return false;
}

static const Plan *match_plan(Match *match)
{
    if (!find_nodes(match) || !find_machines(match))
        return NULL;
    Board board = board_make(match->problem, even_weights);
    Placement *placement = arena_allocate(match->planner->arena, board.size);
    placement_start(&board, placement);
    for (uint16_t choice = 0; !placement_is_whole(&board, placement); placement_take(&board, placement, choice))
        if (!choose(match, &board, placement, &choice))
            return NULL;
    Plan plan = {match->problem, placement_choices(&board, placement), placement_score(&board, placement)};
    return arena_copy(match->planner->arena, &plan, sizeof plan);
}

static Problem *with_replicas(Planner *planner, Problem *problem, const json_t *replicas)
{
    ReplicationList stages = {0};
    for (size_t index = 0; index < json_array_size(replicas); index++) {
        const json_t *listed = json_array_get(replicas, index);
        Replication stage = scaling_stage_named(planner, problem, text_at(listed, "name"), text_at(listed, "pool"));
        stage.count = (size_t)json_integer_value(json_object_get(listed, "count"));
        if (!stage.first || stage.count < 2 || stage.count > MOST_REPLICAS)
            return NULL;
        vector_push(planner->arena, &stages, stage);
    }
    return stages.count > 0 ? scaling_problem(planner, planner->catalog, problem, stages) : problem;
}

static bool uses_only(const Variant *variant, StringList names)
{
    vector_each (rule, variant->rules) {
        bool is_listed = false;
        vector_each (name, names)
            is_listed |= strcmp(*name, (*rule)->name) == 0;
        if (!is_listed)
            return false;
    }
    return true;
}

/* Variants may differ in nothing that is listed but their sizes, as when a function is split at another place. */
static const Plan *nearest_match(Planner *planner, ProblemList problems, const json_t *plan, StringList rules)
{
    const Plan *nearest = NULL;
    double least = INFINITY;
    vector_each (problem, problems) {
        Match match = {planner, plan, json_object_get(plan, "nodes"), .distance = 0};
        if (uses_only((*problem)->variant, rules))
            match.problem = with_replicas(planner, *problem, json_object_get(plan, "replicas"));
        const Plan *found = match.problem ? match_plan(&match) : NULL;
        if (found && match.distance < least) {
            nearest = found;
            least = match.distance;
        }
    }
    return nearest;
}

/* The search that made it may have spent its budget elsewhere. With no other rules, there is budget enough. */
static const Plan *find_plan(Planner *planner, const json_t *plan, StringList rules)
{
    const Plan *found = nearest_match(planner, planner->problems, plan, rules);
    if (found || rules.count == 0 || planner->options.depth == 0)
        return found;
    RewriteOptions options = {rules.count, .allowed = planner->catalog->require.allowed, .only = rules};
    return nearest_match(planner, planner_problems(planner, options, arena_new(planner->arena, Variants)), plan, rules);
}

bool recorded_plan_read(Planner *planner, const char *path, RecordedPlan *recorded)
{
    json_t *root = json_load_file(path, 0, NULL);
    const json_t *plan = json_array_get(json_object_get(root, "plans"), 0), *inputs = json_object_get(root, "inputs");
    const json_t *rules = json_object_get(plan, "rules");
    *recorded = (RecordedPlan){.has_inputs = inputs != NULL,
                               .is_of_catalog = strcmp(text_at(inputs, "catalog"), planner_catalog_hash(planner)) == 0,
                               .is_of_program = strcmp(text_at(inputs, "program"), planner_program_hash(planner)) == 0};
    for (size_t index = 0; index < json_array_size(rules); index++)
        if (json_is_string(json_array_get(rules, index)))
            vector_push(planner->arena, &recorded->rules,
                        arena_format(planner->arena, "%s", json_string_value(json_array_get(rules, index))));
    bool has_plan = json_array_size(json_object_get(plan, "nodes")) > 0;
    recorded->plan = has_plan ? find_plan(planner, plan, recorded->rules) : NULL;
    json_decref(root);
    return has_plan;
}
