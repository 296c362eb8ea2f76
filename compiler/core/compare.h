/* Compares the evaluator's values, by their type, which holds no function. It borrows them. */
#pragma once

#include "compiler/core/evaluate.h"

/* UNORDERED is IEEE's answer for a NaN. */
typedef enum { ORDER_LESS = -1, ORDER_EQUAL, ORDER_GREATER, ORDER_UNORDERED } Order;

/* As `==` and `<` do: the first parts that are not equal decide. */
Order value_compare(Evaluator *evaluator, const Type *type, Value left, Value right);

/* As sorting does: NaN equals itself and comes last. */
Order value_order(Evaluator *evaluator, const Type *type, Value left, Value right);

static inline bool is_collection(const Type *type)
{
    return type_has_role(type, DATA_MAP) || type_has_role(type, DATA_SET);
}

/* A Map or Set is compared, read and written as its `toList`, which has this type. */
const Type *collection_list_type(Program *program, const Type *collection);
const Type *collection_item_type(Evaluator *evaluator, const Type *type);
Value collection_to_list(Evaluator *evaluator, const Type *type, Value collection);
Value collection_from_list(Evaluator *evaluator, const Type *type, Value list); /* Consumes the list. */
