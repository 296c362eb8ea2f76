/* An input is held back while a link that it feeds is behind, or while its events pile up at a merge or join. It may
 * be stopped outright for the latter only if its sources feed nothing else: a stream that is split and then joined
 * would otherwise wait for itself. */
#include "codegen/node/placed.h"

/* The vertices that an input reaches without leaving the node. */
static bool *reached_from(const Node *node, size_t input)
{
    size_t count = node->deployment->graph->vertices.count;
    bool *is_reached = arena_array(node->lowering->arena, bool, count);
    is_reached[input] = true;
    for (size_t vertex = input; vertex < count; vertex++)
        vector_each (consumer, vertex_at(node, vertex)->consumers)
            is_reached[*consumer] |= is_reached[vertex] && runs_here(node, *consumer);
    return is_reached;
}

static bool feeds_nothing_else(const Node *node, size_t vertex)
{
    if (vertex_at(node, vertex)->consumers.count > 1)
        return false;
    vector_each (input, vertex_at(node, vertex)->inputs)
        if (!feeds_nothing_else(node, *input))
            return false;
    return true;
}

static void declare_queues(Node *node, size_t source, const bool *is_reached)
{
    Ir *ir = node->lowering->ir;
    IrFunction *callback = callback_start(node, "waiting_from", source, IR_INT);
    const IrExpr *total = NULL;
    bool may_pause = true;
    for (size_t vertex = source + 1; vertex < node->deployment->graph->vertices.count; vertex++) {
        IndexList inputs = vertex_at(node, vertex)->inputs;
        for (size_t i = 0; inputs.count > 1 && runs_here(node, vertex) && i < inputs.count; i++) {
            if (!is_reached[inputs.items[i]])
                continue;
            const IrExpr *count = state_ask(node, vertex, "waiting", ir_int(ir, (int64_t)i));
            total = ir_let(callback->body, "total", total ? ir_binary(total, IR_ADD, count) : count);
            may_pause &= feeds_nothing_else(node, inputs.items[i]);
        }
    }
    if (!total)
        return;
    ir_return(callback->body, total);
    ir_perform(node->main, "sio_input_on_waiting",
               IR_LIST(placed_at(node, source)->input, ir_function_address(callback), ir_bool(ir, may_pause)));
}

static void declare_feeder(Node *node, size_t vertex, const bool *is_reached, const IrExpr *input)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    vector_each (sender, placed->senders)
        ir_perform(node->main, "sio_sender_fed_by",
                   IR_LIST(sender->handle, input, ir_bool(node->lowering->ir, placed->clock.feeds_join)));
    if (placed->vertex.op->kind == OPERATOR_SINK)
        ir_perform(node->main, "sio_sink_fed_by", IR_LIST(placed->state, input));
    for (size_t i = 0; placed->watch && i < placed->vertex.inputs.count; i++)
        if (is_reached[placed->vertex.inputs.items[i]])
            ir_perform(node->main, "sio_merge_watch_fed_by",
                       IR_LIST(placed->watch, ir_int(node->lowering->ir, (int64_t)i), input));
    event_time_fed_by(node, vertex, input);
    for (size_t i = 0; placed->keyed && i < placed->vertex.op->inner->vertices.count; i++)
        declare_feeder(node, placed->first_inner + i, is_reached, input);
}

void flow_declare(Node *node, size_t vertex)
{
    const bool *is_reached = reached_from(node, vertex);
    bool is_clock = vertex_at(node, vertex)->op->kind == OPERATOR_GATHER && runs_here(node, vertex);
    for (size_t other = vertex; other < node->deployment->graph->vertices.count && !is_clock; other++)
        if (is_reached[other])
            declare_feeder(node, other, is_reached, placed_at(node, vertex)->input);
    declare_queues(node, vertex, is_reached);
}

static void pace_link(Node *node, const IrExpr *sender, ClockFacts clock)
{
    Ir *ir = node->lowering->ir;
    ir_perform(node->main, "sio_sender_set_grain",
               IR_LIST(sender, ir_int(ir, clock.grain), ir_bool(ir, clock.feeds_timed)));
    if (clock.feeds_timed || clock.feeds_merge)
        ir_perform(node->main, "sio_sender_tell_of_source",
                   IR_LIST(sender, ir_bool(ir, clock.is_direct && clock.feeds_timed)));
}

void flow_describe_links(Node *node)
{
    vector_each (placed, node->operators)
        vector_each (sender, placed->senders)
            pace_link(node, sender->handle, placed->clock);
}
