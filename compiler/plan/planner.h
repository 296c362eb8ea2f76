/* What the parts of the planner share behind plan.h. The program's arena owns it. */
#pragma once

#include "compiler/plan/blueprint.h"

struct Planner {
    Program *program;
    Arena *arena;
    const Graph *written;
    PlanOptions options;
    const Catalog *catalog;
    Bindings bindings;
    Network *network;

    /* After the search. */
    Model *model;
    double guidance; /* The steps left for telling the rules which variants to follow. */
    Variants variants;
    ProblemList problems;   /* Of the variants that can be placed. */
    ProblemList replicated; /* Those with replicas, if the outcome is theirs. */
    Outcome outcome;
    const struct Explanation *explanation;
};

/* The same as plan_prepare(), for a catalog that has been read. */
PlanStatus planner_create(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options,
                          Planner **result);

/* The problems of the variants that these rules give. */
ProblemList planner_problems(Planner *planner, RewriteOptions options, Variants *variants);

/* The most plans that its search keeps. */
size_t planner_keep(const Planner *planner);

/* The plan that `--plan` names, else the best, else the nearest. */
const Plan *planner_choice(const Planner *planner);
