/* The search runs in steps that are counted against a budget. Branch and bound goes first, and settles most small
 * problems. If it does not finish, a greedy pass and rounds of ever wider beams look for good plans, whose scores then
 * let it prune more.
 *
 * Pruning is sound because no part of a score decreases as a placement is extended (placement.h). */
#include "compiler/place/search.h"

#include <stdlib.h>
#include <string.h>

/* In steps. The first try settles most small problems before any beam is needed. */
enum { FIRST_TRY = 400000, PROOF_BUDGET = 2000000, BEAM_BUDGET = 600000, EXHAUSTIVE_BUDGET = 1000000000 };

/* Each round of beams is wider, and takes the variants in the order that the last one left them. */
static const size_t beam_widths[] = {3, 24, 192};

const double even_weights[LIMIT_COUNT] = {1, 1, 1, 1, 1};
static const double STRICT_WEIGHT = 1e6;

typedef struct {
    Problem *problem;
    Score best; /* By the last beam. */
} Contender;

typedef struct {
    Arena *arena;
    Room room;
    SearchOptions options;
    double weights[LIMIT_COUNT];
    bool needs_latency;
    VECTOR(Room) levels; /* For branch and bound: a placement for each choice that is being tried. */
    Contender *contender;
    Board board;
    double budget;
    double step_cost;
    Outcome outcome;
    bool has_viable, has_cutoff;
    Plan cutoff; /* The worst that is kept, once enough are. */
} Search;

void *room_reserve(Room *room, size_t size)
{
    if (size > room->size) {
        room->size = 2 * size;
        room->bytes = arena_allocate(room->arena, room->size);
    }
    return room->bytes;
}

/* A step takes longer where there is more to copy and look through. */
static double step_cost(const Problem *problem)
{
    return 1 + (double)(problem->network->group_of.count + problem->graph->vertices.count) / 64;
}

/* As floats, so that sums taken in another order are equal. */
static int compare_numbers(double first, double second)
{
    return ((float)first > (float)second) - ((float)first < (float)second);
}

int score_compare(const Score *first, const Score *second, Objective objective)
{
    int order = compare_numbers(first->excess, second->excess);
    if (order == 0)
        order = compare_numbers(first->objectives[objective], second->objectives[objective]);
    for (size_t index = 0; order == 0 && index < OBJECTIVE_COUNT; index++)
        order = compare_numbers(first->objectives[index], second->objectives[index]);
    return order;
}

/* With one node and no catalog there is no objective to improve, so the variant with the fewest rules wins. */
static int compare_merits(const Plan *first, const Plan *second)
{
    const Network *network = first->problem->network;
    int order = network->is_lone ? compare_numbers(first->score.excess, second->score.excess)
                                 : score_compare(&first->score, &second->score, network->catalog->require.objective);
    return order ? order
                 : (first->problem->rank > second->problem->rank) - (first->problem->rank < second->problem->rank);
}

static int compare_plans(const void *left, const void *right)
{
    const Plan *first = left, *second = right;
    int order = compare_merits(first, second);
    if (order == 0 && first->problem != second->problem) /* They have the same variant, and other replicas. */
        return first->problem->steps.count < second->problem->steps.count ? -1 : 1;
    for (size_t step = 0; order == 0 && step < first->problem->steps.count; step++)
        order = (first->choices[step] > second->choices[step]) - (first->choices[step] < second->choices[step]);
    return order;
}

static void trim(Search *search)
{
    PlanList *plans = &search->outcome.plans;
    if (plans->count == 0)
        return;
    qsort(plans->items, plans->count, sizeof *plans->items, compare_plans);
    size_t kept = 1;
    for (size_t index = 1; index < plans->count && kept < search->options.keep; index++) {
        const Plan *plan = &plans->items[index], *last = &plans->items[kept - 1];
        int order = search->options.distinct ? score_compare(&plan->score, &last->score, OBJECTIVE_COST)
                                             : compare_plans(plan, last);
        if (order != 0 && !(search->has_viable && plan->score.excess > 0))
            plans->items[kept++] = *plan;
    }
    plans->count = kept;
    search->has_cutoff = kept == search->options.keep;
    search->cutoff = plans->items[kept - 1];
}

static bool is_beaten(const Search *search, Score bound)
{
    if (bound.excess > 0 && search->has_viable)
        return true;
    return search->has_cutoff && compare_merits(&(Plan){search->board.problem, NULL, bound}, &search->cutoff) > 0;
}

static void offer(Search *search, const Placement *placement)
{
    const Board *board = &search->board;
    Score score = search->needs_latency ? placement_score(board, placement) : placement->score;
    search->outcome.costed++;
    search->outcome.viable += score.excess == 0;
    if (is_beaten(search, score))
        return;
    Plan plan = {board->problem, placement_choices(board, placement), placement_score(board, placement)};
    if (is_beaten(search, plan.score))
        return;
    plan.choices = arena_copy(search->arena, plan.choices, board->problem->steps.count * sizeof *plan.choices);
    vector_push(search->arena, &search->outcome.plans, plan);
    search->has_viable |= plan.score.excess == 0;
    if (search->outcome.plans.count >= search->options.keep + search->options.keep / 2)
        trim(search);
}

static bool is_hopeless(const Search *search, const Placement *placement)
{
    if (search->options.exhaustive)
        return false;
    Score bound = search->needs_latency ? placement_score(&search->board, placement) : placement->score;
    if (bound.excess == 0)
        bound.objectives[OBJECTIVE_COST] = placement_least_cost(&search->board, placement);
    return is_beaten(search, bound);
}

static Placement *placement_at(Search *search, size_t depth)
{
    if (depth == search->levels.count)
        vector_push(search->room.arena, &search->levels, (Room){.arena = search->room.arena});
    return room_reserve(&search->levels.items[depth], search->board.size);
}

/* Goes through every way to finish the placement at that depth, which it changes. */
static void descend(Search *search, size_t depth)
{
    const Board *board = &search->board;
    Placement *placement = placement_at(search, depth);
    uint16_t options[board->option_limit];
    while (!placement_is_whole(board, placement)) {
        search->budget -= search->step_cost;
        size_t count = search->budget > 0 ? placement_options(board, placement, options) : 0;
        if (count == 0 || (count > 1 && is_hopeless(search, placement)))
            return;
        for (size_t index = 0; index + 1 < count; index++) {
            Placement *copy = placement_at(search, depth + 1);
            placement_copy(board, copy, placement);
            placement_take(board, copy, options[index]);
            descend(search, depth + 1);
        }
        placement_take(board, placement, options[count - 1]);
    }
    offer(search, placement);
}

/* Whether it went through all within the budget. */
static bool branch_and_bound(Search *search, const Contender *contenders, size_t count, double budget)
{
    Outcome before = search->outcome;
    search->outcome.costed = search->outcome.viable = 0;
    search->budget = budget;
    for (size_t index = 0; index < count && search->budget > 0; index++) {
        search->board = board_make(contenders[index].problem, search->weights);
        placement_start(&search->board, placement_at(search, 0));
        descend(search, 0);
    }
    if (search->budget <= 0) {
        search->outcome.costed += before.costed;
        search->outcome.viable += before.viable;
    }
    return search->budget > 0;
}

static void finish_beam(void *data, const Board *board, const Placement *placement)
{
    Search *search = data;
    Score score = placement_score(board, placement);
    if (score_compare(&score, &search->contender->best, board->require->objective) < 0)
        search->contender->best = score;
    offer(search, placement);
}

static int compare_contenders(const void *left, const void *right)
{
    const Contender *first = left, *second = right;
    return compare_merits(&(Plan){first->problem, NULL, first->best}, &(Plan){second->problem, NULL, second->best});
}

static void run_beams(Search *search, Contender *contenders, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        search->contender = &contenders[index];
        search->board = board_make(contenders[index].problem, search->weights);
        greedy_search(&search->board, &search->room, finish_beam, search);
    }
    qsort(contenders, count, sizeof *contenders, compare_contenders);
    for (size_t round = 0; round < COUNT_OF(beam_widths); round++) {
        double budget = BEAM_BUDGET * search->options.effort;
        double each = search->step_cost * (double)(beam_widths[round] * contenders[0].problem->steps.count);
        for (size_t index = 0; index < count && budget > 0 && (round == 0 || each < budget); index++) {
            search->contender = &contenders[index];
            search->board = board_make(contenders[index].problem, search->weights);
            budget -= search->step_cost *
                      (double)beam_search(&search->board, beam_widths[round], &search->room, finish_beam, search);
        }
        qsort(contenders, count, sizeof *contenders, compare_contenders);
    }
    trim(search);
}

/* What any plan must pay for the machines that it has no choice about, and for its work. */
static double least_cost(Search *search, Problem *problem)
{
    Board board = board_make(problem, search->weights);
    Placement *placement = room_reserve(&search->room, board.size);
    uint16_t options[board.option_limit];
    placement_start(&board, placement);
    while (!placement_is_whole(&board, placement) && placement_options(&board, placement, options) == 1)
        placement_take(&board, placement, options[0]);
    return placement_least_cost(&board, placement);
}

Outcome search_plans(Arena *arena, ProblemList problems, SearchOptions options)
{
    if (problems.count == 0)
        return (Outcome){.is_proven = true};
    const Requirements *require = &problems.items[0]->network->catalog->require;
    Search search = {arena,
                     {.arena = arena_create()},
                     options,
                     .outcome.least_cost = INFINITY,
                     .needs_latency = require->objective == OBJECTIVE_LATENCY || isfinite(require->latency)};
    search.step_cost = step_cost(problems.items[0]);
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        search.weights[limit] = options.lenient == LIMIT_COUNT || options.lenient == limit ? 1 : STRICT_WEIGHT;
    Contender *contenders = arena_array(search.room.arena, Contender, problems.count);
    for (size_t index = 0; index < problems.count; index++)
        contenders[index] = (Contender){problems.items[index], {.excess = INFINITY}};
    bool is_proven = branch_and_bound(&search, contenders, problems.count,
                                      options.exhaustive ? EXHAUSTIVE_BUDGET : FIRST_TRY * options.effort);
    if (!is_proven && !options.exhaustive) {
        run_beams(&search, contenders, problems.count);
        is_proven = branch_and_bound(&search, contenders, problems.count, PROOF_BUDGET * options.effort);
    }
    for (size_t index = 0; !is_proven && index < problems.count; index++)
        search.outcome.least_cost = fmin(search.outcome.least_cost, least_cost(&search, problems.items[index]));
    trim(&search);
    search.outcome.is_proven = is_proven;
    arena_destroy(search.room.arena);
    return search.outcome;
}

Outcome outcome_unite(Arena *arena, Outcome first, Outcome second, size_t keep)
{
    Search search = {.options.keep = keep, .outcome = second, .has_viable = true};
    vector_each (plan, first.plans)
        vector_push(arena, &search.outcome.plans, *plan);
    trim(&search);
    search.outcome.costed += first.costed;
    search.outcome.viable += first.viable;
    search.outcome.is_proven &= first.is_proven;
    search.outcome.least_cost =
        fmin(fmin(first.least_cost, second.least_cost), search.outcome.plans.items[0].score.objectives[OBJECTIVE_COST]);
    return search.outcome;
}

static void keep_best(void *data, const Board *board, const Placement *placement)
{
    /* The objective decides, then bandwidth; a broken limit outweighs both. */
    Score score = placement_score(board, placement);
    double measure = score.excess > 0 ? 1e3 + log1p(score.excess)
                                      : log1p(1e6 * score.objectives[board->require->objective]) +
                                            1e-6 * log1p(score.objectives[OBJECTIVE_BANDWIDTH]);
    *(double *)data = fmin(*(double *)data, measure);
}

double search_promise(Problem *problem, double *budget)
{
    Board board = board_make(problem, even_weights);
    Room room = {.arena = arena_create()};
    double best = INFINITY;
    *budget -= step_cost(problem) * (double)beam_search(&board, beam_widths[0], &room, keep_best, &best);
    arena_destroy(room.arena);
    return best;
}

Placement *plan_replay(Arena *arena, const Plan *plan, Board *board)
{
    *board = board_make(plan->problem, even_weights);
    Placement *placement = arena_allocate(arena, board->size);
    placement_start(board, placement);
    while (!placement_is_whole(board, placement))
        placement_take(board, placement, plan->choices[placement->step]);
    return placement;
}
