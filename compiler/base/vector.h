/* Growing arrays of any type. A zeroed vector is empty; its items live in the arena given to each push. */
#pragma once

#include "compiler/base/arena.h"

#define VECTOR(Item)                                                                                                   \
    struct {                                                                                                           \
        __typeof__(Item) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }

/* The item is worked out first, so that doing so may push onto the same vector. */
#define vector_push(arena, vector, ...)                                                                                \
    do {                                                                                                               \
        __typeof__(*(vector)->items) pushed_ = __VA_ARGS__;                                                            \
        (vector)->items = vector_grow(arena, (vector)->items, (vector)->count, &(vector)->capacity, sizeof pushed_);   \
        (vector)->items[(vector)->count++] = pushed_;                                                                  \
    } while (0)

/* Runs a statement with `item` pointing at each item. The vector must not grow meanwhile. */
#define vector_each(item, vector)                                                                                      \
    for (__typeof__(*(vector).items) *(item) = (vector).items; (item) && (item) < (vector).items + (vector).count;     \
         (item)++)

#define vector_last(vector) ((vector).items[(vector).count - 1])

/* Returns the items, moved if need be, with room for one more. */
void *vector_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
