/* What each operator of a graph is, apart from its name: what it does, what comes before it and what comes after.
 * runtime/upgrade/identity.h says what these are for. Relays and replicas make no difference to them. The program's
 * arena owns the result. */
#pragma once

#include "compiler/graph/graph.h"
#include "compiler/graph/signature.h"

/* Of hashes. It keeps only the first few that it is given, which are those of the nearest operators. */
typedef VECTOR(uint32_t) HashSet;

typedef struct Lineage {
    /* Of the operator. */
    uint64_t meaning, function;
    HashSet own_steps;
    bool holds_partials; /* It is the window in which a rule combines partial aggregates, or passes them on to that. */

    /* Of its stream. */
    uint64_t place, history, stream_meaning;
    uint64_t aggregates; /* The forms of the maps since the last window that the user wrote; or 0 if there is none. */
    const Symbolic *value;
    HashSet steps, before, after, sinks;

    struct Lineage *inner; /* For each vertex inside a streamByKey. */
} Lineage;

/* For each vertex. */
const Lineage *lineages_of(Signer *signer, const Graph *graph);

void hash_set_unite(Arena *arena, HashSet *set, HashSet more);

/* Whether a checkpoint would have anything for it. */
bool operator_has_state(const Operator *op);
