#include "runtime/key_table.h"

#include "runtime/memory.h"
#include "runtime/text.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* NH, the universal hash of UMAC, under a secret key, so that no sender can choose keys that collide. */
static uint64_t sio_hash_secrets[9];

static SIO_COLD void sio_choose_secrets(void)
{
    if (getentropy(sio_hash_secrets, sizeof sio_hash_secrets) != 0)
        for (size_t i = 0; i < SIO_COUNT(sio_hash_secrets); i++)
            sio_hash_secrets[i] = ((uint64_t)time(NULL) + (uintptr_t)&i + i) * UINT64_C(0x9e3779b97f4a7c15);
    sio_hash_secrets[0] |= 1;
}

static inline uint32_t sio_key_hash(const char *bytes, size_t size)
{
    if (SIO_UNLIKELY(!sio_hash_secrets[0]))
        sio_choose_secrets();
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = sio_load_word(bytes + at), secret = sio_hash_secrets[1 + at / sizeof sum % 8];
        sum += (uint64_t)(uint32_t)(word + secret) * (uint32_t)((word >> 32) + (secret >> 32));
        sum = (sum ^ sum >> 32) * sio_hash_secrets[0];
    }
    return (uint32_t)(sum >> 32);
}

static inline bool sio_key_is(const SioKeyTable *table, const SioKey *key, const char *bytes, size_t size)
{
    const char *own = sio_key_bytes(table, key);
    size_t at = 0;
    if (key->size != size)
        return false;
    while (at < size && sio_load_word(own + at) == sio_load_word(bytes + at))
        at += sizeof(uint64_t);
    return at >= size;
}

/* The table, with linear probing */

static size_t sio_whole_words(size_t size)
{
    return (size + 7) / 8 * 8;
}

static uint8_t sio_key_tag(uint32_t hash)
{
    return (uint8_t)(hash >> 25 | 0x80);
}

static void sio_key_table_place(SioKeyTable *table, SioKey *key)
{
    size_t mask = table->capacity - 1, slot = key->hash & mask;
    while (table->tags[slot])
        slot = (slot + 1) & mask;
    table->slots[slot] = key;
    table->tags[slot] = sio_key_tag(key->hash);
}

SIO_API void sio_key_table_free(SioKeyTable *table)
{
    if (table->capacity)
        sio_free(table->slots, table->capacity * (sizeof *table->slots + 1));
}

static void sio_key_table_grow(SioKeyTable *table)
{
    SioKeyTable old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 4;
    table->slots = sio_allocate(table->capacity * (sizeof *table->slots + 1));
    table->tags = memset(table->slots + table->capacity, 0, table->capacity);
    for (size_t slot = 0; slot < old.capacity; slot++)
        if (old.tags[slot])
            sio_key_table_place(table, old.slots[slot]);
    sio_key_table_free(&old);
}

static SIO_NOINLINE SioKey *sio_key_table_add(SioKeyTable *table, const char *bytes, size_t size, uint32_t hash)
{
    if (table->count++ >= table->capacity / 4 * 3)
        sio_key_table_grow(table);
    SioKey *key = sio_allocate(sizeof *key + table->state_size + sio_whole_words(size));
    *key = (SioKey){.deadline = INT64_MAX, .size = (uint32_t)size, .hash = hash};
    memset(key + 1, 0, table->state_size);
    memcpy((char *)(key + 1) + table->state_size, bytes, sio_whole_words(size));
    sio_key_table_place(table, key);
    return key;
}

SIO_API SioKey *sio_key_table_find(SioKeyTable *table, const char *bytes, size_t size, bool *is_new)
{
    uint32_t hash = sio_key_hash(bytes, size);
    size_t mask = table->capacity - 1;
    *is_new = false;
    for (size_t slot = hash & mask; table->count && table->tags[slot]; slot = (slot + 1) & mask) {
        SioKey *key = table->tags[slot] == sio_key_tag(hash) ? table->slots[slot] : NULL;
        if (key && sio_key_is(table, key, bytes, size))
            return key;
    }
    *is_new = true;
    return sio_key_table_add(table, bytes, size, hash);
}

/* Later keys of the same run move back into the gap, unless that would put one before its own slot. */
SIO_API void sio_key_table_remove(SioKeyTable *table, SioKey *key)
{
    size_t mask = table->capacity - 1, gap = key->hash & mask;
    while (table->slots[gap] != key)
        gap = (gap + 1) & mask;
    for (size_t slot = (gap + 1) & mask; table->tags[slot]; slot = (slot + 1) & mask)
        if (((slot - table->slots[slot]->hash) & mask) >= ((slot - gap) & mask)) {
            table->slots[gap] = table->slots[slot];
            table->tags[gap] = table->tags[slot];
            gap = slot;
        }
    table->tags[gap] = 0;
    table->count--;
    sio_free(key, sizeof *key + table->state_size + sio_whole_words(key->size));
}

/* Sorting, in place. No key's bytes begin with another's, so two keys differ within the shorter. */

static bool sio_key_is_before(const SioKeyTable *table, SioTimedKey a, SioTimedKey b)
{
    if (a.time != b.time)
        return (uint64_t)a.time < (uint64_t)b.time;
    size_t size = a.key->size < b.key->size ? a.key->size : b.key->size;
    return memcmp(sio_key_bytes(table, a.key), sio_key_bytes(table, b.key), size) < 0;
}

/* Quicksort without a branch on the comparison. The secret hash picks the pivot, so no order of keys is slow. */
static void sio_key_quicksort(const SioKeyTable *table, SioTimedKey *items, size_t count)
{
    while (count > 1) {
        SioTimedKey *chosen =
            &items[(uint64_t)(items[count / 2].key->hash * 2654435761U * (uint32_t)(2 * count + 1)) * count >> 32];
        SioTimedKey pivot = *chosen;
        *chosen = items[count - 1];
        size_t before = 0;
        for (size_t i = 0; i + 1 < count; i++) {
            SioTimedKey item = items[i];
            items[i] = items[before];
            items[before] = item;
            before += sio_key_is_before(table, item, pivot);
        }
        items[count - 1] = items[before];
        items[before] = pivot;
        sio_key_quicksort(table, items, before);
        items += before + 1;
        count -= before + 1;
    }
}

/* Each time becomes the eight bytes after what all the keys begin with, which decide most comparisons. */
SIO_API void sio_key_table_sort(const SioKeyTable *table, SioTimedKey *items, size_t count)
{
    if (count < 2)
        return;
    const char *first = sio_key_bytes(table, items[0].key);
    size_t shared = items[0].key->size;
    for (size_t i = 1; i < count; i++) {
        const char *bytes = sio_key_bytes(table, items[i].key);
        size_t same = 0;
        while (same < shared && bytes[same] == first[same])
            same++;
        shared = same;
    }
    for (size_t i = 0; i < count; i++) {
        const unsigned char *bytes = (const unsigned char *)sio_key_bytes(table, items[i].key);
        uint64_t bits = 0;
        for (size_t at = shared; at < shared + sizeof bits; at++)
            bits = bits << 8 | (at < items[i].key->size ? bytes[at] : 0);
        items[i].time = (int64_t)bits;
    }
    sio_key_quicksort(table, items, count);
}

/* A binary heap, by time alone: ties, which are the rule with windows, move nothing. */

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
    heap->capacity = capacity > 2 * heap->capacity ? capacity : 2 * heap->capacity;
    SioTimedKey *items = realloc(heap->items, heap->capacity * sizeof *items);
    if (!items)
        sio_out_of_memory();
    heap->items = items;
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
