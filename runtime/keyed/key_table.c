/* An open-addressing hash table in the style of F14. A bucket is one cache line, with seven key pointers and a one-byte
 * tag for each, so one word comparison finds the candidates. A full bucket overflows into the next and counts that, so
 * a search stops at the first bucket with a count of 0, and removal needs no tombstones.
 *
 * Each key is one allocation that never moves, so heaps and generated code can point to it. The hash is keyed by the
 * instance's secrets, so the order of iteration varies between runs and must never reach the output. */
#include "runtime/keyed/key_table.h"

#include "runtime/core/instance.h"
#include "runtime/core/radix_sort.h"
#include "runtime/core/text.h"

SIO_API void sio_key_table_start(SioKeyTable *table, SioInstance *instance, size_t state_size)
{
    *table = (SioKeyTable){instance, .state_size = state_size};
}

/* NH, the universal hash of UMAC, under the instance's secrets. */
static inline uint64_t sio_hash_word(const uint64_t *secrets, const char *bytes, size_t at)
{
    uint64_t word = sio_load_word(bytes + at), secret = secrets[1 + at / sizeof word % 8];
    return (uint64_t)(uint32_t)(word + secret) * (uint32_t)((word >> 32) + (secret >> 32));
}

static inline uint64_t sio_hash_stir(const uint64_t *secrets, uint64_t sum)
{
    return (sum ^ sum >> 32) * secrets[0];
}

static inline uint32_t sio_key_hash(const SioKeyTable *table, const char *bytes, size_t size)
{
    const uint64_t *secrets = table->instance->hash_secrets;
    uint64_t sum = sio_hash_stir(secrets, sio_hash_word(secrets, bytes, 0) + sio_hash_word(secrets, bytes, 8));
    for (size_t at = SIO_SHORT_KEY; SIO_UNLIKELY(at < size); at += sizeof sum)
        sum = sio_hash_stir(secrets, sum + sio_hash_word(secrets, bytes, at));
    return (uint32_t)(sum >> 32);
}

/* The hash table */

enum { SIO_BUCKET_LOAD = 5, SIO_CACHE_LINE = 64, SIO_BUCKETS_AHEAD = 4 };

static size_t sio_key_footprint(const SioKeyTable *table, size_t size)
{
    return sizeof(SioKey) + table->state_size + (size + 7) / 8 * 8;
}

static void sio_key_table_place(SioKeyTable *table, SioKey *key)
{
    size_t index = key->hash;
    SioBucket *bucket;
    uint64_t empty;
    while (!(empty = sio_bucket_match(bucket = sio_bucket_at(table, index++), 0)))
        bucket->passed += bucket->passed < UINT8_MAX;
    bucket->tags[sio_first_flag(empty)] = (uint8_t)sio_key_tag(key->hash);
    bucket->keys[sio_first_flag(empty)] = key;
}

SIO_API SioKey *sio_key_table_next(const SioKeyTable *table, size_t *place)
{
    for (; *place < table->bucket_count * SIO_BUCKET_KEYS; ++*place) {
        size_t index = *place / SIO_BUCKET_KEYS, slot = *place % SIO_BUCKET_KEYS;
        sio_key_prefetch(table, sio_bucket_at(table, index + SIO_BUCKETS_AHEAD)->keys[slot]);
        if (table->buckets[index].tags[slot]) {
            ++*place;
            return table->buckets[index].keys[slot];
        }
    }
    return NULL;
}

SIO_API size_t sio_key_table_take(const SioKeyTable *table, size_t *place, SioKey **keys)
{
    size_t count = 0, last = sio_key_footprint(table, 1) - 1;
    for (; *place < table->bucket_count && count + SIO_BUCKET_KEYS <= SIO_KEYS_AT_ONCE; ++*place)
        for (size_t slot = 0; slot < SIO_BUCKET_KEYS; slot++) {
            keys[count] = table->buckets[*place].keys[slot];
            count += table->buckets[*place].tags[slot] != 0;
        }
    for (size_t index = 0; index < count; index++) {
        __builtin_prefetch(keys[index]);
        __builtin_prefetch((char *)keys[index] + last / 2);
        __builtin_prefetch((char *)keys[index] + last);
    }
    return count;
}

static size_t sio_key_table_bytes(const SioKeyTable *table)
{
    return table->bucket_count * sizeof(SioBucket) + SIO_CACHE_LINE;
}

SIO_API void sio_key_table_free(SioKeyTable *table)
{
    if (table->memory)
        sio_free(table->instance, table->memory, sio_key_table_bytes(table));
}

SIO_API void sio_key_table_reserve(SioKeyTable *table, size_t count)
{
    if (count <= table->bucket_count * SIO_BUCKET_LOAD)
        return;
    SioKeyTable old = *table;
    while (count > table->bucket_count * SIO_BUCKET_LOAD)
        table->bucket_count = table->bucket_count ? 2 * table->bucket_count : 1;
    table->memory = memset(sio_allocate(table->instance, sio_key_table_bytes(table)), 0, sio_key_table_bytes(table));
    table->buckets = (SioBucket *)(table->memory + -(uintptr_t)table->memory % SIO_CACHE_LINE);
    size_t place = 0;
    for (SioKey *key; (key = sio_key_table_next(&old, &place));)
        sio_key_table_place(table, key);
    sio_key_table_free(&old);
}

static SIO_NOINLINE SioKey *sio_key_table_add(SioKeyTable *table, const char *bytes, size_t size, uint32_t hash)
{
    if (table->count++ >= table->bucket_count * SIO_BUCKET_LOAD)
        sio_key_table_reserve(table, table->count);
    SioKey *key = sio_allocate(table->instance, table->usual_footprint = sio_key_footprint(table, size));
    *key = (SioKey){.deadline = INT64_MAX, .size = (uint32_t)size, .hash = hash};
    memset(key + 1, 0, table->state_size);
    memcpy((char *)(key + 1) + table->state_size, bytes, (size + 7) / 8 * 8);
    sio_key_table_place(table, key);
    return key;
}

/* Without `has_bytes`, it finds any key with that hash that is not clean. */
SIO_FUSED SioKey *sio_key_table_probe(const SioKeyTable *table, uint32_t hash, bool has_bytes, const char *bytes,
                                      size_t size)
{
    for (size_t step = 0; step < table->bucket_count; step++) {
        const SioBucket *bucket = sio_bucket_at(table, hash + step);
        for (uint64_t flags = sio_bucket_match(bucket, sio_key_tag(hash)); flags; flags &= flags - 1) {
            SioKey *key = bucket->keys[sio_first_flag(flags)];
            if (SIO_LIKELY(has_bytes ? sio_key_is(table, key, bytes, size) : key->hash == hash && !key->is_clean))
                return key;
        }
        if (!bucket->passed)
            break;
    }
    return NULL;
}

SIO_API SIO_NOINLINE SioKey *sio_key_table_find(SioKeyTable *table, const char *bytes, size_t size, bool *is_new)
{
    uint32_t hash = sio_key_hash(table, bytes, size);
    SioKey *key = sio_key_table_probe(table, hash, true, bytes, size);
    *is_new = !key;
    return key ? key : sio_key_table_add(table, bytes, size, hash);
}

SIO_API SioKey *sio_key_table_changed(const SioKeyTable *table, uint32_t hash)
{
    return sio_key_table_probe(table, hash, false, NULL, 0);
}

SIO_API uint32_t sio_key_table_fetch(const SioKeyTable *table, const char *bytes, size_t size)
{
    uint32_t hash = sio_key_hash(table, bytes, size);
    __builtin_prefetch(sio_bucket_at(table, hash));
    return hash;
}

SIO_API void sio_key_table_remove(SioKeyTable *table, SioKey *key)
{
    for (size_t index = key->hash;; index++) {
        SioBucket *bucket = sio_bucket_at(table, index);
        uint64_t flags = sio_bucket_match(bucket, sio_key_tag(key->hash));
        while (flags && bucket->keys[sio_first_flag(flags)] != key)
            flags &= flags - 1;
        if (flags) {
            bucket->tags[sio_first_flag(flags)] = 0;
            break;
        }
        bucket->passed -= bucket->passed < UINT8_MAX;
    }
    table->count--;
    sio_free(table->instance, key, sio_key_footprint(table, key->size));
}

static uint64_t sio_key_sort_word(const void *table, const void *subject, size_t index)
{
    const SioKey *key = subject;
    return 8 * index < key->size ? __builtin_bswap64(sio_load_word(sio_key_bytes(table, key) + 8 * index)) : 0;
}

SIO_API void sio_key_sort(const SioKeyTable *table, SioTimedKey *items, size_t count)
{
    sio_radix_sort(table->instance, (SioSortItem *)items, count, sio_key_sort_word, table);
}

/* A binary min-heap, ordered by time alone, so that ties, which are common with windows, move nothing. */

static void sio_key_heap_put(SioKeyHeap *heap, int kind, size_t place, SioTimedKey item)
{
    heap->items[place] = item;
    item.key->places[kind] = (uint32_t)place + 1;
}

static void sio_key_heap_settle(SioKeyHeap *heap, int kind, size_t place, SioTimedKey item)
{
    for (; place > 0 && item.time < heap->items[(place - 1) / 2].time; place = (place - 1) / 2)
        sio_key_heap_put(heap, kind, place, heap->items[(place - 1) / 2]);
    for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
        child += child + 1 < heap->count && heap->items[child + 1].time < heap->items[child].time;
        if (heap->items[child].time >= item.time)
            break;
        sio_key_heap_put(heap, kind, place, heap->items[child]);
    }
    sio_key_heap_put(heap, kind, place, item);
}

SIO_API void sio_key_heap_reserve(SioKeyHeap *heap, size_t capacity)
{
    if (capacity <= heap->capacity)
        return;
    capacity = capacity > 2 * heap->capacity ? capacity : 2 * heap->capacity;
    heap->items =
        sio_enlarge(heap->instance, heap->items, heap->capacity * sizeof *heap->items, capacity * sizeof *heap->items);
    heap->capacity = capacity;
}

SIO_API void sio_key_heap_free(SioKeyHeap *heap)
{
    if (heap->items)
        sio_free(heap->instance, heap->items, heap->capacity * sizeof *heap->items);
}

SIO_API void sio_key_heap_set(SioKeyHeap *heap, int kind, SioKey *key, int64_t time)
{
    if (!key->places[kind]) {
        sio_key_heap_reserve(heap, heap->count + 1);
        key->places[kind] = (uint32_t)++heap->count;
    }
    sio_key_heap_settle(heap, kind, key->places[kind] - 1, (SioTimedKey){time, key});
}

SIO_API void sio_key_heap_remove(SioKeyHeap *heap, int kind, SioKey *key)
{
    size_t place = key->places[kind];
    key->places[kind] = 0;
    if (place && place <= --heap->count)
        sio_key_heap_settle(heap, kind, place - 1, heap->items[heap->count]);
}
