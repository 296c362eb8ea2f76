/* --instance, which tells apart the machines that run one node. A URI has it as ${SIO_INSTANCE}. The node owns it. */
#pragma once

#include "runtime/node/node.h"

enum { SIO_LONGEST_DEVICE_ID = 63 };

/* Call it before creating any component that has a URI. A device of a fleet must be given the flag. */
SIO_API void sio_device_id_create(SioNode *node, bool is_device);

/* Whether it is fit to name a file, a key and a service. */
SIO_API bool sio_is_device_id(const char *name, size_t length);

#define SIO_DEVICE_ID_RULE "up to 63 letters, digits and `_-.:`, the first a letter or digit"
