/* Runs a program on this machine, and changes its plan when the load does. The context's arena owns what it makes. */
#pragma once

#include "compiler/adapt/running_plan.h"
#include "compiler/supervisor/cluster.h"

/* Samples the nodes every `interval` seconds, until they end. */
Status adapter_run(const RunningPlan *first, const ClusterOptions *options, double interval);
