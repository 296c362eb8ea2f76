/* --state: checkpoints of all of a node's parts, taken between batches and written by a thread of their own.
 *
 * Given the same input a node does the same, so after a crash it goes back to its checkpoint and does the rest again,
 * and receivers pass over what they have had. Input is acknowledged only once a checkpoint covers it. Live input would
 * not come the same way twice, so a node that has any sends only what a checkpoint holds. The node owns all this. */
#pragma once

#include "runtime/node.h"
#include "runtime/wire.h"

enum { SIO_STATE_MAGIC = 0x236F6973 /* "sio#" */, SIO_STATE_VERSION = 2, SIO_STATE_HEADER_SIZE = 16 };

typedef struct SioState SioState;

typedef void SioSave(SioWriter *writer);
typedef void SioLoad(SioReader *reader); /* It replaces the state that is there. */

/* Gives the node the flag. `program` is a hash of what the node computes. */
SIO_API SioState *sio_state_create(SioNode *node, int64_t program);

/* Makes the flag an error, since the operator at that "file:line:column" has a state that cannot be saved. */
SIO_API void sio_state_forbid(SioState *state, const char *place);

/* Each `name` is unique. `count` is of the values that it has emitted. `shape` is a hash of the type of its state.
 * One that has no state has no functions. */
SIO_API void sio_operator_create(SioNode *node, const char *name, int64_t *count, int64_t shape, SioSave *save,
                                 SioLoad *load);
