#include "codegen/flat/passes.h"
#include "compiler/base/components.h"

typedef VECTOR(Step *) StepList;

static void collect_tail_calls(Arena *arena, const Block *block, StepList *calls)
{
    Step *tail = block_tail(block);
    if (!tail)
        return;
    if (tail->kind == STEP_CALL)
        vector_push(arena, calls, tail);
    vector_each (branch, tail->branches)
        collect_tail_calls(arena, branch->block, calls);
}

static void make_loop(Arena *arena, FunctionList functions, const StepList *calls, IndexList members)
{
    FunctionList loop = {0};
    vector_each (member, members)
        vector_push(arena, &loop, functions.items[*member]);
    vector_each (function, loop)
        (*function)->loop = loop;
    vector_each (member, members)
        vector_each (call, calls[*member])
            (*call)->is_jump = (*call)->function->loop.items == loop.items;
}

void flat_find_loops(Arena *arena, FunctionList functions)
{
    Table places = {0};
    vector_each (function, functions)
        table_put_pointer(arena, &places, *function, function);
    StepList *calls = arena_array(arena, StepList, functions.count);
    IndexList *edges = arena_array(arena, IndexList, functions.count);
    for (size_t i = 0; i < functions.count; i++) {
        collect_tail_calls(arena, &functions.items[i]->body, &calls[i]);
        vector_each (call, calls[i]) {
            FlatFunction **callee = table_get_pointer(&places, (*call)->function);
            if (callee)
                vector_push(arena, &edges[i], (size_t)(callee - functions.items));
        }
    }
    ComponentList components = components_find(arena, edges, functions.count);
    vector_each (component, components)
        if (component->is_cyclic)
            make_loop(arena, functions, calls, component->members);
}
