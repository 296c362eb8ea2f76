/* Clock events on a live stream: a jump, when the clock has been set, and a silence. They are rare, so they have their
 * own functions apart from the signals. Each operator first updates its state, and the code made here then passes the
 * event on to its consumers. */
#include "codegen/lower/function.h"
#include "codegen/node/placed.h"

static const char *clock_event_name(ClockEvent event)
{
    return event == CLOCK_EVENT_JUMP ? "jump" : "silence";
}

IrExprList clock_event_parameters(IrFunction *function, ClockEvent event)
{
    Ir *ir = function->body->ir;
    IrExprList times = {0};
    if (event == CLOCK_EVENT_JUMP)
        vector_push(ir->arena, &times, ir_parameter(function, "from", ir_scalar(ir, IR_INT)));
    vector_push(ir->arena, &times, ir_parameter(function, "time", ir_scalar(ir, IR_INT)));
    return times;
}

static void heed(Node *node, IrBlock *block, size_t vertex, ClockEvent event, IrExprList times)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->keyed) {
        keyed_heed(node, block, vertex, event, times);
        return;
    }
    if (event == CLOCK_EVENT_SILENCE && !operator_has(placed->vertex.op, TRAIT_FIRES_ON_SILENCE))
        return;
    IrFunction *update = ir_function(arena_format(lowering->arena, "heed_%s_%s", clock_event_name(event), placed->name),
                                     scalar(lowering, IR_VOID));
    lower_update(lowering, machine_clock_event(node, vertex, event), update, placed->state);
    if (update->body->statements.count)
        ir_evaluate(block, ir_call(update, times));
}

/* The block in which to pass the clock event on, or NULL if it stops at this operator. */
static IrBlock *onward(Node *node, IrBlock *block, size_t vertex, size_t input, ClockEvent event)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    if (!operator_passes_clock_event(op, input, event == CLOCK_EVENT_SILENCE))
        return NULL;
    if (event == CLOCK_EVENT_SILENCE && placed->watch && operator_info(op)->times == TIMES_MERGED)
        return ir_if(block, ask(node->lowering, IR_BOOL, "sio_merge_watch_is_quiet", IR_LIST(placed->watch)))->body;
    return block;
}

static const IrFunction *clock_event_entry(Node *node, size_t vertex, size_t input, ClockEvent event)
{
    Lowering *lowering = node->lowering;
    PlacedOperator *placed = placed_at(node, vertex);
    const IrFunction **known = &placed->clock_event_entries[event][input > 0];
    if (*known)
        return *known;
    IrFunction *entry = ir_function(arena_format(lowering->arena, "on_%s_%s", clock_event_name(event), placed->name),
                                    scalar(lowering, IR_VOID));
    IrExprList times = clock_event_parameters(entry, event);
    if (placed->vertex.op->kind != OPERATOR_GATHER)
        heed(node, entry->body, vertex, event, times);
    IrBlock *block = onward(node, entry->body, vertex, input, event);
    if (block)
        clock_event_send(node, block, vertex, event, times);
    return *known = entry;
}

void clock_event_send(Node *node, IrBlock *block, size_t vertex, ClockEvent event, IrExprList times)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->vertex.op->facts.timing == TIMING_NEVER ||
        (event == CLOCK_EVENT_SILENCE && !placed->clock.feeds_timeout))
        return;
    for (size_t i = 0; i < placed->senders.count && !is_on_fleet(node, vertex); i++)
        ir_perform(block, sender_function(node, clock_event_name(event)),
                   IR_LIST(placed->senders.items[i].handle, times.items[0], times.count > 1 ? times.items[1] : NULL));
    TakerList takers = takers_of(node, vertex);
    vector_each (taker, takers) {
        if (vertex_at(node, taker->vertex)->op->kind == OPERATOR_SINK)
            continue;
        const IrFunction *entry = clock_event_entry(node, taker->vertex, taker->input, event);
        if (entry->body->statements.count)
            ir_evaluate(block, ir_call(entry, times));
    }
}

const IrExpr *clock_event_callback(Node *node, size_t vertex, ClockEvent event)
{
    IrFunction *callback =
        callback_start(node, arena_format(node->lowering->arena, "%s_from", clock_event_name(event)), vertex, IR_VOID);
    clock_event_send(node, callback->body, vertex, event, clock_event_parameters(callback, event));
    return ir_function_address(callback);
}
