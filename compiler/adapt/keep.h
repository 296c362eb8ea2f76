/* Keeps to the plan that is running. A better one may put state on other nodes, or other streams on the links, and its
 * nodes could then not carry on from the old ones' checkpoints and spools. The program's arena owns everything. */
#pragma once

#include "compiler/plan/plan.h"

/* After plan_search(), which gave `status`: makes the running plan the planner's choice, and gives the new status.
 * The folder is that of a build, or of --state. With `is_required` it is an error if it has no plan of the program;
 * otherwise the planner's own choice then stands, as it does once the catalog has changed. */
PlanStatus keep_running_plan(Planner *planner, PlanStatus status, const char *folder, bool is_required);
