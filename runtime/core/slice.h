/* Lists, Strings and Bytes: slices of counted buffers with room at both ends.
 *
 * A buffer owns the items in its live range, which may be wider than any slice of it. A slice owns one count of its
 * buffer. Each function here consumes the slices that it is given and returns an owned one, unless it says not. */
#pragma once

#include "runtime/core/instance.h"

/* How to handle the items of one type. It outlives every buffer of them. */
typedef struct {
    size_t size;
    /* Both are NULL if items hold no counted cell. They get the state of the instance. */
    void (*retain)(void *state, void *item);
    void (*release)(void *state, void *item);
    bool may_nest; /* An item could hold its own buffer, so a shared buffer must not be written to. */
} SioItems;

typedef struct {
    size_t count;
    const SioItems *items;
    char *low, *high; /* The live range. */
    char *limit;      /* The end of the room, which starts just after this header. */
    size_t credit;    /* Bytes that may still be copied to spare small slices from keeping this alive. */
} SioBuffer;

/* Zeroed, it is empty. With no buffer, it is of memory that outlives it, such as a literal. */
typedef struct {
    SioBuffer *buffer;
    char *start;
    int64_t length; /* In items. */
} SioSlice;

SIO_API const SioItems *sio_byte_items(void);

/* Frees a buffer whose count has reached 0. */
SIO_API void sio_buffer_dispose(SioInstance *instance, SioBuffer *buffer);

SIO_INLINE SioSlice sio_slice_retain(SioSlice slice)
{
    if (slice.buffer)
        slice.buffer->count++;
    return slice;
}

SIO_INLINE void sio_slice_release(SioInstance *instance, SioSlice slice)
{
    if (slice.buffer && --slice.buffer->count == 0)
        sio_buffer_dispose(instance, slice.buffer);
}

/* These two neither consume nor count. A literal's bytes outlive every use of it. */
SIO_INLINE SioSlice sio_slice_literal(const char *bytes, int64_t length)
{
    return (SioSlice){NULL, (char *)bytes, length};
}

SIO_INLINE void *sio_slice_item(SioSlice slice, int64_t index, size_t item_size)
{
    return slice.start + (size_t)index * item_size;
}

/* An empty slice with room for `count` items at its back. */
SIO_API SioSlice sio_slice_reserve(SioInstance *instance, int64_t count, const SioItems *items);

/* A slice of `count` items for the caller to fill in. Those that hold counts start as zeros. */
SIO_API SioSlice sio_slice_unfilled(SioInstance *instance, int64_t count, const SioItems *items);

/* The functions that are not inlined take a slice in its three parts. Passed whole, it would be copied through memory
 * by a load that has to wait for the stores that made it. */
#define SIO_PARTS_OF(slice) (slice).buffer, (slice).start, (slice).length

/* The same items, ending (or starting) the live range of a buffer that has room there for `count` more. */
SIO_API SioSlice sio_slice_make_room(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length,
                                     int64_t count, bool at_front, const SioItems *items);

SIO_INLINE bool sio_buffer_may_grow(const SioBuffer *buffer, const SioItems *items)
{
    return !items->may_nest || buffer->count == 1;
}

SIO_INLINE bool sio_slice_has_room_at_back(SioSlice slice, size_t bytes, const SioItems *items)
{
    return slice.buffer && sio_buffer_may_grow(slice.buffer, items) &&
           sio_slice_item(slice, slice.length, items->size) == slice.buffer->high &&
           (size_t)(slice.buffer->limit - slice.buffer->high) >= bytes;
}

SIO_INLINE bool sio_slice_has_room_at_front(SioSlice slice, size_t bytes, const SioItems *items)
{
    return slice.buffer && sio_buffer_may_grow(slice.buffer, items) && slice.start == slice.buffer->low &&
           (size_t)(slice.start - (char *)(slice.buffer + 1)) >= bytes;
}

/* These add one item for the caller to fill in, in amortised constant time if the buffer is not shared, or if the
 * slice reaches that end of its live range and items cannot nest. */
SIO_INLINE SioSlice sio_slice_extend_back(SioInstance *instance, SioSlice slice, const SioItems *items)
{
    if (SIO_UNLIKELY(!sio_slice_has_room_at_back(slice, items->size, items)))
        slice = sio_slice_make_room(instance, SIO_PARTS_OF(slice), 1, false, items);
    slice.buffer->high += items->size;
    slice.length++;
    return slice;
}

SIO_INLINE SioSlice sio_slice_extend_front(SioInstance *instance, SioSlice slice, const SioItems *items)
{
    if (SIO_UNLIKELY(!sio_slice_has_room_at_front(slice, items->size, items)))
        slice = sio_slice_make_room(instance, SIO_PARTS_OF(slice), 1, true, items);
    slice.start = slice.buffer->low -= items->size;
    slice.length++;
    return slice;
}

SIO_API SioSlice sio_slice_join(SioInstance *instance, SioBuffer *left_buffer, char *left_start, int64_t left_length,
                                SioBuffer *right_buffer, char *right_start, int64_t right_length,
                                const SioItems *items);

/* Copies only the shorter side where it can. */
SIO_INLINE SioSlice sio_slice_append(SioInstance *instance, SioSlice left, SioSlice right, const SioItems *items)
{
    return sio_slice_join(instance, SIO_PARTS_OF(left), SIO_PARTS_OF(right), items);
}

/* A slice is small in a buffer of more than SIO_SMALL_BUFFER bytes if it fills under one part in SIO_SMALL_SHARE. */
enum { SIO_SMALL_BUFFER = 512, SIO_SMALL_SHARE = 8 };

SIO_INLINE bool sio_slice_is_small(SioSlice slice, const SioItems *items)
{
    size_t room = (size_t)(slice.buffer->limit - (char *)(slice.buffer + 1));
    return room > SIO_SMALL_BUFFER && (size_t)slice.length * items->size < room / SIO_SMALL_SHARE;
}

/* The same items, keeping no more memory alive than is cheap to give up. */
SIO_API SioSlice sio_slice_shrink(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length,
                                  const SioItems *items);

/* `count` items from `start`, in amortised constant time. A small part of a large buffer is copied out of it. */
SIO_INLINE SioSlice sio_slice_part(SioInstance *instance, SioSlice slice, int64_t start, int64_t count,
                                   const SioItems *items)
{
    if (start > 0)
        slice.start += (size_t)start * items->size;
    slice.length = count;
    if (slice.buffer && ((items->release && slice.buffer->count == 1) || sio_slice_is_small(slice, items)))
        return sio_slice_shrink(instance, SIO_PARTS_OF(slice), items);
    return slice;
}

/* The same items, in a new buffer with that many bytes of room at each end. */
SIO_API SioSlice sio_slice_relocate(SioInstance *instance, SioBuffer *buffer, char *start, int64_t length, size_t front,
                                    size_t back, const SioItems *items);

/* The same items, in a buffer that the caller may write to. */
SIO_INLINE SioSlice sio_slice_unshare(SioInstance *instance, SioSlice slice, const SioItems *items)
{
    if (SIO_LIKELY(slice.buffer && slice.buffer->count == 1))
        return slice;
    return sio_slice_relocate(instance, SIO_PARTS_OF(slice), 0, 0, items);
}

/* A new buffer that those bytes fill. There must be some. */
SIO_API SioBuffer *sio_buffer_from_bytes(SioInstance *instance, const char *bytes, size_t size);

/* A new String or Bytes. */
SIO_INLINE SioSlice sio_slice_from_bytes(SioInstance *instance, const char *bytes, size_t size)
{
    SioBuffer *buffer = size > 0 ? sio_buffer_from_bytes(instance, bytes, size) : NULL;
    return (SioSlice){buffer, buffer ? (char *)(buffer + 1) : NULL, (int64_t)size};
}
