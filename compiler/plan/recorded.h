/* Finds again the plan that an earlier build wrote to plan.json, so that nodes which run it can be replaced. The
 * program's arena owns the results. */
#pragma once

#include "compiler/plan/planner.h"

typedef struct {
    const Plan *plan;   /* NULL if the program, as it now is, has no such plan. */
    bool has_inputs;    /* It says what it was made from, which the first release did not; */
    bool is_of_catalog; /* and whether that was these machines, limits, estimates and options, */
    bool is_of_program; /* and this program. */
    StringList rules;
} RecordedPlan;

/* After plan_search(). False if the file is missing, or holds no plan. */
bool recorded_plan_read(Planner *planner, const char *path, RecordedPlan *recorded);

/* Hashes, in hexadecimal, of what decides a plan. Addresses and ways of building have no part in them. */
const char *planner_catalog_hash(const Planner *planner);
const char *planner_program_hash(const Planner *planner);
