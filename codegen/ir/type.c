#include <string.h>

#include "codegen/ir/ir.h"

static IrType *new_type(Ir *ir, IrTypeKind kind)
{
    IrType *type = arena_new(ir->arena, IrType);
    type->ir = ir;
    type->kind = kind;
    return type;
}

Ir *ir_create(Arena *arena)
{
    Ir *ir = arena_new(arena, Ir);
    ir->arena = arena;
    for (IrTypeKind kind = IR_VOID; kind <= IR_FLOAT; kind++)
        ir->scalars[kind] = new_type(ir, kind);
    ir->context = ir_global("context", ir_any_pointer(ir), NULL);
    return ir;
}

const IrType *ir_scalar(Ir *ir, IrTypeKind kind)
{
    return ir->scalars[kind];
}

static const IrType *derived(IrTypeKind kind, const IrType *target, IrTypeList parameters)
{
    Ir *ir = target->ir;
    VECTOR(uintptr_t) key = {0};
    vector_push(ir->arena, &key, kind);
    vector_push(ir->arena, &key, (uintptr_t)target);
    vector_each (parameter, parameters)
        vector_push(ir->arena, &key, (uintptr_t)*parameter);
    IrType *type = table_get(&ir->types, key.items, key.count * sizeof *key.items);
    if (type)
        return type;
    type = new_type(ir, kind);
    type->target = target;
    type->parameters = parameters;
    table_put(ir->arena, &ir->types, key.items, key.count * sizeof *key.items, type);
    return type;
}

const IrType *ir_pointer(const IrType *target)
{
    return derived(IR_POINTER, target, (IrTypeList){0});
}

const IrType *ir_any_pointer(Ir *ir)
{
    return ir_pointer(ir_scalar(ir, IR_VOID));
}

const IrType *ir_code(const IrType *result, IrTypeList parameters)
{
    IrTypeList present = {0};
    vector_each (parameter, parameters)
        if ((*parameter)->kind != IR_VOID)
            vector_push(result->ir->arena, &present, *parameter);
    return derived(IR_CODE, result, present);
}

const IrType *ir_handle(Ir *ir, const char *name)
{
    IrType *type = table_get(&ir->types, name, strlen(name));
    if (!type) {
        type = ir_struct(ir, IR_STRUCT, name);
        type->is_runtime = true;
        table_put(ir->arena, &ir->types, name, strlen(name), type);
    }
    return ir_pointer(type);
}

IrType *ir_struct(Ir *ir, IrTypeKind kind, const char *name)
{
    IrType *type = new_type(ir, kind);
    type->name = name;
    return type;
}

size_t ir_add_member(IrType *type, const char *name, const IrType *member)
{
    vector_push(type->ir->arena, &type->members, {name, member, 0});
    return type->members.count - 1;
}

size_t ir_scalar_count(const IrType *type, size_t most)
{
    size_t count = type->kind < IR_STRUCT;
    for (size_t i = 0; i < type->members.count && count <= most; i++)
        count += ir_scalar_count(type->members.items[i].type, most - count);
    return count;
}

bool ir_is_large(const IrType *type)
{
    return type->kind == IR_STRUCT && ir_scalar_count(type, 2) > 2;
}
