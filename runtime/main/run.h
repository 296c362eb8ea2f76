/* Runs a node to its end, as a whole process or within another program. */
#pragma once

#include "runtime/node/node.h"

/* Reads the flags from argv[1] on and the SIO_* variables, runs until every input has ended and all output is
 * delivered, and frees the node. Returns the exit status: 0, 1 (error), 2 (usage) or 4 (input rejected, late or lost).
 */
SIO_API int64_t sio_node_run(SioNode *node, int64_t argc, char **argv);

/* The same on the caller's thread and stack, and leaving signals alone. So several nodes can run in one process, each
 * on its own thread and with its own instance. */
SIO_API int sio_node_serve(SioNode *node, int argc, char **argv);
