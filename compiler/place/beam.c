/* Beam search, as dynamic programming with a bounded table. Of the partial placements that leave the same choices open,
 * only the best is kept. If there are still too many, three rankings take turns to pick the survivors. */
#include <stdlib.h>
#include <string.h>

#include "compiler/place/search.h"

/* A placement has at most this many times the width in successors; any more are not tried. */
enum { FAN_OUT = 8, LEAST_CAPACITY = 64 };

typedef enum { VIEW_BEST, VIEW_ROOMIEST, VIEW_LEANEST, VIEW_COUNT } View;

typedef struct {
    Placement *placement;
    uint64_t future; /* A hash of all that matters to the steps to come. */
    Score score;
    double load; /* Of the machine chosen last. */
    bool is_picked;
} Candidate;

typedef struct {
    const Board *board;
    size_t width, capacity, steps;
    Candidate *current, *next;
    size_t count;
    Placement **spare;
    size_t spare_count;
    uint32_t *open; /* The placed vertices that have an input still to be placed. */
    size_t open_count;
    size_t *last_step; /* For each group: the last that could choose it. */
} Beam;

static bool has_unplaced_input(const Beam *beam, size_t vertex)
{
    const uint16_t *machines = placement_machines(beam->board, beam->current[0].placement);
    vector_each (input, beam->board->problem->graph->vertices.items[vertex].inputs)
        if (machines[*input] == NOWHERE)
            return true;
    return false;
}

static void update_open(Beam *beam, uint32_t placed)
{
    size_t kept = 0;
    beam->open[beam->open_count++] = placed;
    for (size_t index = 0; index < beam->open_count; index++)
        if (has_unplaced_input(beam, beam->open[index]))
            beam->open[kept++] = beam->open[index];
    beam->open_count = kept;
}

static uint64_t hash_load(uint64_t hash, double load)
{
    return hash_number(hash, (uint64_t)(fmin(load, 1e9) * 1e4));
}

static void assess(const Beam *beam, Candidate *candidate)
{
    const Board *board = beam->board;
    const Network *network = board->network;
    const Placement *placement = candidate->placement;
    const uint16_t *machines = placement_machines(board, placement);
    bool needs_latency = board->require->objective == OBJECTIVE_LATENCY || isfinite(board->require->latency);
    candidate->score = needs_latency ? placement_score(board, placement) : placement->score;
    candidate->score.objectives[OBJECTIVE_COST] = placement_least_cost(board, placement);
    candidate->load = placement->usages[placement_last_machine(board, placement)].utilisation;
    candidate->is_picked = false;
    uint64_t hash = hash_load(0, placement->score.objectives[OBJECTIVE_COST]);
    for (size_t index = 0; index < beam->open_count; index++) {
        size_t machine = machines[beam->open[index]];
        hash = hash_load(hash_number(hash, machine), placement->usages[machine].utilisation);
    }
    for (size_t index = 0; index < network->groups.count; index++)
        if (network->groups.items[index].count == 1 && beam->last_step[index] >= placement->step)
            hash = hash_load(hash, placement->usages[network->groups.items[index].first].utilisation);
    candidate->future = hash;
}

static int compare_views(const Candidate *first, const Candidate *second, View view, Objective objective)
{
    if (view == VIEW_ROOMIEST) {
        Score left = {first->score.excess, {first->score.objectives[OBJECTIVE_COST], first->load}};
        Score right = {second->score.excess, {second->score.objectives[OBJECTIVE_COST], second->load}};
        return score_compare(&left, &right, OBJECTIVE_COST);
    }
    if (view == VIEW_LEANEST) /* Latency counts only where it is asked for, and bandwidth decides otherwise. */
        objective = first->score.objectives[OBJECTIVE_LATENCY] > 0 ? OBJECTIVE_LATENCY : OBJECTIVE_BANDWIDTH;
    return score_compare(&first->score, &second->score, objective);
}

/* Discards this placement, and all that leave the same choices open. */
static void pick(Beam *beam, Candidate *chosen, size_t *picked)
{
    Objective objective = beam->board->require->objective;
    for (Candidate *other = beam->current; other < beam->current + beam->count; other++)
        if (!other->is_picked && other->future == chosen->future) {
            other->is_picked = true;
            if (compare_views(other, chosen, VIEW_BEST, objective) < 0)
                chosen = other;
        }
    beam->next[(*picked)++] = *chosen;
    chosen->placement = NULL;
}

static void select_best(Beam *beam)
{
    Objective objective = beam->board->require->objective;
    for (size_t index = 0; index < beam->count; index++)
        assess(beam, &beam->current[index]);
    size_t picked = 0;
    while (picked < beam->width) {
        Candidate *best = NULL;
        for (Candidate *other = beam->current; other < beam->current + beam->count; other++)
            if (!other->is_picked && (!best || compare_views(other, best, picked % VIEW_COUNT, objective) < 0))
                best = other;
        if (!best)
            break;
        pick(beam, best, &picked);
    }
    beam->steps += picked * beam->count / 32;
    for (size_t index = 0; index < beam->count; index++)
        if (beam->current[index].placement)
            beam->spare[beam->spare_count++] = beam->current[index].placement;
    memcpy(beam->current, beam->next, picked * sizeof *beam->next);
    beam->count = picked;
}

static void take_step(Beam *beam)
{
    const Board *board = beam->board;
    uint16_t options[board->option_limit];
    size_t made = 0;
    for (size_t index = 0; index < beam->count; index++) {
        Placement *placement = beam->current[index].placement;
        size_t count = placement_options(board, placement, options);
        for (size_t option = count; option-- > 0;) {
            Placement *successor = placement;
            if (option > 0 && beam->spare_count == 0)
                continue;
            if (option > 0)
                placement_copy(board, successor = beam->spare[--beam->spare_count], placement);
            placement_take(board, successor, options[option]);
            beam->next[made++].placement = successor;
        }
        if (count == 0)
            beam->spare[beam->spare_count++] = placement;
    }
    Candidate *old = beam->current;
    beam->current = beam->next;
    beam->next = old;
    beam->count = made;
    beam->steps += made;
}

/* Hands out the next part of the room. */
static void *carve(char **next, size_t size)
{
    *next += size;
    return *next - size;
}

static void start(Beam *beam, Room *room)
{
    const Problem *problem = beam->board->problem;
    size_t groups = problem->network->groups.count, capacity = beam->capacity;
    size_t each = 2 * sizeof(Candidate) + sizeof(Placement *) + beam->board->size;
    size_t open = problem->graph->vertices.count * sizeof *beam->open;
    char *next = room_reserve(room, capacity * each + groups * sizeof(size_t) + open);
    beam->current = carve(&next, capacity * sizeof(Candidate));
    beam->next = carve(&next, capacity * sizeof(Candidate));
    beam->spare = carve(&next, capacity * sizeof(Placement *));
    while (beam->spare_count < capacity)
        beam->spare[beam->spare_count++] = carve(&next, beam->board->size);
    beam->last_step = memset(carve(&next, groups * sizeof(size_t)), 0, groups * sizeof(size_t));
    beam->open = carve(&next, open);
    for (size_t step = 0; step < problem->steps.count; step++)
        for (size_t group = 0; problem->steps.items[step].consumer == STEP_PLACES && group < groups; group++)
            if (problem->tasks[problem->steps.items[step].vertex].may_use[group])
                beam->last_step[group] = step;
    beam->current[beam->count++].placement = beam->spare[--beam->spare_count];
    placement_start(beam->board, beam->current[0].placement);
}

size_t beam_search(const Board *board, size_t width, Room *room, Finish finish, void *data)
{
    const Problem *problem = board->problem;
    Beam beam = {board, width, .capacity = width * FAN_OUT + LEAST_CAPACITY + problem->network->groups.count};
    start(&beam, room);
    for (size_t step = 0; step < problem->steps.count && beam.count > 0; step++) {
        take_step(&beam);
        if (beam.count > 0 && problem->steps.items[step].consumer == STEP_PLACES)
            update_open(&beam, problem->steps.items[step].vertex);
        /* A choice of machine is judged once its edges have been paid for. */
        bool is_settled = step + 1 < problem->steps.count && problem->steps.items[step + 1].consumer == STEP_PLACES;
        if (beam.count > 1 && (is_settled || beam.spare_count == 0))
            select_best(&beam);
    }
    for (size_t index = 0; index < beam.count; index++)
        finish(data, board, beam.current[index].placement);
    return beam.steps;
}
