/* Turns what a profiled node measured into a catalog. The program's arena owns the results. */
#pragma once

#include "compiler/plan/plan.h"

/* The graph as written on one node that writes its measurements to that path. Sinks that `--out` does not bind
 * write nowhere, so that profiling overwrites no real output. */
const Deployment *measure_deployment(Planner *planner, const char *path);

/* The text of a catalog, from the node's file. NULL if that is not whole. */
const char *measure_catalog(Planner *planner, const Profiling *profiling, const char *measurements);
