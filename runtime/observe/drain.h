/* Draining: stops a node with nothing left in any link, so that another plan's nodes can take over the operators'
 * states. SIGUSR1 pauses ("holds") the node's sources, while its links go on delivering; SIGUSR2 resumes them. A node
 * that is stopped while held writes its metrics to the file `drained`, beside its checkpoint. Those files of all the
 * nodes together show whether every link was empty. The node owns all this. */
#pragma once

#include "runtime/node/node.h"

/* Directly after sio_state_create(). If it `saves_only_when_held`, the node resumes from --state as usual, but then
 * runs as one without state until it is held. */
SIO_API void sio_drain_create(SioNode *node, bool saves_only_when_held);
