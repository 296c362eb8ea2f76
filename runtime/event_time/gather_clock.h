/* The clock of a streamGather, which stamps values as they arrive and emits watermarks as time passes, as a live source
 * does. Its watermarks and its end come through the callbacks of the input. The node owns it. */
#pragma once

#include "runtime/node/node.h"

SIO_API SioInput *sio_gather_create(SioNode *node, const char *name, void *context);

/* The time of a value that has just come. */
SIO_API int64_t sio_gather_time(SioInput *gather);

/* There will be no more values. */
SIO_API void sio_gather_end(SioInput *gather);
