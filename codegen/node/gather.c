/* A streamGather has no machine, since all that it adds to a value comes from the runtime: the device that sent it, and
 * the time. Its watermarks come from that clock too, so those of its input are dropped, like its ticks. */
#include <string.h>

#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

void gather_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    placed->entries = arena_array(ir->arena, const IrFunction *, SIGNAL_COUNT);
    placed->state = ir_global(arena_format(ir->arena, "clock_of_%s", placed->name), ir_handle(ir, "SioInput"), NULL);
    IrExprList arguments = IR_LIST(node->handle, ir_string(ir, placed_label(node, vertex)), ir->context);
    ir_assign(node->main, placed->state, ir_runtime(placed->state->type, "sio_gather_create", arguments));
    describe_component(node, placed->state, describe_operator(node, vertex));
    placed->input = placed->state;
}

static const IrExpr *tag_of(Node *node, size_t input, const IrType *string)
{
    Ir *ir = node->lowering->ir;
    if (is_on_fleet(node, input))
        return ir_runtime(string, "sio_fleet_tag", IR_LIST(placed_at(node, input)->state));
    return ir_runtime(string, "sio_slice_literal", IR_LIST(ir_string(ir, LONE_TAG), ir_int(ir, strlen(LONE_TAG))));
}

void gather_entry(Node *node, IrFunction *entry, size_t vertex, Signal signal)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Type *pair = placed->vertex.op->type;
    size_t input = placed->vertex.inputs.items[0];
    const Type *time = signal_time_type(lowering->program, vertex_at(node, input)->op->facts, signal);
    ir_parameter(entry, "ownTime", layout_of(lowering, time));
    if (signal == SIGNAL_END)
        ir_perform(entry->body, "sio_gather_end", IR_LIST(placed->state));
    if (signal != SIGNAL_VALUE)
        return;
    const IrExpr *parts[] = {ir_let(entry->body, "tag", tag_of(node, input, layout_of(lowering, pair->parts.items[0]))),
                             ir_parameter(entry, "value", layout_of(lowering, pair->parts.items[1]))};
    const IrExpr *now = ir_let(entry->body, "time", ask(lowering, IR_INT, "sio_gather_time", IR_LIST(placed->state)));
    stream_send(node, entry->body, vertex, SIGNAL_VALUE, now, layout_make(lowering, entry->body, pair, 0, parts));
}
