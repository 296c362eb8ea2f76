/* Warns where a program goes by arrival times, though its rows bring a Time that nothing reads. That is most often a
 * streamTimed left out, and old rows would then all fall into the present window. */
#pragma once

#include "compiler/graph/graph.h"

void warn_of_unused_times(Program *program, const Graph *graph);
