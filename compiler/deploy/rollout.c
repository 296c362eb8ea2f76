#include "compiler/deploy/rollout.h"
#include "compiler/graph/uri.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/node/node.h"
#include "compiler/base/suggest.h"
#include "compiler/catalog/catalog.h"
#include "compiler/deploy/output.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/uri.h"

/* Each node takes the next, so that any of them can share a machine. */
enum { FIRST_PORT = 7100, FIRST_METRICS_PORT = 9100 };

/* Beside what the model counts: the executable, the copy that a checkpoint takes, and what links hold until one. */
enum { SPARE_MEMORY = 32 << 20, MEMORY_FACTOR = 2 };

static bool uses_containers(const Rollout *rollout)
{
    return rollout->options.system != SYSTEM_SYSTEMD;
}

/* NULL for a node that runs elsewhere. */
static Service *service_of(const Rollout *rollout, size_t node)
{
    vector_each (service, rollout->services)
        if (service->node == &rollout->deployment->nodes.items[node])
            return service;
    return NULL;
}

/* Choosing */

/* A library is only built, since it is the user's program that runs it. */
static bool is_chosen(const Rollout *rollout, const DeployedNode *node)
{
    if (node->is_library)
        return false;
    vector_each (name, rollout->options.nodes)
        if (strcmp(*name, node->name) == 0 || (node->pool && strcmp(*name, node->pool) == 0))
            return true;
    return rollout->options.nodes.count == 0;
}

static void check_choice(const Rollout *rollout, const char *name)
{
    SymbolList names = {0};
    vector_each (node, rollout->deployment->nodes) {
        if (strcmp(name, node->name) == 0 || (node->pool && strcmp(name, node->pool) == 0))
            return;
        vector_push(rollout->arena, &names, node->name);
    }
    suggest_among(rollout->context, report_error(rollout->context, (Span){0}, "the plan has no node `%s`", name), name,
                  names);
}

/* Files */

static void hold_endpoints(Rollout *rollout, Service *service, size_t index)
{
    const Deployment *deployment = rollout->deployment;
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++)
        if (deployment->node_of[vertex] == index && deployment->uri_of[vertex])
            deployment->uri_of[vertex] = holdings_add(&service->holdings, deployment->graph->vertices.items[vertex].op,
                                                      deployment->uri_of[vertex]);
}

/* `written` has each table's URI as it was, since several nodes may read one. */
static void hold_tables(Rollout *rollout, Service *service, NodeSurvey survey, Table *written)
{
    vector_each (table, survey.tables) {
        if (!table_get_pointer(written, *table))
            table_put_pointer(rollout->arena, written, *table, (*table)->text);
        (*table)->text = holdings_add(&service->holdings, (*table)->source, table_get_pointer(written, *table));
    }
}

static void keep_state(Rollout *rollout, Service *service, NodeSurvey survey)
{
    const char *state = rollout->options.state ? rollout->options.state : "checkpoints";
    if (survey.unsaved)
        report_warning(rollout->context, (Span){0},
                       "`%s` will keep no checkpoints, since the state of the operator at %s may hold a function",
                       service->node->name, survey.unsaved);
    else
        vector_push(rollout->arena, &service->flags, arena_format(rollout->arena, "--state=%s", state));
}

/* Before any URI is changed. */
static void find_finite(Rollout *rollout)
{
    const Deployment *planned = rollout->deployment;
    const Graph *graph = planned->graph;
    bool *is_endless = arena_array(rollout->arena, bool, graph->vertices.count);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        is_endless[index] =
            vertex->op->kind == OPERATOR_SOURCE && (planned->nodes.items[planned->node_of[index]].is_library ||
                                                    !uri_is_finite(rollout->arena, planned->uri_of[index]));
        vector_each (input, vertex->inputs)
            is_endless[index] |= is_endless[*input];
        Service *service = service_of(rollout, planned->node_of[index]);
        if (service && is_endless[index])
            service->is_finite = false;
    }
}

/* Addresses */

/* 0 if the address has none, or takes it from a variable. */
static unsigned port_of(const char *address)
{
    const char *colon = address ? strrchr(address, ':') : NULL;
    return colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
}

/* The address by which others reach a machine may be a router's, so the node listens on all that the machine has. */
static const char *listen_on_machine(Rollout *rollout, Service *service)
{
    const char *address = service->node->address;
    if (!address) {
        report_warning(rollout->context, (Span){0},
                       "`%s` has no `address` in the catalog, so the nodes that send to it must be on its machine",
                       service->node->name);
        return arena_format(rollout->arena, "127.0.0.1:%u", service->port);
    }
    service->port = port_of(address);
    if (service->port && !address_is_loopback(address))
        return arena_format(rollout->arena, "%s:%u", *address == '[' ? "[::]" : "0.0.0.0", service->port);
    holdings_add_variables(&service->holdings, address);
    return NULL;
}

static void open_port(Rollout *rollout, Service *service)
{
    if (service->listens)
        return;
    service->listens = true;
    service->port = FIRST_PORT + (unsigned)(service->node - rollout->deployment->nodes.items);
    const char *address = uses_containers(rollout) ? arena_format(rollout->arena, "0.0.0.0:%u", service->port)
                                                   : listen_on_machine(rollout, service);
    if (address)
        vector_push(rollout->arena, &service->flags, arena_format(rollout->arena, "--listen=%s", address));
}

/* A container has no loopback in common with another, or with the machine. */
static bool can_be_reached(const Rollout *rollout, const DeployedLink *link, bool is_inside)
{
    const DeployedNode *nodes = rollout->deployment->nodes.items;
    const char *address = nodes[link->to].address;
    if (!uses_containers(rollout) || link->broker || is_inside ||
        (address && !address_is_loopback(address) && port_of(address)))
        return true;
    Diagnostic *error = report_error(rollout->context, (Span){0},
                                     "`%s` and `%s` will run in different places, so `%s` needs an `address`",
                                     nodes[link->from].name, nodes[link->to].name, nodes[link->to].name);
    report_hint(rollout->context, error, "give it one beyond loopback in the catalog, with its port spelt out");
    return false;
}

/* A node is built with the catalog's addresses, so it needs a flag only for a container, or where there is none. */
static void add_peer(Rollout *rollout, Service *from, size_t peer)
{
    const DeployedNode *node = &rollout->deployment->nodes.items[peer];
    const Service *container = uses_containers(rollout) ? service_of(rollout, peer) : NULL;
    if (node->address && !container)
        holdings_add_variables(&from->holdings, node->address);
    else
        vector_push(rollout->arena, &from->flags,
                    arena_format(rollout->arena, "--peer=%s=%s:%zu", node->name,
                                 container ? container->name : "127.0.0.1", FIRST_PORT + peer));
}

static void add_serial_link(Rollout *rollout, DeployedLink *link)
{
    Service *to = service_of(rollout, link->to);
    Operator port = {.kind = OPERATOR_SOURCE, .endpoint = rollout->deployment->nodes.items[link->from].name};
    SioSlice path = sio_uri_split(link->delivery.ports).path;
    if (to && uses_containers(rollout) && strcspn(path.start, "*[") < (size_t)path.length)
        report_hint(rollout->context,
                    report_error(rollout->context, (Span){0},
                                 "a container cannot be given the pattern %.*s as a device", (int)path.length,
                                 path.start),
                    "deploy `%s` with `--to systemd`, or name one port", to->node->name);
    else if (to)
        link->delivery.ports = holdings_add(&to->holdings, &port, link->delivery.ports);
}

static void add_link(Rollout *rollout, DeployedLink *link)
{
    Service *from = service_of(rollout, link->from), *to = service_of(rollout, link->to), *ends[] = {from, to};
    const DeployedNode *sender = &rollout->deployment->nodes.items[link->from];
    if (to && sender->is_library && link->delivery.transport == TRANSPORT_UNSET)
        report_hint(rollout->context,
                    report_warning(rollout->context, (Span){0},
                                   "only a socket on its own machine can bring `%s` to `%s`", sender->name,
                                   to->node->name),
                    "for a serial port, give the link `transport: /dev/ttyUSB0?baud=115200`");
    if ((!from && !to) || !can_be_reached(rollout, link, from && to))
        return;
    if (uses_containers(rollout) && link->delivery.transport == TRANSPORT_UNSET &&
        !rollout->deployment->nodes.items[link->from].is_library)
        link->delivery.transport = TRANSPORT_TLS;
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i] && link->broker)
            holdings_add_broker(&ends[i]->holdings, link->broker);
        else if (ends[i] && link_is_secure(rollout->deployment, link))
            ends[i]->has_keys = true;
    }
    if (from)
        from->spool += link->delivery.spool;
    if (from && !link->broker)
        add_peer(rollout, from, link->to);
    if (to && !link->broker)
        open_port(rollout, to);
    if (!from && !link->broker && uses_containers(rollout))
        to->public_port = port_of(to->node->address);
}

/* Services */

/* It is linked statically unless the catalog says otherwise, since its machine may not have this one's libraries. */
static void add_service(Rollout *rollout, DeployedNode *node)
{
    Arena *arena = rollout->arena;
    Service service = {node, host_name(arena, arena_format(arena, "%s-%s", rollout->name, node->name)),
                       holdings_start(rollout->context, rollout->name, node), .is_finite = true};
    service.holdings.usb_folder = rollout->options.system == SYSTEM_COMPOSE ? "/dev/host" : NULL;
    node->tools.linking = node->tools.linking ? node->tools.linking : "static";
    if (uses_containers(rollout)) {
        service.metrics_port = FIRST_METRICS_PORT + (unsigned)(node - rollout->deployment->nodes.items);
        vector_push(arena, &service.flags, arena_format(arena, "--metrics=0.0.0.0:%u", service.metrics_port));
    }
    vector_push(arena, &rollout->services, service);
}

Rollout *rollout_create(Program *program, const Deployment *deployment, RolloutOptions options)
{
    Context *context = program->context;
    Rollout *rollout = arena_new(context->arena, Rollout);
    *rollout =
        (Rollout){context, context->arena, options, host_name(context->arena, program->name), .deployment = deployment};
    vector_each (name, options.nodes)
        check_choice(rollout, *name);
    vector_each (node, deployment->nodes)
        if (is_chosen(rollout, node))
            add_service(rollout, node);
    find_finite(rollout);
    Table tables = {0};
    vector_each (service, rollout->services) {
        size_t index = (size_t)(service->node - deployment->nodes.items);
        NodeSurvey survey = node_survey(program, deployment, index);
        hold_endpoints(rollout, service, index);
        hold_tables(rollout, service, survey, &tables);
        keep_state(rollout, service, survey);
    }
    vector_each (link, deployment->links)
        (link->delivery.ports ? add_serial_link : add_link)(rollout, link);
    return context->error_count ? NULL : rollout;
}

const char *service_process_name(const Rollout *rollout, const Service *service, size_t copy)
{
    const char *instance = deployed_instance(service->node, copy);
    return instance ? host_name(rollout->arena, arena_format(rollout->arena, "%s-%s", service->name, instance))
                    : service->name;
}

StringList service_flags(const Rollout *rollout, const Service *service, const char *instance, const char *keys)
{
    Arena *arena = rollout->arena;
    StringList flags = {0};
    if (instance)
        vector_push(arena, &flags, arena_format(arena, "--instance=%s", instance));
    vector_each (flag, service->flags)
        vector_push(arena, &flags, *flag);
    if (service->has_keys)
        vector_push(arena, &flags, arena_format(arena, "--keys=%s", keys));
    return flags;
}

double service_memory(const Service *service)
{
    return MEMORY_FACTOR * service->node->needs.memory + SPARE_MEMORY;
}

double service_memory_limit(const Service *service)
{
    double most = service->node->needs.most_memory;
    return most > 0 && isfinite(most) ? fmax(most, service_memory(service)) : 0;
}
