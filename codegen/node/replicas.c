/* What the machines around a replicated streamByKey ask of the runtime. */
#include "compiler/graph/replicas.h"
#include "codegen/lower/codecs.h"
#include "codegen/node/placed.h"

/* The first placed operator of the stage whose results a `leave` takes. */
static size_t stage_before(const Node *node, size_t vertex)
{
    while (vertex_at(node, vertex)->op->inputs.items[0]->kind != OPERATOR_ENTER)
        vertex = vertex_at(node, vertex)->inputs.items[0];
    return vertex;
}

static const IrExpr *hash_of_key(Node *node, IrBlock *block, size_t split, const IrExpr *key)
{
    Lowering *lowering = node->lowering;
    const IrExpr *writer =
        ir_let(block, "writer", ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_writer_create", IR_NO_OPERANDS));
    const Type *type = vertex_at(node, split)->op->replication->first->type->parts.items[0];
    key_write(lowering, block, type, writer, key);
    return ir_let(block, "hash", ask(lowering, IR_INT, "sio_key_partition_hash", IR_LIST(writer)));
}

const IrExpr *replica_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    Lowering *lowering = node->lowering;
    if (step->operation == PRIMITIVE_KEY_HASH)
        return hash_of_key(node, block, step->index, operands[0]);
    size_t stage = stage_before(node, step->index);
    const PlacedOperator *placed = placed_at(node, stage);
    if (step->operation == PRIMITIVE_RESULT_CAUSE)
        return placed->keyed ? ask(lowering, IR_INT, "sio_key_partition_cause", IR_LIST(placed->state))
                             : ir_int(lowering->ir, INT64_MIN);
    return placed->keyed ? ir_runtime(lowering->slice, "sio_key_partition_key",
                                      IR_LIST(placed->state, keyed_current(node, stage)))
                         : ir_zero(lowering->slice);
}
