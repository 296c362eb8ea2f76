/* Runs a function on a large stack, so that programs can recurse deeply. */
#pragma once

#include "runtime/core/api.h"

/* Calls a function on a large stack, whose pages cost nothing until they are used, and waits for it. Overflowing
 * that stack ends the process with a message and status 1. */
SIO_API void sio_call_on_large_stack(void (*function)(void *context), void *context);
