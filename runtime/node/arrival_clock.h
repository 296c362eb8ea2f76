/* The time of day that a node's sources stamp their events with. It is the steady clock plus an offset, so it moves
 * evenly, and the offset follows the system's clock. When that is stepped, the inputs tell their operators of the jump,
 * since no time has really passed. The node owns the clock. */
#pragma once

#include "runtime/core/arithmetic.h"
#include "runtime/node/checkpointing.h"

/* A board that has lost the time of day starts in 1970 or in 2000, so no clock that has been set is before 2001. */
#define SIO_CLOCK_IS_SET (INT64_C(978307200) * SIO_SECOND)

/* By the system's clock, or by that of a replay. */
SIO_API int64_t sio_time_of_day(const SioNode *node);

/* Except in a replay, no two readings are the same, and between two jumps they only grow. */
SIO_API int64_t sio_arrival_now(SioNode *node);

/* The arrival time of the current input, which is its original one if it is replayed from the write-ahead log. */
SIO_INLINE int64_t sio_arrival_time(SioNode *node)
{
    return node->arrival.replayed ? node->arrival.replayed : sio_arrival_now(node);
}

/* Compares the two clocks. Call it between events, before any input is read. */
SIO_API void sio_arrival_follow_system(SioNode *node);

/* Tells the inputs that the clock has been stepped. */
SIO_API void sio_arrival_jump(SioNode *node, int64_t from, int64_t to);

/* After a restart: tells the clock of a time that it gave out before, so that later readings follow it. */
SIO_API void sio_arrival_recall(SioNode *node, int64_t time);

/* Saves or restores the offset, which holds until the machine boots again. */
SIO_API void sio_arrival_keep(SioNode *node, SioSnapshot *snapshot);
