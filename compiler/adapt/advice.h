/* Whether running nodes should change to another plan, and why. The program's arena owns the results. */
#pragma once

#include "compiler/adapt/figures.h"

typedef struct {
    const Edition *better; /* Or NULL. */
    const char *catalog;   /* If there is one: the figures and the choice, to follow the running edition's catalogs. */
    const char *reason;    /* For changing, or for staying. */
    StringList moves;
    const char *forgone; /* A plan that would be better still, and why the state cannot go to it; or NULL. */
} Advice;

/* A plan is better if it is viable and the running one is not, or if it gains a tenth. */
Advice advice_give(const Edition *running, const Figures *figures);

/* What the planner chooses with that catalog after the edition's. NULL if there was an error. */
const Edition *advice_follow(const Edition *running, const Source *catalog);
