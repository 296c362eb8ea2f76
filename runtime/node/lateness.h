/* Counts and reports values that came too late, and windows that were skipped, with advice that fits the input. The
 * counts are kept in the node. */
#pragma once

#include "runtime/node/node.h"

/* Counts and reports a value that was left out, naming the row being read if there is one. The status becomes 4. */
SIO_API void sio_report_late(SioNode *node, int64_t time, int64_t latest);

/* Warns that this many empty windows were skipped. */
SIO_API void sio_report_gap(SioNode *node, int64_t windows);

/* Prints a summary at the end of a run in which some values were late. */
SIO_API void sio_sum_up_lateness(SioNode *node);
