#include "runtime/link/send_buffer.h"

SIO_API SioSlice sio_send_buffer_at(const SioSendBuffer *backlog, uint64_t offset, uint64_t limit)
{
    SioSlice bytes = {0};
    if (SIO_HOLDS(spool) && offset < backlog->base)
        bytes = backlog->overflow->read(backlog->overflow, offset);
    else if (offset < sio_send_buffer_end(backlog))
        bytes = sio_slice_literal(backlog->bytes.start + (offset - backlog->base),
                                  (int64_t)(sio_send_buffer_end(backlog) - offset));
    bytes.length = (uint64_t)bytes.length < limit - offset ? bytes.length : (int64_t)(limit - offset);
    return bytes;
}

SIO_API SioFrame sio_send_buffer_first(const SioSendBuffer *backlog)
{
    char header[SIO_FRAME_HEADER_SIZE] = {0};
    for (size_t size = 0; size < sizeof header;) {
        SioSlice piece = sio_send_buffer_at(backlog, backlog->head + size, backlog->head + sizeof header);
        if (piece.length == 0)
            break;
        memcpy(header + size, piece.start, (size_t)piece.length);
        size += (size_t)piece.length;
    }
    return sio_get_frame(&(SioReader){.next = header, .end = header + sizeof header});
}

static void sio_send_buffer_rebase(SioSendBuffer *backlog, uint64_t base)
{
    if (base <= backlog->base)
        return;
    sio_writer_drop_front(&backlog->bytes, (size_t)(base - backlog->base));
    backlog->base = base;
}

SIO_API void sio_send_buffer_trim(SioSendBuffer *backlog)
{
    if (backlog->head >= backlog->base + backlog->bytes.size / 2)
        sio_send_buffer_rebase(backlog, backlog->head);
}

SIO_API void sio_send_buffer_spill(SioSendBuffer *backlog, uint64_t limit)
{
    if (!sio_send_buffer_overflow(backlog))
        return;
    sio_send_buffer_rebase(backlog, backlog->head);
    size_t taken = backlog->overflow->take(backlog->overflow, backlog->bytes.start, (size_t)(limit - backlog->base));
    sio_send_buffer_rebase(backlog, backlog->base + taken);
}

SIO_API void sio_send_buffer_keep(SioSendBuffer *backlog, SioSnapshot *snapshot)
{
    sio_send_buffer_rebase(backlog, backlog->head);
    SIO_KEEP(snapshot, backlog->head);
    SIO_KEEP(snapshot, backlog->base);
    sio_keep_bytes(snapshot, &backlog->bytes);
    if (backlog->head > backlog->base || backlog->base > INT64_MAX)
        sio_get_fail(&snapshot->reader);
}
