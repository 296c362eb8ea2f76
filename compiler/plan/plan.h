/* Planning, as the commands see it: read the catalog, search for the best variant and placement, and report.
 * The program's arena owns everything, and whatever goes wrong is reported as a diagnostic. */
#pragma once

#include <stdio.h>

#include "compiler/catalog/request.h"

typedef enum { PLAN_TEXT, PLAN_JSON, PLAN_DOT, PLAN_SVG, PLAN_HTML } PlanFormat;

typedef struct Planner Planner;

/* Checks the catalog against the graph as written, and binds the sources and sinks. */
PlanStatus plan_prepare(Program *program, const Graph *graph, PlanOptions options, Planner **planner);

/* With PLAN_NOT_VIABLE there is still a report, which says why. With no catalog, the plan is the graph as written
 * on the one node `main`, and is always viable. */
PlanStatus plan_search(Planner *planner);

/* The chosen plan, after plan_search() gave PLAN_OK. */
const Deployment *plan_deployment(Planner *planner);

/* Whether the chosen plan replicates a stage. */
bool plan_has_replicas(const Planner *planner);
bool plan_has_libraries(const Planner *planner);  /* Among the catalog's nodes. */
bool plan_has_recordings(const Planner *planner); /* Among the sources. */

/* These two need no search, and take no notice of the catalog's machines. The graph as written: on one node, or
 * with every edge cut that can be, on as few nodes as a greedy colouring gives. */
const Deployment *plan_single(Planner *planner);
const Deployment *plan_spread(Planner *planner, size_t replicas); /* Of every stage that can have them; or 0. */

/* For the interpreter: the graph as written, with each fleet on its devices and the rest on one node. */
const Deployment *plan_unreplicated(Planner *planner);

/* From its name after `--format`. */
bool plan_format_find(const char *name, PlanFormat *format);

/* After plan_search(). False if there was an error. */
bool plan_report(Planner *planner, PlanFormat format, FILE *file);
