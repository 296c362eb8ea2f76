#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"
#include "runtime/core/json_text.h"
#include "runtime/core/writer.h"

typedef struct {
    Lowering *lowering;
    const IrExpr *writer;
} Pen;

const char *codec_scalar_name(const Type *type)
{
    static const char *const names[] = {
        [TYPE_INT] = "int",     [TYPE_FLOAT] = "float", [TYPE_STRING] = "string",
        [TYPE_BYTES] = "bytes", [TYPE_TIME] = "time",
    };
    return type->kind < COUNT_OF(names) ? names[type->kind] : type_has_role(type, DATA_BOOL) ? "bool" : NULL;
}

bool codec_is_object_map(const Type *type)
{
    return type_has_role(type, DATA_MAP) && type->parts.items[0]->kind == TYPE_STRING;
}

static void put(Pen pen, IrBlock *block, const char *text)
{
    Ir *ir = pen.lowering->ir;
    ir_perform(block, "sio_write_literal", IR_LIST(pen.writer, ir_string(ir, text), ir_size(ir, strlen(text))));
}

static void put_name(Pen pen, IrBlock *block, const char *before, const char *name, const char *after)
{
    SioWriter quoted = {0};
    sio_write_string(&quoted, sio_slice_literal(name, (int64_t)strlen(name)));
    put(pen, block, arena_format(pen.lowering->arena, "%s%.*s%s", before, (int)quoted.size, quoted.start, after));
    sio_writer_release(&quoted);
}

static void write_field(Pen pen, IrBlock *block, const Type *type, const IrExpr *value, size_t tag, size_t index)
{
    json_write(pen.lowering, block, constructor_fields(type, tag).items[index], pen.writer,
               layout_field(pen.lowering, type, value, tag, index));
}

static void write_list(Pen pen, IrBlock *block, const Type *type, const IrExpr *list, bool as_object)
{
    const IrExpr *index;
    put(pen, block, as_object ? "{" : "[");
    IrBlock *body = layout_each(block, ir_member(list, SLICE_LENGTH), &index);
    put(pen, ir_if(body, ir_binary(index, IR_UNEQUAL, ir_zero(index->type)))->body, ",");
    const IrExpr *item = layout_item(pen.lowering, type, list, index);
    if (as_object) {
        write_field(pen, body, type->parts.items[0], item, 0, 0);
        put(pen, body, ":");
        write_field(pen, body, type->parts.items[0], item, 0, 1);
    } else {
        json_write(pen.lowering, body, type->parts.items[0], pen.writer, item);
    }
    put(pen, block, as_object ? "}" : "]");
}

static void write_view(Pen pen, IrBlock *block, const Type *type, const IrExpr *value)
{
    const Type *list_type = view_type(pen.lowering, type);
    const IrExpr *list = view_to_list(pen.lowering, block, type, value);
    write_list(pen, block, list_type, list, codec_is_object_map(type));
    count_release(pen.lowering, block, list_type, list);
}

static void write_record(Pen pen, IrBlock *block, const Type *type, const IrExpr *value)
{
    for (size_t i = 0; i < type->parts.count; i++) {
        put_name(pen, block, i ? "," : "{", type->field_names[type->written[i]], ":");
        write_field(pen, block, type, value, 0, type->written[i]);
    }
    put(pen, block, type->parts.count ? "}" : "{}");
}

static void write_parts(Pen pen, IrBlock *block, const Type *type, const IrExpr *value, size_t tag)
{
    for (size_t i = 0; i < constructor_fields(type, tag).count; i++) {
        if (i)
            put(pen, block, ",");
        write_field(pen, block, type, value, tag, i);
    }
}

static void write_data(Pen pen, IrBlock *block, const Type *type, const IrExpr *value)
{
    IrBlock **blocks = layout_branches(pen.lowering, block, type, value);
    if (type->role == DATA_MAYBE) {
        put(pen, blocks[TAG_NOTHING], "null");
        write_field(pen, blocks[TAG_JUST], type, value, TAG_JUST, 0);
        return;
    }
    for (size_t tag = 0; tag < type->constructors.count; tag++) {
        const Constructor *constructor = &type->constructors.items[tag];
        bool is_bare = !constructor->fields.count;
        put_name(pen, blocks[tag], is_bare ? "" : "{", constructor->name, is_bare ? "" : ":[");
        write_parts(pen, blocks[tag], type, value, tag);
        if (!is_bare)
            put(pen, blocks[tag], "]}");
    }
}

static void write_compound(Pen pen, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (type->kind == TYPE_LIST) {
        write_list(pen, block, type, value, false);
    } else if (type->kind == TYPE_RECORD) {
        write_record(pen, block, type, value);
    } else if (type->kind == TYPE_DATA) {
        (view_type(pen.lowering, type) ? write_view : write_data)(pen, block, type, value);
    } else {
        put(pen, block, "[");
        write_parts(pen, block, type, value, 0);
        put(pen, block, "]");
    }
}

void json_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value)
{
    const char *name = codec_scalar_name(type);
    if (name) {
        ir_perform(block, arena_format(lowering->arena, "sio_write_%s", name), IR_LIST(writer, value));
        return;
    }
    IrFunction *helper;
    if (helper_start(lowering, "write_json", type, scalar(lowering, IR_VOID), &helper)) {
        Pen pen = {lowering, ir_parameter(helper, "writer", writer->type)};
        write_compound(pen, helper->body, type, ir_parameter(helper, "value", layout_of(lowering, type)));
    }
    ir_evaluate(block, ir_call(helper, IR_LIST(writer, value)));
}
