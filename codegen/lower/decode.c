/* Code that reads a value by its type, in the steps that runtime/format/codec.h describes. */
#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"
#include "compiler/base/text.h"

typedef struct {
    Lowering *lowering;
    const Codec *codec;
    const IrExpr *handle;
} Cursor;

static const char *function_for(Cursor cursor, const char *operation)
{
    return arena_format(cursor.lowering->arena, "%s_%s", cursor.codec->decoder, operation);
}

static const IrExpr *read_any(Cursor cursor, const Type *type)
{
    return codec_read(cursor.lowering, cursor.codec, type, cursor.handle);
}

static void step(Cursor cursor, IrBlock *block, const char *operation)
{
    ir_perform(block, function_for(cursor, operation), IR_LIST(cursor.handle));
}

static const IrExpr *test(Cursor cursor, const char *operation)
{
    return ask(cursor.lowering, IR_BOOL, function_for(cursor, operation), IR_LIST(cursor.handle));
}

static IrStatement *if_key_is(Cursor cursor, IrBlock *block, const char *name)
{
    Ir *ir = cursor.lowering->ir;
    IrExprList arguments = IR_LIST(cursor.handle, ir_string(ir, name), ir_size(ir, strlen(name)));
    return ir_if(block, ask(cursor.lowering, IR_BOOL, function_for(cursor, "key_is"), arguments));
}

static const IrExpr *read_into_local(Cursor cursor, IrBlock *block, const char *name, const Type *type)
{
    return ir_let(block, name, read_any(cursor, type));
}

static const IrExpr *read_list(Cursor cursor, IrBlock *block, const Type *type, bool as_object)
{
    Lowering *lowering = cursor.lowering;
    const Type *item_type = type->parts.items[0];
    const IrExpr *list = ir_let(block, "list", ir_zero(lowering->slice)), *item;
    step(cursor, block, as_object ? "begin_object" : "begin_array");
    IrBlock *body = ir_while(block, test(cursor, as_object ? "next_key" : "next_item"));
    if (as_object) {
        const IrExpr *key =
            ir_let(body, "key", ir_runtime(lowering->slice, function_for(cursor, "key"), IR_LIST(cursor.handle)));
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
        step(cursor, block, "next_part");
        vector_push(cursor.lowering->arena, &parts, read_into_local(cursor, block, "part", *part));
    }
    step(cursor, block, end);
    return layout_make(cursor.lowering, block, type, tag, parts.items);
}

static const IrExpr *new_order(Cursor cursor, const Type *type)
{
    Ir *ir = cursor.lowering->ir;
    return ir_global(arena_format(ir->arena, "order_of_%s", type_word(ir->arena, type)),
                     ir_handle(ir, arena_format(ir->arena, "%sOrder", cursor.codec->cursor)), NULL);
}

/* Loops over an object's keys, and gives the switch on the place among the record's fields, as written, of each. */
static IrStatement *each_field(Cursor cursor, IrBlock *block, const Type *type, const IrExpr *order)
{
    Ir *ir = cursor.lowering->ir;
    Text names = codec_field_names(ir->arena, type);
    const IrExpr *place = ir_let(block, "place", ir_size(ir, 0)), *field = ir_let(block, "field", ir_int(ir, 0));
    step(cursor, block, "begin_object");
    IrBlock *body = ir_while(block, ir_binary(field, IR_UNEQUAL, ir_int(ir, SIO_NO_MORE_FIELDS)));
    ir_assign(body, field,
              ask(cursor.lowering, IR_INT, function_for(cursor, "next_field"),
                  IR_LIST(cursor.handle, ir_address(order), place, ir_bytes(ir, text_string(&names), names.size))));
    ir_increase(body, place, 1);
    IrStatement *choice = ir_switch(body, field);
    step(cursor, ir_case(choice, (int64_t)type->parts.count), "skip");
    return choice;
}

/* C compilers take cubic time over a loop in which each of many cases sets a variable of its own. So which fields have
 * been read is kept as bits, and a wide record is kept in memory. */
enum { FIELDS_A_WORD = 63, WIDE_RECORD = 32 };

static const IrExpr *bit_of(Ir *ir, size_t place)
{
    return ir_int(ir, (int64_t)1 << place % FIELDS_A_WORD);
}

static void check_word(Cursor cursor, IrBlock *block, const Type *type, const IrExpr *seen, size_t first)
{
    Ir *ir = cursor.lowering->ir;
    size_t count = type->parts.count - first < FIELDS_A_WORD ? type->parts.count - first : FIELDS_A_WORD;
    block = ir_if(block, ir_binary(seen, IR_UNEQUAL, ir_int(ir, INT64_MAX >> (FIELDS_A_WORD - count))))->body;
    for (size_t place = first; place < first + count; place++) {
        size_t i = type->written[place];
        const IrExpr *is_missing = ir_binary(ir_binary(seen, IR_BIT_AND, bit_of(ir, place)), IR_EQUAL, ir_int(ir, 0));
        if (!type_has_role(type->parts.items[i], DATA_MAYBE))
            ir_perform(ir_if(block, is_missing)->body, function_for(cursor, "missing"),
                       IR_LIST(cursor.handle, ir_string(ir, type->field_names[i])));
    }
}

static const IrExpr *read_record(Cursor cursor, IrBlock *block, const Type *type, const bool *is_unused,
                                 const IrExpr *keeps_all)
{
    Lowering *lowering = cursor.lowering;
    const IrExpr *record = ir_let(block, "record", ir_zero(layout_of(lowering, type)));
    if (record && ir_scalar_count(record->type, WIDE_RECORD) > WIDE_RECORD)
        ir_perform(block, "sio_keep_in_memory", IR_LIST(ir_cast(ir_any_pointer(lowering->ir), ir_address(record))));
    IrExprList seen = {0};
    for (size_t first = 0; first < type->parts.count; first += FIELDS_A_WORD)
        vector_push(lowering->arena, &seen, ir_let(block, "seen", ir_int(lowering->ir, 0)));
    IrStatement *choice = each_field(cursor, block, type, new_order(cursor, type));
    for (size_t place = 0; place < type->parts.count; place++) {
        size_t i = type->written[place];
        const IrExpr *field = layout_field(lowering, type, record, 0, i);
        IrBlock *found = ir_case(choice, (int64_t)place), *kept = found;
        if (is_unused && is_unused[i] && type->parts.items[i]->kind == TYPE_STRING) {
            IrStatement *is_kept = ir_if(found, keeps_all);
            step(cursor, is_kept->otherwise, "skip_string");
            kept = is_kept->body;
        }
        count_release(lowering, kept, type->parts.items[i], field); /* The key may be a repeat. */
        ir_assign(kept, field, read_any(cursor, type->parts.items[i]));
        const IrExpr *word = seen.items[place / FIELDS_A_WORD];
        ir_assign(found, word, ir_binary(word, IR_BIT_OR, bit_of(lowering->ir, place)));
    }
    for (size_t word = 0; word < seen.count; word++)
        check_word(cursor, block, type, seen.items[word], word * FIELDS_A_WORD);
    return record;
}

static void read_maybe(Cursor cursor, IrBlock *block, const Type *type)
{
    Lowering *lowering = cursor.lowering;
    ir_return(ir_if(block, test(cursor, codec_has_null_words(type) ? "null_scalar" : "null"))->body,
              ir_zero(layout_of(lowering, type)));
    const IrExpr *value = read_into_local(cursor, block, "value", type->parts.items[0]);
    ir_return(block, layout_make(lowering, block, type, TAG_JUST, &value));
}

static void read_json(Cursor cursor, IrBlock *block, const Type *type)
{
    Lowering *lowering = cursor.lowering;
    const IrExpr *kind =
        ir_let(block, "kind", ask(lowering, IR_INT, function_for(cursor, "kind"), IR_LIST(cursor.handle)));
    IrStatement *choice = ir_switch(block, kind);
    for (size_t tag = SIO_NEXT_BOOL; tag <= SIO_NEXT_OBJECT; tag++) {
        IrBlock *found = ir_case(choice, (int64_t)tag);
        const IrExpr *content = read_into_local(cursor, found, "content", constructor_fields(type, tag).items[0]);
        ir_return(found, layout_make(lowering, found, type, tag, &content));
    }
    ir_return(block, layout_make(lowering, block, type, SIO_NEXT_NULL, NULL));
}

static void read_data(Cursor cursor, IrBlock *block, const Type *type)
{
    Lowering *lowering = cursor.lowering;
    Text names = {.arena = lowering->arena};
    step(cursor, block, "begin_constructor");
    for (size_t tag = 0; tag < type->constructors.count; tag++) {
        Symbol name = type->constructors.items[tag].name;
        IrBlock *found = if_key_is(cursor, block, name)->body;
        ir_return(found, read_parts(cursor, found, type, tag, "end_constructor"));
        text_format(&names, tag ? ", %s" : "%s", name);
    }
    ir_perform(block, function_for(cursor, "unknown_constructor"),
               IR_LIST(cursor.handle, ir_string(lowering->ir, text_string(&names))));
    step(cursor, block, "end_constructor");
    ir_return(block, ir_zero(layout_of(lowering, type)));
}

static void read_compound(Cursor cursor, IrBlock *block, const Type *type)
{
    const Type *view = view_type(cursor.lowering, type);
    if (view) {
        const IrExpr *list = read_list(cursor, block, view, codec_is_object_map(type));
        view_return(cursor.lowering, block, type, list, test(cursor, "failed"));
    } else if (type->kind == TYPE_DATA) {
        (type->role == DATA_MAYBE ? read_maybe : type->role == DATA_JSON ? read_json : read_data)(cursor, block, type);
    } else if (type->kind == TYPE_LIST) {
        ir_return(block, read_list(cursor, block, type, false));
    } else if (type->kind == TYPE_RECORD) {
        ir_return(block, read_record(cursor, block, type, NULL, NULL));
    } else {
        step(cursor, block, "begin_array");
        ir_return(block, read_parts(cursor, block, type, 0, "end_tuple"));
    }
}

const IrExpr *codec_read(Lowering *lowering, const Codec *codec, const Type *type, const IrExpr *handle)
{
    const char *name = codec_scalar_name(type);
    const IrType *result = layout_of(lowering, type);
    if (name)
        return ir_runtime(result, function_for((Cursor){lowering, codec, handle}, name), IR_LIST(handle));
    IrFunction *helper;
    if (helper_start(lowering, arena_format(lowering->arena, "read_%s", sio_format_traits(codec->format)->name), type,
                     result, &helper))
        read_compound((Cursor){lowering, codec, ir_parameter(helper, "cursor", handle->type)}, helper->body, type);
    return ir_call(helper, IR_LIST(handle));
}

const IrExpr *codec_read_fields(Lowering *lowering, const Codec *codec, const Type *type, const IrExpr *handle,
                                const bool *is_unused, const IrExpr *keeps_all)
{
    const char *name = arena_format(lowering->arena, "read_row_%s", type_word(lowering->arena, type));
    IrFunction *function = ir_function(name, layout_of(lowering, type));
    Cursor cursor = {lowering, codec, ir_parameter(function, "cursor", handle->type)};
    ir_return(function->body, read_record(cursor, function->body, type, is_unused, keeps_all));
    return ir_call(function, IR_LIST(handle));
}
