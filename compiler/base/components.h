/* The strongly connected components of a directed graph whose vertices are numbered from 0.
 * The arena owns the result. */
#pragma once

#include <stdbool.h>

#include "compiler/base/vector.h"

typedef VECTOR(size_t) IndexList;
typedef VECTOR(const char *) StringList;

typedef struct {
    IndexList members; /* In rising order. */
    bool is_cyclic;    /* It has several members, or one that points to itself. */
} Component;

typedef VECTOR(Component) ComponentList;

/* `edges[v]` lists what v points to. A component comes after all those that it points to. */
ComponentList components_find(Arena *arena, const IndexList *edges, size_t vertex_count);
