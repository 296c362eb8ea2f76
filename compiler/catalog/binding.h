/* Ties the catalog's names, and those of `--in` and `--out`, to the program as written. The program's arena owns
 * the result. */
#pragma once

#include "compiler/catalog/catalog.h"
#include "compiler/catalog/request.h"

typedef struct {
    Table origins;   /* From each Origin that the catalog names to its Estimate. */
    Table functions; /* The same for Globals. */
    Table arguments; /* From the Origin of each source and sink that the command line binds to its URI there. */
    Table uris;      /* From the Origin of each source and sink to its URI, options included. */
    Table fleets;    /* From each Origin that runs once on each device to the NodeSpec of that fleet. */
} Bindings;

/* Also marks the origins that are pinned or have estimates, for the rules to respect. */
PlanStatus bindings_make(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options,
                         Bindings *bindings);

/* NULL if the catalog says nothing of it. */
const Estimate *binding_estimate(const Bindings *bindings, const Origin *origin);

const char *binding_uri(const Bindings *bindings, const Operator *endpoint);

/* Whether it names a file, rather than a standard stream or a connector. */
bool uri_is_path(const char *uri);

/* Whether its rate depends on the data, so that it takes a `selectivity`. */
bool operator_may_drop(const Operator *op);
