/* Replays recordings to the sources that are bound to them, in virtual time. The node owns the player. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_recording(SioNode *node);
