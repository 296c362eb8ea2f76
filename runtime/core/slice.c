#include "runtime/core/slice.h"

#include <string.h>

/* A part of up to SIO_TINY_PART bytes is copied free of charge, since that takes constant time. */
enum { SIO_TINY_PART = 64, SIO_LEAST_ROOM = 4 };

SIO_API const SioItems *sio_byte_items(void)
{
    static const SioItems bytes = {.size = 1};
    return &bytes;
}

static size_t sio_bytes_for(SioInstance *instance, int64_t count, const SioItems *items)
{
    uint64_t bytes = (uint64_t)count * items->size;
    bool is_modest = ((uint64_t)count | items->size) >> 15 == 0; /* Avoids the division. */
    if (!is_modest && items->size > 0 && (uint64_t)count > SIZE_MAX / 4 / items->size)
        sio_instance_is_full(instance);
    return (size_t)bytes;
}

static inline char *sio_slice_end(SioSlice slice, const SioItems *items)
{
    return sio_slice_item(slice, slice.length, items->size);
}

static void sio_each_item(SioInstance *instance, SioDestroy *action, char *first, const char *end,
                          const SioItems *items)
{
    if (action)
        for (char *item = first; item < end; item += items->size)
            action(instance->state, item);
}

/* An empty slice with that many bytes of room on each side. */
SIO_FUSED SioSlice sio_slice_allocate(SioInstance *instance, size_t front, size_t back, const SioItems *items)
{
    SioBuffer *buffer = sio_allocate(instance, sizeof *buffer + front + back);
    char *start = (char *)(buffer + 1) + front;
    *buffer = (SioBuffer){1, items, start, start, start + back, front + back};
    return (SioSlice){buffer, start, 0};
}

static void sio_buffer_destroy(void *instance, void *cell)
{
    SioBuffer *buffer = cell;
    sio_each_item(instance, buffer->items->release, buffer->low, buffer->high, buffer->items);
    sio_free(instance, buffer, (size_t)(buffer->limit - (char *)buffer));
}

SIO_API SIO_NOINLINE void sio_buffer_dispose(SioInstance *instance, SioBuffer *buffer)
{
    if (buffer->items->release)
        sio_dispose_own(instance, buffer, sio_buffer_destroy);
    else
        sio_buffer_destroy(instance, buffer);
}

/* If the slice is its buffer's only owner, releases the items outside it and returns true. */
SIO_FUSED bool sio_slice_claim(SioInstance *instance, SioSlice slice, const SioItems *items)
{
    SioBuffer *buffer = slice.buffer;
    if (!buffer || buffer->count > 1)
        return false;
    char *end = sio_slice_end(slice, items);
    sio_each_item(instance, items->release, buffer->low, slice.start, items);
    sio_each_item(instance, items->release, end, buffer->high, items);
    buffer->low = slice.start;
    buffer->high = end;
    return true;
}

/* Consumes a slice, leaving its items, owned, at `target`. */
SIO_FUSED void sio_slice_move(SioInstance *instance, char *target, SioSlice slice, const SioItems *items)
{
    size_t bytes = (size_t)slice.length * items->size;
    if (bytes > 0)
        memcpy(target, slice.start, bytes);
    if (sio_slice_claim(instance, slice, items))
        slice.buffer->high = slice.buffer->low;
    else
        sio_each_item(instance, items->retain, target, target + bytes, items);
    sio_slice_release(instance, slice);
}

SIO_API SIO_NOINLINE SioSlice sio_slice_relocate(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length,
                                                 size_t front, size_t back, const SioItems *items)
{
    SioSlice slice = {buffer, start, length};
    size_t bytes = (size_t)slice.length * items->size;
    SioSlice copy = sio_slice_allocate(instance, front, bytes + back, items);
    copy.length = slice.length;
    copy.buffer->high += bytes;
    sio_slice_move(instance, copy.start, slice, items);
    return copy;
}

SIO_API SioSlice sio_slice_reserve(SioInstance *instance, int64_t count, const SioItems *items)
{
    return count > 0 ? sio_slice_allocate(instance, 0, sio_bytes_for(instance, count, items), items) : (SioSlice){0};
}

SIO_API SioSlice sio_slice_unfilled(SioInstance *instance, int64_t count, const SioItems *items)
{
    SioSlice slice = sio_slice_reserve(instance, count, items);
    if (!slice.buffer)
        return slice;
    slice.length = count;
    slice.buffer->high = slice.buffer->limit;
    if (items->release)
        memset(slice.start, 0, (size_t)(slice.buffer->limit - slice.start));
    return slice;
}

SIO_FUSED bool sio_slice_has_room(SioSlice slice, size_t bytes, bool at_front, const SioItems *items)
{
    return at_front ? sio_slice_has_room_at_front(slice, bytes, items)
                    : sio_slice_has_room_at_back(slice, bytes, items);
}

/* Moves the live range to leave `other` bytes at one end, if that leaves `wanted` at the other. So a queue of steady
 * length stays in its buffer. */
SIO_FUSED bool sio_slice_slide(SioSlice *slice, size_t other, size_t wanted, bool at_front)
{
    SioBuffer *buffer = slice->buffer;
    char *first = (char *)(buffer + 1);
    size_t bytes = (size_t)(buffer->high - buffer->low);
    if ((size_t)(buffer->limit - first) < other + bytes + wanted)
        return false;
    slice->start = buffer->low = memmove(at_front ? buffer->limit - other - bytes : first + other, buffer->low, bytes);
    buffer->high = buffer->low + bytes;
    return true;
}

SIO_API SIO_NOINLINE SioSlice sio_slice_make_room(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length,
                                                  int64_t count, bool at_front, const SioItems *items)
{
    SioSlice slice = {buffer, start, length};
    size_t needed = sio_bytes_for(instance, count, items);
    bool is_sole_owner = sio_slice_claim(instance, slice, items);
    if (sio_slice_has_room(slice, needed, at_front, items))
        return slice;

    /* The other end keeps some of its room, or adding to each end in turn would copy every time. */
    size_t other = 0, half = sio_bytes_for(instance, slice.length / 2, items);
    if (slice.buffer)
        other = (size_t)(at_front ? slice.buffer->limit - slice.buffer->high
                                  : slice.buffer->low - (char *)(slice.buffer + 1));
    other = other < half ? other : half;
    size_t room = sio_bytes_for(instance, slice.length > SIO_LEAST_ROOM ? slice.length : SIO_LEAST_ROOM, items);
    room = room > needed ? room : needed;
    if (is_sole_owner && sio_slice_slide(&slice, other, needed + half, at_front))
        return slice;
    return sio_slice_relocate(instance, SIO_PARTS_OF(slice), at_front ? room : other, at_front ? other : room, items);
}

SIO_API SioSlice sio_slice_join(SioInstance *instance, SioBuffer *left_buffer, char *left_start, int64_t left_length,
                                SioBuffer *right_buffer, char *right_start, int64_t right_length, const SioItems *items)
{
    SioSlice left = {left_buffer, left_start, left_length}, right = {right_buffer, right_start, right_length};
    if (left.length == 0 || right.length == 0) {
        bool keeps_left = right.length == 0;
        /* An empty slice with room is what reserve gives, and is worth filling. */
        if (keeps_left || !sio_slice_has_room_at_back(left, sio_bytes_for(instance, right.length, items), items)) {
            sio_slice_release(instance, keeps_left ? right : left);
            return keeps_left ? left : right;
        }
    }
    size_t left_bytes = sio_bytes_for(instance, left.length, items),
           right_bytes = sio_bytes_for(instance, right.length, items);
    int64_t length = left.length + right.length;
    sio_bytes_for(instance, length, items);
    bool fits_left = sio_slice_has_room_at_back(left, right_bytes, items);
    if (left.length >= right.length || (fits_left && !sio_slice_has_room_at_front(right, left_bytes, items))) {
        if (!fits_left)
            left = sio_slice_make_room(instance, SIO_PARTS_OF(left), right.length, false, items);
        sio_slice_move(instance, left.buffer->high, right, items);
        left.buffer->high += right_bytes;
        return (SioSlice){left.buffer, left.start, length};
    }
    right = sio_slice_make_room(instance, SIO_PARTS_OF(right), left.length, true, items);
    sio_slice_move(instance, right.start - left_bytes, left, items);
    right.buffer->low -= left_bytes;
    return (SioSlice){right.buffer, right.buffer->low, length};
}

SIO_API SIO_NOINLINE SioSlice sio_slice_shrink(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length,
                                               const SioItems *items)
{
    SioSlice slice = {buffer, start, length};
    bool is_sole_owner = sio_slice_claim(instance, slice, items);
    if (!sio_slice_is_small(slice, items))
        return slice;
    size_t bytes = (size_t)slice.length * items->size;
    if (!is_sole_owner && bytes > SIO_TINY_PART) {
        if (bytes > slice.buffer->credit)
            return slice;
        slice.buffer->credit -= bytes;
    }
    if (slice.length > 0)
        return sio_slice_relocate(instance, SIO_PARTS_OF(slice), 0, 0, items);
    sio_slice_release(instance, slice);
    return (SioSlice){0};
}

SIO_API SioBuffer *sio_buffer_from_bytes(SioInstance *instance, const char *bytes, size_t size)
{
    SioBuffer *buffer = sio_slice_allocate(instance, 0, size, sio_byte_items()).buffer;
    buffer->high = mempcpy(buffer->low, bytes, size);
    return buffer;
}
