/* Which state of one plan becomes which of another. A state carries over only to the same operator on the same
 * stream: after a rule, an operator of the same name and type may mean something else by it. The program's arena owns
 * the results. */
#pragma once

#include "compiler/adapt/running_plan.h"
#include "compiler/rewrite/fingerprint.h"

/* NULL if the one variant's states are the other's; else why not. This is quicker than carry_between(). */
const char *carry_obstacle(Fingerprints *prints, const Graph *old, const Graph *new);

typedef struct {
    const char *obstacle; /* Why it cannot be done, or NULL. */
    /* For each new vertex, the old ones whose states it takes. If there are several, they are the replicas of a
     * streamByKey, and it takes the keys of them all; a replica forgets those that are not its own. */
    IndexList *origins;
} Carry;

Carry carry_between(Fingerprints *prints, const RunningPlan *old, const RunningPlan *new);

/* "`window` moves from edge to cloud, with its state", and so on. */
StringList carry_describe(Fingerprints *prints, const RunningPlan *old, const RunningPlan *new);
