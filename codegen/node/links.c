/* A stream that crosses to another node is a channel, numbered by its vertex and the node that it goes to. */
#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/node/station.h"

static const IrExpr *channel_number(const Node *node, size_t vertex, size_t to)
{
    return ir_int(node->lowering->ir, (int64_t)(vertex * node->deployment->nodes.count + to));
}

static const IrExpr *hash_of_type(const Node *node, size_t vertex)
{
    const Type *type = vertex_at(node, vertex)->op->type->canonical;
    return ir_int(node->lowering->ir, (int64_t)type_hash(node->lowering->program, type));
}

static const DeployedLink *link_between(const Node *node, size_t from, size_t to)
{
    const DeployedLink *link = node->deployment->links.items;
    while (link->from != from || link->to != to)
        link++;
    return link;
}

void link_declare_sender(Node *node, size_t vertex, size_t to)
{
    Ir *ir = node->lowering->ir;
    Station *station = station_at(node, vertex);
    vector_each (sender, station->senders)
        if (sender->node == to)
            return;
    const DeployedNode *peer = &node->deployment->nodes.items[to];
    const char *name = arena_format(ir->arena, "sender_of_%s", station->name);
    const IrExpr *handle = ir_global(name, ir_handle(ir, "SioSender"), NULL);
    IrExprList arguments = IR_LIST(node->handle, ir_string(ir, peer->name), ir_string(ir, peer->address),
                                   channel_number(node, vertex, to), ir_int(ir, node->plan_hash),
                                   hash_of_type(node, vertex), ir_real(ir, link_between(node, node->index, to)->batch));
    ir_assign(node->main, handle, ir_runtime(handle->type, "sio_sender_create", arguments));
    vector_push(ir->arena, &station->senders, {to, handle});
    tunnel_carry(node, link_between(node, node->index, to), handle);
}

void link_send(Node *node, IrBlock *block, size_t vertex, const Sender *sender, Signal signal, const IrExpr *time,
               const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const Operator *op = vertex_at(node, vertex)->op;
    const char *runtime = arena_format(lowering->arena, "sio_send_%s", signal_name(signal));
    IrExprList parts = time_to_parts(node, signal_time_type(lowering->program, op->facts, signal), time);
    IrExprList arguments = IR_LIST(sender->handle, signal == SIGNAL_MARK ? NULL : parts.items[0], parts.items[1]);
    if (signal != SIGNAL_VALUE) {
        ir_perform(block, runtime, arguments);
        return;
    }
    const IrExpr *writer =
        ir_let(block, "writer", ir_runtime(ir_handle(lowering->ir, "SioWriter"), runtime, arguments));
    wire_write(lowering, block, op->type, writer, value);
}

static const IrExpr *value_callback(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const Operator *op = vertex_at(node, vertex)->op;
    IrFunction *callback = callback_start(node, "value_from", vertex, IR_VOID);
    const IrExpr *reader = ir_parameter(callback, "reader", ir_handle(lowering->ir, "SioReader"));
    const IrExpr *is_timed = ir_parameter(callback, "isTimed", scalar(lowering, IR_BOOL));
    const IrExpr *time = ir_parameter(callback, "time", scalar(lowering, IR_INT));
    time = time_from_parts(node, signal_time_type(lowering->program, op->facts, SIGNAL_VALUE), is_timed, time);
    const IrExpr *value = ir_let(callback->body, "value", wire_read(lowering, op->type, reader));
    IrStatement *has_failed = ir_if(callback->body, ask(lowering, IR_BOOL, "sio_get_failed", IR_LIST(reader)));
    count_release(lowering, has_failed->body, op->type, value);
    stream_send(node, has_failed->otherwise, vertex, SIGNAL_VALUE, time, value);
    return ir_function_address(callback);
}

void link_declare_receiver(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const DeployedNode *nodes = node->deployment->nodes.items;
    if (!node->listener) {
        IrExprList arguments =
            IR_LIST(node->handle, ir_string(ir, nodes[node->index].address), ir_int(ir, node->plan_hash));
        node->listener =
            ir_let(node->main, "listener", ir_runtime(ir_handle(ir, "SioListener"), "sio_listener_create", arguments));
        tunnels_serve(node);
    }
    IrExprList arguments =
        IR_LIST(node->listener, ir_string(ir, nodes[node->deployment->node_of[vertex]].name),
                channel_number(node, vertex, node->index), hash_of_type(node, vertex), value_callback(node, vertex),
                callback_for(node, vertex, SIGNAL_TICK), ir_zero(ir_any_pointer(ir)));
    const IrExpr *receiver = ir_runtime(ir_handle(ir, "SioReceiver"), "sio_receiver_create", arguments);
    station_at(node, vertex)->input = ir_runtime(ir_handle(ir, "SioInput"), "sio_receiver_input", IR_LIST(receiver));
}
