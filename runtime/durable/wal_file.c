/* An entry is its size, a checksum and its fields. In version 1 it ended with its payload, and its serial number was
 * its arrival time. */
#include "runtime/durable/wal_file.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/checksum.h"
#include "runtime/node/checkpointing.h"

#include <errno.h>
#include <unistd.h>

enum { SIO_WAL_VERSION = 2, SIO_ENTRY_HEADER_SIZE = 16, SIO_WAL_WINDOW = 64 * 1024, SIO_LONG_ENTRY = 1 << 20 };

SIO_API bool sio_wal_file_append(SioWalFile *file, const SioEntry *entry, SioWriter *scratch)
{
    const SioMessage *message = &entry->message;
    scratch->size = 0;
    sio_writer_commit(scratch, sio_writer_reserve(scratch, SIO_ENTRY_HEADER_SIZE) + SIO_ENTRY_HEADER_SIZE);
    sio_put_int(scratch, entry->serial);
    sio_put_int(scratch, entry->previous);
    sio_put_count(scratch, entry->kind);
    sio_put_text(scratch,
                 sio_slice_literal(message->problem, message->problem ? (int64_t)strlen(message->problem) + 1 : 0));
    sio_put_text(scratch, message->payload);
    sio_put_int(scratch, entry->arrival - entry->serial);
    sio_put_text(scratch, message->topic);
    sio_put_int(scratch, message->receipt);
    size_t size = scratch->size - SIO_ENTRY_HEADER_SIZE;
    uint64_t header[] = {size, sio_checksum(SIO_WAL_VERSION, scratch->start + SIO_ENTRY_HEADER_SIZE, size)};
    memcpy(scratch->start, header, sizeof header);
    errno = ENOSPC; /* A short write sets no errno. */
    if (pwrite(file->descriptor, scratch->start, scratch->size, file->size) != (ssize_t)scratch->size)
        return false;
    file->size += (int64_t)scratch->size;
    file->last_serial = entry->serial;
    file->is_dirty = true;
    if (scratch->size > SIO_LONG_ENTRY)
        sio_writer_release(scratch);
    return true;
}

SIO_API bool sio_wal_file_cut(SioWalFile *file, int64_t size)
{
    if (size < file->size && ftruncate(file->descriptor, size) != 0)
        return false;
    file->size = size;
    file->next = sio_int_least(file->next, size);
    file->is_dirty &= size > 0;
    sio_writer_release(&file->window);
    return true;
}

/* NULL if the file lacks them. */
static const char *sio_wal_file_bytes(SioWalFile *file, int64_t offset, uint64_t size)
{
    SioWriter *window = &file->window;
    if (size > (uint64_t)(file->size - offset))
        return NULL;
    if (offset < file->window_at || offset + (int64_t)size > file->window_at + (int64_t)window->size) {
        size_t wanted = (size_t)sio_int_least((int64_t)size + SIO_WAL_WINDOW, file->size - offset);
        window->size = 0;
        if (pread(file->descriptor, sio_writer_reserve(window, wanted), wanted, offset) != (ssize_t)wanted)
            return NULL;
        window->size = wanted;
        file->window_at = offset;
    }
    return window->start + (offset - file->window_at);
}

static bool sio_get_entry(SioReader *reader, SioEntry *entry)
{
    *entry = (SioEntry){.serial = sio_get_int(reader)};
    entry->previous = sio_get_int(reader);
    entry->kind = (SioEntryKind)sio_get_tag(reader, SIO_ENTRY_JOINED + 1);
    SioSlice problem = sio_get_view(reader);
    entry->message.problem = problem.length ? problem.start : NULL;
    entry->message.payload = sio_get_view(reader);
    entry->arrival = entry->serial;
    if (sio_reads_version(reader, 2)) {
        entry->arrival = sio_saturating_add(entry->serial, sio_get_int(reader));
        SioSlice topic = sio_get_view(reader);
        entry->message.topic = topic.length > 0 ? topic : (SioSlice){0};
        entry->message.receipt = sio_get_int(reader);
    }
    return !sio_get_failed(reader) && !(problem.length && problem.start[problem.length - 1]);
}

SIO_API bool sio_wal_file_read(SioWalFile *file, int64_t *offset, SioEntry *entry)
{
    uint64_t header[2];
    const char *bytes = sio_wal_file_bytes(file, *offset, sizeof header);
    if (!bytes)
        return false;
    memcpy(header, bytes, sizeof header);
    if (!(bytes = sio_wal_file_bytes(file, *offset + SIO_ENTRY_HEADER_SIZE, header[0])))
        return false;
    size_t size = (size_t)header[0];
    SioReader reader = {.next = bytes, .end = bytes + size};
    reader.version = header[1] == sio_checksum(SIO_WAL_VERSION, bytes, size) ? SIO_WAL_VERSION : 1;
    if ((reader.version == 1 && header[1] != sio_checksum(1, bytes, size)) || !sio_get_entry(&reader, entry))
        return false;
    *offset += SIO_ENTRY_HEADER_SIZE + (int64_t)size;
    return true;
}

SIO_API void sio_wal_file_close(SioWalFile *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    sio_writer_release(&file->window);
}
