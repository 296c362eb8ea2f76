/* Makes the checkpoints of one plan's nodes from those of another's, which were stopped with their links empty; see
 * runtime/observe/drain.h. No processor is involved, since checkpoints are the same on all of them. */
#pragma once

#include "compiler/adapt/running_plan.h"

typedef struct {
    const char *problem; /* Or NULL. The program's arena owns it. */
    bool is_lasting;     /* Draining the nodes again would not help. */
} MoveFailure;

/* Reads FROM/NODE for each old node, and leaves it as it is. Writes TO/NODE for each new one. */
MoveFailure move_state(const RunningPlan *old, const char *from, const RunningPlan *new, const char *to);
