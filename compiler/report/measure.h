/* Turns what a profiled node measured into a catalog. The program's arena owns the results.
 *
 * Measuring changes a node. To size values it must read every field and keep every window, and even a probe that only
 * names the operator at work gets in the C compiler's way. So where the input can be read again there are three nodes:
 * one counts, one finds each operator's share of the time, and one with no probes finds the time that is shared. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/plan/plan.h"

/* The texts of the nodes' files. The last two may be NULL. */
typedef struct {
    const char *counts, *shares, *total;
} Measurements;

/* The graph as written, on one node that counts. Sinks that `--out` does not bind write nowhere, so that profiling
 * overwrites no real output. */
const Deployment *measure_counting(Planner *planner);

/* The same with other probes, and with every sink writing nowhere. NULL if some input cannot be read again. */
const Deployment *measure_again(Planner *planner, const Deployment *counting, Probes probes);

/* The seconds of CPU in all, by the text of a node's file. */
double measure_seconds(const char *text);

/* The text of a catalog. NULL if a file is not whole. */
const char *measure_catalog(Planner *planner, const Profiling *profiling, Measurements measurements);

/* As a key of a catalog: quoted unless YAML is sure to read it as the same text. */
void measure_write_name(Text *text, const char *name);
