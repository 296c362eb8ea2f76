/* A sender's backlog of frames, as one run of bytes whose offsets only grow. Bytes before `base` are in the spool, if
 * the channel has one, and the others are in memory. The sender owns it. */
#pragma once

#include "runtime/node/checkpointing.h"

typedef struct SioOverflow SioOverflow;

typedef struct {
    SioWriter bytes;
    uint64_t head; /* Of the oldest frame that is still wanted. */
    uint64_t base;
    SioOverflow *overflow; /* Or NULL. */
} SioSendBuffer;

/* The interface through which a send buffer uses its spool. */
struct SioOverflow {
    SioComponent component;
    size_t (*take)(SioOverflow *overflow, const char *bytes, size_t size); /* Returns how many it had room for. */
    SioSlice (*read)(SioOverflow *overflow, uint64_t offset);              /* Empty after stopping the node. */
    uint64_t drop_above; /* The size past which the oldest frames are dropped; 0 for never. */
};

SIO_INLINE uint64_t sio_send_buffer_end(const SioSendBuffer *backlog)
{
    return backlog->base + backlog->bytes.size;
}

SIO_INLINE SioOverflow *sio_send_buffer_overflow(const SioSendBuffer *backlog)
{
    return SIO_IF_HELD(spool, backlog->overflow);
}

/* As many of the bytes from `offset` up to `limit` as lie together. They last until the next call. */
SIO_API SioSlice sio_send_buffer_at(const SioSendBuffer *backlog, uint64_t offset, uint64_t limit);

/* The header of the frame at the head. */
SIO_API SioFrame sio_send_buffer_first(const SioSendBuffer *backlog);

/* Frees the memory before the head, if that is worth while. */
SIO_API void sio_send_buffer_trim(SioSendBuffer *backlog);

/* Moves what it can of the bytes before `limit` to the spool. */
SIO_API void sio_send_buffer_spill(SioSendBuffer *backlog, uint64_t limit);

SIO_API void sio_send_buffer_keep(SioSendBuffer *backlog, SioSnapshot *snapshot);
