/* --state: checkpoints of all of a node's parts, taken between batches and written by a thread of their own.
 *
 * Given the same input a node does the same, so after a crash it goes back to its checkpoint and does the rest again,
 * and receivers pass over what they have had. Input is acknowledged only once a checkpoint covers it. Live input would
 * not come the same way twice, so a node that has any sends only what a checkpoint holds. The node owns all this. */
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
