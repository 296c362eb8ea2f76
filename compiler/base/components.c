/* Tarjan's algorithm, with its own stack so that long chains cost no recursion. */
#include "compiler/base/components.h"

#include <stdlib.h>

typedef struct {
    size_t number, lowest; /* Of its visit, from 1; and the least that it reaches. */
    size_t next_edge;
    bool is_open, points_to_itself;
} Vertex;

typedef struct {
    Arena *arena;
    const IndexList *edges;
    Vertex *vertices;
    IndexList path, open;
    size_t visits;
    ComponentList found;
} Search;

static int by_value(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void enter(Search *search, size_t index)
{
    search->visits++;
    search->vertices[index] = (Vertex){.number = search->visits, .lowest = search->visits, .is_open = true};
    vector_push(search->arena, &search->path, index);
    vector_push(search->arena, &search->open, index);
}

static void close_component(Search *search, size_t root)
{
    Component component = {0};
    size_t member;
    do {
        member = search->open.items[--search->open.count];
        search->vertices[member].is_open = false;
        vector_push(search->arena, &component.members, member);
    } while (member != root);
    qsort(component.members.items, component.members.count, sizeof(size_t), by_value);
    component.is_cyclic = component.members.count > 1 || search->vertices[root].points_to_itself;
    vector_push(search->arena, &search->found, component);
}

/* An edge to a new vertex is looked at twice: to enter that vertex, and again when it is done. */
static void step(Search *search)
{
    size_t index = vector_last(search->path);
    Vertex *vertex = &search->vertices[index];
    if (vertex->next_edge == search->edges[index].count) {
        search->path.count--;
        if (vertex->lowest == vertex->number)
            close_component(search, index);
        return;
    }
    size_t target_index = search->edges[index].items[vertex->next_edge];
    const Vertex *target = &search->vertices[target_index];
    if (!target->number) {
        enter(search, target_index);
        return;
    }
    vertex->next_edge++;
    vertex->points_to_itself |= target == vertex;
    if (target->is_open && target->lowest < vertex->lowest)
        vertex->lowest = target->lowest;
}

ComponentList components_find(Arena *arena, const IndexList *edges, size_t vertex_count)
{
    Search search = {.arena = arena, .edges = edges, .vertices = arena_array(arena, Vertex, vertex_count)};
    for (size_t root = 0; root < vertex_count; root++) {
        if (!search.vertices[root].number)
            enter(&search, root);
        while (search.path.count)
            step(&search);
    }
    return search.found;
}
