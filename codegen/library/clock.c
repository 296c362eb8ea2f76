/* The host's clock gives each source its arrival times and its watermarks.
 *
 * A streamTimed always runs as it does on a batch, since the rules for live input need threads and room. Two of them
 * are kept in a simple form, outside any streamByKey: the host's clock measures the silence after the last row, and
 * rows that it dates follow it through a step. */
#include "codegen/library/builder.h"
#include "codegen/lower/function.h"
#include "runtime/core/arithmetic.h"

static const IrExpr *latest_of(Node *node, size_t vertex)
{
    return state_ask_of(node, vertex, placed_at(node, vertex)->timing, "latest", NULL);
}

static bool reads_times_here(const Node *node, size_t vertex)
{
    return runs_here(node, vertex) && placed_at(node, vertex)->timing;
}

static void follow_step(Node *node, IrBlock *block, size_t vertex, IrExprList times)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    IrFunction *follow =
        ir_function(arena_format(lowering->arena, "follow_%s", placed->name), scalar(lowering, IR_VOID));
    lower_update(lowering, machine_timing(node, vertex, "follow"), follow, placed->state);
    const IrExpr *latest = ir_let(block, "latest", latest_of(node, vertex));
    block =
        ir_if(block, ask(lowering, IR_BOOL, "sio_library_step_moves", IR_LIST(times.items[0], times.items[1], latest)))
            ->body;
    ir_evaluate(block, ir_call(follow, times));
    if (operator_assigns_times(placed->vertex.op))
        clock_event_send(node, ir_if(block, ir_binary(latest, IR_UNEQUAL, latest_of(node, vertex)))->body, vertex,
                         CLOCK_EVENT_JUMP, times);
}

static const IrFunction *make_jump(Builder *builder)
{
    Node *node = &builder->node;
    IrFunction *jump = ir_function("jump_clock", scalar(node->lowering, IR_VOID));
    IrExprList times = clock_event_parameters(jump, CLOCK_EVENT_JUMP);
    for (size_t i = 0; i < builder->library->sources.count; i++)
        clock_event_send(node, ir_if(jump->body, ir_not(builder->has_ended[i]))->body,
                         builder->library->sources.items[i].index, CLOCK_EVENT_JUMP, times);
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        if (reads_times_here(node, vertex))
            follow_step(node, jump->body, vertex, times);
    return jump;
}

/* With a tolerance it holds rows back, and a silence would pass them. */
static void measure_silence(Node *node, IrBlock *block, size_t vertex, const IrExpr *elapsed)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    if (!operator_assigns_times(op) || !placed->clock.feeds_timeout ||
        sio_nanoseconds(op->arguments.items[0]->real) > 0)
        return;
    const IrExpr *seen = ir_global(arena_format(lowering->arena, "seen_by_%s", placed->name), elapsed->type, NULL);
    const IrExpr *quiet = ir_global(arena_format(lowering->arena, "quiet_at_%s", placed->name), elapsed->type, NULL);
    const IrExpr *latest = ir_let(block, "latest", latest_of(node, vertex));
    ir_assign(block, quiet,
              ir_binary(ir_choose(ir_binary(latest, IR_EQUAL, seen), quiet, ir_zero(quiet->type)), IR_ADD, elapsed));
    ir_assign(block, seen, latest);
    block = ir_if(block, ir_binary(latest, IR_UNEQUAL, ir_int(lowering->ir, INT64_MIN)))->body;
    clock_event_send(
        node, block, vertex, CLOCK_EVENT_SILENCE,
        IR_LIST(ir_let(block, "until", ask(lowering, IR_INT, "sio_saturating_add", IR_LIST(latest, quiet)))));
}

/* Gives the block for when the clock has not been stepped. */
static IrBlock *set_clock(Builder *builder, const char *name, const IrFunction *jump, bool is_step,
                          const IrExpr **elapsed)
{
    Node *node = &builder->node;
    const IrExpr *argument;
    IrBlock *block = builder_entry(builder, name, scalar(node->lowering, IR_INT), &argument)->body;
    builder_require_room(builder, block);
    const IrExpr *now = ir_let(block, "now", ir_dereference(argument));
    const IrExpr *before = ir_let(block, "before", ask(node->lowering, IR_INT, "sio_library_set_now", IR_LIST(now)));
    ir_evaluate(ir_if(block, ir_binary(now, is_step ? IR_UNEQUAL : IR_LESS, before))->body,
                ir_call(jump, IR_LIST(before, now)));
    for (size_t i = 0; i < builder->library->sources.count; i++)
        stream_send(node, ir_if(block, ir_not(builder->has_ended[i]))->body, builder->library->sources.items[i].index,
                    SIGNAL_WATERMARK, now, NULL);
    *elapsed = ir_binary(now, IR_SUBTRACT, before);
    return is_step ? NULL : ir_if(block, ir_binary(before, IR_LESS, now))->body;
}

void clock_declare(Builder *builder)
{
    Node *node = &builder->node;
    const IrFunction *jump = make_jump(builder);
    const IrExpr *elapsed;
    set_clock(builder, "sio_entry_step", jump, true, &elapsed);
    IrBlock *block = set_clock(builder, "sio_entry_advance", jump, false, &elapsed);
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        if (reads_times_here(node, vertex))
            measure_silence(node, block, vertex, elapsed);
}
