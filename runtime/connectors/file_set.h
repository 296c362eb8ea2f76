/* The connector of a sink whose path has {fields} or ends in .gz. The node owns the connections. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_file_set(SioNode *node);
