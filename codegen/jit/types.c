#include "codegen/jit/builder.h"

#define SCALAR(name, Type)                                                                                             \
    {                                                                                                                  \
        GCC_JIT_TYPE_##name, sizeof(Type), _Alignof(Type)                                                              \
    }

static const struct {
    enum gcc_jit_types name;
    size_t size, alignment;
} scalars[] = {
    [IR_VOID] = SCALAR(VOID, char),
    [IR_BOOL] = SCALAR(BOOL, bool),
    [IR_CHAR] = SCALAR(CHAR, char),
    [IR_BYTE] = SCALAR(UNSIGNED_CHAR, unsigned char),
    [IR_TAG] = SCALAR(INT, int),
    [IR_INT] = SCALAR(LONG_LONG, long long),
    [IR_SIZE] = SCALAR(UNSIGNED_LONG, long),
    [IR_FLOAT] = SCALAR(DOUBLE, double),
    [IR_POINTER] = SCALAR(VOID_PTR, void *),
    [IR_CODE] = SCALAR(VOID_PTR, void *),
};

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static Shape shape_of_members(Builder *builder, const IrType *type)
{
    const JitLibrary *gcc = builder->gcc;
    Shape shape = {.fields = arena_array(builder->arena, gcc_jit_field *, type->members.count), .alignment = 1};
    for (size_t i = 0; i < type->members.count; i++) {
        const Shape *member = jit_shape(builder, type->members.items[i].type);
        const char *name = type->members.items[i].name;
        shape.fields[i] = gcc->context_new_field(builder->context, NULL, member->type, name ? name : "value");
        size_t end = (type->kind == IR_UNION ? 0 : round_up(shape.size, member->alignment)) + member->size;
        shape.size = end > shape.size ? end : shape.size;
        shape.alignment = member->alignment > shape.alignment ? member->alignment : shape.alignment;
    }
    shape.size = round_up(shape.size, shape.alignment);
    const char *name = type->name ? type->name : "Value";
    int count = (int)type->members.count;
    shape.type =
        type->kind == IR_UNION
            ? gcc->context_new_union_type(builder->context, NULL, name, count, shape.fields)
            : gcc->struct_as_type(gcc->context_new_struct_type(builder->context, NULL, name, count, shape.fields));
    return shape;
}

const Shape *jit_shape(Builder *builder, const IrType *type)
{
    Shape *shape = table_get_pointer(&builder->made, type);
    if (shape)
        return shape;
    shape = arena_new(builder->arena, Shape);
    if (type->kind <= IR_CODE)
        *shape = (Shape){builder->gcc->context_get_type(builder->context, scalars[type->kind].name), NULL,
                         scalars[type->kind].size, scalars[type->kind].alignment};
    else
        *shape = shape_of_members(builder, type);
    table_put_pointer(builder->arena, &builder->made, type, shape);
    return shape;
}

gcc_jit_type *jit_type(Builder *builder, const IrType *type)
{
    return jit_shape(builder, type)->type;
}

static bool is_address(const IrType *type)
{
    return type->kind == IR_POINTER || type->kind == IR_CODE;
}

/* libgccjit casts an address or a Bool only by way of an integer. */
gcc_jit_rvalue *jit_convert(Builder *builder, gcc_jit_rvalue *value, const IrType *from, const IrType *to)
{
    gcc_jit_type *wanted = jit_type(builder, to);
    if (jit_type(builder, from) == wanted)
        return value;
    const IrType *word = ir_scalar(to->ir, IR_SIZE);
    bool has_address = is_address(from) || is_address(to);
    if ((has_address || from->kind == IR_BOOL) && from != word && to != word)
        return jit_convert(builder, jit_convert(builder, value, from, word), word, to);
    const JitLibrary *gcc = builder->gcc;
    return (has_address ? gcc->context_new_bitcast : gcc->context_new_cast)(builder->context, NULL, value, wanted);
}
