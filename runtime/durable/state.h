/* --state: checkpoints of all of a node's components, taken between batches and written by a background thread. The
 * node owns all this.
 *
 * A node is deterministic, so after a crash it restores its checkpoint and processes the rest of its input again, and
 * receivers skip the events that they already have. Input is acknowledged only once it is on disk. Live input would not
 * give the same events twice, so a node that has any sends only what a checkpoint holds. */
#pragma once

#include "runtime/node/checkpointing.h"

typedef struct SioState SioState;

typedef void SioSave(void *context, SioSnapshot *snapshot);
typedef void SioLoad(void *context, SioReader *reader); /* It replaces the state that is there. */

/* Gives the node the flag. `program` is a hash of the program's text and plan. */
SIO_API SioState *sio_state_create(SioNode *node, int64_t program);

/* Makes the flag an error, since the operator at that "file:line:column" has a state that cannot be saved. */
SIO_API void sio_state_forbid(SioState *state, const char *place);

/* Each `name` is unique. `count` is of the values that it has emitted. `shape` is a hash of the type of its state,
 * and `description` has its other traits (identity.h). One that has no state has no functions. */
SIO_API void sio_operator_create(SioNode *node, const char *name, int64_t *count, int64_t shape,
                                 const char *description, SioSave *save, SioLoad *load);
