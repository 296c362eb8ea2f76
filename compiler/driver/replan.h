/* What `sio replan` shares with `sio run --adapt`. The context's arena owns the results. */
#pragma once

#include "compiler/adapt/metrics.h"
#include "compiler/driver/driver.h"

/* The plan that the options give. */
Status replan_start(Context *context, const Options *options, const RunningPlan **running_plan);

/* Sets it to `--interval`, if that is given. False after an error. */
bool replan_interval(Context *context, const Options *options, double *seconds);
