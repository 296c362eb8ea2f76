/* Holds what running nodes measured against their plan's estimates. The program's arena owns the results. */
#pragma once

#include "compiler/adapt/metrics.h"

typedef struct {
    const char *catalog;        /* What was measured, as text to follow the plan's catalogs. */
    StringList differences;     /* Each estimate that was well out, as a sentence. */
    Planner *planner;           /* With that catalog, but not yet searched. */
    const ResolvedPlan *in_use; /* The plan's plan, costed by those figures. */
} Figures;

/* `change` is between two samples. The sources' rates are multiplied by `headroom`. False if there was an error. */
bool figures_take(const RunningPlan *running_plan, const Sample *change, double headroom, Figures *figures);

/* A planner for the same program and options as this one, with one more catalog. NULL if there was an error. */
Planner *planner_amend(const Planner *planner, const Source *catalog);
