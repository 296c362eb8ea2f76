/* postgres://HOST/DATABASE: a table as a sink, or a query as a source. The node owns the connections. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_postgres(SioNode *node);
