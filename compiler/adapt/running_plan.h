/* One plan as it is built and run: what its nodes call each operator and channel, in metrics and in checkpoints. The
 * program's arena owns it. */
#pragma once

#include "codegen/node/node.h"
#include "compiler/plan/planner.h"

/* The catalog that holds a change of plan. No node can have this name. */
#define REPLAN_CATALOG "plan.yaml"

typedef struct {
    Planner *planner;
    const Plan *plan;
    const ResolvedPlan *resolved;
    const Deployment *deployment;
    Outline outline;
} RunningPlan;

/* For one of a planner's viable plans. */
const RunningPlan *running_plan_make(Planner *planner, const Plan *plan);

/* How its node describes a vertex in a checkpoint (runtime/upgrade/identity.h), as far as can be told before that has
 * its flags; or NULL if a checkpoint has nothing for it. */
const char *running_plan_describe(const RunningPlan *running_plan, size_t vertex);
const char *running_plan_describe_node(const RunningPlan *running_plan, size_t node);

/* The same for the end of a channel at that node. */
const char *running_plan_describe_channel(const RunningPlan *running_plan, const Channel *channel, size_t node);

static inline const Operator *running_plan_operator(const RunningPlan *running_plan, size_t vertex)
{
    return running_plan->deployment->graph->vertices.items[vertex].op;
}

static inline size_t running_plan_size(const RunningPlan *running_plan)
{
    return running_plan->deployment->graph->vertices.count;
}

static inline const char *running_plan_node_of(const RunningPlan *running_plan, size_t vertex)
{
    return running_plan->deployment->nodes.items[running_plan->deployment->node_of[vertex]].name;
}
