/* Hash tables from bytes, or from a pointer's identity, to pointers. A zeroed table is empty.
 * Slots and copies of the keys live in the arena given to each insertion. */
#pragma once

#include <stdint.h>

#include "compiler/base/arena.h"

typedef struct {
    struct TableSlot *slots;
    size_t count, capacity;
} Table;

/* NULL if the key is absent. */
void *table_get(const Table *table, const void *key, size_t size);
void table_put(Arena *arena, Table *table, const void *key, size_t size, const void *value);

void *table_get_pointer(const Table *table, const void *pointer);
void table_put_pointer(Arena *arena, Table *table, const void *pointer, const void *value);

/* The same on every run and machine. Start from any seed, and pass the result on to hash more. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
uint64_t hash_number(uint64_t seed, uint64_t number);
