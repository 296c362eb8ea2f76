/* One plan as it is built and run: what its nodes call each operator and channel, in metrics and in checkpoints. The
 * program's arena owns it. */
#pragma once

#include "codegen/node/node.h"
#include "compiler/plan/planner.h"

typedef struct {
    Planner *planner;
    const Plan *plan;
    const Blueprint *blueprint;
    const Deployment *deployment;
    Outline outline;
} Edition;

/* For one of a planner's viable plans. */
const Edition *edition_make(Planner *planner, const Plan *plan);

/* How its node describes a vertex in a checkpoint (runtime/identity.h), as far as can be told before that has its
 * flags; or NULL if a checkpoint has nothing for it. */
const char *edition_describe(const Edition *edition, size_t vertex);
const char *edition_describe_node(const Edition *edition, size_t node);

/* The same for the end of a channel at that node. */
const char *edition_describe_channel(const Edition *edition, const Channel *channel, size_t node);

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
