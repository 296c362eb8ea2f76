/* Rows that a live streamTimed buffers until the watermark reaches them. Their values are coded as on a link, so the
 * runtime needs no types, and a checkpoint takes them as they are. A collection owns its rows, and a row that is taken
 * out is the caller's to free. */
#pragma once

#include "runtime/core/api.h"
#include "runtime/node/component.h"

typedef struct SioHeldRow {
    int64_t time, turn; /* `turn` is the order of arrival. */
    int64_t arrived_at; /* By the node's `now`. */
    SioSlice value;
    SioInputRow source; /* In case it is rejected. */
    struct SioHeldRow *next;
} SioHeldRow;

/* A copy, in one block. */
SIO_API SioHeldRow *sio_held_row_copy(const SioHeldRow *row);

/* Zeroed, each of these is empty. */

typedef struct {
    SioHeldRow *first, *last;
    size_t count;
} SioRowQueue;

SIO_API void sio_row_queue_push(SioRowQueue *queue, SioHeldRow *row);
SIO_API SioHeldRow *sio_row_queue_pop(SioRowQueue *queue); /* NULL if there is none. */

/* By time, and then by turn. */
typedef struct {
    SioHeldRow **rows;
    size_t count, capacity;
} SioRowHeap;

SIO_API void sio_row_heap_push(SioRowHeap *heap, SioHeldRow *row);
SIO_API SioHeldRow *sio_row_heap_pop(SioRowHeap *heap, int64_t limit); /* NULL if there is none up to that time. */

/* For checkpoints. */
SIO_API void sio_put_held_row(SioWriter *writer, const SioHeldRow *row);
SIO_API SioHeldRow *sio_get_held_row(SioReader *reader, int64_t now);
