/* Checkpoint helpers for all components, beyond saving their own state (snapshot.h). Arguments are borrowed. */
#pragma once

#include "runtime/core/feature.h"
#include "runtime/core/snapshot.h"
#include "runtime/node/node.h"

/* Appends the component's description (identity.h). */
SIO_API void sio_component_put_description(const SioComponent *component, SioWriter *description);

/* Saves or restores the fields that all inputs share. An input that had ended is no longer needed. */
SIO_API void sio_keep_input(SioSnapshot *snapshot, SioInput *input);

/* The component that takes the node's checkpoints, or NULL. */
SIO_INLINE SioComponent *sio_node_state(const SioNode *node)
{
    return SIO_IF(STATE, node->state);
}

/* Asks for a checkpoint ahead of time, if the node keeps any. */
SIO_API void sio_hurry(SioNode *node);

/* A hash of the bytes just before an offset, which shows whether a file is still the same. */
SIO_API int64_t sio_fingerprint(int descriptor, int64_t offset);
