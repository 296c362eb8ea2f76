/* Values as bytes: on links, as docs/nodes.md gives them, and as keys, as runtime/keyed/key_code.h does. The two differ
 * only in their scalars and in how a list is ended. A record's fields go in sorted order, however they were written. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"

typedef struct {
    Lowering *lowering;
    bool is_key;
    const IrExpr *end; /* The SioWriter or SioReader. */
} Coder;

static void write_value(Coder coder, IrBlock *block, const Type *type, const IrExpr *value);
static const IrExpr *read_value(Coder coder, const Type *type);

static const char *scalar_name(const Type *type)
{
    static const char *const names[] = {
        [TYPE_INT] = "int", [TYPE_FLOAT] = "float", [TYPE_STRING] = "text", [TYPE_BYTES] = "text", [TYPE_TIME] = "int",
    };
    return type->kind < COUNT_OF(names) ? names[type->kind] : NULL;
}

static void put(Coder coder, IrBlock *block, const char *what, const IrExpr *value)
{
    ir_perform(block, arena_format(coder.lowering->arena, "sio_put_%s%s", coder.is_key ? "key_" : "", what),
               IR_LIST(coder.end, value));
}

static const IrExpr *get(Coder coder, const IrType *type, const char *what, const IrExpr *limit)
{
    return ir_runtime(type, arena_format(coder.lowering->arena, "sio_get_%s%s", coder.is_key ? "key_" : "", what),
                      IR_LIST(coder.end, limit));
}

static const IrExpr *get_tag(Coder coder, size_t count)
{
    return get(coder, scalar(coder.lowering, IR_INT), "tag", ir_int(coder.lowering->ir, (int64_t)count));
}

static void write_list(Coder coder, IrBlock *block, const Type *type, const IrExpr *list)
{
    const IrExpr *length = ir_member(list, SLICE_LENGTH), *index;
    if (!coder.is_key)
        put(coder, block, "count", length);
    IrBlock *body = layout_each(block, length, &index);
    if (coder.is_key) {
        put(coder, body, "count", ir_int(block->ir, 1));
        put(coder, block, "count", ir_int(block->ir, 0));
    }
    write_value(coder, body, type->parts.items[0], layout_item(coder.lowering, type, list, index));
}

static void write_view(Coder coder, IrBlock *block, const Type *type, const IrExpr *value)
{
    const IrExpr *list = view_to_list(coder.lowering, block, type, value);
    write_list(coder, block, view_type(coder.lowering, type), list);
    count_release(coder.lowering, block, view_type(coder.lowering, type), list);
}

/* A rolling window's totals are not. */
static bool is_stored(const Type *type, size_t field)
{
    return field == 0 || !type_has_role(type, DATA_ROLLING);
}

static void write_fields(Coder coder, IrBlock *block, const Type *type, const IrExpr *value)
{
    Lowering *lowering = coder.lowering;
    if (constructor_count(type) > 1)
        put(coder, block, "count", ir_cast(scalar(lowering, IR_INT), layout_tag(lowering, type, value)));
    IrBlock **blocks = layout_branches(lowering, block, type, value);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList fields = constructor_fields(type, tag);
        for (size_t i = 0; i < fields.count && is_stored(type, i); i++)
            write_value(coder, blocks[tag], fields.items[i], layout_field(lowering, type, value, tag, i));
    }
}

static void write_value(Coder coder, IrBlock *block, const Type *type, const IrExpr *value)
{
    Lowering *lowering = coder.lowering;
    if (scalar_name(type))
        put(coder, block, scalar_name(type), value);
    if (scalar_name(type) || !value)
        return;
    IrFunction *helper;
    if (helper_start(lowering, coder.is_key ? "write_key" : "write_wire", type->canonical, scalar(lowering, IR_VOID),
                     &helper)) {
        Coder own = {lowering, coder.is_key, ir_parameter(helper, "writer", coder.end->type)};
        (type->kind == TYPE_LIST ? write_list
         : view_type(lowering, type)
             ? write_view
             : write_fields)(own, helper->body, type, ir_parameter(helper, "value", value->type));
    }
    ir_evaluate(block, ir_call(helper, IR_LIST(coder.end, value)));
}

static const IrExpr *has_failed(Coder coder)
{
    return ask(coder.lowering, IR_BOOL, "sio_get_failed", IR_LIST(coder.end));
}

static const IrExpr *read_list(Coder coder, IrBlock *block, const Type *type)
{
    Lowering *lowering = coder.lowering;
    const Type *item = type->parts.items[0];
    const IrExpr *least = ir_size(lowering->ir, layout_of(lowering, item)->kind != IR_VOID),
                 *none = ir_int(lowering->ir, 0), *index;
    const IrExpr *length = coder.is_key ? none : ir_let(block, "length", get(coder, none->type, "count", least));
    const IrExpr *list = ir_let(block, "list", slice_reserve(lowering, type, length));
    IrBlock *body = coder.is_key ? ir_while(block, ir_binary(get_tag(coder, 2), IR_UNEQUAL, none))
                                 : layout_each(block, length, &index);
    slice_push(lowering, body, type, list, ir_let(body, "item", read_value(coder, item)), false);
    return list;
}

static void read_constructor(Coder coder, IrBlock *block, const Type *type, size_t tag)
{
    TypeList types = constructor_fields(type, tag);
    IrExprList fields = {0};
    for (size_t i = 0; i < types.count; i++) {
        const char *name = type->kind == TYPE_RECORD ? type->field_names[i] : "part";
        const IrExpr *field =
            is_stored(type, i) ? read_value(coder, types.items[i]) : ir_zero(layout_of(coder.lowering, types.items[i]));
        vector_push(coder.lowering->arena, &fields, ir_let(block, name, field));
    }
    ir_return(block, layout_make(coder.lowering, block, type, tag, fields.items));
}

static void read_fields(Coder coder, IrBlock *block, const Type *type)
{
    size_t count = constructor_count(type);
    /* A reader that has failed gives zeros for ever, and constructor 0 may be one that recurs. */
    if (type_is_boxed(type))
        ir_return(ir_if(block, has_failed(coder))->body, ir_zero(layout_of(coder.lowering, type)));
    if (count > 1) {
        IrStatement *choice = ir_switch(block, get_tag(coder, count));
        for (size_t tag = 0; tag + 1 < count; tag++)
            read_constructor(coder, ir_case(choice, (int64_t)tag), type, tag);
        block = choice->otherwise;
    }
    read_constructor(coder, block, type, count - 1);
}

static const IrExpr *read_value(Coder coder, const Type *type)
{
    Lowering *lowering = coder.lowering;
    const IrType *result = layout_of(lowering, type);
    if (scalar_name(type))
        return get(coder, result, scalar_name(type), NULL);
    if (result->kind == IR_VOID)
        return NULL;
    IrFunction *helper;
    if (helper_start(lowering, coder.is_key ? "read_key" : "read_wire", type->canonical, result, &helper)) {
        Coder own = {lowering, coder.is_key, ir_parameter(helper, "reader", coder.end->type)};
        const Type *view = view_type(lowering, type);
        if (view)
            view_return(lowering, helper->body, type, read_list(own, helper->body, view), has_failed(own));
        else if (type->kind == TYPE_LIST)
            ir_return(helper->body, read_list(own, helper->body, type));
        else
            read_fields(own, helper->body, type);
    }
    return ir_call(helper, IR_LIST(coder.end));
}

void wire_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value)
{
    write_value((Coder){lowering, false, writer}, block, type, value);
}

const IrExpr *wire_read(Lowering *lowering, const Type *type, const IrExpr *reader)
{
    return read_value((Coder){lowering, false, reader}, type);
}

void key_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value)
{
    write_value((Coder){lowering, true, writer}, block, type, value);
}

const IrExpr *key_read(Lowering *lowering, const Type *type, const IrExpr *reader)
{
    return read_value((Coder){lowering, true, reader}, type);
}
