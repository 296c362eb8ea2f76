/* A record of how much each of a node's outputs had been given at some moment: its "debts". A node without --state
 * acknowledges the input that it had read by then only once all of that is delivered. The connection that reads owns
 * the list. */
#pragma once

#include "runtime/node/node.h"

/* Replaces the list. Call it when no input is waiting (`is_dry`), since only then have sinks flushed their rows. */
SIO_API void sio_debts_note(SioWriter *debts, const SioNode *node, bool includes_links);

/* Lets the sinks with pending output send what they can, and returns whether all that was noted is delivered. */
SIO_API bool sio_debts_collect(const SioWriter *debts, const SioNode *node);
