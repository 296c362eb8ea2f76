/* A stream that crosses to another node is a channel. */
#include <math.h>

#include "codegen/lower/codecs.h"
#include "codegen/node/placed.h"

uint64_t link_shape(const Node *node, size_t vertex)
{
    return type_hash(node->lowering->program, vertex_at(node, vertex)->op->type->canonical);
}

static const IrExpr *hash_of_type(const Node *node, size_t vertex)
{
    return ir_int(node->lowering->ir, (int64_t)link_shape(node, vertex));
}

static void describe(Node *node, const char *runtime, const IrExpr *end, size_t vertex, const DeployedLink *link)
{
    Ir *ir = node->lowering->ir;
    const IrType *type = ir_handle(ir, "SioSecurity");
    bool is_secure = link_is_secure(node->deployment, link);
    if (is_secure && !node->security)
        node->security = ir_let(node->main, "tls", ir_runtime(type, "sio_tls_create", IR_LIST(node->handle)));
    ir_perform(node->main, runtime,
               IR_LIST(end, ir_string(ir, placed_label(node, vertex)), is_secure ? node->security : ir_zero(type),
                       ir_bool(ir, link->delivery.transport == TRANSPORT_TCP)));
    describe_component(node, end, describe_link(node, vertex, link->to));
}

/* A link's channels share its spool equally. */
static void declare_spool(Node *node, const IrExpr *sender, const DeployedLink *link)
{
    Ir *ir = node->lowering->ir;
    double channels = 0;
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++) {
        bool crosses = false;
        vector_each (consumer, vertex_at(node, vertex)->consumers)
            crosses |= runs_here(node, vertex) && placed_at(node, *consumer)->node == link->to;
        channels += crosses;
    }
    int64_t size = (int64_t)fmin(link->delivery.spool / channels, 0x1p60);
    ir_perform(node->main, "sio_spool_create",
               IR_LIST(sender, ir_int(ir, size), ir_bool(ir, link->delivery.drops_oldest)));
}

void link_declare_sender(Node *node, size_t vertex, size_t to)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    vector_each (sender, placed->senders)
        if (sender->node == to)
            return;
    const DeployedLink *link = deployment_link(node->deployment, node->index, to);
    const DeployedNode *peer = &node->deployment->nodes.items[to];
    const char *name = arena_format(ir->arena, "sender_of_%s", placed->name);
    const IrExpr *handle = ir_global(name, ir_handle(ir, "SioSender"), NULL);
    IrExprList arguments = IR_LIST(node->handle, ir_string(ir, peer->name), ir_string(ir, peer->address),
                                   hash_of_type(node, vertex), ir_real(ir, link->batch));
    ir_assign(node->main, handle, ir_runtime(handle->type, "sio_sender_create", arguments));
    describe(node, "sio_sender_describe", handle, vertex, link);
    if (link->delivery.spool > 0)
        declare_spool(node, handle, link);
    vector_push(ir->arena, &placed->senders, {to, handle});
    tunnel_carry(node, link, handle);
}

void link_send(Node *node, IrBlock *block, size_t vertex, const Sender *sender, Signal signal, const IrExpr *time,
               const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    const Operator *op = vertex_at(node, vertex)->op;
    if (is_on_fleet(node, vertex) && (signal == SIGNAL_TICK || signal == SIGNAL_WATERMARK))
        return; /* A streamGather would drop them. */
    const char *runtime = sender_function(node, signal_name(signal));
    IrExprList parts = time_to_parts(node, signal_time_type(lowering->program, op->facts, signal), time);
    IrExprList arguments = IR_LIST(sender->handle, signal == SIGNAL_WATERMARK ? NULL : parts.items[0], parts.items[1]);
    if (signal != SIGNAL_VALUE) {
        ir_perform(block, runtime, arguments);
        return;
    }
    const IrExpr *writer =
        ir_let(block, "writer", ir_runtime(ir_handle(lowering->ir, "SioWriter"), runtime, arguments));
    wire_write(lowering, block, op->type, writer, value);
}

static void declare_fleet(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    PlacedOperator *placed = placed_at(node, vertex);
    const DeployedNode *devices = &node->deployment->nodes.items[placed->node];
    placed->state = ir_global(arena_format(ir->arena, "fleet_of_%s", placed->name), ir_handle(ir, "SioFleet"), NULL);
    IrExprList arguments = IR_LIST(node->listener, ir_string(ir, devices->name), hash_of_type(node, vertex),
                                   value_callback(node, vertex), ir_int(ir, (int64_t)devices->fleet));
    ir_assign(node->main, placed->state, ir_runtime(placed->state->type, "sio_fleet_create", arguments));
    describe(node, "sio_fleet_describe", placed->state, vertex,
             deployment_link(node->deployment, placed->node, node->index));
    placed->input = ir_runtime(ir_handle(ir, "SioInput"), "sio_fleet_input", IR_LIST(placed->state));
}

void link_declare_receiver(Node *node, size_t vertex)
{
    Ir *ir = node->lowering->ir;
    const DeployedNode *nodes = node->deployment->nodes.items;
    if (!node->listener) {
        IrExprList arguments = IR_LIST(
            node->handle,
            ir_string(ir, deployment_takes_calls(node->deployment, node->index) ? nodes[node->index].address : NULL));
        node->listener =
            ir_let(node->main, "listener", ir_runtime(ir_handle(ir, "SioListener"), "sio_listener_create", arguments));
        tunnels_serve(node);
    }
    if (is_on_fleet(node, vertex)) {
        declare_fleet(node, vertex);
        return;
    }
    IrExprList arguments = IR_LIST(node->listener, ir_string(ir, nodes[node->deployment->node_of[vertex]].name),
                                   hash_of_type(node, vertex), value_callback(node, vertex),
                                   callback_for(node, vertex, SIGNAL_TICK), ir->context);
    const IrExpr *receiver =
        ir_let(node->main, "receiver", ir_runtime(ir_handle(ir, "SioReceiver"), "sio_receiver_create", arguments));
    describe(node, "sio_receiver_describe", receiver, vertex,
             deployment_link(node->deployment, node->deployment->node_of[vertex], node->index));
    placed_at(node, vertex)->input = ir_runtime(ir_handle(ir, "SioInput"), "sio_receiver_input", IR_LIST(receiver));
}
