/* The event loop, which serves a node's components. It borrows the node. */
#pragma once

#include "runtime/node/node.h"

/* Has each component take a step, stopping at an error unless the step is SIO_STEP_CLOSE. */
SIO_API void sio_take_step(SioNode *node, SioStep step);

/* Runs until no part is needed, or one has failed. It handles SIGINT, SIGTERM and SIGHUP meanwhile, and delivers
 * the finished rows if the program runs out of stack or memory. */
SIO_API void sio_run_loop(SioNode *node, bool takes_signals);
