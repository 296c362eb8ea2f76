/* A node holds the connectors and optional formats that its URIs name, and those that the catalog lists for it.
 * Mentioning one is what brings in its part of the runtime, and its library. */
#include <string.h>

#include "codegen/node/placed.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"

static void add_connector(Node *node, SioConnectorId connector)
{
    Ir *ir = node->lowering->ir;
    if (!connector_header(connector) || node->has_connector[connector])
        return;
    const SioConnectorTraits *traits = sio_connector_traits(connector);
    if (traits->topic_separator && !node->has_broker)
        ir_perform(node->main, "sio_node_set_program",
                   IR_LIST(node->handle, ir_string(ir, node->lowering->program->name)));
    node->has_connector[connector] = true;
    node->has_broker |= traits->topic_separator != 0;
    ir_perform(node->main, arena_format(ir->arena, "sio_add_%s", traits->name), IR_LIST(node->handle));
}

void connectors_add_for(Node *node, const char *uri, bool is_sink)
{
    SioSlice path = uri_connector(uri) == SIO_CONNECTOR_file ? sio_uri_split(uri).path : (SioSlice){0};
    if (sio_path_is_compressed(path))
        add_connector(node, SIO_CONNECTOR_gzip);
    add_connector(node, sio_connector_of_path(uri_connector(uri), is_sink ? SIO_USE_SINK : SIO_USE_SOURCE, path));
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++) /* A recording names its own. */
        node->has_format[format] |= format == uri_format(uri) || (!is_sink && uri_is_recording(uri));
}

static void add_by_name(Node *node, const char *name)
{
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++)
        if (strcmp(sio_connector_traits(connector)->name, name) == 0)
            add_connector(node, connector);
    if (strcmp(name, sio_connector_traits(SIO_CONNECTOR_gzip)->name) == 0)
        add_connector(node, SIO_CONNECTOR_file_set);
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++)
        node->has_format[format] |= strcmp(sio_format_traits(format)->name, name) == 0;
}

bool connectors_has_format(const Node *node, SioFormat format)
{
    return !sio_format_traits(format)->is_optional || node->has_format[format];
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
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const char *uri = runs_here(node, vertex) ? deployment->uri_of[vertex] : NULL;
        const char *driver = uri_driver(node->lowering->arena, uri);
        if (uri)
            connectors_add_for(node, uri, vertex_at(node, vertex)->op->kind == OPERATOR_SINK);
        if (driver)
            add_driver(node, driver, vertex_at(node, vertex)->op->kind == OPERATOR_SOURCE);
    }
    vector_each (link, deployment->links)
        if (link->from == node->index || link->to == node->index)
            add_connector(node, uri_connector(link->broker));
    vector_each (connector, deployment->nodes.items[node->index].tools.connectors)
        add_by_name(node, *connector);
    bool is_device = deployment->nodes.items[node->index].fleet > 0;
    if (is_device || node->has_broker)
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

static void admit_library(Node *node, const IrExpr **gateway, const DeployedLink *link)
{
    Ir *ir = node->lowering->ir;
    if (!*gateway)
        *gateway = ir_let(node->main, "gateway",
                          ir_runtime(ir_handle(ir, "SioGateway"), "sio_gateway_create", IR_LIST(node->listener)));
    ir_perform(node->main, "sio_gateway_admit",
               IR_LIST(*gateway, ir_string(ir, node->deployment->nodes.items[link->from].name),
                       ir_string(ir, node->deployment->is_local ? NULL : link->delivery.ports),
                       ir_bool(ir, link->delivery.transport == TRANSPORT_TCP)));
}

void tunnels_serve(Node *node)
{
    Ir *ir = node->lowering->ir;
    const IrExpr *gateway = NULL;
    bool needs_port = false;
    vector_each (link, node->deployment->links) {
        if (link->to != node->index)
            continue;
        const DeployedNode *from = &node->deployment->nodes.items[link->from];
        needs_port |= !link->broker && !from->is_library;
        if (from->is_library)
            admit_library(node, &gateway, link);
        else if (link->broker)
            declare_tunnel(
                node, link, "sio_tunnel_from",
                IR_LIST(node->handle, ir_string(ir, from->name), ir_string(ir, link->broker), node->listener));
    }
    if (!needs_port)
        ir_perform(node->main, gateway ? "sio_listener_make_optional" : "sio_listener_keep_closed",
                   IR_LIST(node->listener));
}
