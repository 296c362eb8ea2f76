/* Scaling out: when no plan is viable, stages that are too much for any one node are replicated across a pool. The
 * program's arena owns the results. */
#pragma once

#include "compiler/graph/replicas.h"
#include "compiler/plan/planner.h"

/* After a search that found no viable plan. If replicas give one, it becomes the planner's outcome. */
void scaling_search(Planner *planner);

/* With no viable plan: "raise the count of cloud to 12", if that would give one; else NULL. */
const char *scaling_remedy(Planner *planner);

/* The stages that a graph replicates, in order of flow. */
ReplicationList scaling_stages(Arena *arena, const Graph *graph);
