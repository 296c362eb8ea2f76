/* Code that writes a value by its type. An encoder keeps no state, so whatever is constant in its output, such as the
 * names of fields and the punctuation between them, is encoded while compiling and becomes one literal. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"
#include "runtime/core/text.h"

typedef struct {
    Lowering *lowering;
    const Codec *codec;
    const IrExpr *writer;
    SioWriter *constant; /* What has been encoded ahead of time, and is yet to be written. */
} Encoder;

static void write_constant(Encoder encoder, IrBlock *block)
{
    Ir *ir = encoder.lowering->ir;
    size_t size = encoder.constant->size;
    if (size > 0)
        ir_perform(block, "sio_write_literal",
                   IR_LIST(encoder.writer, ir_bytes(ir, arena_string(ir->arena, encoder.constant->start, size), size),
                           ir_size(ir, size)));
    encoder.constant->size = 0;
}

static void call_encoder(Lowering *lowering, const Codec *codec, IrBlock *block, const char *operation,
                         IrExprList arguments)
{
    ir_perform(block, arena_format(lowering->arena, "%s_%s", codec->encoder, operation), arguments);
}

static void encode_key(Encoder encoder, size_t index, Symbol name)
{
    encoder.codec->write_separator(encoder.constant, (int64_t)index);
    encoder.codec->write_string(encoder.constant, sio_text_of(name));
    encoder.codec->write_colon(encoder.constant);
}

static void write_field(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value, size_t tag,
                        size_t index)
{
    write_constant(encoder, block);
    codec_write(encoder.lowering, encoder.codec, block, constructor_fields(type, tag).items[index], encoder.writer,
                layout_field(encoder.lowering, type, value, tag, index));
}

static void write_list(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *list, bool as_object)
{
    Lowering *lowering = encoder.lowering;
    const IrExpr *index, *length = ir_member(list, SLICE_LENGTH);
    call_encoder(lowering, encoder.codec, block, "open",
                 IR_LIST(encoder.writer, ir_bool(lowering->ir, as_object), length));
    IrBlock *body = layout_each(block, length, &index);
    call_encoder(lowering, encoder.codec, body, "separator", IR_LIST(encoder.writer, index));
    const IrExpr *item = layout_item(lowering, type, list, index);
    if (as_object) {
        write_field(encoder, body, type->parts.items[0], item, 0, 0);
        encoder.codec->write_colon(encoder.constant);
        write_field(encoder, body, type->parts.items[0], item, 0, 1);
    } else {
        codec_write(lowering, encoder.codec, body, type->parts.items[0], encoder.writer, item);
    }
    encoder.codec->write_close(encoder.constant, as_object);
    write_constant(encoder, block);
}

static void write_view(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value)
{
    const Type *list_type = view_type(encoder.lowering, type);
    const IrExpr *list = view_to_list(encoder.lowering, block, type, value);
    write_list(encoder, block, list_type, list, codec_is_object_map(type));
    count_release(encoder.lowering, block, list_type, list);
}

static void write_record(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value)
{
    encoder.codec->write_open(encoder.constant, true, (int64_t)type->parts.count);
    for (size_t i = 0; i < type->parts.count; i++) {
        encode_key(encoder, i, type->field_names[type->written[i]]);
        write_field(encoder, block, type, value, 0, type->written[i]);
    }
    encoder.codec->write_close(encoder.constant, true);
}

static void write_parts(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value, size_t tag)
{
    size_t count = constructor_fields(type, tag).count;
    encoder.codec->write_open(encoder.constant, false, (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        encoder.codec->write_separator(encoder.constant, (int64_t)i);
        write_field(encoder, block, type, value, tag, i);
    }
    encoder.codec->write_close(encoder.constant, false);
}

static void write_constructor(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value, size_t tag)
{
    const Constructor *constructor = &type->constructors.items[tag];
    if (constructor->fields.count == 0) {
        encoder.codec->write_string(encoder.constant, sio_text_of(constructor->name));
    } else {
        encoder.codec->write_open(encoder.constant, true, 1);
        encode_key(encoder, 0, constructor->name);
        write_parts(encoder, block, type, value, tag);
        encoder.codec->write_close(encoder.constant, true);
    }
    write_constant(encoder, block);
}

static void write_untagged(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value, size_t tag)
{
    if (constructor_fields(type, tag).count == 0)
        encoder.codec->write_null(encoder.constant);
    else
        write_field(encoder, block, type, value, tag, 0);
    write_constant(encoder, block);
}

static void write_data(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value)
{
    IrBlock **blocks = layout_branches(encoder.lowering, block, type, value);
    for (size_t tag = 0; tag < type->constructors.count; tag++)
        (codec_is_untagged(type) ? write_untagged : write_constructor)(encoder, blocks[tag], type, value, tag);
}

static void write_compound(Encoder encoder, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (type->kind == TYPE_LIST)
        write_list(encoder, block, type, value, false);
    else if (type->kind == TYPE_RECORD)
        write_record(encoder, block, type, value);
    else if (type->kind == TYPE_DATA)
        (view_type(encoder.lowering, type) ? write_view : write_data)(encoder, block, type, value);
    else
        write_parts(encoder, block, type, value, 0);
    write_constant(encoder, block);
}

void codec_write(Lowering *lowering, const Codec *codec, IrBlock *block, const Type *type, const IrExpr *writer,
                 const IrExpr *value)
{
    const char *name = codec_scalar_name(type);
    if (name) {
        call_encoder(lowering, codec, block, name, IR_LIST(writer, value));
        return;
    }
    IrFunction *helper;
    if (helper_start(lowering, arena_format(lowering->arena, "write_%s", sio_format_traits(codec->format)->name), type,
                     scalar(lowering, IR_VOID), &helper)) {
        SioWriter constant = {0};
        Encoder encoder = {lowering, codec, ir_parameter(helper, "writer", writer->type), &constant};
        write_compound(encoder, helper->body, type, ir_parameter(helper, "value", layout_of(lowering, type)));
        sio_writer_release(&constant);
    }
    ir_evaluate(block, ir_call(helper, IR_LIST(writer, value)));
}
