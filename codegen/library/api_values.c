/* Each type gets a helper for each direction. What the host is shown points into the node's own values where the two
 * layouts agree, and otherwise into scratch memory that lasts until the host's callback returns. */
#include "codegen/library/api_types.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"
#include "runtime/library/library.h"

typedef struct {
    Api *api;
    Lowering *lowering;
    bool lends_text;
} Converter;

static bool is_same_scalar(const Type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_TIME || type->kind == TYPE_FLOAT ||
           type_has_role(type, DATA_BOOL);
}

static const IrExpr *follow(const IrExpr *value, ApiPath path)
{
    for (size_t i = 0; i < path.count; i++)
        value = ir_member(value, path.steps[i]);
    return value;
}

static const IrExpr *length_of(const IrExpr *sequence)
{
    return ir_member(sequence, sequence->type->members.count - 1);
}

/* From the host */

static const IrExpr *import(Converter converter, const Type *type, const IrExpr *place);

static void refuse(Converter converter, IrBlock *block, const Type *type)
{
    ir_perform(block, "sio_library_refuse", IR_LIST(ir_int(block->ir, SIO_LIBRARY_INVALID)));
    ir_return(block, ir_zero(layout_of(converter.lowering, type)));
}

static const IrExpr *is_null(const IrExpr *pointer)
{
    return ir_binary(ir_cast(ir_any_pointer(pointer->type->ir), pointer), IR_EQUAL,
                     ir_zero(ir_any_pointer(pointer->type->ir)));
}

static void import_sequence(Converter converter, IrBlock *block, const Type *type, const IrExpr *value)
{
    Lowering *lowering = converter.lowering;
    const Type *view = view_type(lowering, type), *list_type = view ? view : type;
    const IrExpr *items = value->type->members.count > 1 ? ir_member(value, 0) : NULL, *index;
    if (list_type->kind != TYPE_LIST) {
        IrExprList arguments = IR_LIST(ir_cast(ir_pointer(scalar(lowering, IR_CHAR)), items), length_of(value),
                                       ir_bool(lowering->ir, type->kind == TYPE_STRING));
        ir_return(block, ir_runtime(lowering->slice, converter.lends_text ? "sio_library_lend" : "sio_library_copy",
                                    arguments));
        return;
    }
    const IrExpr *length = ir_let(block, "length", ir_cast(scalar(lowering, IR_INT), length_of(value)));
    if (items)
        refuse(
            converter,
            ir_if(block, ir_binary(ir_binary(length, IR_UNEQUAL, ir_zero(length->type)), IR_AND, is_null(items)))->body,
            type);
    const IrExpr *list = ir_let(block, "list", slice_reserve(lowering, list_type, length));
    IrBlock *body = layout_each(block, length, &index);
    const IrExpr *item = items ? import(converter, list_type->parts.items[0], ir_element(items, index)) : NULL;
    slice_push(lowering, body, list_type, list, ir_let(body, "item", item), false);
    if (view)
        view_return(lowering, block, type, list, ask(lowering, IR_BOOL, "sio_library_has_refused", IR_NO_OPERANDS));
    else
        ir_return(block, list);
}

static void import_constructor(Converter converter, IrBlock *block, const Type *type, size_t tag, const IrExpr *value)
{
    TypeList types = constructor_fields(type, tag);
    const ApiPath *paths = api_type(converter.api, type)->fields[tag];
    const IrExpr **fields = arena_array(converter.lowering->arena, const IrExpr *, types.count + 1);
    for (size_t i = 0; i < types.count; i++) {
        const IrExpr *place = follow(value, paths[i]);
        if (paths[i].count > 0)
            fields[i] = ir_let(block, "field",
                               import(converter, types.items[i], paths[i].is_pointer ? ir_dereference(place) : place));
    }
    ir_return(block, layout_make(converter.lowering, block, type, tag, fields));
}

static void import_fields(Converter converter, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (constructor_count(type) == 1) {
        import_constructor(converter, block, type, 0, value);
        return;
    }
    const IrExpr *tag = value->type->kind == IR_STRUCT ? ir_member(value, 0) : value;
    IrStatement *choice = ir_switch(block, ir_cast(scalar(converter.lowering, IR_TAG), tag));
    for (size_t each = 0; each < constructor_count(type); each++)
        import_constructor(converter, ir_case(choice, (int64_t)each), type, each, value);
    refuse(converter, choice->otherwise, type);
}

static const IrExpr *import(Converter converter, const Type *type, const IrExpr *place)
{
    Lowering *lowering = converter.lowering;
    if (is_same_scalar(type))
        return place;
    const ApiType *shown = api_type(converter.api, type);
    IrFunction *helper;
    if (helper_start(lowering, converter.lends_text ? "borrow" : "import", type->canonical, layout_of(lowering, type),
                     &helper)) {
        const IrExpr *pointer = ir_parameter(helper, "value", ir_pointer(shown->ir));
        refuse(converter, ir_if(helper->body, is_null(pointer))->body, type);
        (api_is_sequence(converter.api, type) ? import_sequence : import_fields)(converter, helper->body, type,
                                                                                 ir_dereference(pointer));
    }
    const IrExpr *address = place->kind == IR_DEREFERENCE ? place->operands.items[0] : ir_address(place);
    return ir_call(helper, IR_LIST(ir_cast(ir_any_pointer(lowering->ir), address))); /* The cast drops a `const`. */
}

const IrExpr *api_import(Api *api, const Type *type, const IrExpr *pointer, bool lends_text)
{
    const ApiType *shown = api_type(api, type);
    return shown ? import((Converter){api, api->lowering, lends_text}, type,
                          ir_dereference(ir_cast(ir_pointer(shown->ir), pointer)))
                 : NULL;
}

/* To the host */

static const IrExpr *show_value(Converter converter, const Type *type, const IrExpr *value);

static const IrExpr *take_scratch(IrBlock *block, const IrType *item, const IrExpr *count)
{
    const IrExpr *memory =
        ir_runtime(ir_any_pointer(block->ir), "sio_library_scratch", IR_LIST(count, ir_sizeof(item)));
    return ir_let(block, "scratch", ir_cast(ir_pointer(item), memory));
}

/* The list of a Map's entries is gone before the host looks, so it is never lent. */
static void show_sequence(Converter converter, IrBlock *block, const Type *type, const IrExpr *value,
                          const IrExpr *shown)
{
    Lowering *lowering = converter.lowering;
    const Type *view = view_type(lowering, type), *list_type = view ? view : type;
    const IrExpr *list = view ? view_to_list(lowering, block, type, value) : value, *index;
    const IrExpr *length = ir_member(list, SLICE_LENGTH), *items = ir_member(shown, 0);
    ir_assign(block, length_of(shown), ir_cast(scalar(lowering, IR_SIZE), length));
    if (list_type->kind != TYPE_LIST || (!view && is_same_scalar(type->parts.items[0]))) {
        ir_assign(block, items, ir_cast(items->type, ir_member(list, SLICE_START)));
    } else if (shown->type->members.count > 1) {
        const IrExpr *scratch = take_scratch(block, items->type->target, length);
        IrBlock *body = layout_each(block, length, &index);
        const IrExpr *item = ir_let(body, "item", layout_item(lowering, list_type, list, index));
        ir_assign(body, ir_element(scratch, index), show_value(converter, list_type->parts.items[0], item));
        ir_assign(block, items, scratch);
    }
    if (view)
        count_release(lowering, block, view, list);
}

static void show_fields(Converter converter, IrBlock *block, const Type *type, const IrExpr *value, const IrExpr *shown)
{
    Lowering *lowering = converter.lowering;
    const IrExpr *shown_tag = shown->type->kind == IR_STRUCT ? ir_member(shown, 0) : shown;
    if (constructor_count(type) > 1)
        ir_assign(block, shown_tag, ir_cast(shown_tag->type, layout_tag(lowering, type, value)));
    IrBlock **blocks = layout_branches(lowering, block, type, value);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList types = constructor_fields(type, tag);
        const ApiPath *paths = api_type(converter.api, type)->fields[tag];
        for (size_t i = 0; i < types.count; i++) {
            if (paths[i].count == 0)
                continue;
            const IrExpr *field = show_value(converter, types.items[i], layout_field(lowering, type, value, tag, i));
            if (paths[i].is_pointer) {
                const IrExpr *scratch = take_scratch(blocks[tag], field->type, ir_size(lowering->ir, 1));
                ir_assign(blocks[tag], ir_dereference(scratch), field);
                field = scratch;
            }
            ir_assign(blocks[tag], follow(shown, paths[i]), field);
        }
    }
}

static const IrExpr *show_value(Converter converter, const Type *type, const IrExpr *value)
{
    Lowering *lowering = converter.lowering;
    if (is_same_scalar(type))
        return value;
    IrFunction *helper;
    if (helper_start(lowering, "export", type->canonical, api_type(converter.api, type)->ir, &helper)) {
        const IrExpr *own = ir_parameter(helper, "value", value->type);
        const IrExpr *shown = ir_let(helper->body, "shown", ir_zero(helper->result));
        (api_is_sequence(converter.api, type) ? show_sequence : show_fields)(converter, helper->body, type, own, shown);
        ir_return(helper->body, shown);
    }
    return ir_call(helper, IR_LIST(value));
}

void api_export(Api *api, IrBlock *block, const Type *type, const IrExpr *value, ApiShow *show, const void *data)
{
    Lowering *lowering = api->lowering;
    const IrExpr *mark =
        type_is_counted(lowering->arena, &lowering->counted, type)
            ? ir_let(block, "mark",
                     ir_runtime(ir_handle(lowering->ir, "SioScratch"), "sio_library_mark", IR_NO_OPERANDS))
            : NULL;
    show(block,
         api_type(api, type) ? ir_let(block, "shown", show_value((Converter){api, lowering, false}, type, value))
                             : NULL,
         data);
    if (mark)
        ir_perform(block, "sio_library_release", IR_LIST(mark));
}
