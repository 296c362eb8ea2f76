/* A checkpoint as JSON, for `sio state show`. docs/upgrading.md describes it. */
#pragma once

#include "runtime/durable/checkpoint.h"

/* Appends an object. False if some state is not as its schema says. */
bool inspect_checkpoint(const SioCheckpoint *checkpoint, bool can_roll_back, SioWriter *json);
