#include "compiler/base/vector.h"

#include <string.h>

void *vector_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? count * 2 : 4;
    void *moved = arena_allocate(arena, *capacity * item_size);
    return count ? memcpy(moved, items, count * item_size) : moved;
}
