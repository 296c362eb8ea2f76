/* A delta is a list of entries, each of literal bytes and then the size and offset of a copy from the base. As in
 * rsync, the base is indexed by the hashes of its aligned blocks, and matches are sought at any offset of the target.
 *
 * Every match is verified byte by byte, so a hash collision only makes the delta longer. Encoding allocates nothing
 * after sio_delta_reserve, since it runs on the checkpoint's thread. */
#include "runtime/durable/delta.h"

#include "runtime/core/text.h"

enum { SIO_DELTA_BLOCK = 32, SIO_LEAST_COPY = 16, SIO_DELTA_PATIENCE = 64, SIO_DELTA_OVERHEAD = 4 * SIO_VARINT_SIZE };

typedef struct {
    const SioWriter *base, *target;
    uint32_t *blocks; /* By hash, the number of a block of the base. */
    size_t block_count;
} SioDeltaSearch;

static size_t sio_delta_block_count(const SioWriter *base)
{
    return base->size / SIO_DELTA_BLOCK * 2 + 1;
}

SIO_API void sio_delta_reserve(const SioWriter *base, const SioWriter *target, SioWriter *index, SioWriter *delta)
{
    sio_writer_reserve(index, sio_delta_block_count(base) * sizeof(uint32_t));
    sio_writer_reserve(delta, target->size + SIO_DELTA_OVERHEAD);
}

static uint32_t *sio_delta_slot(const SioDeltaSearch *search, const char *bytes)
{
    uint64_t hash = sio_load_word(bytes) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32 ^ sio_load_word(bytes + 8)) * UINT64_C(0xD6E8FEB86659FD93);
    return &search->blocks[(hash >> 32) * search->block_count >> 32];
}

/* How many bytes are the same from those two places on. */
static size_t sio_delta_run(const SioDeltaSearch *search, size_t from, size_t to)
{
    const SioWriter *base = search->base, *target = search->target;
    size_t most = from < base->size ? base->size - from : 0, run = 0;
    most = most < target->size - to ? most : target->size - to;
    while (run + 8 <= most && sio_load_word(base->start + from + run) == sio_load_word(target->start + to + run))
        run += 8;
    while (run < most && base->start[from + run] == target->start[to + run])
        run++;
    return run;
}

static void sio_delta_put(SioWriter *delta, SioSlice text, size_t size, size_t offset)
{
    sio_put_text(delta, text);
    sio_put_count(delta, (int64_t)size);
    sio_put_count(delta, (int64_t)offset);
}

/* Most changes are in place, so it first tries the same shift as the last copy. Where nothing matches it takes longer
 * strides, which are odd, and so still meet the start of a block. */
SIO_API void sio_delta_encode(const SioWriter *base, const SioWriter *target, SioWriter *index, SioWriter *delta)
{
    SioDeltaSearch search = {base, target, (uint32_t *)(void *)index->start, sio_delta_block_count(base)};
    memset(search.blocks, 0, search.block_count * sizeof *search.blocks);
    for (size_t block = base->size / SIO_DELTA_BLOCK; block-- > 0;)
        *sio_delta_slot(&search, base->start + block * SIO_DELTA_BLOCK) = (uint32_t)block;
    size_t done = 0, shift = 0;
    for (size_t to = 0, misses = 0; to + SIO_LEAST_COPY <= target->size;) {
        size_t from = to + shift, size = sio_delta_run(&search, from, to);
        if (size < SIO_LEAST_COPY)
            size = sio_delta_run(&search, from = (size_t)*sio_delta_slot(&search, target->start + to) * SIO_DELTA_BLOCK,
                                 to);
        if (size < SIO_LEAST_COPY) {
            to += 1 + 2 * (misses++ / SIO_DELTA_PATIENCE);
            continue;
        }
        for (; to > done && from > 0 && base->start[from - 1] == target->start[to - 1]; size++)
            from--, to--;
        sio_delta_put(delta, sio_text_between(target->start + done, target->start + to), size, from);
        shift = from - to;
        done = to += size;
        misses = 0;
    }
    if (done < target->size)
        sio_delta_put(delta, sio_text_between(target->start + done, target->start + target->size), 0, 0);
}

SIO_API bool sio_delta_apply(const SioWriter *base, SioReader delta, SioWriter *target)
{
    while (delta.next < delta.end) {
        sio_write_text(target, sio_get_view(&delta));
        uint64_t size = sio_get_varint(&delta), offset = sio_get_varint(&delta);
        if (offset > base->size || size > base->size - offset)
            return false;
        if (size > 0)
            sio_write_literal(target, base->start + offset, (size_t)size);
    }
    return !sio_get_failed(&delta);
}
