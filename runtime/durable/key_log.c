#include "runtime/durable/key_log.h"

#include "runtime/core/checksum.h"

#include "runtime/core/text.h"
#include "runtime/posix/system.h"
#include <stdlib.h>

enum { SIO_ENTRIES_AT_ONCE = 32, SIO_OFFSET_BITS = 40, SIO_KEY_LOG_SLACK = 16 << 20 };

/* An open table of the latest entry for each key. A slot has the top of its hash and one more than its offset. */
typedef struct {
    const SioWriter *entries;
    uint64_t *slots, mask, seed;
    unsigned char *is_replaced; /* A bit for each offset. */
} SioKeyIndex;

static SioSlice sio_key_at(const SioKeyIndex *index, uint64_t slot)
{
    SioReader reader = sio_reader_of(index->entries, (size_t)(slot & ((UINT64_C(1) << SIO_OFFSET_BITS) - 1)) - 1);
    return sio_get_view(&reader);
}

static void sio_key_index_put(SioKeyIndex *index, uint64_t hash, size_t offset)
{
    uint64_t own = hash >> SIO_OFFSET_BITS << SIO_OFFSET_BITS | (offset + 1), *slot;
    for (; *(slot = &index->slots[hash & index->mask]); hash++)
        if ((*slot ^ own) >> SIO_OFFSET_BITS == 0 && sio_text_equal(sio_key_at(index, *slot), sio_key_at(index, own))) {
            size_t replaced = offset - (size_t)(own - *slot);
            index->is_replaced[replaced / 8] |= (unsigned char)(1 << replaced % 8);
            break;
        }
    *slot = own;
}

/* It works on several entries at a time, so that their cache misses overlap. */
static void sio_key_index_fill(SioKeyIndex *index)
{
    const char *start = index->entries->start;
    for (SioReader reader = sio_reader_of(index->entries, 0); reader.next < reader.end;) {
        uint64_t hashes[SIO_ENTRIES_AT_ONCE];
        size_t offsets[SIO_ENTRIES_AT_ONCE], count = 0;
        for (; count < SIO_ENTRIES_AT_ONCE && reader.next < reader.end; count++) {
            offsets[count] = (size_t)(reader.next - start);
            SioSlice key = sio_get_view(&reader);
            sio_get_view(&reader);
            uint64_t hash = sio_checksum(index->seed, key.start, (size_t)key.length) * UINT64_C(0xD6E8FEB86659FD93);
            hashes[count] = hash ^ hash >> 32;
            __builtin_prefetch(&index->slots[hashes[count] & index->mask]);
        }
        for (size_t at = 0; at < count; at++)
            __builtin_prefetch(start +
                               (index->slots[hashes[at] & index->mask] & ((UINT64_C(1) << SIO_OFFSET_BITS) - 1)));
        for (size_t at = 0; at < count; at++)
            sio_key_index_put(index, hashes[at], offsets[at]);
    }
}

static void *sio_allocate_clear(size_t size)
{
    return memset(sio_platform_resize(NULL, 0, size + 1), 0, size);
}

/* Leaves one entry for each key that is still there. */
static void sio_key_log_compact(SioKeyLog *log)
{
    SioWriter *entries = &log->entries;
    size_t slot_count = 2, map_size = entries->size / 8 + 1, size = 0;
    while (slot_count < log->count + log->count / 4 + 1)
        slot_count *= 2;
    SioKeyIndex index = {entries, sio_allocate_clear(slot_count * sizeof(uint64_t)), slot_count - 1,
                         (uint64_t)sio_steady_time(), sio_allocate_clear(map_size)};
    sio_key_index_fill(&index);
    log->count = 0;
    for (SioReader reader = sio_reader_of(entries, 0); reader.next < reader.end;) {
        size_t offset = (size_t)(reader.next - entries->start);
        sio_get_view(&reader);
        if (sio_get_view(&reader).length == 0 || index.is_replaced[offset / 8] >> offset % 8 & 1)
            continue;
        size_t length = (size_t)(reader.next - entries->start) - offset;
        memmove(entries->start + size, entries->start + offset, length);
        size += length;
        log->count++;
    }
    log->compact_size = entries->size = size;
    free(index.slots);
    free(index.is_replaced);
}

/* The first record has no duplicate or removed keys, so it needs no compaction. */
SIO_API size_t sio_key_log_add(SioKeyLog *log, SioReader *entries)
{
    SioSlice bytes = sio_text_between(entries->next, entries->end);
    size_t count = 0;
    for (; entries->next < entries->end; count++) {
        sio_get_view(entries);
        sio_get_view(entries);
    }
    if (sio_get_failed(entries))
        return 0;
    sio_write_text(&log->entries, bytes);
    log->count += count;
    if (!log->has_begun)
        log->compact_size = log->entries.size;
    else if (log->entries.size > 4 * log->compact_size + SIO_KEY_LOG_SLACK)
        sio_key_log_compact(log);
    log->has_begun = true;
    return count;
}

SIO_API SioWriter sio_key_log_finish(SioKeyLog *log)
{
    SioWriter keys = {0};
    if (log->entries.size > log->compact_size)
        sio_key_log_compact(log);
    sio_writer_reserve(&keys, log->entries.size + SIO_VARINT_SIZE);
    sio_put_count(&keys, (int64_t)log->count);
    for (SioReader reader = sio_reader_of(&log->entries, 0); reader.next < reader.end;) {
        sio_put_text(&keys, sio_get_view(&reader));
        sio_write_text(&keys, sio_get_view(&reader));
    }
    sio_writer_release(&log->entries);
    return keys;
}
