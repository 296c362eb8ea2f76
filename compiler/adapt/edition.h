/* One plan as it is built and run: what its nodes call each operator and channel, in metrics and in checkpoints. The
 * program's arena owns it. */
#pragma once

#include "codegen/node/node.h"
#include "compiler/plan/planner.h"

/* A stream from one node to another. */
typedef struct {
    size_t vertex, from, to;
} Channel;

typedef struct {
    Planner *planner;
    const Plan *plan;
    const Blueprint *blueprint;
    const Deployment *deployment;
    Outline outline;
    VECTOR(Channel) channels;
} Edition;

/* For one of a planner's viable plans. */
const Edition *edition_make(Planner *planner, const Plan *plan);

static inline const Operator *edition_operator(const Edition *edition, size_t vertex)
{
    return edition->deployment->graph->vertices.items[vertex].op;
}

static inline size_t edition_size(const Edition *edition)
{
    return edition->deployment->graph->vertices.count;
}

static inline const char *edition_node_of(const Edition *edition, size_t vertex)
{
    return edition->deployment->nodes.items[edition->deployment->node_of[vertex]].name;
}
