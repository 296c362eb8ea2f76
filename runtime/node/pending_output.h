/* What a node's outputs had been given at some moment. A node without --state acknowledges the input that it had read
 * by then only once they have delivered all of that. The connection that reads owns the list. */
#pragma once

#include "runtime/node/node.h"

/* Replaces the list. Call it when the input is dry, since only then have sinks passed their rows on. */
SIO_API void sio_debts_note(SioWriter *debts, const SioNode *node, bool includes_links);

/* Lets the sinks that are in debt send what they can, and returns whether all is delivered. */
SIO_API bool sio_debts_collect(const SioWriter *debts, const SioNode *node);
