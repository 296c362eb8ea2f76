/* What `sio replan` shares with `sio run --adapt`. The context's arena owns the results, unless another is given. */
#pragma once

#include "compiler/adapt/metrics.h"
#include "compiler/driver/driver.h"

/* The catalog that holds a change of plan. No node can have this name. */
#define REPLAN_CATALOG "plan.yaml"

/* The plan that the options give. */
Status replan_start(Context *context, const Options *options, const RunningPlan **running_plan);

/* Sets it to `--interval`, if that is given. False after an error. */
bool replan_interval(Context *context, const Options *options, double *seconds);

/* From the address of each node's metrics. Returns NULL, or what went wrong. */
const char *replan_sample(Arena *arena, const RunningPlan *running_plan, const char *const *addresses, Sample *sample);

Status adapt_run(Context *context, const Options *options);
