#include "codegen/lower/codecs.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "compiler/graph/columns.h"
#include "runtime/format/csv/csv.h"

static void add_formats(Node *node, const IrExpr *sink)
{
    static const char *const writers[SIO_FORMAT_COUNT] = {
#define ROW_FORMAT(id, name, extensions, traits, header, reader, writer) [SIO_FORMAT_##id] = #writer,
#include "runtime/io/formats.def"
    };
    Ir *ir = node->lowering->ir;
    const IrType *type = ir_handle(ir, "SioRowFormat");
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++)
        if (sio_format_traits(format)->is_optional && connectors_has_format(node, format))
            ir_perform(node->main, "sio_sink_add_format",
                       IR_LIST(sink, ir_int(ir, format),
                               writers[format] ? ir_runtime(type, writers[format], IR_NO_OPERANDS) : ir_zero(type)));
}

void sink_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const Operator *op = vertex_at(node, vertex)->op;
    const IrExpr *handle =
        ir_global(arena_format(ir->arena, "sink_of_%s", op->endpoint), ir_handle(ir, "SioSink"), NULL);
    IrExprList arguments =
        IR_LIST(node->handle, ir_string(ir, op->endpoint), ir_string(ir, node->deployment->uri_of[vertex]));
    ir_assign(node->main, handle, ir_runtime(handle->type, "sio_sink_create", arguments));
    describe_component(node, handle, describe_sink(node, vertex));
    ColumnList columns = columns_of(node->lowering->program, op->type);
    vector_each (column, columns)
        ir_perform(node->main, "sio_sink_add_column",
                   IR_LIST(handle, ir_string(ir, column->name), ir_int(ir, column_typed_kind(column)),
                           ir_bool(ir, column->is_optional)));
    add_formats(node, handle);
    placed_at(node, vertex)->state = handle;
}

static void write_cell(Lowering *lowering, IrBlock *block, const IrExpr *cells, const Column *column, const Type *type,
                       const IrExpr *value)
{
    value = layout_path(lowering, &type, value, column->path);
    if (column->is_optional) {
        IrBlock **blocks = layout_branches(lowering, block, type, value);
        ir_perform(blocks[TAG_NOTHING], "sio_cell_empty", IR_LIST(cells));
        block = blocks[TAG_JUST];
        value = layout_field(lowering, type, value, TAG_JUST, 0);
    }
    if (column->kind != SIO_COLUMN_JSON) {
        ir_perform(block, arena_format(lowering->arena, "sio_cell_%s", codec_scalar_name(column->type)),
                   IR_LIST(cells, value));
        return;
    }
    const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_cell_begin_json", IR_LIST(cells));
    codec_write(lowering, codec_json(), block, column->type, writer, value);
    ir_perform(block, "sio_cell_end_json", IR_LIST(cells));
}

/* Only a broker or a set of files takes fields from a row. */
static void write_fields(const Node *node, IrBlock *block, const IrExpr *sink, const Type *type, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    if (!node->has_broker && !node->has_connector[SIO_CONNECTOR_file_set])
        return;
    block = ir_if(block, ask(lowering, IR_BOOL, "sio_sink_wants_fields", IR_LIST(sink)))->body;
    codec_write(lowering, codec_json(), block, type,
                ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_sink_fields", IR_LIST(sink)), value);
}

static void write_row(const Node *node, IrFunction *function, const Type *type)
{
    Lowering *lowering = node->lowering;
    const IrExpr *sink = ir_parameter(function, "sink", ir_handle(lowering->ir, "SioSink"));
    const IrExpr *value = ir_parameter(function, "value", layout_of(lowering, type));
    IrBlock *block = function->body;
    write_fields(node, block, sink, type, value);
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES)
        block = ir_if(block, ask(lowering, IR_BOOL, "sio_sink_verbatim", IR_LIST(sink, value)))->otherwise;
    IrStatement *choice = ir_switch(block, ask(lowering, IR_INT, "sio_sink_format", IR_LIST(sink)));
    IrBlock *by_cells = ir_case(choice, SIO_FORMAT_CSV);
    const IrExpr *cells = ir_let(by_cells, "cells",
                                 ir_runtime(ir_handle(lowering->ir, "SioCellWriter"), "sio_sink_cells", IR_LIST(sink)));
    ColumnList columns = columns_of(lowering->program, type);
    vector_each (column, columns)
        write_cell(lowering, by_cells, cells, column, type, value);
    const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_sink_writer", IR_LIST(sink));
    for (const Codec *codec = codecs; codec->decoder; codec++)
        if (connectors_has_format(node, codec->format))
            codec_write(lowering, codec, codec == codec_json() ? choice->otherwise : ir_case(choice, codec->format),
                        type, writer, value);
    ir_perform(block, "sio_sink_end_row", IR_LIST(sink));
}

void sink_write(Node *node, IrBlock *block, size_t vertex, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const Type *type = vertex_at(node, vertex)->op->type;
    IrExprList arguments = IR_LIST(placed_at(node, vertex)->state, value);
    probe_enter(node, block, vertex);
    IrFunction *helper;
    if (helper_start(lowering, "write_row", type, scalar(lowering, IR_VOID), &helper))
        write_row(node, helper, type);
    ir_evaluate(block, ir_call(helper, arguments));
}
