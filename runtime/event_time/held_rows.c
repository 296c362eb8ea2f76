#include "runtime/event_time/held_rows.h"

#include "runtime/posix/host.h"

#include <stdlib.h>

SIO_API SioHeldRow *sio_held_row_copy(const SioHeldRow *row)
{
    size_t size = (size_t)(row->value.length + row->source.topic.length + row->source.text.length);
    SioHeldRow *copy = sio_allocate_zeroed(sizeof *copy + size);
    *copy = *row;
    SioSlice *slices[] = {&copy->value, &copy->source.topic, &copy->source.text};
    char *next = (char *)(copy + 1);
    for (size_t index = 0; index < SIO_COUNT(slices); next += slices[index++]->length) {
        if (slices[index]->length > 0)
            memcpy(next, slices[index]->start, (size_t)slices[index]->length);
        *slices[index] = sio_slice_literal(next, slices[index]->length);
    }
    return copy;
}

SIO_API void sio_row_queue_push(SioRowQueue *queue, SioHeldRow *row)
{
    row->next = NULL;
    *(queue->count++ > 0 ? &queue->last->next : &queue->first) = row;
    queue->last = row;
}

SIO_API SioHeldRow *sio_row_queue_pop(SioRowQueue *queue)
{
    SioHeldRow *row = queue->first;
    if (row) {
        queue->first = row->next;
        queue->count--;
    }
    return row;
}

static bool sio_row_is_before(const SioHeldRow *first, const SioHeldRow *second)
{
    return first->time != second->time ? first->time < second->time : first->turn < second->turn;
}

SIO_API void sio_row_heap_push(SioRowHeap *heap, SioHeldRow *row)
{
    if (heap->count == heap->capacity) {
        heap->capacity = 2 * heap->capacity + 4;
        if (!(heap->rows = reallocarray(heap->rows, heap->capacity, sizeof(void *))))
            sio_out_of_memory();
    }
    size_t place = heap->count++;
    for (; place > 0 && sio_row_is_before(row, heap->rows[(place - 1) / 2]); place = (place - 1) / 2)
        heap->rows[place] = heap->rows[(place - 1) / 2];
    heap->rows[place] = row;
}

SIO_API SioHeldRow *sio_row_heap_pop(SioRowHeap *heap, int64_t limit)
{
    if (heap->count == 0 || heap->rows[0]->time > limit)
        return NULL;
    SioHeldRow **rows = heap->rows, *first = rows[0], *moved = rows[--heap->count];
    size_t place = 0;
    for (size_t child = 1; child < heap->count; place = child, child = 2 * child + 1) {
        child += child + 1 < heap->count && sio_row_is_before(rows[child + 1], rows[child]);
        if (sio_row_is_before(moved, rows[child]))
            break;
        rows[place] = rows[child];
    }
    rows[place] = moved;
    return first;
}

SIO_API void sio_put_held_row(SioWriter *writer, const SioHeldRow *row)
{
    sio_put_int(writer, row->time);
    sio_put_int(writer, row->turn);
    sio_put_text(writer, row->value);
    sio_put_int(writer, row->source.line);
    sio_put_text(writer, row->source.topic);
    sio_put_text(writer, row->source.text);
}

SIO_API SioHeldRow *sio_get_held_row(SioReader *reader, int64_t now)
{
    SioHeldRow row = {.time = sio_get_int(reader), .arrived_at = now};
    row.turn = sio_get_int(reader);
    row.value = sio_get_view(reader);
    row.source.line = sio_get_int(reader);
    row.source.topic = sio_get_view(reader);
    row.source.text = sio_get_view(reader);
    return sio_held_row_copy(&row);
}
