/* The connector for tcp://HOST:PORT, which dials, or with `listen=true` listens. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_tcp(SioNode *node);
