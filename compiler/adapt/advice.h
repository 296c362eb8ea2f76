/* Whether running nodes should change to another plan, and why. The program's arena owns the results. */
#pragma once

#include "compiler/adapt/figures.h"

typedef struct {
    const RunningPlan *better; /* Or NULL. */
    const char *catalog;       /* If there is one: the figures and the choice, to follow the running plan's catalogs. */
    const char *reason;        /* For changing, or for staying. */
    StringList moves;
    const char *forgone; /* A plan that would be better still, and why the state cannot go to it; or NULL. */
} Advice;

/* A plan is better if it is viable and the running one is not, or if it gains a tenth. */
Advice advice_give(const RunningPlan *running, const Figures *figures);

/* What the planner chooses with that catalog after the plan's. NULL if there was an error. */
const RunningPlan *advice_follow(const RunningPlan *running, const Source *catalog);
