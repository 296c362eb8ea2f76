/* One placement, made as an engineer would make it: going downstream, do work as early as it pays and fits. The other
 * searches go upstream, and in a wide graph they seldom keep a cut that has been paid for early. */
#include "compiler/place/search.h"

typedef struct {
    const Board *board;
    const Problem *problem;
    const Vertex *vertices;
    Usage *usages;
    uint16_t *machines; /* For each vertex; for one that is put off, where its input is. */
    bool *is_put_off;   /* It goes wherever its consumer does. */
} Greedy;

static bool may_use(const Greedy *greedy, size_t vertex, size_t machine)
{
    return greedy->problem->tasks[vertex].may_use[greedy->board->network->group_of.items[machine]];
}

/* Adds a vertex to a machine's usage, and gives whether that is still within its limits. */
static bool add_load(const Greedy *greedy, Usage *usage, size_t vertex, size_t machine)
{
    const PlacementTask *task = &greedy->problem->tasks[vertex];
    const NodeSpec *node = network_node(greedy->board->network, machine);
    usage->utilisation += model_seconds(node, task->load->work, task->load->rate_in * task->load->work.mean);
    usage->memory += (float)footprint_on(task->footprint, node);
    return usage->utilisation <= greedy->board->require->utilisation &&
           usage->memory + base_memory(node) + (node->is_library ? OUTLET_MEMORY : SENDER_MEMORY) <= node->memory;
}

static double traffic(const Greedy *greedy, size_t vertex)
{
    const Load *load = greedy->problem->tasks[vertex].load;
    return load->out.rate * (load->event_bytes + load->frame_bytes);
}

/* Whether the machine has room for the chain from this vertex, up to some point where less would leave than came. */
static bool pays_on(const Greedy *greedy, size_t vertex, size_t machine)
{
    Usage usage = greedy->usages[machine];
    double before = traffic(greedy, greedy->vertices[vertex].inputs.items[0]);
    while (may_use(greedy, vertex, machine) && add_load(greedy, &usage, vertex, machine)) {
        IndexList consumers = greedy->vertices[vertex].consumers;
        if (consumers.count != 1 || traffic(greedy, vertex) < before)
            return true;
        vertex = consumers.items[0];
        if (greedy->vertices[vertex].inputs.count > 1)
            return false;
    }
    return false;
}

/* The links that all of a vertex's inputs would cross to a machine; or SIZE_MAX if one cannot get there. */
static size_t links_to(const Greedy *greedy, size_t vertex, size_t machine)
{
    const Network *network = greedy->board->network;
    size_t total = 0;
    vector_each (input, greedy->vertices[vertex].inputs) {
        size_t from = greedy->machines[*input];
        size_t distance = from == machine ? 0 : network->distances[network_pair(network, from, machine)];
        if (from != machine && (distance == 0 || !edge_can_be_cut(greedy->problem->graph, *input, vertex)))
            return SIZE_MAX;
        total += distance;
    }
    return total;
}

static bool is_useful_on(const Greedy *greedy, size_t vertex, size_t machine)
{
    Usage usage = greedy->usages[machine];
    return greedy->problem->tasks[vertex].is_fixed ||
           (greedy->vertices[vertex].inputs.count == 1 ? pays_on(greedy, vertex, machine)
                                                       : add_load(greedy, &usage, vertex, machine));
}

/* The nearest machine on which it is of use, or NOWHERE. A group's machines are taken into use in order. */
static size_t nearest_useful(const Greedy *greedy, size_t vertex)
{
    size_t best = NOWHERE, fewest = SIZE_MAX;
    const Network *network = greedy->board->network;
    const bool *allowed = greedy->problem->tasks[vertex].may_use;
    for (size_t index = 0; (index = network_next_allowed(network, allowed, index)) < network->groups.count; index++) {
        const Group *group = &network->groups.items[index];
        bool is_open = true;
        for (size_t machine = group->first; is_open && machine < group->first + group->count; machine++) {
            size_t links = links_to(greedy, vertex, machine);
            if (links < fewest && is_useful_on(greedy, vertex, machine)) {
                best = machine;
                fewest = links;
            }
            is_open = greedy->usages[machine].is_used;
        }
    }
    return best;
}

static bool choose_machines(const Greedy *greedy)
{
    size_t count = greedy->problem->graph->vertices.count;
    for (size_t vertex = 0; vertex < count; vertex++) {
        const Vertex *own = &greedy->vertices[vertex];
        size_t machine = nearest_useful(greedy, vertex);
        greedy->is_put_off[vertex] = machine == NOWHERE;
        if (machine == NOWHERE && (own->inputs.count == 0 || own->consumers.count == 0))
            return false;
        greedy->machines[vertex] = machine == NOWHERE ? greedy->machines[own->inputs.items[0]] : (uint16_t)machine;
        if (machine != NOWHERE) {
            add_load(greedy, &greedy->usages[machine], vertex, machine);
            greedy->usages[machine].is_used = true;
        }
    }
    for (size_t vertex = count; vertex-- > 0;) {
        size_t next =
            greedy->is_put_off[vertex] ? greedy->machines[greedy->vertices[vertex].consumers.items[0]] : NOWHERE;
        if (next != NOWHERE && may_use(greedy, vertex, next))
            greedy->machines[vertex] = (uint16_t)next;
    }
    return true;
}

/* It may take only choices that the other searches would be offered, so that it keeps to all of their rules. */
static bool follow(const Greedy *greedy, Placement *placement)
{
    const Board *board = greedy->board;
    uint16_t options[board->option_limit];
    placement_start(board, placement);
    while (!placement_is_whole(board, placement)) {
        PlacementStep step = greedy->problem->steps.items[placement->step];
        size_t count = placement_options(board, placement, options), index = 0;
        while (step.consumer == STEP_PLACES && index < count && options[index] != greedy->machines[step.vertex])
            index++;
        if (count == 0)
            return false;
        placement_take(board, placement, options[index < count ? index : 0]);
    }
    return true;
}

void greedy_search(const Board *board, Room *room, Finish finish, void *data)
{
    Arena *arena = arena_create();
    size_t count = board->problem->graph->vertices.count;
    Greedy greedy = {board,
                     board->problem,
                     board->problem->graph->vertices.items,
                     arena_array(arena, Usage, board->network->group_of.count),
                     arena_array(arena, uint16_t, count),
                     arena_array(arena, bool, count)};
    Placement *placement = room_reserve(room, board->size);
    if (choose_machines(&greedy) && follow(&greedy, placement))
        finish(data, board, placement);
    arena_destroy(arena);
}
