/* Gives each operator a flag, and writes its values as JSON while that is on (runtime/observe/taps.h). */
#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"
#include "compiler/graph/taps.h"

static bool takes_socket(const Node *node)
{
    const DeployedNode *own = &node->deployment->nodes.items[node->index];
    if (node->deployment->omits_sockets || node->deployment->profiling)
        return false;
    vector_each (feature, own->tools.features)
        if (strcmp(*feature, "metrics") == 0)
            return true;
    return own->tools.features.count == 0;
}

/* A sink is tapped at its input. A window that is aggregated as its values come has no lists to show. */
static void declare_tap(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const PlacedOperator *named = placed_at(node, vertex);
    const Operator *op = named->vertex.op;
    PlacedOperator *shown = placed_at(node, op->kind == OPERATOR_SINK ? named->vertex.inputs.items[0] : vertex);
    bool is_printed = taps_print(node->lowering->program, node->deployment, op);
    bool is_callable = takes_socket(node) && (op->origin || named->owner == NO_OWNER);
    if (!(is_printed || is_callable) || shown->is_summarised || op->type->has_function)
        return;
    if (!shown->tap)
        shown->tap = ir_global(arena_format(ir->arena, "is_tapped_%s", shown->name), ir_scalar(ir, IR_BOOL), NULL);
    ir_perform(node->main, "sio_taps_add",
               IR_LIST(node->taps, ir_string(ir, named->name), ir_address(shown->tap), ir_bool(ir, is_printed)));
}

void taps_declare(Node *node)
{
    if (!takes_socket(node) && !node->deployment->taps.count)
        return;
    node->taps = ir_global("this_taps", ir_handle(node->lowering->ir, "SioTaps"), NULL);
    ir_assign(node->main, node->taps, ir_runtime(node->taps->type, "sio_taps_create", IR_LIST(node->handle)));
    for (size_t vertex = 0; vertex < node->operators.count; vertex++)
        if (runs_here(node, vertex))
            declare_tap(node, vertex);
}

/* One for each type, and out of line, so that the operators' loop gains only a test. */
static const IrFunction *shower_of(Node *node, const Type *type)
{
    Lowering *lowering = node->lowering;
    IrFunction *show = table_get_pointer(&node->showers, type);
    if (show)
        return show;
    show = ir_function("show_tapped", scalar(lowering, IR_VOID));
    show->is_cold = true;
    table_put_pointer(lowering->arena, &node->showers, type, show);
    const IrExpr *is_on = ir_parameter(show, "isOn", ir_pointer(scalar(lowering, IR_BOOL)));
    const IrExpr *is_timed = ir_parameter(show, "isTimed", scalar(lowering, IR_BOOL));
    const IrExpr *time = ir_parameter(show, "time", scalar(lowering, IR_INT));
    const IrExpr *value = ir_parameter(show, "value", layout_of(lowering, type));
    const IrExpr *writer =
        ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_tap_begin", IR_LIST(node->taps, is_timed, time));
    codec_write(lowering, codec_json(), show->body, type, ir_let(show->body, "writer", writer), value);
    ir_perform(show->body, "sio_tap_end", IR_LIST(node->taps, is_on));
    return show;
}

void tap_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    IrExprList parts = time_to_parts(node, signal_time_type(node->lowering->program, op->facts, SIGNAL_VALUE), time);
    IrBlock *tapped = ir_if(block, placed->tap)->body;
    /* A struct is passed by its address, which would keep the original out of registers even while the tap is off. */
    const IrExpr *copy = ir_let(tapped, "shown", value);
    ir_evaluate(tapped, ir_call(shower_of(node, op->type),
                                IR_LIST(ir_address(placed->tap), parts.items[0], parts.items[1], copy)));
}
