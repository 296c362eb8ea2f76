/* The formats of `sio plan`. None of them shows a URI or an address, so none can hold a secret. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/plan/explain.h"

void report_text(Planner *planner, Text *text);
bool report_json(Planner *planner, FILE *file);
void report_dot(Planner *planner, Text *text);

/* These run Graphviz. False, after an error, if that fails. */
bool report_svg(Planner *planner, Text *text);
bool report_html(Planner *planner, Text *text);

/* "cost 2, bandwidth 3.5 kB/s, latency 34ms" */
const char *plan_summary(const Planner *planner, const Plan *plan);

/* The names of its rules, in the order applied. */
StringList plan_rules(Arena *arena, const Plan *plan);

/* With control characters written out, so that a name stays on its line. */
const char *printable(Arena *arena, const char *text);

/* As a percentage. */
const char *report_share(Arena *arena, double utilisation);
