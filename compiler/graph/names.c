#include "compiler/graph/names.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Origin *origin;
    const char *path; /* Empty for the main file, which so comes first. */
} Use;

typedef struct {
    size_t count, last_number;
} Repeats;

static int compare_numbers(size_t left, size_t right)
{
    return (left > right) - (left < right);
}

/* One place may make many operators; those go in order of flow. */
static int compare_uses(const void *left_use, const void *right_use)
{
    const Use *left = left_use, *right = right_use;
    int order = strcmp(left->path, right->path);
    if (order == 0)
        order = compare_numbers(left->origin->span.start, right->origin->span.start);
    return order ? order : compare_numbers(left->origin->index, right->origin->index);
}

static void count_name(Arena *arena, Table *repeats, Symbol name)
{
    Repeats *found = table_get_pointer(repeats, name);
    if (!found)
        table_put_pointer(arena, repeats, name, found = arena_new(arena, Repeats));
    found->count++;
}

/* A number is passed over if the user has given that very name to something else. */
static Symbol unique_name(Context *context, const Table *repeats, Symbol bare_name)
{
    Repeats *found = table_get_pointer(repeats, bare_name);
    Symbol name = bare_name;
    while (found->count > 1 && table_get_pointer(repeats, name))
        name = symbol(context, arena_format(context->arena, "%s#%zu", bare_name, ++found->last_number));
    return name;
}

void names_assign(Program *program, const Graph *graph)
{
    Arena *arena = program->context->arena;
    OperatorList all = graph_operators(program, graph);
    size_t count = all.count;
    Use *uses = arena_array(arena, Use, count);
    Table repeats = {0};
    for (size_t i = 0; i < count; i++) {
        Origin *origin = (Origin *)all.items[i]->origin;
        const Source *source = origin->span.source;
        origin->index = i;
        uses[i] = (Use){origin, !source || source == program->sinks.items[0]->span.source ? "" : source->path};
        count_name(arena, &repeats, origin->bare_name);
    }
    qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t i = 0; i < count; i++)
        uses[i].origin->name = unique_name(program->context, &repeats, uses[i].origin->bare_name);
}
