#include "codegen/lower/codecs.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "compiler/graph/columns.h"
#include "runtime/format/csv/csv.h"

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
        ir_perform(node->main, "sio_sink_add_column", IR_LIST(handle, ir_string(ir, column->name)));
    placed_at(node, vertex)->state = handle;
}

static void write_cell(Lowering *lowering, IrBlock *block, const IrExpr *sink, const Column *column, const Type *type,
                       const IrExpr *value)
{
    value = layout_path(lowering, &type, value, column->path);
    if (column->is_optional) {
        IrBlock **blocks = layout_branches(lowering, block, type, value);
        ir_perform(blocks[TAG_NOTHING], "sio_cell_empty", IR_LIST(sink));
        block = blocks[TAG_JUST];
        value = layout_field(lowering, type, value, TAG_JUST, 0);
    }
    if (column->kind != SIO_COLUMN_JSON) {
        ir_perform(block, arena_format(lowering->arena, "sio_cell_%s", codec_scalar_name(column->type)),
                   IR_LIST(sink, value));
        return;
    }
    const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_cell_begin_json", IR_LIST(sink));
    codec_write(lowering, codec_json(), block, column->type, writer, value);
    ir_perform(block, "sio_cell_end_json", IR_LIST(sink));
}

static void write_row(Lowering *lowering, IrFunction *function, const Type *type)
{
    const IrExpr *sink = ir_parameter(function, "sink", ir_handle(lowering->ir, "SioSink"));
    const IrExpr *value = ir_parameter(function, "value", layout_of(lowering, type));
    IrBlock *block = function->body;
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES)
        block = ir_if(block, ask(lowering, IR_BOOL, "sio_sink_verbatim", IR_LIST(sink, value)))->otherwise;
    IrStatement *choice = ir_switch(block, ask(lowering, IR_INT, "sio_sink_format", IR_LIST(sink)));
    IrBlock *cells = ir_case(choice, SIO_FORMAT_CSV);
    ColumnList columns = columns_of(lowering->program, type);
    vector_each (column, columns)
        write_cell(lowering, cells, sink, column, type, value);
    const IrExpr *writer = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_sink_writer", IR_LIST(sink));
    for (const Codec *codec = codecs; codec->decoder; codec++)
        codec_write(lowering, codec, codec == codec_json() ? choice->otherwise : ir_case(choice, codec->format), type,
                    writer, value);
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
        write_row(lowering, helper, type);
    ir_evaluate(block, ir_call(helper, arguments));
}
