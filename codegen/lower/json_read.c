#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"
#include "compiler/base/text.h"
#include "compiler/core/json.h"
#include "runtime/format/json/json.h"

typedef struct {
    Lowering *lowering;
    const IrExpr *json;
} Cursor;

static void step(Cursor cursor, IrBlock *block, const char *runtime)
{
    ir_perform(block, runtime, IR_LIST(cursor.json));
}

static const IrExpr *test(Cursor cursor, const char *runtime)
{
    return ask(cursor.lowering, IR_BOOL, runtime, IR_LIST(cursor.json));
}

static IrStatement *if_key_is(Cursor cursor, IrBlock *block, const char *name)
{
    Ir *ir = cursor.lowering->ir;
    IrExprList arguments = IR_LIST(cursor.json, ir_string(ir, name), ir_size(ir, strlen(name)));
    return ir_if(block, ask(cursor.lowering, IR_BOOL, "sio_json_key_is", arguments));
}

static const IrExpr *read_into_local(Cursor cursor, IrBlock *block, const char *name, const Type *type)
{
    return ir_let(block, name, json_read(cursor.lowering, type, cursor.json));
}

static const IrExpr *read_list(Cursor cursor, IrBlock *block, const Type *type, bool as_object)
{
    Lowering *lowering = cursor.lowering;
    const Type *item_type = type->parts.items[0];
    const IrExpr *list = ir_let(block, "list", ir_zero(lowering->slice)), *item;
    step(cursor, block, as_object ? "sio_json_begin_object" : "sio_json_begin_array");
    IrBlock *body = ir_while(block, test(cursor, as_object ? "sio_json_next_key" : "sio_json_next_item"));
    if (as_object) {
        const IrExpr *key = ir_let(body, "key", ir_runtime(lowering->slice, "sio_json_key", IR_LIST(cursor.json)));
        const IrExpr *value = read_into_local(cursor, body, "value", item_type->parts.items[1]);
        item = layout_make(lowering, body, item_type, 0, IR_LIST(key, value).items);
    } else {
        item = read_into_local(cursor, body, "item", item_type);
    }
    slice_push(lowering, body, type, list, item, false);
    return list;
}

static const IrExpr *read_parts(Cursor cursor, IrBlock *block, const Type *type, size_t tag, const char *end)
{
    TypeList types = constructor_fields(type, tag);
    IrExprList parts = {0};
    vector_each (part, types) {
        step(cursor, block, "sio_json_next_part");
        vector_push(cursor.lowering->arena, &parts, read_into_local(cursor, block, "part", *part));
    }
    step(cursor, block, end);
    return layout_make(cursor.lowering, block, type, tag, parts.items);
}

static const IrExpr *new_order(Ir *ir, const Type *type)
{
    return ir_global(arena_format(ir->arena, "order_of_%s", type_word(ir->arena, type)), ir_handle(ir, "SioJsonOrder"),
                     NULL);
}

/* Loops over an object's keys, and gives the switch on the place among the record's fields, as written, of each. */
static IrStatement *each_field(Cursor cursor, IrBlock *block, const Type *type, const IrExpr *order)
{
    Ir *ir = cursor.lowering->ir;
    Text names = json_field_names(ir->arena, type);
    const IrExpr *place = ir_let(block, "place", ir_size(ir, 0)), *field = ir_let(block, "field", ir_int(ir, 0));
    step(cursor, block, "sio_json_begin_object");
    IrBlock *body = ir_while(block, ir_binary(field, IR_UNEQUAL, ir_int(ir, SIO_NO_MORE_FIELDS)));
    ir_assign(body, field,
              ask(cursor.lowering, IR_INT, "sio_json_next_field",
                  IR_LIST(cursor.json, ir_address(order), place, ir_bytes(ir, text_string(&names), names.size))));
    ir_increase(body, place, 1);
    IrStatement *choice = ir_switch(body, field);
    step(cursor, ir_case(choice, (int64_t)type->parts.count), "sio_json_skip");
    return choice;
}

static const IrExpr *read_record(Cursor cursor, IrBlock *block, const Type *type, const bool *is_unused)
{
    Lowering *lowering = cursor.lowering;
    const IrExpr *record = ir_let(block, "record", ir_zero(layout_of(lowering, type)));
    const IrExpr **is_seen = arena_array(lowering->arena, const IrExpr *, type->parts.count);
    for (size_t i = 0; i < type->parts.count; i++)
        if (!type_has_role(type->parts.items[i], DATA_MAYBE))
            is_seen[i] = ir_let(block, arena_format(lowering->arena, "has%s", type->field_names[i]),
                                ir_bool(lowering->ir, false));
    IrStatement *choice = each_field(cursor, block, type, new_order(block->ir, type));
    for (size_t place = 0; place < type->parts.count; place++) {
        size_t i = type->written[place];
        const IrExpr *field = layout_field(lowering, type, record, 0, i);
        IrBlock *found = ir_case(choice, (int64_t)place);
        if (is_unused && is_unused[i] && type->parts.items[i]->kind == TYPE_STRING) {
            step(cursor, found, "sio_json_skip_string");
        } else {
            count_release(lowering, found, type->parts.items[i], field); /* The key may be a repeat. */
            ir_assign(found, field, json_read(lowering, type->parts.items[i], cursor.json));
        }
        if (is_seen[i]) {
            ir_assign(found, is_seen[i], ir_bool(lowering->ir, true));
            ir_perform(ir_if(block, is_seen[i])->otherwise, "sio_json_missing",
                       IR_LIST(cursor.json, ir_string(lowering->ir, type->field_names[i])));
        }
    }
    return record;
}

static void read_maybe(Cursor cursor, IrBlock *block, const Type *type)
{
    Lowering *lowering = cursor.lowering;
    ir_return(ir_if(block, test(cursor, json_has_null_words(type) ? "sio_json_null_scalar" : "sio_json_null"))->body,
              ir_zero(layout_of(lowering, type)));
    const IrExpr *value = read_into_local(cursor, block, "value", type->parts.items[0]);
    ir_return(block, layout_make(lowering, block, type, TAG_JUST, &value));
}

static void read_data(Cursor cursor, IrBlock *block, const Type *type)
{
    Lowering *lowering = cursor.lowering;
    Text names = {.arena = lowering->arena};
    step(cursor, block, "sio_json_begin_constructor");
    for (size_t tag = 0; tag < type->constructors.count; tag++) {
        Symbol name = type->constructors.items[tag].name;
        IrBlock *found = if_key_is(cursor, block, name)->body;
        ir_return(found, read_parts(cursor, found, type, tag, "sio_json_end_constructor"));
        text_format(&names, tag ? ", %s" : "%s", name);
    }
    ir_perform(block, "sio_json_unknown_constructor",
               IR_LIST(cursor.json, ir_string(lowering->ir, text_string(&names))));
    step(cursor, block, "sio_json_end_constructor");
    ir_return(block, ir_zero(layout_of(lowering, type)));
}

static void read_compound(Cursor cursor, IrBlock *block, const Type *type)
{
    const Type *view = view_type(cursor.lowering, type);
    if (view) {
        const IrExpr *list = read_list(cursor, block, view, codec_is_object_map(type));
        view_return(cursor.lowering, block, type, list, test(cursor, "sio_json_failed"));
    } else if (type->kind == TYPE_DATA) {
        (type->role == DATA_MAYBE ? read_maybe : read_data)(cursor, block, type);
    } else if (type->kind == TYPE_LIST) {
        ir_return(block, read_list(cursor, block, type, false));
    } else if (type->kind == TYPE_RECORD) {
        ir_return(block, read_record(cursor, block, type, NULL));
    } else {
        step(cursor, block, "sio_json_begin_array");
        ir_return(block, read_parts(cursor, block, type, 0, "sio_json_end_tuple"));
    }
}

const IrExpr *json_read(Lowering *lowering, const Type *type, const IrExpr *json)
{
    const char *name = codec_scalar_name(type);
    const IrType *result = layout_of(lowering, type);
    if (name)
        return ir_runtime(result, arena_format(lowering->arena, "sio_json_%s", name), IR_LIST(json));
    IrFunction *helper;
    if (helper_start(lowering, "read_json", type, result, &helper))
        read_compound((Cursor){lowering, ir_parameter(helper, "json", json->type)}, helper->body, type);
    return ir_call(helper, IR_LIST(json));
}

const IrExpr *json_read_fields(Lowering *lowering, const Type *type, const IrExpr *json, const bool *is_unused)
{
    const char *name = arena_format(lowering->arena, "read_row_%s", type_word(lowering->arena, type));
    IrFunction *function = ir_function(name, layout_of(lowering, type));
    Cursor cursor = {lowering, ir_parameter(function, "json", json->type)};
    ir_return(function->body, read_record(cursor, function->body, type, is_unused));
    return ir_call(function, IR_LIST(json));
}
