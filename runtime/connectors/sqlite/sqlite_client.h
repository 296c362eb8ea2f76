/* sqlite://PATH: a table as a sink, or a query as a source, through libsqlite3. The node owns the connections. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_sqlite(SioNode *node);
