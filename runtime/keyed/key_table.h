/* Inside streamByKey: its keys, found by their bytes or by a time. A heap that has only an instance is empty. */
#pragma once

#include "runtime/keyed/key_code.h"

enum { SIO_BY_DEADLINE, SIO_BY_HOLD, SIO_HEAP_KINDS };

/* Its state follows it, and then its bytes. */
typedef struct {
    int64_t deadline;
    uint32_t size : 30;
    uint32_t is_saved : 1, is_clean : 1; /* A checkpoint has it; and has it as it is. */
    uint32_t hash;
    uint32_t places[SIO_HEAP_KINDS]; /* In each heap, from 1; 0 if it is not there. */
} SioKey;

enum { SIO_BUCKET_KEYS = 7, SIO_SHORT_KEY = 16, SIO_KEYS_AT_ONCE = 128 };

/* One cache line. A key is in the bucket that its hash names, or in a later one if that was full. */
typedef struct {
    uint8_t tags[SIO_BUCKET_KEYS]; /* For each key, some bits of its hash; 0 where there is none. */
    uint8_t passed;                /* How many keys have gone on from here. It sticks at its greatest value. */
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

/* The key need not be there. Fused, or GCC finds that this does nothing, and drops the call. */
SIO_FUSED void sio_key_prefetch(const SioKeyTable *table, const SioKey *key)
{
    __builtin_prefetch(key);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): adding to a pointer that may be NULL is undefined. */
    __builtin_prefetch((const void *)((uintptr_t)key + table->usual_footprint - 1));
}

/* No key's bytes begin with another's, so this stops within the shorter. */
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

/* Starts to bring a key's bucket into the cache, and gives its hash. The table must not be empty. */
SIO_API uint32_t sio_key_table_fetch(const SioKeyTable *table, const char *bytes, size_t size);

SIO_INLINE char sio_key_tag(uint32_t hash)
{
    return (char)(hash >> 25 | 0x80);
}

/* The places with that tag. After the first, some may have another tag, but none is empty. */
SIO_INLINE uint64_t sio_bucket_match(const SioBucket *bucket, char tag)
{
    return sio_flag_equal(sio_load_word((const char *)bucket), tag) & UINT64_MAX >> 8;
}

/* A while later: starts to bring what is likely to be the key, and gives it, or NULL. */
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

/* The same for a walk that reads all of each key: gives up to SIO_KEYS_AT_ONCE, and then 0. Asking memory for so many
 * together takes little longer than asking for a few. */
SIO_API size_t sio_key_table_take(const SioKeyTable *table, size_t *place, SioKey **keys);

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
