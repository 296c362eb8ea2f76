#include "runtime/backlog.h"

SIO_API SioFrame sio_get_frame(SioReader *reader)
{
    uint64_t size = sio_get_fixed(reader, 4), count = sio_get_fixed(reader, 4);
    return (SioFrame){size, count, sio_get_fixed(reader, 8)};
}

SIO_API SioSlice sio_backlog_at(const SioBacklog *backlog, uint64_t offset, uint64_t limit)
{
    SioSlice bytes = {0};
    if (SIO_HOLDS(spool) && offset < backlog->base)
        bytes = backlog->overflow->read(backlog->overflow, offset);
    else if (offset < sio_backlog_end(backlog))
        bytes = sio_slice_literal(backlog->bytes.start + (offset - backlog->base),
                                  (int64_t)(sio_backlog_end(backlog) - offset));
    bytes.length = (uint64_t)bytes.length < limit - offset ? bytes.length : (int64_t)(limit - offset);
    return bytes;
}

SIO_API SioFrame sio_backlog_first(const SioBacklog *backlog)
{
    char header[SIO_FRAME_HEADER_SIZE] = {0};
    for (size_t size = 0; size < sizeof header;) {
        SioSlice piece = sio_backlog_at(backlog, backlog->head + size, backlog->head + sizeof header);
        if (piece.length == 0)
            break;
        memcpy(header + size, piece.start, (size_t)piece.length);
        size += (size_t)piece.length;
    }
    return sio_get_frame(&(SioReader){.next = header, .end = header + sizeof header});
}

static SIO_NOINLINE void sio_backlog_rebase(SioBacklog *backlog, uint64_t base)
{
    if (base <= backlog->base)
        return;
    sio_writer_drop_front(&backlog->bytes, (size_t)(base - backlog->base));
    backlog->base = base;
}

SIO_API void sio_backlog_trim(SioBacklog *backlog)
{
    if (backlog->head >= backlog->base + backlog->bytes.size / 2)
        sio_backlog_rebase(backlog, backlog->head);
}

SIO_API SIO_COLD void sio_backlog_spill(SioBacklog *backlog, uint64_t limit)
{
    if (!sio_backlog_overflow(backlog))
        return;
    sio_backlog_rebase(backlog, backlog->head);
    size_t taken = backlog->overflow->take(backlog->overflow, backlog->bytes.start, (size_t)(limit - backlog->base));
    sio_backlog_rebase(backlog, backlog->base + taken);
}

SIO_API SIO_COLD void sio_backlog_keep(SioBacklog *backlog, SioStore *store)
{
    sio_backlog_rebase(backlog, backlog->head);
    SIO_KEEP(store, backlog->head);
    SIO_KEEP(store, backlog->base);
    sio_keep_bytes(store, &backlog->bytes);
    if (backlog->head > backlog->base || backlog->base > INT64_MAX)
        sio_get_fail(&store->reader);
}
