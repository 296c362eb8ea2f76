/* Runs a node as a whole process, which takes its command line, its signals and a large stack. */
#pragma once

#include "runtime/node/node.h"

/* Reads the flags from argv[1] on and the SIO_* variables, runs until every input has ended and all output is
 * delivered, and frees the node. Returns the exit status: 0, 1 (error), 2 (usage) or 4 (input rejected, late or lost).
 */
SIO_API int64_t sio_node_run(SioNode *node, int64_t argc, char **argv);
