/* Finds the parameters that a function only looks at, so that neither it nor its callers need count them. As in Lean,
 * each starts out borrowed, and becomes owned once the function is seen to consume it. */
#include "codegen/flat/passes.h"

typedef struct {
    Arena *arena;
    Table *counted;
    Table owners; /* From a variable to that of which it is a field or item. */
    const FlatFunction *function;
    bool has_changed;
} Inference;

static bool is_borrowed(const Inference *inference, Variable *variable)
{
    for (Variable *owner; (owner = table_get_pointer(&inference->owners, variable_root(variable)));)
        variable = owner;
    return variable->literal || variable_root(variable)->is_borrowed;
}

static bool is_counted(const Inference *inference, const Variable *variable)
{
    return type_is_counted(inference->arena, inference->counted, variable->type);
}

static void own_parameter(Inference *inference, Variable *parameter)
{
    inference->has_changed |= parameter->is_borrowed;
    parameter->is_borrowed = false;
}

/* A field can be owned only if the cell that holds it is, and the cell can then be taken apart and reused. That is not
 * worthwhile if the field is only `kept` in a value of another type, as the result of a search is. */
static void own(Inference *inference, Variable *variable, const Type *kept)
{
    if (!is_counted(inference, variable) || inference->function->convention == CONVENTION_BORROWS)
        return;
    Variable *owner = table_get_pointer(&inference->owners, variable_root(variable));
    if (!owner)
        own_parameter(inference, variable_root(variable));
    else if (owner->type->kind == TYPE_DATA && (!type_is_boxed(owner->type) || !kept || type_same(kept, owner->type)))
        own(inference, owner, kept);
}

static void visit_operands(Inference *inference, const Step *step)
{
    for (size_t i = 0; i < step->operands.count; i++) {
        Variable *operand = step->operands.items[i];
        /* Nothing can be released after a jump. */
        if (step->is_jump && is_counted(inference, operand) && !is_borrowed(inference, operand))
            own_parameter(inference, step->function->parameters.items[i]);
        if (!step_borrows(step, i))
            own(inference, operand, step->kind == STEP_CONSTRUCT ? step->result->type : NULL);
    }
}

static void borrow_from(Inference *inference, Variable *part, Variable *whole)
{
    table_put_pointer(inference->arena, &inference->owners, part, whole);
    part->is_borrowed = is_borrowed(inference, whole);
}

static void visit(Inference *inference, const Block *block)
{
    vector_each (each, block->steps) {
        const Step *step = *each;
        if (step->kind == STEP_PRIMITIVE && step->operation == PRIMITIVE_ITEM)
            borrow_from(inference, step->result, step->operands.items[1]);
        if (step->kind != STEP_CASE)
            visit_operands(inference, step);
        vector_each (branch, step->branches) {
            vector_each (field, branch->fields)
                borrow_from(inference, *field, step->operands.items[0]);
            visit(inference, branch->block);
        }
    }
    own(inference, block->result, block->result->type);
}

void flat_find_borrowing(Arena *arena, Table *counted, FunctionList functions)
{
    Inference inference = {arena, counted, .has_changed = true};
    vector_each (function, functions)
        vector_each (parameter, (*function)->parameters)
            (*parameter)->is_borrowed = (*function)->convention != CONVENTION_OWNS;
    while (inference.has_changed) {
        inference.has_changed = false;
        for (size_t i = functions.count; i-- > 0;) {
            inference.function = functions.items[i];
            visit(&inference, &inference.function->body);
        }
    }
}
