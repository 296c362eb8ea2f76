/* For `sio profile`: a probe for each operator. None of these adds anything to a node that is not profiled. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

void probes_declare(Node *node, IrBlock *start, IrBlock *finish)
{
    const Profiling *profiling = node->deployment->profiling;
    if (!profiling)
        return;
    Ir *ir = node->lowering->ir;
    size_t count = profiling->probes == PROBES_NONE ? 0 : node->deployment->graph->vertices.count;
    const IrExpr *profile = ir_global("this_profile", ir_handle(ir, "SioProfile"), NULL);
    IrExprList arguments =
        IR_LIST(ir_int(ir, count ? (int64_t)profiling->probe_count : 0), ir_bool(ir, profiling->is_live));
    ir_assign(node->main, profile, ir_runtime(profile->type, "sio_profile_create", arguments));
    for (size_t vertex = 0; vertex < count; vertex++) {
        PlacedOperator *placed = placed_at(node, vertex);
        placed->probe =
            ir_global(arena_format(ir->arena, "probe_of_%s", placed->name), ir_handle(ir, "SioProbe"), NULL);
        ir_assign(node->main, placed->probe,
                  ir_runtime(placed->probe->type, "sio_profile_probe", IR_LIST(profile, ir_int(ir, (int64_t)vertex))));
    }
    ir_perform(start, "sio_profile_start", IR_LIST(profile));
    ir_perform(finish, "sio_profile_finish", IR_LIST(profile));
}

static void size_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *writer, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const Type *type = vertex_at(node, vertex)->op->type;
    if (type->kind != TYPE_RECORD)
        wire_write(lowering, block, type, writer, value);
    for (size_t index = 0; type->kind == TYPE_RECORD && index < type->parts.count; index++) {
        int64_t field = (int64_t)(node->deployment->profiling->first_field[vertex] + index);
        wire_write(lowering, block, type->parts.items[index], writer, layout_field(lowering, type, value, 0, index));
        ir_perform(block, "sio_probe_field", IR_LIST(placed_at(node, vertex)->probe, ir_int(lowering->ir, field)));
    }
}

void probe_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const IrExpr *probe = placed_at(node, vertex)->probe;
    const Operator *op = vertex_at(node, vertex)->op;
    if (!probe)
        return;
    if (op->kind == OPERATOR_SOURCE)
        ir_perform(block, "sio_probe_claim", IR_LIST(probe));
    if (!deployment_counts_values(node->deployment))
        return;
    const IrExpr *items = op->type->kind == TYPE_LIST ? ir_member(value, SLICE_LENGTH) : ir_int(lowering->ir, 0);
    IrBlock *sizing = ir_if(block, ask(lowering, IR_BOOL, "sio_probe_count", IR_LIST(probe, items)))->body;
    IrExprList parts = time_to_parts(node, signal_time_type(lowering->program, op->facts, SIGNAL_VALUE), time);
    const IrExpr *begin = ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_probe_begin",
                                     IR_LIST(probe, parts.items[0], parts.items[1]));
    if (op->type->has_function)
        ir_evaluate(sizing, begin);
    else
        size_value(node, sizing, vertex, ir_let(sizing, "writer", begin), value);
    ir_perform(sizing, "sio_probe_end", IR_LIST(probe));
    ir_perform(block, "sio_probe_time", IR_LIST(probe, parts.items[1]));
}

void probe_keys(Node *node, IrBlock *block, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->probe && deployment_counts_values(node->deployment))
        ir_perform(block, "sio_probe_keys",
                   IR_LIST(placed->probe, ask(node->lowering, IR_INT, "sio_keys_count", IR_LIST(placed->state))));
}

void probe_enter(Node *node, IrBlock *block, size_t vertex)
{
    const IrExpr *probe = placed_at(node, vertex)->probe;
    bool is_source = vertex_at(node, vertex)->op->kind == OPERATOR_SOURCE;
    if (probe)
        ir_perform(block, is_source ? "sio_probe_leave" : "sio_probe_enter", IR_LIST(probe));
}
