/* http:// and https://: a sink that sends rows in requests, or a source that fetches a document. The node owns the
 * connections. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_http(SioNode *node);
