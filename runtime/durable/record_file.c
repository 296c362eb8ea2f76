/* A power cut may leave a torn record at the end. That is not damage, since nothing has relied on it. To tell the two
 * apart, the header says how much of the file is known to have been synced. That field is updated after each sync, and
 * is ignored if its own write was torn. */
#include "runtime/durable/record_file.h"

#include "runtime/core/checksum.h"
#include "runtime/durable/crc32c.h"
#include "runtime/durable/delta.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Each field of the file's header, and the header of a record, is a number and then a checksum. */
enum { SIO_FIELD_SIZE = 12, SIO_RECORDS_AT = 2 * SIO_FIELD_SIZE };

enum { SIO_LEAST_LONG_FILE = 256 * 1024, SIO_MOST_REPLAYS = 256 };

typedef struct __attribute__((packed)) {
    uint64_t number; /* Every target is little-endian. */
    uint32_t checksum;
} SioCheckedNumber;

static SioCheckedNumber sio_checked_number(uint64_t number)
{
    return (SioCheckedNumber){number, sio_crc32c(0, (const char *)&number, sizeof number)};
}

static uint32_t sio_record_checksum(uint32_t before, const char *bytes, uint64_t size)
{
    return sio_crc32c(sio_crc32c(before, (const char *)&size, sizeof size), bytes, (size_t)size);
}

static void sio_writers_swap(SioWriter *first, SioWriter *second)
{
    SioWriter other = *first;
    *first = *second;
    *second = other;
}

/* Reading */

static bool sio_read_whole(int folder, const char *name, SioWriter *bytes)
{
    int descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size;
    do {
        char *end = sio_writer_reserve(bytes, BUFSIZ);
        size = read(descriptor, end, bytes->capacity - bytes->size);
        bytes->size += size > 0 ? (size_t)size : 0;
    } while (size > 0);
    close(descriptor);
    return size == 0;
}

/* Moves the next record to `last`, unless there is none that is whole. */
static bool sio_record_file_next(SioRecordFile *file, SioReader *bytes)
{
    uint64_t size = sio_get_fixed(bytes, 8), checksum = sio_get_fixed(bytes, 4);
    if (sio_get_failed(bytes) || size > (uint64_t)(bytes->end - bytes->next) ||
        checksum != sio_record_checksum(file->checksum, bytes->next, size))
        return false;
    file->delta.size = 0;
    if (file->size == SIO_RECORDS_AT)
        sio_write_literal(&file->delta, bytes->next, (size_t)(file->first_size = size));
    else if (sio_delta_apply(&file->last, (SioReader){.next = bytes->next, .end = bytes->next + size}, &file->delta))
        file->replayed_size += file->delta.size;
    else
        return false;
    sio_writers_swap(&file->last, &file->delta);
    file->checksum = (uint32_t)checksum;
    file->size += SIO_FIELD_SIZE + size;
    bytes->next += size;
    return true;
}

static SioFileStatus sio_record_file_parse(SioRecordFile *file, SioReader bytes, SioOnRecord *on_record, void *context)
{
    uint64_t start = sio_get_fixed(&bytes, 8);
    file->version = start >> 32;
    if ((uint32_t)start != SIO_STATE_MAGIC || file->version == 0)
        return SIO_FILE_DAMAGED;
    if (file->version < 3) {
        uint64_t checksum = sio_get_fixed(&bytes, 8);
        bool is_sound = checksum == sio_checksum(file->version, bytes.next, (size_t)(bytes.end - bytes.next));
        return is_sound && on_record(context, bytes) ? SIO_FILE_SOUND : SIO_FILE_DAMAGED;
    }
    if (sio_get_fixed(&bytes, 4) != sio_checked_number(start).checksum)
        return SIO_FILE_DAMAGED;
    if (file->version > SIO_STATE_VERSION)
        return SIO_FILE_NEWER;
    uint64_t synced = sio_get_fixed(&bytes, 8);
    bool knows_synced = sio_get_fixed(&bytes, 4) == sio_checked_number(synced).checksum;
    for (file->size = SIO_RECORDS_AT; sio_record_file_next(file, &bytes);)
        if (!on_record(context, sio_reader_of(&file->last, 0)))
            return SIO_FILE_DAMAGED;
    return file->size == SIO_RECORDS_AT || (knows_synced && file->size < synced) ? SIO_FILE_DAMAGED : SIO_FILE_SOUND;
}

SIO_API SioFileStatus sio_record_file_read(SioRecordFile *file, int folder, const char *name, SioOnRecord *on_record,
                                           void *context)
{
    SioWriter bytes = {0};
    SioFileStatus status = sio_read_whole(folder, name, &bytes)
                               ? sio_record_file_parse(file, sio_reader_of(&bytes, 0), on_record, context)
                           : errno == ENOENT ? SIO_FILE_MISSING
                                             : SIO_FILE_UNREADABLE;
    sio_writer_release(&bytes);
    sio_writer_release(&file->delta);
    return status;
}

/* Writing */

/* The limits make rewriting add about half to the bytes written, and bound the time to read the file. */
SIO_API bool sio_record_file_is_long(const SioRecordFile *file)
{
    uint64_t usual = file->first_size + SIO_LEAST_LONG_FILE;
    return file->size > 2 * file->first_size + usual || file->replayed_size > SIO_MOST_REPLAYS * usual;
}

SIO_API void sio_record_file_reserve(SioRecordFile *file, const SioWriter *record)
{
    if (file->delta.capacity > 4 * record->size + SIO_LEAST_LONG_FILE) {
        sio_writer_release(&file->index);
        sio_writer_release(&file->delta);
    }
    file->delta.size = 0;
    sio_delta_reserve(&file->last, record, &file->index, &file->delta);
}

static bool sio_write_at(int descriptor, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool sio_record_file_open(SioRecordFile *file, int folder, const char *name, int flags)
{
    file->descriptor = openat(folder, name, O_WRONLY | O_CLOEXEC | flags, 0600);
    return file->is_open = file->descriptor >= 0;
}

static void sio_record_file_close(SioRecordFile *file)
{
    if (file->is_open) {
        fdatasync(file->descriptor);
        close(file->descriptor);
    }
    file->is_open = false;
}

static bool sio_record_file_put(SioRecordFile *file, const SioWriter *bytes)
{
    int descriptor = file->descriptor;
    SioCheckedNumber header = {bytes->size, sio_record_checksum(file->checksum, bytes->start, bytes->size)};
    uint64_t offset = file->size;
    file->checksum = header.checksum;
    file->size += sizeof header + bytes->size;
    return sio_write_at(descriptor, &header, sizeof header, offset) &&
           sio_write_at(descriptor, bytes->start, bytes->size, offset + sizeof header) && fdatasync(descriptor) == 0;
}

/* A record that is the same as the last is not written again. The file is synced all the same, since the process that
 * wrote that one may have been killed before it could do so. */
SIO_API bool sio_record_file_append(SioRecordFile *file, int folder, SioWriter *record)
{
    if (!file->is_open && !sio_record_file_open(file, folder, SIO_CHECKPOINT, 0))
        return false;
    bool is_written;
    if (record->size == file->last.size && memcmp(record->start, file->last.start, record->size) == 0) {
        is_written = fdatasync(file->descriptor) == 0;
    } else {
        sio_delta_encode(&file->last, record, &file->index, &file->delta);
        file->replayed_size += record->size;
        is_written = sio_record_file_put(file, &file->delta);
        SioCheckedNumber synced = sio_checked_number(file->size);
        is_written = is_written && sio_write_at(file->descriptor, &synced, sizeof synced, SIO_FIELD_SIZE);
    }
    sio_writers_swap(&file->last, record);
    return is_written;
}

SIO_API bool sio_record_file_replace(SioRecordFile *file, int folder, SioWriter *record)
{
    sio_record_file_close(file);
    if (!sio_record_file_open(file, folder, SIO_CHECKPOINT ".new", O_CREAT | O_TRUNC))
        return false;
    SioCheckedNumber header[] = {sio_checked_number((uint64_t)SIO_STATE_VERSION << 32 | SIO_STATE_MAGIC),
                                 sio_checked_number(SIO_RECORDS_AT + SIO_FIELD_SIZE + record->size)};
    file->size = SIO_RECORDS_AT;
    file->first_size = record->size;
    file->replayed_size = file->checksum = 0;
    bool is_written = sio_write_at(file->descriptor, header, sizeof header, 0) && sio_record_file_put(file, record);
    sio_writers_swap(&file->last, record);
    return is_written && renameat(folder, SIO_CHECKPOINT ".new", folder, SIO_CHECKPOINT) == 0 && fsync(folder) == 0;
}

SIO_API bool sio_record_file_keep_earlier(int folder)
{
    int from = openat(folder, SIO_CHECKPOINT, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int to = openat(folder, SIO_CHECKPOINT ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t size = to < 0 ? -1 : 1;
    while (size > 0)
        size = sendfile(to, from, NULL, INT32_MAX);
    bool is_written = size == 0 && fdatasync(to) == 0;
    close(from);
    if (to >= 0)
        close(to);
    return is_written && renameat(folder, SIO_CHECKPOINT ".new", folder, SIO_EARLIER_CHECKPOINT) == 0;
}

SIO_API void sio_record_file_release(SioRecordFile *file)
{
    sio_record_file_close(file);
    sio_writer_release(&file->last);
    sio_writer_release(&file->index);
    sio_writer_release(&file->delta);
}
