#include "codegen/flat/flat.h"

Variable *variable_new(Arena *arena, const Type *type, Symbol name)
{
    Variable *variable = arena_new(arena, Variable);
    variable->type = type;
    variable->name = name;
    return variable;
}

Variable *variable_field(Arena *arena, Variable *parent, size_t index)
{
    const Type *type = parent->type;
    if (!parent->fields)
        parent->fields = arena_array(arena, Variable *, type->parts.count);
    if (!parent->fields[index]) {
        Symbol name = type->kind == TYPE_RECORD ? type->field_names[index] : NULL;
        Variable *field = variable_new(arena, type->parts.items[index], name);
        field->parent = parent;
        field->index = index;
        parent->fields[index] = field;
    }
    return parent->fields[index];
}

Variable *variable_root(Variable *variable)
{
    while (variable->parent)
        variable = variable->parent;
    return variable;
}

bool type_is_boxed(const Type *type)
{
    return type->kind == TYPE_FUNCTION || type->kind == TYPE_LAZY || (type->kind == TYPE_DATA && type->is_recursive);
}

static bool any_counted(Arena *arena, Table *memo, TypeList types)
{
    vector_each (type, types)
        if (type_is_counted(arena, memo, *type))
            return true;
    return false;
}

bool type_is_counted(Arena *arena, Table *memo, const Type *type)
{
    static const bool answers[] = {false, true};
    if (type_is_boxed(type) || type->kind == TYPE_LIST || type->kind == TYPE_STRING || type->kind == TYPE_BYTES)
        return true;
    const bool *known = table_get_pointer(memo, type);
    if (known)
        return *known;
    bool is_counted = type_is_product(type) && any_counted(arena, memo, type->parts);
    vector_each (constructor, type->constructors)
        is_counted = is_counted || any_counted(arena, memo, constructor->fields);
    table_put_pointer(arena, memo, type, &answers[is_counted]);
    return is_counted;
}

bool step_borrows(const Step *step, size_t operand)
{
    if (step->kind == STEP_CALL)
        return step->function->parameters.items[operand]->is_borrowed;
    if (step->kind != STEP_PRIMITIVE)
        return false;
    if (primitive_has(step->operation, IS_EMITTING))
        return operand + 2 != step->operands.count;
    return !primitive_has(step->operation, IS_CONSUMING);
}

bool step_result_is_borrowed(const Step *step)
{
    return step->kind == STEP_CONSTANT ||
           (step->kind == STEP_PRIMITIVE && primitive_has(step->operation, IS_BORROWING));
}

Step *block_tail(const Block *block)
{
    return block->steps.count && vector_last(block->steps)->result == block->result ? vector_last(block->steps) : NULL;
}
