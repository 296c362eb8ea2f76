#include "compiler/base/table.h"

#include <string.h>

typedef struct TableSlot {
    uint64_t hash;
    const void *key; /* NULL in a free slot. */
    size_t size;
    const void *value;
} TableSlot;

uint64_t hash_number(uint64_t seed, uint64_t number)
{
    uint64_t hash = (seed ^ (seed >> 29)) * 0xbf58476d1ce4e5b9U + number + 0x9e3779b97f4a7c15U;
    hash = (hash ^ (hash >> 31)) * 0x94d049bb133111ebU;
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a, then mixed so that the low bits are good. */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash_number(seed, hash);
}

static TableSlot *find_slot(const Table *table, uint64_t hash, const void *key, size_t size)
{
    for (size_t index = (size_t)hash;; index++) {
        TableSlot *slot = &table->slots[index & (table->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->size == size && (!size || !memcmp(slot->key, key, size))))
            return slot;
    }
}

static void grow(Arena *arena, Table *table)
{
    Table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 8;
    table->slots = arena_array(arena, TableSlot, table->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const TableSlot *slot = &old.slots[i];
        if (slot->key)
            *find_slot(table, slot->hash, slot->key, slot->size) = *slot;
    }
}

void *table_get(const Table *table, const void *key, size_t size)
{
    return table->count ? (void *)find_slot(table, hash_bytes(0, key, size), key, size)->value : NULL;
}

void table_put(Arena *arena, Table *table, const void *key, size_t size, const void *value)
{
    if (table->count * 3 >= table->capacity * 2)
        grow(arena, table);
    uint64_t hash = hash_bytes(0, key, size);
    TableSlot *slot = find_slot(table, hash, key, size);
    if (!slot->key) {
        *slot = (TableSlot){.hash = hash, .key = arena_copy(arena, key, size), .size = size};
        table->count++;
    }
    slot->value = value;
}

void *table_get_pointer(const Table *table, const void *pointer)
{
    return table_get(table, &pointer, sizeof pointer);
}

void table_put_pointer(Arena *arena, Table *table, const void *pointer, const void *value)
{
    table_put(arena, table, &pointer, sizeof pointer, value);
}
