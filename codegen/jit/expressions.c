#include <limits.h>
#include <string.h>

#include "codegen/jit/builder.h"

static gcc_jit_rvalue *own_value(Builder *builder, const IrExpr *expr);

gcc_jit_rvalue *jit_value(Builder *builder, const IrExpr *expr, const IrType *wanted)
{
    return jit_convert(builder, own_value(builder, expr), expr->type, wanted);
}

gcc_jit_rvalue *jit_integer(Builder *builder, const IrType *type, int64_t value)
{
    const JitLibrary *gcc = builder->gcc;
    gcc_jit_type *own = jit_type(builder, type);
    const IrType *word = ir_scalar(type->ir, IR_SIZE);
    if (type->kind >= IR_POINTER)
        return value ? jit_convert(builder, jit_integer(builder, word, value), word, type)
                     : gcc->context_null(builder->context, own);
    if (value == (long)value)
        return gcc->context_new_rvalue_from_long(builder->context, own, (long)value);
    /* libgccjit takes nothing wider than a long. */
    gcc_jit_rvalue *high =
        gcc->context_new_binary_op(builder->context, NULL, GCC_JIT_BINARY_OP_LSHIFT, own,
                                   jit_integer(builder, type, value >> CHAR_BIT), jit_integer(builder, type, CHAR_BIT));
    return gcc->context_new_binary_op(builder->context, NULL, GCC_JIT_BINARY_OP_BITWISE_OR, own, high,
                                      jit_integer(builder, type, value & UCHAR_MAX));
}

static gcc_jit_rvalue *as_any_pointer(Builder *builder, gcc_jit_rvalue *pointer)
{
    gcc_jit_type *any = builder->gcc->context_get_type(builder->context, GCC_JIT_TYPE_VOID_PTR);
    return builder->gcc->context_new_cast(builder->context, NULL, pointer, any);
}

/* A literal ends at its first NUL, so bytes that hold one become an array. */
static gcc_jit_rvalue *string_of(Builder *builder, const IrExpr *expr)
{
    const JitLibrary *gcc = builder->gcc;
    size_t size = expr->string.size;
    const char *bytes = arena_string(builder->arena, expr->string.bytes, size);
    if (strlen(bytes) == size)
        return as_any_pointer(builder, gcc->context_new_string_literal(builder->context, bytes));
    gcc_jit_type *type =
        gcc->context_new_array_type(builder->context, NULL, jit_type(builder, expr->type->target), (int)size + 1);
    const char *name = name_claim_global(builder->arena, &builder->globals, "bytes_of_literal");
    gcc_jit_lvalue *array = gcc->context_new_global(builder->context, NULL, GCC_JIT_GLOBAL_INTERNAL, type, name);
    gcc->global_set_initializer(array, bytes, size + 1);
    return as_any_pointer(builder, gcc->lvalue_get_address(array, NULL));
}

static gcc_jit_rvalue *typed_pointer(Builder *builder, const IrExpr *pointer)
{
    gcc_jit_type *type = builder->gcc->type_get_pointer(jit_type(builder, pointer->type->target));
    return builder->gcc->context_new_cast(builder->context, NULL, own_value(builder, pointer), type);
}

static gcc_jit_lvalue *choice_of(Builder *builder, const IrExpr *condition, const IrExpr *then, const IrExpr *otherwise)
{
    gcc_jit_lvalue *result = jit_local(builder, "chosen", then->type);
    gcc_jit_block *second = jit_branch(builder, condition), *after = jit_block(builder);
    jit_assign(builder, result, then, then->type);
    jit_jump(builder, after, second);
    jit_assign(builder, result, otherwise, then->type);
    jit_jump(builder, after, after);
    return result;
}

/* Made whole before it is used, since its members may read the place that it is bound for. */
static gcc_jit_lvalue *compound_of(Builder *builder, const IrExpr *expr)
{
    const JitLibrary *gcc = builder->gcc;
    const Shape *shape = jit_shape(builder, expr->type);
    gcc_jit_lvalue *whole = jit_local(builder, "made", expr->type);
    size_t given = 0;
    vector_each (member, expr->operands)
        given += *member != NULL;
    if (expr->type->kind == IR_UNION)
        gcc->block_add_assignment(builder->block, builder->location, whole,
                                  gcc->context_new_union_constructor(builder->context, NULL, shape->type, NULL, NULL));
    else if (given < expr->type->members.count)
        gcc->block_add_assignment(
            builder->block, builder->location, whole,
            gcc->context_new_struct_constructor(builder->context, NULL, shape->type, 0, NULL, NULL));
    for (size_t i = 0; i < expr->operands.count; i++)
        if (expr->operands.items[i])
            jit_assign(builder, gcc->lvalue_access_field(whole, NULL, shape->fields[i]), expr->operands.items[i],
                       expr->type->members.items[i].type);
    return whole;
}

gcc_jit_lvalue *jit_place(Builder *builder, const IrExpr *expr)
{
    const JitLibrary *gcc = builder->gcc;
    const IrExpr **operands = expr->operands.items;
    switch (expr->kind) {
    case IR_VARIABLE:
        return jit_variable(builder, expr->variable);
    case IR_MEMBER:
        return gcc->lvalue_access_field(jit_place(builder, operands[0]), NULL,
                                        jit_shape(builder, operands[0]->type)->fields[expr->member]);
    case IR_ELEMENT:
        return gcc->context_new_array_access(builder->context, NULL, typed_pointer(builder, operands[0]),
                                             own_value(builder, operands[1]));
    case IR_DEREFERENCE:
        return gcc->rvalue_dereference(typed_pointer(builder, operands[0]), NULL);
    case IR_CHOOSE:
        return choice_of(builder, operands[0], operands[1], operands[2]);
    case IR_COMPOUND:
        return compound_of(builder, expr);
    default: {
        gcc_jit_lvalue *held = jit_local(builder, "held", expr->type);
        jit_assign(builder, held, expr, expr->type);
        return held;
    }
    }
}

static gcc_jit_rvalue *binary_of(Builder *builder, const IrExpr *expr)
{
    static const int operations[] = {
        [IR_ADD] = GCC_JIT_BINARY_OP_PLUS,
        [IR_SUBTRACT] = GCC_JIT_BINARY_OP_MINUS,
        [IR_MULTIPLY] = GCC_JIT_BINARY_OP_MULT,
        [IR_DIVIDE] = GCC_JIT_BINARY_OP_DIVIDE,
        [IR_BIT_AND] = GCC_JIT_BINARY_OP_BITWISE_AND,
        [IR_BIT_OR] = GCC_JIT_BINARY_OP_BITWISE_OR,
        [IR_BIT_XOR] = GCC_JIT_BINARY_OP_BITWISE_XOR,
        [IR_EQUAL] = GCC_JIT_COMPARISON_EQ,
        [IR_UNEQUAL] = GCC_JIT_COMPARISON_NE,
        [IR_LESS] = GCC_JIT_COMPARISON_LT,
        [IR_LESS_EQUAL] = GCC_JIT_COMPARISON_LE,
    };
    const JitLibrary *gcc = builder->gcc;
    const IrExpr *left = expr->operands.items[0], *right = expr->operands.items[1];
    /* The right side may need blocks of its own, so libgccjit's short circuits will not do. */
    if (expr->operation == IR_AND)
        return gcc->lvalue_as_rvalue(choice_of(builder, left, right, ir_bool(expr->type->ir, false)));
    if (expr->operation == IR_OR)
        return gcc->lvalue_as_rvalue(choice_of(builder, left, ir_bool(expr->type->ir, true), right));
    const IrType *common = left->type->kind < right->type->kind ? right->type : left->type; /* As C ranks them. */
    gcc_jit_rvalue *first = jit_value(builder, left, common), *second = jit_value(builder, right, common);
    int operation = operations[expr->operation];
    if (expr->operation >= IR_EQUAL)
        return gcc->context_new_comparison(builder->context, builder->location, operation, first, second);
    gcc_jit_rvalue *result = gcc->context_new_binary_op(builder->context, builder->location, operation,
                                                        jit_type(builder, common), first, second);
    return jit_convert(builder, result, common, expr->type);
}

static gcc_jit_rvalue *own_value(Builder *builder, const IrExpr *expr)
{
    const JitLibrary *gcc = builder->gcc;
    const IrExpr **operands = expr->operands.items;
    switch (expr->kind) {
    case IR_INTEGER:
        return jit_integer(builder, expr->type, expr->integer);
    case IR_REAL:
        return gcc->context_new_rvalue_from_double(builder->context, jit_type(builder, expr->type), expr->real);
    case IR_STRING:
        return string_of(builder, expr);
    case IR_SIZEOF:
        return jit_integer(builder, expr->type, (int64_t)jit_shape(builder, expr->sized)->size);
    case IR_FUNCTION:
        return as_any_pointer(builder, gcc->function_get_address(jit_function(builder, expr->function), NULL));
    case IR_ADDRESS:
        return as_any_pointer(builder, gcc->lvalue_get_address(jit_place(builder, operands[0]), NULL));
    case IR_CAST:
        return jit_value(builder, operands[0], expr->type);
    case IR_NEGATE:
    case IR_NOT:
        return gcc->context_new_unary_op(
            builder->context, NULL, expr->kind == IR_NOT ? GCC_JIT_UNARY_OP_LOGICAL_NEGATE : GCC_JIT_UNARY_OP_MINUS,
            jit_type(builder, expr->type), own_value(builder, operands[0]));
    case IR_BINARY:
        return binary_of(builder, expr);
    case IR_CALL:
        return jit_call(builder, expr);
    case IR_RUNTIME:
        return jit_call_runtime(builder, expr);
    case IR_VARIABLE:
    case IR_MEMBER:
    case IR_ELEMENT:
    case IR_DEREFERENCE:
    case IR_CHOOSE:
    case IR_COMPOUND:
        break;
    }
    return gcc->lvalue_as_rvalue(jit_place(builder, expr));
}
