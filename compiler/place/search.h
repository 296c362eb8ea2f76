/* Finds the best plans among all variants and placements. The arena owns them.
 *
 * Branch and bound proves what it can within a budget; beyond that a beam search (beam.c) finds good plans quickly.
 * Budgets count steps, not time, so the answer is the same on every machine. */
#pragma once

#include "compiler/place/placement.h"

typedef VECTOR(Problem *) ProblemList;

typedef struct {
    Problem *problem;
    const uint16_t *choices; /* For each of its steps. */
    Score score;
} Plan;

typedef VECTOR(Plan) PlanList;

typedef struct {
    size_t keep;     /* How many plans are wanted. */
    bool exhaustive; /* Cost every plan, pruning nothing. */
    double effort;   /* The share of the usual budgets; 1 for a search of its own. */
    Limit lenient;   /* Break this kind of limit sooner than any other; LIMIT_COUNT for none. */
    bool distinct;   /* Of plans that score the same, keep only the first. */
} SearchOptions;

typedef struct {
    PlanList plans; /* Best first: the viable ones, or if there are none, those that come nearest. */
    size_t costed, viable;
    bool is_proven;    /* No plan was passed over that could have been among them. */
    double least_cost; /* No viable plan costs less. */
} Outcome;

/* For a board on which no kind of limit counts for more than another. */
extern const double even_weights[LIMIT_COUNT];

Outcome search_plans(Arena *arena, ProblemList problems, SearchOptions options);

/* The best of two searches, of which the second found a viable plan. */
Outcome outcome_unite(Arena *arena, Outcome first, Outcome second, size_t keep);

/* A rough measure of one variant's best plan, at little cost, which it takes from the budget. Lower is better. */
double search_promise(Problem *problem, double *budget);

static inline bool outcome_is_viable(const Outcome *outcome)
{
    return outcome->plans.count > 0 && outcome->plans.items[0].score.excess == 0;
}

/* The placement that a plan's choices make, and its board. */
Placement *plan_replay(Arena *arena, const Plan *plan, Board *board);

/* Negative if the first is better: by excess, then the catalog's objective, then the others. */
int score_compare(const Score *first, const Score *second, Objective objective);

/* beam.c: follows the `width` most promising placements from step to step, and hands over those that it ends with.
 * It works in `room`, which it may replace by a larger block from the arena. Returns the steps that it took. */
typedef struct {
    Arena *arena;
    void *bytes;
    size_t size;
} Room;

void *room_reserve(Room *room, size_t size);

typedef void (*Finish)(void *data, const Board *board, const Placement *placement);
size_t beam_search(const Board *board, size_t width, Room *room, Finish finish, void *data);

/* greedy.c: the same for the one placement that does each piece of work as near to the sources as that pays. */
void greedy_search(const Board *board, Room *room, Finish finish, void *data);
