/* A channel's spool: a file that takes what the sender cannot hold in memory. It is in the folder of --state; without
 * that it is a temporary file, which does not outlive the node. The node owns the spool. */
#pragma once

#include "runtime/link/sender.h"

/* `size` is the most that the file may take. When it is full, the sender's inputs get backpressure unless it
 * `drops_oldest`. */
SIO_API void sio_spool_create(SioSender *sender, int64_t size, bool drops_oldest);
