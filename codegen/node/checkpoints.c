/* What --state and --metrics need of each operator: a count of its values, and its state in the coding of links. */
#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/node/placed.h"
#include "compiler/graph/replicas.h"

enum { LONGEST_LABEL = 120 };

static bool is_visible(const Node *node, size_t vertex)
{
    return runs_here(node, vertex) && vertex_at(node, vertex)->op->kind != OPERATOR_SINK;
}

const char *placed_label(const Node *node, size_t vertex)
{
    size_t repeats = 0;
    const char *name = placed_at(node, vertex)->name;
    for (size_t other = 0; other < vertex; other++)
        repeats += strncmp(placed_at(node, other)->name, name, LONGEST_LABEL) == 0 &&
                   vertex_at(node, other)->op->kind != OPERATOR_SINK;
    size_t length = strnlen(name, LONGEST_LABEL);
    while ((name[length] & 0xC0) == 0x80) /* Not within a character. */
        length--;
    char *label = arena_copy(node->lowering->arena, name, length + 1);
    label[length] = '\0';
    for (char *next = label; *next; next++)
        if ((unsigned char)*next < ' ' || *next == 0x7F)
            *next = ' ';
    return repeats ? arena_format(node->lowering->arena, "%s#%zu", label, repeats + 1) : label;
}

/* An operator that gives one value for each shares the count of its input. */
void counts_declare(Node *node)
{
    Ir *ir = node->lowering->ir;
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++) {
        PlacedOperator *placed = placed_at(node, vertex);
        if (!is_visible(node, vertex))
            continue;
        if (operator_has(placed->vertex.op, TRAIT_ONE_FOR_ONE))
            placed->count = placed_at(node, placed->vertex.inputs.items[0])->count;
        placed->counts = !placed->count;
        if (placed->counts)
            placed->count =
                ir_global(arena_format(ir->arena, "count_of_%s", placed->name), ir_scalar(ir, IR_INT), NULL);
    }
}

/* A hash of the type of a state; and, in `*has_function`, whether it may hold one. */
static uint64_t shape_of(Node *node, size_t vertex, bool *has_function)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (!placed->keyed) {
        *has_function |= state_type(node, vertex)->has_function;
        return type_hash(node->lowering->program, state_stored_type(node, vertex)->canonical);
    }
    const Type *key = placed->vertex.op->type->parts.items[0];
    uint64_t shape = hash_number(type_hash(node->lowering->program, key->canonical), !!keyed_promise(node, vertex));
    IndexList members = keyed_members(node, vertex);
    vector_each (member, members)
        shape = hash_number(shape, shape_of(node, *member, has_function));
    return shape;
}

/* The functions that save a state, or those that load it. */
typedef struct {
    Node *node;
    bool loads;
    int64_t members; /* How many operators inside keys have had their turn, which is that of their descriptions. */
} Transfer;

static const IrExpr *add_end(const Transfer *transfer, IrFunction *function, bool is_store)
{
    Ir *ir = transfer->node->lowering->ir;
    if (transfer->loads)
        return ir_parameter(function, "reader", ir_handle(ir, "SioReader"));
    return ir_parameter(function, is_store ? "snapshot" : "writer",
                        ir_handle(ir, is_store ? "SioSnapshot" : "SioWriter"));
}

static void transfer_state(Transfer *transfer, IrBlock *block, size_t vertex, const IrExpr *end);

static const IrFunction *transfer_key(Transfer *transfer, size_t vertex)
{
    Node *node = transfer->node;
    Lowering *lowering = node->lowering;
    IrFunction *function = keyed_callback(node, vertex, transfer->loads ? "load_key" : "save_key");
    const IrExpr *end = add_end(transfer, function, false), *promise = keyed_promise(node, vertex);
    IndexList members = keyed_members(node, vertex);
    vector_each (member, members) {
        if (!placed_at(node, *member)->state)
            continue;
        IrExprList which = IR_LIST(end, ir_int(lowering->ir, transfer->members++));
        IrBlock *block = transfer->loads
                             ? ir_if(function->body, ask(lowering, IR_BOOL, "sio_get_has_member", which))->body
                             : function->body;
        transfer_state(transfer, block, *member, end);
    }
    if (promise && transfer->loads)
        ir_assign(function->body, promise, ask(lowering, IR_INT, "sio_get_int", IR_LIST(end)));
    else if (promise)
        ir_perform(function->body, "sio_put_int", IR_LIST(end, promise));
    return function;
}

static void transfer_keys(Transfer *transfer, IrBlock *block, size_t vertex, const IrExpr *end)
{
    static const char *const functions[2][2] = {{"sio_keys_save", "sio_keys_load"},
                                                {"sio_keys_save_changes", "sio_keys_restore"}};
    Ir *ir = transfer->node->lowering->ir;
    const PlacedOperator *placed = placed_at(transfer->node, vertex);
    const Operator *op = placed->vertex.op;
    ir_perform(block, functions[placed->owner == NO_OWNER && !transfer->node->embedding][transfer->loads],
               IR_LIST(placed->state, end, ir_function_address(transfer_key(transfer, vertex))));
    if (transfer->loads && op->replication)
        ir_perform(
            block, "sio_key_partition_keep",
            IR_LIST(placed->state, ir_int(ir, (int64_t)op->replica), ir_int(ir, (int64_t)op->replication->count)));
}

static void transfer_state(Transfer *transfer, IrBlock *block, size_t vertex, const IrExpr *end)
{
    Node *node = transfer->node;
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->keyed) {
        transfer_keys(transfer, block, vertex, end);
    } else if (transfer->loads) {
        state_release(node, block, vertex);
        ir_assign(block, placed->state, wire_read(lowering, state_type(node, vertex), end));
    } else {
        wire_write(lowering, block, state_type(node, vertex), end, placed->state);
    }
    event_time_transfer(node, block, vertex, transfer->loads, end);
}

void checkpoints_transfer(Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end)
{
    transfer_state(&(Transfer){node, loads, 0}, block, vertex, end);
}

static const IrExpr *transfer_callback(Node *node, size_t vertex, bool loads, bool is_wanted)
{
    Lowering *lowering = node->lowering;
    Transfer transfer = {node, loads, 0};
    const char *name = arena_format(lowering->arena, "%s_%s", loads ? "load" : "save", placed_at(node, vertex)->name);
    IrFunction *function = ir_function(name, scalar(lowering, IR_VOID));
    ir_make_callback(function);
    const IrExpr *end = add_end(&transfer, function, true), *address = ir_function_address(function);
    if (!is_wanted)
        return ir_zero(address->type);
    if (!loads && !placed_at(node, vertex)->keyed)
        end = ir_let(function->body, "writer",
                     ir_runtime(ir_handle(lowering->ir, "SioWriter"), "sio_snapshot_writer", IR_LIST(end)));
    transfer_state(&transfer, function->body, vertex, end);
    return address;
}

VertexOutline checkpoints_outline(Node *node, size_t vertex)
{
    VertexOutline outline = {placed_label(node, vertex),
                             .is_kept = has_state(node, vertex) && placed_at(node, vertex)->state};
    outline.shape = outline.is_kept ? shape_of(node, vertex, &outline.holds_functions) : 0;
    outline.is_kept &= !outline.holds_functions && operator_has_state(vertex_at(node, vertex)->op);
    outline.description = outline.is_kept ? describe_operator(node, vertex) : NULL;
    return outline;
}

void checkpoints_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    if (!is_visible(node, vertex))
        return;
    const PlacedOperator *placed = placed_at(node, vertex);
    VertexOutline outline = checkpoints_outline(node, vertex);
    if (outline.holds_functions) {
        node->survey.unsaved = operator_place(node->lowering->program, placed->vertex.op);
        ir_perform(node->main, "sio_state_forbid", IR_LIST(node->state, ir_string(ir, node->survey.unsaved)));
    }
    ir_perform(node->main, "sio_operator_create",
               IR_LIST(node->handle, ir_string(ir, outline.label), ir_address(placed->count),
                       ir_int(ir, (int64_t)outline.shape), ir_string(ir, outline.description),
                       transfer_callback(node, vertex, false, outline.is_kept),
                       transfer_callback(node, vertex, true, outline.is_kept)));
}
