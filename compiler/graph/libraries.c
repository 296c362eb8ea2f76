#include "compiler/graph/libraries.h"

#include <string.h>

#include "compiler/graph/outside.h"
#include "compiler/graph/uri.h"

static const char elsewhere[] = "pin it to a Linux node in the catalog, or give the catalog one to put it on";

static void note_decoding(void *decodes, const Expr *term)
{
    *(bool *)decodes |= term->kind == EXPR_PRIMITIVE && term->primitive.operation == PRIMITIVE_JSON_DECODE;
}

static Lack lack_of_outsides(Program *program, const Operator *op)
{
    Arena *arena = program->context->arena;
    OutsideList outsides = outsides_read_by(program, op);
    vector_each (outside, outsides) {
        if ((*outside)->source)
            return (Lack){arena_format(arena, "reads the table `%s`, and a library has no files", (*outside)->name),
                          "write the rows in the program, make them a `parameter`, or run it on a Linux node"};
        if ((*outside)->text && strstr((*outside)->text, "${"))
            return (Lack){arena_format(arena,
                                       "reads the parameter `%s`, whose setting has a ${VARIABLE}, and a "
                                       "library has no environment",
                                       (*outside)->name),
                          "leave that setting out, and give the value in the options of the library"};
    }
    return (Lack){0};
}

Lack library_lacks(Program *program, const Operator *op, const char *uri)
{
    Arena *arena = program->context->arena;
    SioConnectorId connector = uri_connector(uri);
    if (connector != SIO_CONNECTOR_file && connector != SIO_CONNECTOR_COUNT)
        return (Lack){arena_format(arena, "is bound to %s://, and a library has no connectors",
                                   sio_connector_traits(connector)->name),
                      op->kind == OPERATOR_SOURCE
                          ? "leave its URI out and push the values from your own C, or pin it to a Linux node"
                          : "leave its URI out and take the values by their callback, or pin it to a Linux node"};
    if (op->kind == OPERATOR_GATHER || op->replication)
        return (Lack){"takes links, and a library can only send them", elsewhere};
    bool decodes = false;
    operator_each_term(program, op, true, note_decoding, &decodes);
    if (decodes)
        return (Lack){"calls Json.decode, and a library has no parser of JSON", elsewhere};
    return lack_of_outsides(program, op);
}

static bool takes_link(const Deployment *deployment, size_t node)
{
    vector_each (link, deployment->links)
        if (link->to == node)
            return true;
    return false;
}

void libraries_choose(const Deployment *deployment, const Microcontroller *core)
{
    vector_each (node, deployment->nodes)
        if (!takes_link(deployment, (size_t)(node - deployment->nodes.items))) {
            node->is_library = true;
            node->core = core ? core : node->core;
        }
}

static void check_link(Context *context, const Deployment *deployment, const DeployedLink *link)
{
    const DeployedNode *from = &deployment->nodes.items[link->from], *to = &deployment->nodes.items[link->to];
    Transport transport = link->delivery.transport;
    const char *lacked = transport == TRANSPORT_TLS      ? "TLS"
                         : transport == TRANSPORT_BROKER ? "a broker"
                         : link->delivery.spool > 0      ? "a spool"
                                                         : NULL;
    if (from->is_library && lacked)
        report_hint(
            context,
            report_error(context, (Span){0}, "the link from `%s` to `%s` cannot use %s, since `%s` is a library",
                         from->name, to->name, lacked, from->name),
            "%s",
            link->delivery.spool > 0
                ? "give the link a `buffer` instead, which is in RAM"
                : "give the link a serial port, as in `transport: /dev/ttyUSB0?baud=115200`, or `transport: tcp`");
    if (!from->is_library && transport == TRANSPORT_SERIAL)
        report_hint(context,
                    report_error(context, (Span){0},
                                 "the link from `%s` to `%s` is a serial port, but `%s` is no library", from->name,
                                 to->name, from->name),
                    "give `%s` a Cortex-M `target`, or `library: true`", from->name);
}

bool libraries_check(Program *program, const Deployment *deployment)
{
    Context *context = program->context;
    size_t errors = context->error_count;
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const DeployedNode *node = &deployment->nodes.items[deployment->node_of[vertex]];
        const Operator *op = deployment->graph->vertices.items[vertex].op;
        Lack lack = node->is_library ? library_lacks(program, op, deployment->uri_of[vertex]) : (Lack){0};
        if (lack.problem)
            report_error(context, op->origin ? op->origin->span : (Span){0}, "`%s` cannot run on `%s`: it %s",
                         operator_name(program, op), node->name, lack.problem)
                ->hint = lack.remedy;
    }
    vector_each (link, deployment->links)
        check_link(context, deployment, link);
    return context->error_count == errors;
}
