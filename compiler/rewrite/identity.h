/* Hash-consing: operators that differ only in the names of their locals become one, so a variant is known by the
 * addresses of its sinks. Start with `Identities identities = {.program = program}`; its arena owns everything. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    Program *program;
    Table term_of_key, term_of_address;
    Table operator_of_key, operator_of_address;
    VECTOR(uint64_t) key; /* Being built. One key may be built on top of another. */
    LocalList scope;
} Identities;

/* The first term seen that is the same as this one, tags included, up to renaming. */
const Expr *identity_of_term(Identities *identities, const Expr *term);

/* The one operator like this, whose inputs must be known. */
const Operator *identity_of_operator(Identities *identities, Operator op);

/* Makes the operators of a graph known as they are. */
void identity_admit(Identities *identities, const Graph *graph);
bool identity_is_known(const Identities *identities, const Operator *op);
