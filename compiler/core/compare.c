#include "compiler/core/compare.h"

#include "compiler/core/sequence.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"

const Type *collection_list_type(Program *program, const Type *collection)
{
    const Type *item =
        collection->role == DATA_MAP ? type_tuple(program, collection->parts) : collection->parts.items[0];
    return type_wrap(program, TYPE_LIST, item);
}

/* What is needed to see one type of Map or Set as a list, found once. */
typedef struct {
    const Type *list;
    Value to_list, from_list;
} Collection;

static const Collection *collection_of(Evaluator *evaluator, const Type *type)
{
    Collection *found = table_get_pointer(&evaluator->collections, type);
    if (found)
        return found;
    Program *program = evaluator->program;
    const char *module = type->role == DATA_MAP ? "Map" : "Set";
    found = arena_new(evaluator->heap.arena, Collection);
    found->list = collection_list_type(program, type);
    found->to_list = evaluate_global(evaluator, program_library(program, module, "toList", TYPES(program, type)));
    found->from_list =
        evaluate_global(evaluator, program_library(program, module, "fromList", TYPES(program, found->list)));
    table_put_pointer(evaluator->heap.arena, &evaluator->collections, type, found);
    return found;
}

const Type *collection_item_type(Evaluator *evaluator, const Type *type)
{
    return collection_of(evaluator, type)->list->parts.items[0];
}

Value collection_to_list(Evaluator *evaluator, const Type *type, Value collection)
{
    return evaluate_call(evaluator, collection_of(evaluator, type)->to_list, (Value[]){value_retain(collection)}, 1);
}

Value collection_from_list(Evaluator *evaluator, const Type *type, Value list)
{
    return evaluate_call(evaluator, collection_of(evaluator, type)->from_list, &list, 1);
}

typedef struct {
    Evaluator *evaluator;
    bool is_total;
} Comparison;

static Order compare(const Comparison *comparison, const Type *type, Value left, Value right);

static Order compare_ints(int64_t left, int64_t right)
{
    return left < right ? ORDER_LESS : left > right ? ORDER_GREATER : ORDER_EQUAL;
}

static Order compare_lists(const Comparison *comparison, const Type *item, Value left, Value right)
{
    for (size_t i = 0; i < left.length && i < right.length; i++) {
        Order order = compare(comparison, item, sequence_item(left, i), sequence_item(right, i));
        if (order != ORDER_EQUAL)
            return order;
    }
    return compare_ints(left.length, right.length);
}

static Order compare_collections(const Comparison *comparison, const Type *type, Value left, Value right)
{
    Evaluator *evaluator = comparison->evaluator;
    Value left_list = collection_to_list(evaluator, type, left);
    Value right_list = collection_to_list(evaluator, type, right);
    Order order = compare_lists(comparison, collection_item_type(evaluator, type), left_list, right_list);
    value_release(&evaluator->heap, left_list);
    value_release(&evaluator->heap, right_list);
    return order;
}

static Order compare_fields(const Comparison *comparison, const Type *type, Value left, Value right)
{
    Order order = compare_ints((int64_t)left.tag, (int64_t)right.tag);
    TypeList fields = value_field_types(type, left);
    for (size_t i = 0; i < fields.count && order == ORDER_EQUAL; i++)
        order = compare(comparison, fields.items[i], value_field(left, i), value_field(right, i));
    return order;
}

static Order compare(const Comparison *comparison, const Type *type, Value left, Value right)
{
    evaluator_step(comparison->evaluator);
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_TIME:
        return compare_ints(left.integer, right.integer);
    case TYPE_FLOAT:
        if (!comparison->is_total && isunordered(left.real, right.real))
            return ORDER_UNORDERED;
        return (Order)sio_float_order(left.real, right.real);
    case TYPE_STRING:
    case TYPE_BYTES:
        return (Order)sio_text_compare(sequence_for_runtime(left), sequence_for_runtime(right));
    case TYPE_LIST:
        return compare_lists(comparison, type->parts.items[0], left, right);
    default:
        return (is_collection(type) ? compare_collections : compare_fields)(comparison, type, left, right);
    }
}

Order value_compare(Evaluator *evaluator, const Type *type, Value left, Value right)
{
    return compare(&(Comparison){evaluator, false}, type, left, right);
}

Order value_order(Evaluator *evaluator, const Type *type, Value left, Value right)
{
    return compare(&(Comparison){evaluator, true}, type, left, right);
}
