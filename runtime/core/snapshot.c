#include "runtime/core/snapshot.h"

SIO_API SIO_COLD int64_t sio_keep(SioSnapshot *snapshot, int64_t value)
{
    if (snapshot->is_restoring)
        return sio_get_int(&snapshot->reader);
    sio_put_int(&snapshot->writer, value);
    return value;
}

SIO_API SIO_COLD void sio_keep_bytes(SioSnapshot *snapshot, SioWriter *bytes)
{
    if (!snapshot->is_restoring) {
        sio_put_text(&snapshot->writer, sio_slice_literal(bytes->start, (int64_t)bytes->size));
        return;
    }
    bytes->size = 0;
    sio_write_text(bytes, sio_get_view(&snapshot->reader));
}

SIO_API SIO_COLD void sio_keep_file(SioSnapshot *snapshot, int descriptor)
{
    sio_put_fixed(&snapshot->files, (uint64_t)descriptor, sizeof descriptor);
}

SIO_API void sio_keep_path(SioSnapshot *snapshot, const char *path)
{
    sio_write_literal(&snapshot->paths, path, strlen(path) + 1);
    snapshot->path_count++;
}
