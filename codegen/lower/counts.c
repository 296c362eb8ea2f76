#include "codegen/lower/counts.h"

#include "codegen/lower/layout.h"
#include "codegen/lower/map.h"

typedef void Change(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value);

static bool is_counted(Lowering *lowering, const Type *type)
{
    return type_is_counted(lowering->arena, &lowering->counted, type);
}

static bool is_sequence(const Type *type)
{
    return type->kind == TYPE_LIST || type->kind == TYPE_STRING || type->kind == TYPE_BYTES;
}

static void change_fields(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value, Change *change)
{
    IrBlock **blocks = layout_branches(lowering, block, type, value);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList fields = constructor_fields(type, tag);
        for (size_t i = 0; i < fields.count; i++)
            change(lowering, blocks[tag], fields.items[i], layout_field(lowering, type, value, tag, i));
    }
}

void count_free(IrBlock *block, const IrExpr *cell)
{
    ir_perform(block, "sio_free", IR_LIST(cell, ir_sizeof(cell->type->target)));
}

static void release_lazy_contents(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *cell)
{
    const Type *value = type->parts.items[0];
    const Type *unit = type_tuple(lowering->program, (TypeList){0});
    count_release(lowering, block, type_function(lowering->program, unit, value), ir_member(cell, LAZY_THUNK));
    if (is_counted(lowering, value))
        count_release(lowering, block, value, ir_member(cell, LAZY_VALUE));
}

static const IrExpr *destroyer(Lowering *lowering, const Type *type, const IrExpr *value)
{
    if (type->kind == TYPE_FUNCTION)
        return ir_member(value, CLOSURE_DESTROY);
    IrFunction *destroy;
    if (helper_start(lowering, "destroy", type->canonical, scalar(lowering, IR_VOID), &destroy)) {
        ir_make_callback(destroy);
        const IrExpr *memory = ir_parameter(destroy, "memory", ir_any_pointer(lowering->ir));
        const IrExpr *cell = ir_let(destroy->body, "cell", ir_cast(value->type, memory));
        if (type->kind == TYPE_LAZY)
            release_lazy_contents(lowering, destroy->body, type, cell);
        else
            change_fields(lowering, destroy->body, type, cell, count_release);
        count_free(destroy->body, cell);
    }
    return ir_function_address(destroy);
}

static void change_cell(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value, Change *change)
{
    layout_cell(lowering, type);
    const IrExpr *count = ir_member(value, CELL_COUNT);
    block = ir_if(block, layout_has_cell(lowering, type, value))->body;
    ir_increase(block, count, change == count_retain ? 1 : -1);
    if (change == count_release)
        ir_perform(ir_if(block, ir_binary(count, IR_EQUAL, ir_zero(count->type)))->body, "sio_dispose",
                   IR_LIST(value, destroyer(lowering, type, value)));
}

static void call_helper(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value, Change *change)
{
    IrFunction *helper;
    const char *verb = change == count_retain ? "retain" : "release";
    if (helper_start(lowering, verb, type->canonical, scalar(lowering, IR_VOID), &helper)) {
        const IrExpr *parameter = ir_parameter(helper, "value", value->type);
        (type_is_boxed(type) ? change_cell : change_fields)(lowering, helper->body, type, parameter, change);
    }
    ir_evaluate(block, ir_call(helper, IR_LIST(value)));
}

void count_retain(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (is_sequence(type))
        ir_evaluate(block, ir_runtime(lowering->slice, "sio_slice_retain", IR_LIST(value)));
    else if (type_has_role(type, DATA_MAP))
        ir_perform(block, "sio_map_retain", IR_LIST(value));
    else if (is_counted(lowering, type))
        call_helper(lowering, block, type, value, count_retain);
}

void count_release(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (is_sequence(type))
        ir_perform(block, "sio_slice_release", IR_LIST(value));
    else if (type_has_role(type, DATA_MAP))
        ir_perform(block, "sio_map_release", IR_LIST(map_type(lowering, type), value));
    else if (is_counted(lowering, type))
        call_helper(lowering, block, type, value, count_release);
}

/* Whether a value of `type` could lead to a list of type `list`. A closure could lead to anything. */
static bool may_hold(Arena *arena, Table *seen, const Type *type, const Type *list)
{
    if (type_same(type, list) || type->kind == TYPE_FUNCTION || type->kind == TYPE_LAZY)
        return true;
    if (table_get_pointer(seen, type))
        return false;
    table_put_pointer(arena, seen, type, type);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList fields = constructor_fields(type, tag);
        vector_each (field, fields)
            if (may_hold(arena, seen, *field, list))
                return true;
    }
    return false;
}

static const IrExpr *item_visitor(Lowering *lowering, const char *verb, const Type *item, Change *change)
{
    IrFunction *visitor;
    if (!is_counted(lowering, item))
        return NULL;
    if (helper_start(lowering, verb, item->canonical, scalar(lowering, IR_VOID), &visitor)) {
        ir_make_callback(visitor);
        const IrExpr *place = ir_parameter(visitor, "item", ir_any_pointer(lowering->ir));
        change(lowering, visitor->body, item, ir_dereference(ir_cast(ir_pointer(layout_of(lowering, item)), place)));
    }
    return ir_function_address(visitor);
}

const IrExpr *slice_items(Lowering *lowering, const Type *sequence)
{
    if (sequence->kind != TYPE_LIST)
        return ir_runtime(ir_pointer(lowering->items), "sio_byte_items", IR_NO_OPERANDS);
    const IrExpr *items = table_get_pointer(&lowering->values, sequence->canonical);
    if (items)
        return items;
    const Type *item = sequence->parts.items[0];
    const IrType *layout = layout_of(lowering, item);
    IrExprList members = IR_LIST(ir_sizeof(layout->kind == IR_VOID ? scalar(lowering, IR_BYTE) : layout),
                                 item_visitor(lowering, "retain_item", item, count_retain),
                                 item_visitor(lowering, "release_item", item, count_release),
                                 ir_bool(lowering->ir, may_hold(lowering->arena, &(Table){0}, item, sequence)));
    const char *name = arena_format(lowering->arena, "items_of_%s", type_word(lowering->arena, item));
    items = ir_address(ir_global(name, lowering->items, ir_compound(lowering->items, members)));
    table_put_pointer(lowering->arena, &lowering->values, sequence->canonical, items);
    return items;
}

const IrExpr *slice_reserve(Lowering *lowering, const Type *sequence, const IrExpr *count)
{
    return ir_runtime(lowering->slice, "sio_slice_reserve", IR_LIST(count, slice_items(lowering, sequence)));
}

void slice_push(Lowering *lowering, IrBlock *block, const Type *sequence, const IrExpr *slice, const IrExpr *item,
                bool at_front)
{
    const char *extend = at_front ? "sio_slice_extend_front" : "sio_slice_extend_back";
    ir_assign(block, slice, ir_runtime(lowering->slice, extend, IR_LIST(slice, slice_items(lowering, sequence))));
    const IrExpr *last = ir_binary(ir_member(slice, SLICE_LENGTH), IR_SUBTRACT, ir_int(lowering->ir, 1));
    const IrExpr *place = layout_item(lowering, sequence, slice, at_front ? ir_int(lowering->ir, 0) : last);
    if (place)
        ir_assign(block, place, ir_cast(place->type, item));
}
