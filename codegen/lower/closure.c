#include "codegen/lower/closure.h"

#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"

/* The cell of the closures of one function: a struct Closure, then the captures that have bits. */
typedef struct {
    IrType *cell;
    TypeList captures;
    const IrFunction *destroy, *code;
} Shape;

static const IrFunction *make_destroy(Lowering *lowering, const Shape *shape, const char *name)
{
    IrFunction *destroy = ir_function(arena_format(lowering->arena, "destroy_%s", name), scalar(lowering, IR_VOID));
    ir_make_callback(destroy);
    const IrExpr *memory = ir_parameter(destroy, "memory", ir_any_pointer(lowering->ir));
    const IrExpr *cell = ir_let(destroy->body, "cell", ir_cast(ir_pointer(shape->cell), memory));
    for (size_t i = 0; i < shape->captures.count; i++)
        count_release(lowering, destroy->body, shape->captures.items[i], ir_member(cell, i + 1));
    count_free(destroy->body, cell);
    return destroy;
}

/* The closure is released before the call, so that what only it held is not shared, and so is kept by retaining. */
static const IrFunction *make_code(Lowering *lowering, const Shape *shape, const FlatFunction *flat,
                                   const IrFunction *target)
{
    const Type *parameter = vector_last(flat->parameters)->type;
    IrFunction *code = ir_function(arena_format(lowering->arena, "enter_%s", target->name), target->result);
    ir_make_callback(code);
    const IrExpr *closure = ir_parameter(code, "closure", ir_pointer(lowering->closure));
    const IrExpr *argument = ir_parameter(code, "argument", layout_of(lowering, parameter));
    IrExprList arguments = {0};
    for (size_t i = 0; i < shape->captures.count; i++) {
        const IrExpr *capture = ir_member(ir_cast(ir_pointer(shape->cell), closure), i + 1);
        vector_push(lowering->arena, &arguments, ir_let(code->body, shape->cell->members.items[i + 1].name, capture));
        count_retain(lowering, code->body, shape->captures.items[i], vector_last(arguments));
    }
    vector_push(lowering->arena, &arguments, argument);
    count_release(lowering, code->body, type_function(lowering->program, parameter, flat->result_type), closure);
    const IrExpr *result = ir_let(code->body, "result", ir_call(target, arguments));
    size_t next = 0;
    vector_each (each, flat->parameters) {
        const IrExpr *value = layout_of(lowering, (*each)->type)->kind == IR_VOID ? NULL : arguments.items[next++];
        if ((*each)->is_borrowed)
            count_release(lowering, code->body, (*each)->type, value);
    }
    ir_return(code->body, result);
    return code;
}

static const Shape *shape_of(Lowering *lowering, const FlatFunction *flat, const IrFunction *target)
{
    Shape *shape = table_get_pointer(&lowering->helpers, flat);
    if (shape)
        return shape;
    shape = arena_new(lowering->arena, Shape);
    shape->cell = ir_struct(lowering->ir, IR_STRUCT, "Captures");
    ir_add_member(shape->cell, "closure", lowering->closure);
    for (size_t i = 0; i + 1 < flat->parameters.count; i++) {
        const Variable *capture = flat->parameters.items[i];
        if (layout_of(lowering, capture->type)->kind == IR_VOID)
            continue;
        ir_add_member(shape->cell, capture->name, layout_of(lowering, capture->type));
        vector_push(lowering->arena, &shape->captures, capture->type);
    }
    shape->destroy = make_destroy(lowering, shape, target->name);
    shape->code = make_code(lowering, shape, flat, target);
    table_put_pointer(lowering->arena, &lowering->helpers, flat, shape);
    return shape;
}

const IrExpr *closure_make(Lowering *lowering, IrBlock *block, const FlatFunction *flat, const IrFunction *target,
                           const IrExpr *const *captures)
{
    const Shape *shape = shape_of(lowering, flat, target);
    const IrExpr *code = ir_cast(lowering->closure->members.items[CLOSURE_CODE].type, ir_function_address(shape->code));
    IrExprList members = {0};
    vector_push(
        lowering->arena, &members,
        ir_compound(lowering->closure, IR_LIST(ir_size(lowering->ir, 1), ir_function_address(shape->destroy), code)));
    for (size_t i = 0; i + 1 < flat->parameters.count; i++)
        if (captures[i])
            vector_push(lowering->arena, &members, captures[i]);
    return ir_cast(ir_pointer(lowering->closure), layout_allocate(lowering, block, ir_compound(shape->cell, members)));
}

const IrExpr *closure_invoke(Lowering *lowering, const Type *type, const IrExpr *closure, const IrExpr *argument)
{
    const IrType *parameters[] = {lowering->ir->context->type, closure->type,
                                  layout_of(lowering, type->parts.items[0])};
    const IrType *code = ir_code(layout_of(lowering, type->parts.items[1]), (IrTypeList){parameters, 3, 3});
    return ir_call_code(ir_cast(code, ir_member(closure, CLOSURE_CODE)),
                        IR_LIST(lowering->ir->context, closure, argument));
}

const IrExpr *lazy_make(Lowering *lowering, IrBlock *block, const Type *lazy, const IrExpr *closure)
{
    const IrType *cell = layout_cell(lowering, lazy);
    IrExprList members = IR_LIST(ir_size(lowering->ir, 1), closure, NULL);
    members.count = cell->members.count;
    return layout_allocate(lowering, block, ir_compound(cell, members));
}

const IrExpr *lazy_force(Lowering *lowering, const Type *lazy, const IrExpr *value)
{
    IrFunction *force;
    const Type *result = lazy->parts.items[0];
    if (helper_start(lowering, "force", lazy->canonical, layout_of(lowering, result), &force)) {
        const IrExpr *cell = ir_parameter(force, "lazy", ir_pointer(layout_cell(lowering, lazy)));
        const IrExpr *place = force->result->kind == IR_VOID ? NULL : ir_member(cell, LAZY_VALUE);
        const IrExpr *thunk = ir_let(force->body, "thunk", ir_member(cell, LAZY_THUNK));
        IrBlock *first = ir_if(force->body, ir_binary(thunk, IR_UNEQUAL, ir_zero(thunk->type)))->body;
        const Type *type = type_function(lowering->program, type_tuple(lowering->program, (TypeList){0}), result);
        ir_assign(first, ir_member(cell, LAZY_THUNK), ir_zero(thunk->type));
        ir_assign(first, place, closure_invoke(lowering, type, thunk, NULL));
        ir_return(force->body, place);
    }
    return ir_call(force, IR_LIST(value));
}
