/* --metrics: a small HTTP server, for one caller at a time. It serves what the components measure at /metrics, in
 * Prometheus's text format, and checks at /health and /ready. The node owns it. */
#pragma once

#include "runtime/core/writer.h"
#include "runtime/node/node.h"

/* Gives the node the flag. */
SIO_API void sio_metrics_create(SioNode *node);

/* Adds the text of /metrics. */
SIO_API void sio_metrics_list(const SioNode *node, SioWriter *text);
