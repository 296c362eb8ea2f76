/* Restores a node from the checkpoint in its folder: reads it, matches its sections to the node's components, and
 * refuses an upgrade that the user has not agreed to. The node's SioState (state.h) owns this. */
#pragma once

#include "runtime/durable/checkpoint.h"
#include "runtime/durable/rescale.h"
#include "runtime/node/checkpointing.h"

typedef struct {
    SioCheckpoint checkpoint;
    SioIdentities components;
    SioKeyPartition *shares;
    bool is_upgrade;    /* The checkpoint is of another program, plan or version. */
    bool needs_rewrite; /* No record can be added to its file. */
} SioTakeover;

/* Sets `resumes`, `kept_as` and the like on each component, or stops the node. `options` are those of --state. */
SIO_API void sio_takeover_begin(SioTakeover *takeover, SioNode *node, const SioEndpoint *options);

/* Gives each component its state, and frees all but the checkpoint's file. False if one is damaged. */
SIO_API bool sio_takeover_restore(SioTakeover *takeover, SioNode *node, SioSnapshot *snapshot);

SIO_API void sio_takeover_release(SioTakeover *takeover);

/* Stops the node, whose checkpoint could not be read. */
SIO_API void sio_takeover_refuse(SioNode *node, const SioEndpoint *options, SioFileStatus status);
