/* Scaling out: a stage that is too much for one member of a pool may be replicated across it. The
 * program's arena owns the results. */
#pragma once

#include "compiler/graph/replicas.h"
#include "compiler/plan/planner.h"

/* After a search without replicas. Adds the viable plans that have them to the planner's outcome. */
void scaling_search(Planner *planner);

/* The stage that starts at the operator of that name, with no count; its `first` is NULL if there is none. */
Replication scaling_stage_named(Planner *planner, const Problem *problem, const char *name, const char *pool);

/* The problem of placing the same variant with those replicas; or NULL. */
Problem *scaling_problem(Planner *planner, const Catalog *catalog, const Problem *problem, ReplicationList stages);

/* With no viable plan: "raise the count of cloud to 12", if that would give one; else NULL. */
const char *scaling_remedy(Planner *planner);

/* The stages that a graph replicates, in order of flow. */
ReplicationList scaling_stages(Arena *arena, const Graph *graph);
