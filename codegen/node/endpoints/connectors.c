/* A node holds the connectors that its URIs name, and those that the catalog lists for it. Mentioning one is what
 * brings in its part of the runtime, and its library. */
#include <string.h>

#include "codegen/node/placed.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"

typedef struct {
    bool is_added[SIO_CONNECTOR_COUNT];
    bool has_broker;
} Connectors;

static void add_connector(Node *node, Connectors *added, SioConnectorId connector)
{
    Ir *ir = node->lowering->ir;
    if (!connector_header(connector) || added->is_added[connector])
        return;
    const SioConnectorTraits *traits = sio_connector_traits(connector);
    if (traits->topic_separator && !added->has_broker)
        ir_perform(node->main, "sio_node_set_program",
                   IR_LIST(node->handle, ir_string(ir, node->lowering->program->name)));
    added->is_added[connector] = true;
    added->has_broker |= traits->topic_separator != 0;
    ir_perform(node->main, arena_format(ir->arena, "sio_add_%s", traits->name), IR_LIST(node->handle));
}

/* The runtime knows their real types. */
static const IrExpr *driver_function(Ir *ir, const char *driver, const char *verb)
{
    return ir_function_address(
        foreign_declare(ir, arena_format(ir->arena, "%s_%s", driver, verb), ir_scalar(ir, IR_VOID)));
}

static void add_driver(Node *node, const char *driver, bool reads)
{
    Ir *ir = node->lowering->ir;
    ir_perform(node->main, "sio_add_driver",
               IR_LIST(node->handle, ir_string(ir, driver), ir_bool(ir, reads), driver_function(ir, driver, "open"),
                       driver_function(ir, driver, reads ? "read" : "write"), driver_function(ir, driver, "close")));
}

void connectors_declare(Node *node)
{
    const Deployment *deployment = node->deployment;
    Connectors added = {0};
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const char *uri = runs_here(node, vertex) ? deployment->uri_of[vertex] : NULL;
        const char *driver = uri_driver(node->lowering->arena, uri);
        add_connector(node, &added, uri_connector(uri));
        if (driver)
            add_driver(node, driver, vertex_at(node, vertex)->op->kind == OPERATOR_SOURCE);
    }
    vector_each (link, deployment->links)
        if (link->from == node->index || link->to == node->index)
            add_connector(node, &added, uri_connector(link->broker));
    vector_each (connector, deployment->nodes.items[node->index].tools.connectors)
        add_connector(node, &added, sio_connector_of_scheme(sio_text_of(*connector)));
    bool is_device = deployment->nodes.items[node->index].fleet > 0;
    if (is_device || added.has_broker)
        ir_perform(node->main, "sio_device_id_create", IR_LIST(node->handle, ir_bool(node->lowering->ir, is_device)));
}

static const IrExpr *declare_tunnel(Node *node, const DeployedLink *link, const char *runtime, IrExprList arguments)
{
    Ir *ir = node->lowering->ir;
    const IrExpr *tunnel = ir_let(node->main, "tunnel", ir_runtime(ir_handle(ir, "SioTunnel"), runtime, arguments));
    if (link->shared.from)
        ir_perform(node->main, "sio_tunnel_share_topics",
                   IR_LIST(tunnel, ir_string(ir, link->shared.from), ir_string(ir, link->shared.to),
                           ir_int(ir, (int64_t)link->shared.partition)));
    if (link->to == node->index && node->deployment->nodes.items[link->from].fleet > 0)
        ir_perform(node->main, "sio_tunnel_serve_fleet", IR_LIST(tunnel));
    return tunnel;
}

void tunnel_carry(Node *node, const DeployedLink *link, const IrExpr *sender)
{
    Ir *ir = node->lowering->ir;
    if (!link->broker)
        return;
    const IrExpr *tunnel = table_get_pointer(&node->outsides, link);
    if (!tunnel) {
        IrExprList arguments = IR_LIST(node->handle, ir_string(ir, node->deployment->nodes.items[link->to].name),
                                       ir_string(ir, link->broker));
        tunnel = declare_tunnel(node, link, "sio_tunnel_to", arguments);
        table_put_pointer(ir->arena, &node->outsides, link, tunnel);
    }
    ir_perform(node->main, "sio_tunnel_carry", IR_LIST(tunnel, sender));
}

void tunnels_serve(Node *node)
{
    Ir *ir = node->lowering->ir;
    bool needs_port = false;
    vector_each (link, node->deployment->links) {
        needs_port |= link->to == node->index && !link->broker;
        if (link->to == node->index && link->broker)
            declare_tunnel(node, link, "sio_tunnel_from",
                           IR_LIST(node->handle, ir_string(ir, node->deployment->nodes.items[link->from].name),
                                   ir_string(ir, link->broker), node->listener));
    }
    if (!needs_port)
        ir_perform(node->main, "sio_listener_keep_closed", IR_LIST(node->listener));
}
