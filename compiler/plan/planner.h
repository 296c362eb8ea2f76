/* What the parts of the planner share behind plan.h. The program's arena owns it. */
#pragma once

#include "compiler/plan/plan.h"
#include "compiler/plan/resolved_plan.h"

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
    ProblemList problems; /* Of the variants that can be placed. */
    ProblemList searched; /* Those that the outcome is of: all, or some, or some with replicas. */
    const char *form;     /* Of the one variant that they are held to; or NULL. */
    Outcome outcome;
    bool has_tried_replicas; /* Of which not every arrangement is tried. */
    const Plan *kept;        /* The plan that is running, if that is chosen over the search's; or NULL. */
    const struct Explanation *explanation;
};

/* The same as plan_prepare(), for a catalog that has been read. */
PlanStatus planner_create(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options,
                          Planner **result);

/* The problems of the variants that these rules give. */
ProblemList planner_problems(Planner *planner, RewriteOptions options, Variants *variants);

/* After plan_search(): replaces the outcome by that of some of its problems, or of those of one form. */
void planner_search_among(Planner *planner, ProblemList problems);
void planner_search_form(Planner *planner, const char *form);

/* The plan of another planner for the same program and machines, as this one's estimates would have it. */
const ResolvedPlan *planner_recost(Planner *planner, const Plan *plan);

const Deployment *planner_deploy(Planner *planner, const ResolvedPlan *resolved);

/* The most plans that its search keeps. */
size_t planner_keep(const Planner *planner);

/* Whether no limit ended the search, of placements or of variants, so that no plan can be better than its first. */
bool planner_is_proven(const Planner *planner);

/* The plan that is kept, else the one that `--plan` names, else the best, else the nearest. */
const Plan *planner_choice(const Planner *planner);
