/* Parses a node's command line and SIO_* variables, which bind its components. */
#pragma once

#include "runtime/node/node.h"

/* Sets each component's binding, which then points into `argv` or the environment. False if the node is not to run:
 * after wrong usage, or --help. */
SIO_API bool sio_read_flags(SioNode *node, int argc, char **argv);
