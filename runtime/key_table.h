/* Inside streamByKey: its keys, found by their bytes or by a time. Zeroed, a table or heap is empty. */
#pragma once

#include "runtime/key_code.h"

enum { SIO_BY_DEADLINE, SIO_BY_HOLD, SIO_HEAP_KINDS };

/* Its state follows it, and then its bytes. */
typedef struct {
    int64_t deadline;
    uint32_t size, hash;
    uint32_t places[SIO_HEAP_KINDS]; /* In each heap, from 1; 0 if it is not there. */
} SioKey;

typedef struct {
    SioKey **slots;
    uint8_t *tags; /* For each slot, 0 or some bits of its key's hash, which spare most probes a cache miss. */
    size_t count, capacity;
    size_t state_size;
} SioKeyTable;

typedef struct {
    int64_t time;
    SioKey *key;
} SioTimedKey;

typedef struct {
    SioTimedKey *items;
    size_t count, capacity;
} SioKeyHeap;

SIO_INLINE const char *sio_key_bytes(const SioKeyTable *table, const SioKey *key)
{
    return (const char *)(key + 1) + table->state_size;
}

/* Finds a key, or adds it with a state of zeros. The table owns it until it is removed. Zeros must follow the bytes,
 * up to a whole number of words. */
SIO_API SioKey *sio_key_table_find(SioKeyTable *table, const char *bytes, size_t size, bool *is_new);
SIO_API void sio_key_table_remove(SioKeyTable *table, SioKey *key);

/* Frees a table whose keys have all been removed. */
SIO_API void sio_key_table_free(SioKeyTable *table);

/* Into the order of their bytes. It overwrites the times. */
SIO_API void sio_key_table_sort(const SioKeyTable *table, SioTimedKey *items, size_t count);

/* Adds a key or moves it. `kind` says which of its places is this heap's. */
SIO_API void sio_key_heap_set(SioKeyHeap *heap, int kind, SioKey *key, int64_t time);
SIO_API void sio_key_heap_remove(SioKeyHeap *heap, int kind, SioKey *key);
SIO_API void sio_key_heap_reserve(SioKeyHeap *heap, size_t capacity);

SIO_INLINE int64_t sio_key_heap_first(const SioKeyHeap *heap)
{
    return heap->count ? heap->items[0].time : INT64_MAX;
}
