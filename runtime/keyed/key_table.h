/* The containers behind streamByKey: a hash table from a key's bytes to its state, and heaps of keys by time. The table
 * owns the keys, and heaps only point to them. A heap that is zeroed but for its instance is empty. */
#pragma once

#include "runtime/keyed/key_code.h"

enum { SIO_BY_DEADLINE, SIO_BY_HOLD, SIO_HEAP_KINDS };

/* The header of a key's allocation. Its state follows it, and then its bytes. */
typedef struct {
    int64_t deadline;
    uint32_t size : 30;
    uint32_t is_saved : 1, is_clean : 1; /* It is in a checkpoint; and it is unchanged since. */
    uint32_t hash;
    uint32_t places[SIO_HEAP_KINDS]; /* In each heap, from 1; 0 if it is not there. */
} SioKey;

enum { SIO_BUCKET_KEYS = 7, SIO_SHORT_KEY = 16, SIO_KEYS_AT_ONCE = 128 };

/* One cache line. A key is in the bucket that its hash names, or in a later one if that was full. */
typedef struct {
    uint8_t tags[SIO_BUCKET_KEYS]; /* For each key, some bits of its hash; 0 where there is none. */
    uint8_t passed;                /* How many keys overflowed this bucket. It saturates. */
    SioKey *keys[SIO_BUCKET_KEYS];
} SioBucket;

typedef struct {
    SioInstance *instance;
    SioBucket *buckets; /* The first cache line of `memory`. */
    char *memory;
    size_t count, bucket_count;
    size_t state_size;
    size_t usual_footprint; /* That of the last key added. */
} SioKeyTable;

typedef struct {
    int64_t time;
    SioKey *key;
} SioTimedKey;

typedef struct {
    SioInstance *instance;
    SioTimedKey *items;
    size_t count, capacity;
} SioKeyHeap;

SIO_INLINE const char *sio_key_bytes(const SioKeyTable *table, const SioKey *key)
{
    return (const char *)(key + 1) + table->state_size;
}

SIO_INLINE SioBucket *sio_bucket_at(const SioKeyTable *table, size_t index)
{
    return &table->buckets[index & (table->bucket_count - 1)];
}

/* `key` may be NULL. Always inlined, or GCC finds that this has no effect, and drops the call. */
SIO_FUSED void sio_key_prefetch(const SioKeyTable *table, const SioKey *key)
{
    __builtin_prefetch(key);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): adding to a pointer that may be NULL is undefined. */
    __builtin_prefetch((const void *)((uintptr_t)key + table->usual_footprint - 1));
}

/* No key is a prefix of another, so the comparison stops within the shorter one. */
SIO_INLINE bool sio_key_is(const SioKeyTable *table, const SioKey *key, const char *bytes, size_t size)
{
    const char *own = sio_key_bytes(table, key);
    size_t at = 0;
    while (at < size && sio_load_word(own + at) == sio_load_word(bytes + at))
        at += sizeof(uint64_t);
    return at >= size;
}

SIO_API void sio_key_table_start(SioKeyTable *table, SioInstance *instance, size_t state_size);

/* Makes room for that many keys in all. */
SIO_API void sio_key_table_reserve(SioKeyTable *table, size_t count);

/* Finds a key, or adds it with a state of zeros. The table owns it until it is removed. Zeros must follow the bytes,
 * up to a whole number of words and at least SIO_SHORT_KEY. */
SIO_API SioKey *sio_key_table_find(SioKeyTable *table, const char *bytes, size_t size, bool *is_new);
SIO_API void sio_key_table_remove(SioKeyTable *table, SioKey *key);

/* The first key with that hash that is not clean, or NULL. */
SIO_API SioKey *sio_key_table_changed(const SioKeyTable *table, uint32_t hash);

/* Prefetches a key's bucket, and gives its hash. The table must not be empty. */
SIO_API uint32_t sio_key_table_fetch(const SioKeyTable *table, const char *bytes, size_t size);

SIO_INLINE char sio_key_tag(uint32_t hash)
{
    return (char)(hash >> 25 | 0x80);
}

/* The slots with that tag. After the first, some may be false matches, but none is empty. */
SIO_INLINE uint64_t sio_bucket_match(const SioBucket *bucket, char tag)
{
    return sio_flag_equal(sio_load_word((const char *)bucket), tag) & UINT64_MAX >> 8;
}

/* The second stage of prefetching: prefetches the key that most likely has this hash, and gives it, or NULL. */
SIO_FUSED SioKey *sio_key_table_guess(const SioKeyTable *table, uint32_t hash)
{
    const SioBucket *bucket = sio_bucket_at(table, hash);
    uint64_t flags = sio_bucket_match(bucket, sio_key_tag(hash)), last = UINT64_C(0x80) << 8 * (SIO_BUCKET_KEYS - 1);
    SioKey *key = bucket->keys[sio_first_flag(flags | last)];
    sio_key_prefetch(table, key);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a choice would be compiled as a branch. */
    return (SioKey *)((uintptr_t)key & (0 - (uintptr_t)(flags != 0)));
}

/* Gives each key in turn and then NULL, from a `*place` of 0. Keys may be removed on the way. */
SIO_API SioKey *sio_key_table_next(const SioKeyTable *table, size_t *place);

/* The same in batches, for a walk that reads all of each key: gives up to SIO_KEYS_AT_ONCE, and at the end 0. Each
 * batch is prefetched together, so that its cache misses overlap. */
SIO_API size_t sio_key_table_take(const SioKeyTable *table, size_t *place, SioKey **keys);

/* Sorts keys by their bytes. It overwrites the times. */
SIO_API void sio_key_sort(const SioKeyTable *table, SioTimedKey *items, size_t count);

/* Frees a table whose keys have all been removed. */
SIO_API void sio_key_table_free(SioKeyTable *table);

/* Adds a key or moves it. `kind` says which of its places is this heap's. */
SIO_API void sio_key_heap_set(SioKeyHeap *heap, int kind, SioKey *key, int64_t time);
SIO_API void sio_key_heap_remove(SioKeyHeap *heap, int kind, SioKey *key);
SIO_API void sio_key_heap_reserve(SioKeyHeap *heap, size_t capacity);

SIO_INLINE int64_t sio_key_heap_first(const SioKeyHeap *heap)
{
    return heap->count ? heap->items[0].time : INT64_MAX;
}

SIO_API void sio_key_heap_free(SioKeyHeap *heap);
