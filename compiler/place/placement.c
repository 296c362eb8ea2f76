/* A placement grows by one step of its problem at a time. Each step adds to the loads of machines and links, and never
 * takes from them. So the score of a partial placement is a lower bound for every way to finish it.
 *
 * The machines of a group are interchangeable, so they are taken into use in order, which avoids symmetric
 * placements. */
#include "compiler/place/placement.h"

#include <string.h>

enum { ROUTE_OPTIONS = 64 };

static const double LATENCY_STEP = 1e-6;

/* Unlike fmax(), it is inlined. */
static double larger(double first, double second)
{
    return first > second ? first : second;
}

static size_t aligned(size_t size)
{
    return (size + sizeof(double) - 1) / sizeof(double) * sizeof(double);
}

Board board_make(Problem *problem, const double *weights)
{
    Network *network = problem->network;
    size_t machines = network->group_of.count;
    Board board = {problem, network, &network->catalog->require, weights, .option_limit = machines + ROUTE_OPTIONS};
    board.choices_at = sizeof(Placement) + machines * sizeof(Usage);
    board.machines_at = board.choices_at + problem->steps.count * sizeof(uint16_t);
    board.hops_at = aligned(board.machines_at + problem->graph->vertices.count * sizeof(uint16_t));
    board.size = board.hops_at + problem->edge_count * network->longest_route * sizeof(Hop);
    return board;
}

void placement_start(const Board *board, Placement *placement)
{
    memset(placement, 0, board->machines_at);
    memset(placement_machines(board, placement), 0xFF, board->hops_at - board->machines_at);
    placement->work_left = board->problem->work;
}

void placement_copy(const Board *board, Placement *to, const Placement *from)
{
    memcpy(to, from, board->hops_at + from->hop_count * sizeof(Hop));
}

const Hop *placement_arrival(const Board *board, const Placement *placement, size_t stream, size_t machine)
{
    const Hop *hops = placement_hops(board, placement);
    for (size_t index = placement->hop_count; index-- > 0;)
        if (hops[index].stream == stream && hops[index].to == machine)
            return &hops[index];
    return NULL;
}

static double link_bytes(const Board *board, const Placement *placement, size_t from, size_t to)
{
    const Hop *hops = placement_hops(board, placement);
    for (size_t index = placement->hop_count; index-- > 0;)
        if (hops[index].from == from && hops[index].to == to)
            return hops[index].link_bytes;
    return 0;
}

static bool can_join(const Board *board, size_t producer, size_t from, size_t consumer, size_t to)
{
    return from == to || from == NOWHERE || to == NOWHERE ||
           (board->network->distances[network_pair(board->network, from, to)] > 0 &&
            edge_can_be_cut(board->problem->graph, producer, consumer));
}

/* A plan with replicas is wanted only if it is viable, so the search need not learn this an operator at a time. */
static bool has_room_for_replica(const Board *board, const Usage *usage, const PlacementTask *task,
                                 const NodeSpec *node)
{
    return limit_excess(usage->utilisation + task->replica_work / node->speed, board->require->utilisation) == 0 &&
           usage->memory + task->replica_memory <= node->memory;
}

static bool can_place(const Board *board, const Placement *placement, size_t vertex, size_t machine)
{
    const PlacementTask *task = &board->problem->tasks[vertex];
    const Usage *usage = &placement->usages[machine];
    if (board->network->is_anonymous && !task->is_fixed &&
        ((task->is_source && usage->has_sink) || (task->is_sink && usage->has_source)))
        return false;
    if (task->replica_work > 0 && !has_room_for_replica(board, usage, task, network_node(board->network, machine)))
        return false;
    const Vertex *own = &board->problem->graph->vertices.items[vertex];
    const uint16_t *machines = placement_machines(board, placement);
    vector_each (consumer, own->consumers)
        if (!can_join(board, vertex, machine, *consumer, machines[*consumer]))
            return false;
    vector_each (input, own->inputs)
        if (!can_join(board, *input, machines[*input], vertex, machine))
            return false;
    return true;
}

/* Whether this vertex's stream, which is not consumed on that machine, comes to it later. */
static bool comes_back(const Board *board, const Placement *placement, size_t vertex, size_t machine)
{
    const uint16_t *machines = placement_machines(board, placement);
    const uint64_t *downstream = board->problem->tasks[vertex].downstream;
    for (size_t word = vertex / 64; word <= board->problem->graph->vertices.count / 64; word++)
        for (uint64_t bits = downstream[word]; bits; bits &= bits - 1)
            if (machines[word * 64 + (size_t)__builtin_ctzll(bits)] == machine)
                return true;
    return false;
}

static bool is_listed(const uint16_t *options, size_t count, size_t machine)
{
    for (size_t index = 0; index < count; index++)
        if (options[index] == machine)
            return true;
    return false;
}

/* Its consumers' machines come first, as they need no link. A group's machines are taken into use in order, so only
 * the first unused one is offered. */
static size_t machine_options(const Board *board, const Placement *placement, size_t vertex, uint16_t *options)
{
    const Network *network = board->network;
    const bool *may_use = board->problem->tasks[vertex].may_use;
    size_t count = 0;
    vector_each (consumer, board->problem->graph->vertices.items[vertex].consumers) {
        uint16_t machine = placement_machines(board, placement)[*consumer];
        if (machine != NOWHERE && may_use[network->group_of.items[machine]] && !is_listed(options, count, machine) &&
            can_place(board, placement, vertex, machine))
            options[count++] = machine;
    }
    size_t near = count;
    for (size_t index = 0; (index = network_next_allowed(network, may_use, index)) < network->groups.count; index++) {
        const Group *group = &network->groups.items[index];
        bool is_used = true, is_closed = group->is_one_way && board->problem->is_chain;
        for (size_t machine = group->first; is_used && machine < group->first + group->count; machine++) {
            is_used = placement->usages[machine].is_used;
            if (is_used && is_closed) /* In a chain, every machine in use is downstream. */
                continue;
            if (!(is_used && group->is_one_way && comes_back(board, placement, vertex, machine)) &&
                !is_listed(options, near, machine) && can_place(board, placement, vertex, machine))
                options[count++] = (uint16_t)machine;
        }
    }
    return count;
}

static bool can_relay(const Board *board, const Placement *placement, size_t stream, Route route)
{
    size_t from = placement_machines(board, placement)[stream];
    vector_each (relay, route) {
        const Hop *arrival = placement_arrival(board, placement, stream, *relay);
        bool is_next = *relay == network_group(board->network, *relay)->first || placement->usages[*relay - 1].is_used;
        if (!is_next || (arrival && arrival->from != from))
            return false;
        from = *relay;
    }
    return true;
}

size_t placement_options(const Board *board, const Placement *placement, uint16_t *options)
{
    PlacementStep step = board->problem->steps.items[placement->step];
    if (step.consumer == STEP_PLACES)
        return machine_options(board, placement, step.vertex, options);
    const uint16_t *machines = placement_machines(board, placement);
    size_t from = machines[step.vertex], to = machines[step.consumer], count = 0;
    if (from == to || placement_arrival(board, placement, step.vertex, to)) {
        options[0] = NOWHERE;
        return 1;
    }
    RouteList routes = network_routes(board->network, from, to);
    for (size_t index = 0; index < routes.count && index < ROUTE_OPTIONS; index++)
        if (can_relay(board, placement, step.vertex, routes.items[index]))
            options[count++] = (uint16_t)index;
    return count;
}

static void strain(const Board *board, Score *score, Limit limit, double before, double after, double most)
{
    if (after > most)
        score->excess += board->weights[limit] * (limit_excess(after, most) - limit_excess(before, most));
}

/* The work is in seconds a second on that machine, and the waking on one of speed 1. */
static void occupy(const Board *board, Placement *placement, size_t machine, double work, double waking, double memory)
{
    const NodeSpec *node = network_node(board->network, machine);
    Usage *usage = &placement->usages[machine], before = *usage;
    Score *score = &placement->score;
    if (!usage->is_used) {
        usage->is_used = true;
        score->objectives[OBJECTIVE_COST] += node->cost * node_copies(node);
        memory += base_memory(node);
    }
    usage->utilisation += work;
    usage->waking = (float)(usage->waking + waking / node->speed);
    usage->memory = (float)(usage->memory + memory);
    double old = usage_utilisation(&before), new = usage_utilisation(usage);
    score->objectives[OBJECTIVE_ENERGY] += (new - old) * node->power * node_copies(node);
    strain(board, score, LIMIT_UTILISATION, old, new, board->require->utilisation);
    strain(board, score, LIMIT_MEMORY, before.memory, usage->memory, node->memory);
}

/* The memory of the libraries that the machine did not yet have. */
static double load_libraries(Usage *usage, unsigned connectors)
{
    unsigned added = connectors & ~(unsigned)usage->connectors;
    usage->connectors |= (uint16_t)added;
    return added ? library_memory(added) : 0;
}

static void load_code(const Board *board, Placement *placement, size_t machine, CodeSize code)
{
    const NodeSpec *node = network_node(board->network, machine);
    Usage *usage = &placement->usages[machine];
    if (!node->core)
        return;
    double before = usage->flash;
    usage->flash += (float)((before == 0 ? LIBRARY_FLASH : 0.0) + code.bytes +
                            routines_flash(code.routines & ~(unsigned)usage->routines, node->core->arithmetic));
    usage->routines |= code.routines;
    strain(board, &placement->score, LIMIT_FLASH, before, usage->flash, node->flash);
}

static void place(const Board *board, Placement *placement, size_t vertex, uint16_t machine)
{
    const PlacementTask *task = &board->problem->tasks[vertex];
    double work = task->load->rate_in * task->load->work.mean;
    placement_machines(board, placement)[vertex] = machine;
    placement->work_left -= work;
    placement->usages[machine].has_source |= task->is_source;
    placement->usages[machine].has_sink |= task->is_sink;
    const NodeSpec *node = network_node(board->network, machine);
    occupy(board, placement, machine, model_seconds(node, task->load->work, work),
           node->is_library ? 0 : task->load->waking,
           footprint_on(task->footprint, node) + load_libraries(&placement->usages[machine], task->load->connectors));
    load_code(board, placement, machine, task->code);
}

static void send(const Board *board, Placement *placement, uint32_t stream, size_t from, size_t to)
{
    const Network *network = board->network;
    const LinkSpec *link = network_link(network, from, to);
    const Carriage *carriage = task_carriage(&board->problem->tasks[stream], link);
    double before = link_bytes(board, placement, from, to), after = before + carriage->bytes;
    placement_hops(board, placement)[placement->hop_count++] = (Hop){stream, (uint16_t)from, (uint16_t)to, after};
    Score *score = &placement->score;
    double senders = node_copies(network_node(network, from));
    Footprint footprint = board->problem->tasks[stream].footprint;
    score->objectives[OBJECTIVE_BANDWIDTH] += senders * carriage->bytes;
    score->objectives[OBJECTIVE_ENERGY] += senders * carriage->bytes * network_node(network, from)->energy_per_byte;
    strain(board, score, LIMIT_BANDWIDTH, before, after, network_bandwidth(network, link));
    occupy(board, placement, from, carriage->sending / network_node(network, from)->speed, carriage->waking_sender,
           sender_memory(link) + footprint.unfolded + load_libraries(&placement->usages[from], carriage->connectors));
    load_code(board, placement, from, (CodeSize){.routines = OUTLET_ROUTINES});
    occupy(board, placement, to, carriage->receiving / network_node(network, to)->speed, carriage->waking_receiver,
           RECEIVER_MEMORY + (senders - 1) * DEVICE_MEMORY + footprint.received +
               load_libraries(&placement->usages[to], carriage->connectors));
}

void placement_take(const Board *board, Placement *placement, uint16_t choice)
{
    PlacementStep step = board->problem->steps.items[placement->step];
    placement_choices(board, placement)[placement->step++] = choice;
    if (step.consumer == STEP_PLACES) {
        place(board, placement, step.vertex, choice);
    } else if (choice != NOWHERE) {
        const uint16_t *machines = placement_machines(board, placement);
        size_t from = machines[step.vertex], to = machines[step.consumer];
        Route route = network_routes(board->network, from, to).items[choice];
        vector_each (relay, route) {
            if (!placement_arrival(board, placement, step.vertex, *relay))
                send(board, placement, step.vertex, from, *relay);
            from = *relay;
        }
        send(board, placement, step.vertex, from, to);
    }
}

double queueing_factor(double share)
{
    return 1 / larger(1 - share, 1e-3);
}

static double travel_time(const Board *board, const Placement *placement, size_t stream, size_t machine)
{
    double seconds = 0;
    for (const Hop *hop = placement_arrival(board, placement, stream, machine); hop;
         hop = placement_arrival(board, placement, stream, hop->from)) {
        const LinkSpec *link = network_link(board->network, hop->from, hop->to);
        const Carriage *carriage = task_carriage(&board->problem->tasks[stream], link);
        double share = link_bytes(board, placement, hop->from, hop->to) / set_or(link->bandwidth, INFINITY);
        seconds += carriage->delay + carriage->transmission * queueing_factor(share);
    }
    return seconds;
}

/* Along the slowest path. Rounding keeps a few guessed nanoseconds from deciding between plans. */
static double latency(const Board *board, const Placement *placement)
{
    const Graph *graph = board->problem->graph;
    const uint16_t *machines = placement_machines(board, placement);
    double done[graph->vertices.count + 1], longest = 0;
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        size_t machine = machines[vertex];
        done[vertex] = 0;
        if (machine == NOWHERE)
            continue;
        vector_each (input, graph->vertices.items[vertex].inputs) {
            double travel = machines[*input] == machine ? 0 : travel_time(board, placement, *input, machine);
            done[vertex] = larger(done[vertex], done[*input] + travel);
        }
        Work work = board->problem->tasks[vertex].load->work;
        done[vertex] += model_seconds(network_node(board->network, machine), work, work.longest) *
                        queueing_factor(placement->usages[machine].utilisation);
        longest = larger(longest, done[vertex]);
    }
    return ceil(longest / LATENCY_STEP - 1e-6) * LATENCY_STEP;
}

Score placement_score(const Board *board, const Placement *placement)
{
    Score score = placement->score;
    score.objectives[OBJECTIVE_LATENCY] = latency(board, placement);
    strain(board, &score, LIMIT_LATENCY, 0, score.objectives[OBJECTIVE_LATENCY], board->require->latency);
    return score;
}

size_t placement_last_machine(const Board *board, const Placement *placement)
{
    size_t step = placement->step;
    while (step > 0 && board->problem->steps.items[step - 1].consumer != STEP_PLACES)
        step--;
    return step > 0 ? placement_choices(board, placement)[step - 1] : NOWHERE;
}

/* The work that is left must fit in the machines in use, or in new ones as fast and as cheap as any. */
double placement_least_cost(const Board *board, const Placement *placement)
{
    const Network *network = board->network;
    const Problem *problem = board->problem;
    size_t last = placement_last_machine(board, placement);
    double limit = board->require->utilisation, left = placement->work_left, fastest = 0, cheapest = INFINITY;
    vector_each (group, network->groups) {
        const NodeSpec *node = &network->kinds.items[group->kind];
        size_t machine = group->first, end = group->first + group->count;
        for (; machine < end && placement->usages[machine].is_used; machine++)
            if (!problem->is_chain || !group->is_one_way || machine == last)
                left -= larger(limit - placement->usages[machine].utilisation, 0) * node->speed;
        if (machine < end) {
            fastest = larger(fastest, node->speed);
            cheapest = node->cost < cheapest ? node->cost : cheapest;
        }
    }
    double more = left > 0 && fastest > 0 ? larger(ceil(left / (limit * fastest) - 1e-6), 0) * cheapest : 0;
    return placement->score.objectives[OBJECTIVE_COST] + more;
}
