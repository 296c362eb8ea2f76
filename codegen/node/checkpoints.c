/* What --state and --metrics need of each operator: a count of its values, and its state in the coding of links. */
#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/node/station.h"
#include "compiler/graph/replicas.h"

enum { LONGEST_LABEL = 120 };

static bool is_visible(const Node *node, size_t vertex)
{
    return runs_here(node, vertex) && vertex_at(node, vertex)->op->kind != OPERATOR_SINK;
}

const char *station_label(const Node *node, size_t vertex)
{
    size_t repeats = 0;
    const char *name = station_at(node, vertex)->name;
    for (size_t other = 0; other < vertex; other++)
        repeats += strncmp(station_at(node, other)->name, name, LONGEST_LABEL) == 0 &&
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
        Station *station = station_at(node, vertex);
        OperatorKind kind = station->vertex.op->kind;
        if (!is_visible(node, vertex))
            continue;
        if (kind == OPERATOR_MAP || kind == OPERATOR_SCAN || kind == OPERATOR_WITH_TIME || kind == OPERATOR_RELAY)
            station->count = station_at(node, station->vertex.inputs.items[0])->count;
        station->counts = !station->count;
        if (station->counts)
            station->count =
                ir_global(arena_format(ir->arena, "count_of_%s", station->name), ir_scalar(ir, IR_INT), NULL);
    }
}

/* A hash of the type of a state; and, in `*has_function`, whether it may hold one. */
static uint64_t shape_of(Node *node, size_t vertex, bool *has_function)
{
    const Station *station = station_at(node, vertex);
    if (!station->keyed) {
        *has_function |= state_type(node, vertex)->has_function;
        return type_hash(node->lowering->program, state_type(node, vertex)->canonical);
    }
    const Type *key = station->vertex.op->type->parts.items[0];
    uint64_t shape = hash_number(type_hash(node->lowering->program, key->canonical), !!keyed_promise(node, vertex));
    IndexList members = keyed_members(node, vertex);
    vector_each (member, members)
        shape = hash_number(shape, shape_of(node, *member, has_function));
    return shape;
}

static const IrExpr *add_end(Node *node, IrFunction *function, bool loads)
{
    return ir_parameter(function, loads ? "reader" : "writer",
                        ir_handle(node->lowering->ir, loads ? "SioReader" : "SioWriter"));
}

static void transfer(Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end);

static const IrFunction *transfer_key(Node *node, size_t vertex, bool loads)
{
    Lowering *lowering = node->lowering;
    IrFunction *function = keyed_callback(node, vertex, loads ? "load_key" : "save_key");
    const IrExpr *end = add_end(node, function, loads), *promise = keyed_promise(node, vertex);
    IndexList members = keyed_members(node, vertex);
    vector_each (member, members)
        transfer(node, function->body, *member, loads, end);
    if (promise && loads)
        ir_assign(function->body, promise, ask(lowering, IR_INT, "sio_get_int", IR_LIST(end)));
    else if (promise)
        ir_perform(function->body, "sio_put_int", IR_LIST(end, promise));
    return function;
}

static void transfer(Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end)
{
    Lowering *lowering = node->lowering;
    const Station *station = station_at(node, vertex);
    if (station->keyed) {
        ir_perform(block, loads ? "sio_keys_load" : "sio_keys_save",
                   IR_LIST(station->state, end, ir_function_address(transfer_key(node, vertex, loads))));
        const Operator *op = station->vertex.op;
        if (loads && op->replication)
            ir_perform(block, "sio_share_keep",
                       IR_LIST(station->state, ir_int(lowering->ir, (int64_t)op->replica),
                               ir_int(lowering->ir, (int64_t)op->replication->count)));
    } else if (station->state && loads) {
        state_release(node, block, vertex);
        ir_assign(block, station->state, wire_read(lowering, state_type(node, vertex), end));
    } else if (station->state) {
        wire_write(lowering, block, state_type(node, vertex), end, station->state);
    }
    event_time_transfer(node, block, vertex, loads, end);
}

static const IrExpr *transfer_callback(Node *node, size_t vertex, bool loads, bool is_wanted)
{
    Lowering *lowering = node->lowering;
    const char *name = arena_format(lowering->arena, "%s_%s", loads ? "load" : "save", station_at(node, vertex)->name);
    IrFunction *function = ir_function(name, scalar(lowering, IR_VOID));
    const IrExpr *end = add_end(node, function, loads), *address = ir_function_address(function);
    if (!is_wanted)
        return ir_zero(address->type);
    transfer(node, function->body, vertex, loads, end);
    return address;
}

VertexOutline checkpoints_outline(Node *node, size_t vertex)
{
    VertexOutline outline = {station_label(node, vertex),
                             .is_kept = has_state(node, vertex) && station_at(node, vertex)->state};
    outline.shape = outline.is_kept ? shape_of(node, vertex, &outline.holds_functions) : 0;
    outline.is_kept &= !outline.holds_functions;
    return outline;
}

void checkpoints_declare(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    if (!is_visible(node, vertex))
        return;
    const Station *station = station_at(node, vertex);
    VertexOutline outline = checkpoints_outline(node, vertex);
    if (outline.holds_functions) {
        node->survey.unsaved = operator_place(node->lowering->program, station->vertex.op);
        ir_perform(node->main, "sio_state_forbid", IR_LIST(node->state, ir_string(ir, node->survey.unsaved)));
    }
    ir_perform(node->main, "sio_operator_create",
               IR_LIST(node->handle, ir_string(ir, outline.label), ir_address(station->count),
                       ir_int(ir, (int64_t)outline.shape), transfer_callback(node, vertex, false, outline.is_kept),
                       transfer_callback(node, vertex, true, outline.is_kept)));
}
