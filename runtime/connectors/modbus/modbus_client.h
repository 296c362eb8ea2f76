/* modbus://HOST and modbus:///dev/PORT: a source that polls registers through libmodbus, and gives a JSON message for
 * each unit. The node owns the connections. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_modbus(SioNode *node);
