/* Placing one variant, as a sequence of choices: a machine for each operator, and a route for each edge. The
 * program's arena owns it. */
#pragma once

#include "compiler/cost/code_size.h"
#include "compiler/cost/memory.h"
#include "compiler/place/network.h"
#include "compiler/rewrite/variants.h"

enum { NOWHERE = UINT16_MAX };

/* Places `vertex`, or with a `consumer`, routes its output there. */
typedef struct {
    uint32_t vertex, consumer;
} PlacementStep;

#define STEP_PLACES UINT32_MAX

typedef struct {
    const Load *load;
    Footprint footprint;
    const ClockFacts *clock;
    bool is_source, is_sink;             /* A streamTimed that is part of a source counts as one. */
    bool is_fixed;                       /* It has one machine to go to. */
    double replica_work, replica_memory; /* Of a `leave`: those of all of its replica, which goes where it does. */
    bool *may_use;                       /* For each group. */
    uint64_t *downstream;                /* A bit for each vertex that it feeds, directly or not. */
    const LinkSpec *link;                /* The last that its output was costed on, */
    Carriage carriage;                   /* and the result. */
    CodeSize code;                       /* Zeroed unless the network has a library. */
} PlacementTask;

typedef struct {
    Network *network;
    const Variant *variant;
    size_t rank;          /* Of the variant, among all. */
    const Graph *graph;   /* The variant's, perhaps with replicas. */
    PlacementTask *tasks; /* For each vertex. */
    VECTOR(PlacementStep) steps;
    size_t edge_count;
    double work; /* Of all its operators: seconds a second, on a node of speed 1. */
    bool is_chain;

} Problem;

/* NULL if the pins, needs and links leave some operator no machine. With `explain`, that is reported as an error. */
Problem *problem_create(Program *program, Model *model, Network *network, const Variant *variant, bool explain);

/* Whether the two ends of an edge may be on different nodes. */
bool edge_can_be_cut(const Graph *graph, size_t producer, size_t consumer);

static inline const Carriage *task_carriage(PlacementTask *task, const LinkSpec *link)
{
    if (task->link != link) {
        task->link = link;
        task->carriage = model_carriage(task->load, task->clock, link);
    }
    return &task->carriage;
}
