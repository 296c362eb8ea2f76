/* Values on links, as docs/nodes.md gives them. A record's fields go in sorted order, however they were written. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"

static const char *wire_scalar_name(const Type *type)
{
    static const char *const names[] = {
        [TYPE_INT] = "int", [TYPE_FLOAT] = "float", [TYPE_STRING] = "text", [TYPE_BYTES] = "text", [TYPE_TIME] = "int",
    };
    return type->kind < COUNT_OF(names) ? names[type->kind] : NULL;
}

static void write_list(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *list)
{
    const IrExpr *length = ir_member(list, SLICE_LENGTH), *index;
    ir_perform(block, "sio_put_count", IR_LIST(writer, length));
    IrBlock *body = layout_each(block, length, &index);
    wire_write(lowering, body, type->parts.items[0], writer, layout_item(lowering, type, list, index));
}

static void write_view(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value)
{
    const IrExpr *list = view_to_list(lowering, block, type, value);
    write_list(lowering, block, view_type(lowering, type), writer, list);
    count_release(lowering, block, view_type(lowering, type), list);
}

static void write_fields(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer,
                         const IrExpr *value)
{
    if (constructor_count(type) > 1)
        ir_perform(block, "sio_put_count",
                   IR_LIST(writer, ir_cast(scalar(lowering, IR_INT), layout_tag(lowering, type, value))));
    IrBlock **blocks = layout_branches(lowering, block, type, value);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList fields = constructor_fields(type, tag);
        for (size_t i = 0; i < fields.count; i++)
            wire_write(lowering, blocks[tag], fields.items[i], writer, layout_field(lowering, type, value, tag, i));
    }
}

void wire_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value)
{
    const char *name = wire_scalar_name(type);
    IrFunction *helper;
    if (name)
        ir_perform(block, arena_format(lowering->arena, "sio_put_%s", name), IR_LIST(writer, value));
    if (name || !value)
        return;
    if (helper_start(lowering, "write_wire", type->canonical, scalar(lowering, IR_VOID), &helper)) {
        const IrExpr *out = ir_parameter(helper, "writer", writer->type),
                     *own = ir_parameter(helper, "value", value->type);
        (type->kind == TYPE_LIST     ? write_list
         : view_type(lowering, type) ? write_view
                                     : write_fields)(lowering, helper->body, type, out, own);
    }
    ir_evaluate(block, ir_call(helper, IR_LIST(writer, value)));
}

static const IrExpr *has_failed(Lowering *lowering, const IrExpr *reader)
{
    return ask(lowering, IR_BOOL, "sio_get_failed", IR_LIST(reader));
}

static const IrExpr *read_list(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *reader)
{
    const Type *item = type->parts.items[0];
    const IrExpr *least = ir_size(lowering->ir, layout_of(lowering, item)->kind != IR_VOID), *index;
    const IrExpr *length = ir_let(block, "length", ask(lowering, IR_INT, "sio_get_count", IR_LIST(reader, least)));
    const IrExpr *list = ir_let(block, "list", slice_reserve(lowering, type, length));
    IrBlock *body = layout_each(block, length, &index);
    slice_push(lowering, body, type, list, ir_let(body, "item", wire_read(lowering, item, reader)), false);
    return list;
}

static void read_constructor(Lowering *lowering, IrBlock *block, const Type *type, size_t tag, const IrExpr *reader)
{
    TypeList types = constructor_fields(type, tag);
    IrExprList fields = {0};
    for (size_t i = 0; i < types.count; i++) {
        const char *name = type->kind == TYPE_RECORD ? type->field_names[i] : "part";
        vector_push(lowering->arena, &fields, ir_let(block, name, wire_read(lowering, types.items[i], reader)));
    }
    ir_return(block, layout_make(lowering, block, type, tag, fields.items));
}

static void read_fields(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *reader)
{
    size_t count = constructor_count(type);
    /* A reader that has failed gives zeros for ever, and constructor 0 may be one that recurs. */
    if (type_is_boxed(type))
        ir_return(ir_if(block, has_failed(lowering, reader))->body, ir_zero(layout_of(lowering, type)));
    if (count > 1) {
        IrStatement *choice = ir_switch(
            block, ask(lowering, IR_INT, "sio_get_tag", IR_LIST(reader, ir_int(lowering->ir, (int64_t)count))));
        for (size_t tag = 0; tag + 1 < count; tag++)
            read_constructor(lowering, ir_case(choice, (int64_t)tag), type, tag, reader);
        block = choice->otherwise;
    }
    read_constructor(lowering, block, type, count - 1, reader);
}

const IrExpr *wire_read(Lowering *lowering, const Type *type, const IrExpr *reader)
{
    const char *name = wire_scalar_name(type);
    const IrType *result = layout_of(lowering, type);
    if (name)
        return ir_runtime(result, arena_format(lowering->arena, "sio_get_%s", name), IR_LIST(reader));
    if (result->kind == IR_VOID)
        return NULL;
    IrFunction *helper;
    if (helper_start(lowering, "read_wire", type->canonical, result, &helper)) {
        const IrExpr *own = ir_parameter(helper, "reader", reader->type);
        const Type *view = view_type(lowering, type);
        if (view)
            view_return(lowering, helper->body, type, read_list(lowering, helper->body, view, own),
                        has_failed(lowering, own));
        else if (type->kind == TYPE_LIST)
            ir_return(helper->body, read_list(lowering, helper->body, type, own));
        else
            read_fields(lowering, helper->body, type, own);
    }
    return ir_call(helper, IR_LIST(reader));
}
