/* A plan in the making: the choices so far, and what they cost. A placement is one flat block of memory that the
 * caller owns, so searches copy them freely. */
#pragma once

#include "compiler/place/problem.h"

typedef enum { LIMIT_UTILISATION, LIMIT_BANDWIDTH, LIMIT_MEMORY, LIMIT_LATENCY, LIMIT_FLASH, LIMIT_COUNT } Limit;

/* No part of a score decreases as steps are taken, which branch and bound relies on. */
typedef struct {
    double excess; /* The sum, over the limits that it breaks, of the share by which it does; 0 if it is viable. */
    double objectives[OBJECTIVE_COUNT];
} Score;

typedef struct {
    double utilisation; /* By its work alone; */
    float waking;       /* and as in a Load. */
    float memory, flash;
    uint16_t connectors; /* As in a Load. */
    uint16_t routines;   /* As in a CodeSize. */
    bool is_used, has_source, has_sink;
} Usage;

static inline double usage_utilisation(const Usage *usage)
{
    return model_utilisation(usage->utilisation, usage->waking);
}

/* A stream on a link. It enters each machine at most once. */
typedef struct {
    uint32_t stream; /* The vertex that emits it. */
    uint16_t from, to;
    double link_bytes; /* A second, of this hop and the earlier ones on its link. */
} Hop;

typedef struct {
    Score score; /* Without latency, which placement_score() adds. */
    double work_left;
    size_t step, hop_count;
    Usage usages[]; /* For each machine. Then come the choices, the machine of each vertex, and the hops. */
} Placement;

/* A problem, with the layout of its placements and the weight of each kind of limit in their excess. */
typedef struct {
    Problem *problem;
    Network *network;
    const Requirements *require;
    const double *weights;
    size_t choices_at, machines_at, hops_at, size;
    size_t option_limit;
} Board;

Board board_make(Problem *problem, const double *weights);

static inline uint16_t *placement_choices(const Board *board, const Placement *placement)
{
    return (uint16_t *)((char *)placement + board->choices_at);
}

static inline uint16_t *placement_machines(const Board *board, const Placement *placement)
{
    return (uint16_t *)((char *)placement + board->machines_at);
}

static inline Hop *placement_hops(const Board *board, const Placement *placement)
{
    return (Hop *)((char *)placement + board->hops_at);
}

/* Each needs `board->size` bytes. */
void placement_start(const Board *board, Placement *placement);
void placement_copy(const Board *board, Placement *to, const Placement *from);

static inline bool placement_is_whole(const Board *board, const Placement *placement)
{
    return placement->step == board->problem->steps.count;
}

/* Lists the choices for the next step, of which there are at most `board->option_limit`. */
size_t placement_options(const Board *board, const Placement *placement, uint16_t *options);
void placement_take(const Board *board, Placement *placement, uint16_t choice);

/* With the latency of what is placed so far. */
Score placement_score(const Board *board, const Placement *placement);

/* The machine chosen last, or NOWHERE. */
size_t placement_last_machine(const Board *board, const Placement *placement);

/* No viable way to finish it costs less. */
double placement_least_cost(const Board *board, const Placement *placement);

/* The hop by which a stream enters a machine, or NULL. */
const Hop *placement_arrival(const Board *board, const Placement *placement, size_t stream, size_t machine);

/* How many times longer work takes, for the waiting, where this share of the capacity is in use. */
double queueing_factor(double share);

/* By what share a load is over its limit; 0 if it is within it. */
static inline double limit_excess(double load, double limit)
{
    return load > limit * (1 + 1e-9) ? load / limit - 1 : 0;
}
