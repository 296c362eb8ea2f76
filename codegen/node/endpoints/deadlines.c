/* An input with arrival times sleeps until the earliest deadline of the operators and links that its watermarks reach.
 * One that reaches an operator with several inputs is not told, since another input may change what is due. */
#include "codegen/node/placed.h"

typedef struct {
    Node *node;
    IrBlock *block;
    const IrExpr *given, *earliest;
} Query;

static void include(const Query *query, const IrExpr *deadline)
{
    ir_assign(query->block, query->earliest,
              ask(query->node->lowering, IR_INT, "sio_int_least", IR_LIST(query->earliest, deadline)));
}

static void include_links(const Query *query, const PlacedOperator *placed)
{
    Lowering *lowering = query->node->lowering;
    if (placed->senders.count == 0 || placed->clock.grain == NO_GRAIN)
        return;
    const IrExpr *grain = ir_int(lowering->ir, placed->clock.grain);
    const IrExpr *rest = ir_binary(grain, IR_SUBTRACT, ask(lowering, IR_INT, "sio_mod", IR_LIST(query->given, grain)));
    include(query, ask(lowering, IR_INT, "sio_saturating_add", IR_LIST(query->given, rest)));
}

/* False if the deadlines downstream of this vertex cannot be known. */
static bool include_downstream(const Query *query, size_t vertex)
{
    Node *node = query->node;
    include_links(query, placed_at(node, vertex));
    TakerList takers = takers_of(node, vertex);
    vector_each (taker, takers) {
        const Operator *op = vertex_at(node, taker->vertex)->op;
        if (op->inputs.count > 1 || operator_has(op, TRAIT_SERVES_REPLICAS))
            return false;
        if (!has_state(node, taker->vertex) || operator_assigns_times(op))
            continue;
        include(query, state_deadline(node, taker->vertex, query->given));
        if (!include_downstream(query, taker->vertex))
            return false;
    }
    return true;
}

void deadlines_declare(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    if (!runs_here(node, vertex))
        return;
    IrFunction *callback = callback_start(node, "next_deadline_from", vertex, IR_INT);
    Query query = {node, callback->body, ir_parameter(callback, "given", scalar(lowering, IR_INT)),
                   ir_let(callback->body, "earliest", ir_int(lowering->ir, INT64_MAX))};
    bool is_known = include_downstream(&query, vertex);
    ir_return(callback->body, query.earliest);
    if (is_known)
        ir_perform(node->main, "sio_input_on_next_deadline",
                   IR_LIST(placed_at(node, vertex)->input, ir_function_address(callback)));
}
