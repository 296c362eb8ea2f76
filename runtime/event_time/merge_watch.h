/* Idleness detection, which keeps a merge of live streams from waiting long for one of them. Once an input has been
 * quiet for a while, the watch gives the merge watermarks on its behalf, as far as the other inputs have got. A row
 * that the input then brings may be behind, and is still passed on. Batches are always waited for. The node owns the
 * watch. */
#pragma once

#include "runtime/node/node.h"

#define SIO_MERGE_PATIENCE (15 * SIO_SECOND)

typedef struct SioMergeWatch SioMergeWatch;

/* Gives a fact about one input's queue. */
typedef int64_t SioAskQueue(void *context);

SIO_API SioMergeWatch *sio_merge_watch_create(SioNode *node, int64_t input_count);

/* The client counts the input's events in `*events`, and keeps the time of the last event or watermark in `*time`.
 * `lag` is how much longer than usual the input may be quiet. `newest` gives the time of the last event that waits, or
 * INT64_MIN. */
SIO_API void sio_merge_watch_input(SioMergeWatch *watch, int64_t index, int64_t *events, int64_t *time, int64_t lag,
                                   SioAskQueue *newest, SioOnWatermark *on_watermark, void *context);

/* For the left input of a streamLatest, which alone gives results: it is waited for unless the right's queue is long.
 */
SIO_API void sio_merge_watch_favour(SioMergeWatch *watch, int64_t index, SioAskQueue *others_waiting);

/* For every input of a merge before a join, which would lose pairs if it took an outage for a silence. `waiting` gives
 * the length of that input's queue. */
SIO_API void sio_merge_watch_await_outages(SioMergeWatch *watch, int64_t index, SioAskQueue *waiting);

/* Call it for each input of the node that is upstream of that input of the merge. */
SIO_API void sio_merge_watch_fed_by(SioMergeWatch *watch, int64_t index, SioInput *input);

/* Whether all the inputs are quiet, so that a silence of one holds for the merged stream. */
SIO_API bool sio_merge_watch_is_quiet(const SioMergeWatch *watch);
