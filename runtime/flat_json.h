/* The quickest way through a JSON object whose fields are all numbers, times or strings, or Maybes of them. It follows
 * the order of keys that sio_json_next_field() has learnt, and needs the names given to that to begin, in place of the
 * dot, with each field's kind: i, f, t or s. If it gives false the cursor is as it was, and the usual way is taken. */
#pragma once

#include "runtime/cursor.h"

/* `required` has a bit for each field that is not a Maybe. `order` may still be NULL. */
SIO_API bool sio_json_read_flat(SioJson *json, SioJsonOrder *order, int64_t required);

SIO_INLINE bool sio_flat_has(const SioJsonOrder *order, size_t field)
{
    return order->seen >> field & 1;
}

/* An Int or a Time. */
SIO_INLINE int64_t sio_flat_int(const SioJsonOrder *order, size_t field)
{
    return order->values[field].integer;
}

SIO_INLINE double sio_flat_float(const SioJsonOrder *order, size_t field)
{
    return order->values[field].real;
}

/* Owned. Unless the last string of this field was kept, its buffer is used again, and nothing is allocated. */
SIO_INLINE SioSlice sio_flat_string(SioJsonOrder *order, size_t field)
{
    SioFlatValue *value = &order->values[field];
    SioBuffer *buffer = value->spare.buffer;
    if (SIO_LIKELY(buffer && buffer->count == 1 && value->spare.length == value->length)) {
        buffer->low = (char *)(buffer + 1);
        buffer->high = buffer->low + value->length;
        memcpy(buffer->low, value->start, (size_t)value->length);
    } else {
        sio_slice_release(value->spare);
        value->spare = sio_slice_from_bytes(value->start, (size_t)value->length);
    }
    return sio_slice_retain(value->spare);
}
