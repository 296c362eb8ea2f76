/* Lists, Strings and Bytes: slices of counted buffers with room at both ends.
 *
 * A buffer owns the items in its live range, which may be wider than any slice of it. A slice owns one count of its
 * buffer. Each function here consumes the slices that it is given and returns an owned one, unless it says not. */
#pragma once

#include "runtime/api.h"

/* How to handle the items of one type. It outlives every buffer of them. */
typedef struct {
    size_t size;
    void (*retain)(void *item); /* Both NULL if items hold no counted cell. */
    void (*release)(void *item);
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
SIO_API void sio_buffer_dispose(SioBuffer *buffer);

SIO_INLINE SioSlice sio_slice_retain(SioSlice slice)
{
    if (slice.buffer)
        slice.buffer->count++;
    return slice;
}

SIO_INLINE void sio_slice_release(SioSlice slice)
{
    if (slice.buffer && --slice.buffer->count == 0)
        sio_buffer_dispose(slice.buffer);
}

/* An empty slice with room for `count` items at its back. */
SIO_API SioSlice sio_slice_reserve(int64_t count, const SioItems *items);

/* These add one item for the caller to fill in, in amortised constant time if the buffer is not shared, or if the
 * slice reaches that end of its live range and items cannot nest. */
SIO_API SioSlice sio_slice_extend_back(SioSlice slice, const SioItems *items);
SIO_API SioSlice sio_slice_extend_front(SioSlice slice, const SioItems *items);

/* Copies only the shorter side where it can. */
SIO_API SioSlice sio_slice_append(SioSlice left, SioSlice right, const SioItems *items);

/* `count` items from `start`, in amortised constant time. A small part of a large buffer is copied out of it. */
SIO_API SioSlice sio_slice_part(SioSlice slice, int64_t start, int64_t count, const SioItems *items);

/* The same items, in a buffer that the caller may write to. */
SIO_API SioSlice sio_slice_unshare(SioSlice slice, const SioItems *items);

/* A new String or Bytes. */
SIO_API SioSlice sio_slice_from_bytes(const char *bytes, size_t size);
