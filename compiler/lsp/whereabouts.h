/* What the chosen plan does with each operator as it was written. The program's arena owns the result. */
#pragma once

#include "compiler/plan/plan.h"

typedef struct {
    Span span;         /* Of the name that made the operator; for a sink, of its definition's. */
    const char *label; /* Its node, and the rate of what it emits: "watch 45/s". */
    const char *detail;
} Whereabouts;

typedef VECTOR(Whereabouts) WhereaboutsList;

/* Searches for a plan, and gives one entry for each place in the text. With no viable plan it warns, and describes the
 * nearest. */
WhereaboutsList whereabouts_find(Planner *planner);
