/* Why a plan was chosen, or why there is none, as sentences for the reports. The program's arena owns them. */
#pragma once

#include "compiler/plan/planner.h"

/* Each search that only explains gets this share of the usual budget. */
#define EXPLAINING_EFFORT 0.1

typedef struct Explanation {
    /* If the program as written fits nowhere: for each way to look at it, the limits that its nearest plan breaks. */
    StringList obstacles;
    StringList remedies; /* With no viable plan: changes that would each do alone, the smallest first. */
    StringList warnings;
    StringList guesses; /* Of the program as written: "wrist (rate)". */
} Explanation;

/* Worked out once, by searching again with other limits and rules. */
const Explanation *planner_explain(Planner *planner);

/* Up to that many other plans, best first, no two of which score the same. They are viable if the chosen one is. */
PlanList planner_alternatives(Planner *planner, size_t count);

/* "the latency is 3s, over the limit of 2s" */
const char *breach_describe(Arena *arena, const ResolvedPlan *resolved, const Breach *breach);

/* All of a plan's breaches, or "". */
const char *breaches_describe(Arena *arena, const ResolvedPlan *resolved);

/* The names of these Guess flags. */
StringList guess_names(Arena *arena, unsigned guesses);

const char *strings_join(Arena *arena, StringList strings, const char *separator);
void strings_add_once(Arena *arena, StringList *strings, const char *string);
