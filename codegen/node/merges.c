/* What runtime/event_time/merge_watch.h needs of a merge, to stop it waiting for a live input that has gone quiet. One
 * inside a streamByKey has no watch, since all of its inputs come from one stream. */
#include "codegen/node/placed.h"

void merge_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    size_t count = placed->vertex.inputs.count;
    if (!operator_merges(placed->vertex.op) || placed->owner != NO_OWNER)
        return;
    placed->watch =
        ir_global(arena_format(ir->arena, "watch_of_%s", placed->name), ir_handle(ir, "SioMergeWatch"), NULL);
    placed->activities = arena_array(ir->arena, Activity, count);
    for (size_t input = 0; input < count; input++)
        placed->activities[input] =
            (Activity){ir_global(arena_format(ir->arena, "events_into_%s", placed->name), ir_scalar(ir, IR_INT), NULL),
                       ir_global(arena_format(ir->arena, "time_into_%s", placed->name), ir_scalar(ir, IR_INT), NULL)};
}

void merge_note(const Node *node, IrBlock *block, Taker taker, Signal signal, const IrExpr *time)
{
    const PlacedOperator *placed = placed_at(node, taker.vertex);
    if (!placed->watch || signal == SIGNAL_END)
        return;
    if (signal != SIGNAL_WATERMARK)
        ir_increase(block, placed->activities[taker.input].events, 1);
    if (time && time->type->kind == IR_INT)
        ir_assign(block, placed->activities[taker.input].time, time);
}

static const IrExpr *question(Node *node, size_t vertex, const char *name, size_t input)
{
    IrFunction *callback = callback_start(node, arena_format(node->lowering->arena, "ask_%s", name), vertex, IR_INT);
    ir_return(callback->body, state_ask(node, vertex, name, ir_int(node->lowering->ir, (int64_t)input)));
    return ir_function_address(callback);
}

static const IrExpr *watermark_callback(Node *node, size_t vertex, size_t input)
{
    IrFunction *callback = callback_start(node, "stop_waiting", vertex, IR_VOID);
    const IrExpr *time = ir_parameter(callback, "time", scalar(node->lowering, IR_INT));
    ir_evaluate(callback->body, ir_call(stream_entry(node, vertex, input, SIGNAL_WATERMARK), IR_LIST(time)));
    return ir_function_address(callback);
}

void merge_connect(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (!placed->watch)
        return;
    IndexList inputs = placed->vertex.inputs;
    ir_assign(node->main, placed->watch,
              ir_runtime(placed->watch->type, "sio_merge_watch_create",
                         IR_LIST(node->handle, ir_int(ir, (int64_t)inputs.count))));
    for (size_t input = 0; input < inputs.count; input++)
        ir_perform(node->main, "sio_merge_watch_input",
                   IR_LIST(placed->watch, ir_int(ir, (int64_t)input), ir_address(placed->activities[input].events),
                           ir_address(placed->activities[input].time),
                           ir_int(ir, clock_patience(placed_at(node, inputs.items[input])->clock)),
                           question(node, vertex, "newest", input), watermark_callback(node, vertex, input),
                           ir->context));
    for (size_t input = 0; placed->clock.feeds_join && input < inputs.count; input++)
        ir_perform(node->main, "sio_merge_watch_await_outages",
                   IR_LIST(placed->watch, ir_int(ir, (int64_t)input), question(node, vertex, "waiting", input)));
    if (placed->vertex.op->kind == OPERATOR_LATEST)
        ir_perform(node->main, "sio_merge_watch_favour",
                   IR_LIST(placed->watch, ir_int(ir, 0), question(node, vertex, "waiting", 1)));
}
