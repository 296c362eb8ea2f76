#include "compiler/interp/index.h"

#include "compiler/core/sequence.h"
#include "runtime/posix/host.h"

/* The Map's values are Ints, which nothing looks into, so each can be a pointer. */
typedef struct IndexFunctions {
    Value empty, insert, remove, lookup, take;
} IndexFunctions;

static Value map_function(Evaluator *evaluator, const char *name, TypeList parameters)
{
    return evaluate_global(evaluator, program_library(evaluator->program, "Map", name, parameters));
}

static IndexFunctions find_functions(Evaluator *evaluator, const Type *key)
{
    Program *program = evaluator->program;
    const Type *number = type_simple(program, TYPE_INT);
    const Type *pairs = type_wrap(program, TYPE_LIST, type_tuple(program, TYPES(program, key, number)));
    Global *from_list = program_library(program, "Map", "fromList", TYPES(program, pairs));
    const Type *map = type_result(from_list->type, 1);
    return (IndexFunctions){evaluate_call(evaluator, evaluate_global(evaluator, from_list), &(Value){0}, 1),
                            map_function(evaluator, "insert", TYPES(program, key, number, map)),
                            map_function(evaluator, "delete", TYPES(program, key, map)),
                            map_function(evaluator, "lookup", TYPES(program, key, map)),
                            map_function(evaluator, "take", TYPES(program, number, map))};
}

KeyIndex index_create(Runner *runner, const Type *key)
{
    IndexFunctions *functions = table_get_pointer(&runner->indexes, key);
    if (!functions) {
        functions = arena_new(runner->arena, IndexFunctions);
        *functions = find_functions(runner->evaluator, key);
        table_put_pointer(runner->arena, &runner->indexes, key, functions);
    }
    return (KeyIndex){runner->evaluator, functions, value_retain(functions->empty)};
}

void index_put(KeyIndex *index, Value key, void *pointer)
{
    const Value arguments[] = {value_retain(key), {.wired = pointer}, index->map};
    index->map = evaluate_call(index->evaluator, index->functions->insert, arguments, 3);
}

void index_remove(KeyIndex *index, Value key)
{
    index->map = evaluate_call(index->evaluator, index->functions->remove, (Value[]){value_retain(key), index->map}, 2);
}

void *index_get(const KeyIndex *index, Value key)
{
    const Value arguments[] = {value_retain(key), value_retain(index->map)};
    Value found = evaluate_call(index->evaluator, index->functions->lookup, arguments, 2);
    const void *pointer = found.tag == TAG_JUST ? value_field(found, 0).wired : NULL;
    value_release(&index->evaluator->heap, found);
    return (void *)pointer;
}

void *index_first(const KeyIndex *index)
{
    const Value arguments[] = {value_int(1), value_retain(index->map)};
    Value pairs = evaluate_call(index->evaluator, index->functions->take, arguments, 2);
    const void *pointer = pairs.length > 0 ? value_field(sequence_item(pairs, 0), 1).wired : NULL;
    value_release(&index->evaluator->heap, pairs);
    return (void *)pointer;
}

void **index_all(const KeyIndex *index, size_t *count)
{
    const Value arguments[] = {value_int(INT64_MAX), value_retain(index->map)};
    Value pairs = evaluate_call(index->evaluator, index->functions->take, arguments, 2);
    void **pointers = sio_allocate_zeroed(pairs.length * sizeof(void *));
    for (*count = 0; *count < pairs.length; ++*count)
        pointers[*count] = (void *)value_field(sequence_item(pairs, *count), 1).wired;
    value_release(&index->evaluator->heap, pairs);
    return pointers;
}
