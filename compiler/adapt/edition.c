#include "compiler/adapt/edition.h"

#include <string.h>

#include "runtime/endpoint.h"
#include "runtime/identity.h"
#include "runtime/text.h"

const Edition *edition_make(Planner *planner, const Plan *plan)
{
    Edition *edition = arena_new(planner->arena, Edition);
    *edition = (Edition){planner, plan, .blueprint = blueprint_make(planner->program, planner->model, plan)};
    const Deployment *deployment = edition->deployment = planner_deploy(planner, edition->blueprint);
    edition->outline = node_outline(planner->program, deployment);
    return edition;
}

static SioWriter begin_description(const char *role, const char *name)
{
    SioWriter line = {0};
    sio_put_trait(&line, SIO_TRAIT_ROLE, sio_text_of(role));
    sio_put_trait(&line, SIO_TRAIT_NAME, sio_text_of(name));
    return line;
}

static const char *end_description(const Edition *edition, SioWriter *line, const char *rest)
{
    const char *text = arena_format(edition->planner->arena, "%.*s%s", (int)line->size, line->start, rest ? rest : "");
    sio_writer_release(line);
    return text;
}

/* As the node would, unless that takes its variables. */
static void put_sink_file(SioWriter *line, const char *uri)
{
    SioNode node = {0};
    SioPart part = {.node = &node, .binding = uri};
    SioEndpoint endpoint;
    if (strstr(uri, "${") || strstr(uri, "://") || *uri == '-')
        return;
    sio_endpoint_parse(&endpoint, &part, SIO_SINK_OPTIONS, "");
    sio_endpoint_describe(&endpoint, &part);
    sio_endpoint_release(&endpoint);
    sio_write_text(line, sio_writer_text(&part.traits));
    sio_writer_release(&part.traits);
}

static void put_address(SioWriter *line, const char *uri)
{
    while (strncmp(uri, "./", 2) == 0)
        uri += 2;
    SioSlice address = sio_slice_literal(uri, (int64_t)strcspn(uri, "?"));
    if (!sio_text_equal(address, sio_text_of("-")) && !strchr(uri, '@'))
        sio_put_trait(line, SIO_TRAIT_ADDRESS, address);
}

const char *edition_describe(const Edition *edition, size_t vertex)
{
    const Operator *op = edition_operator(edition, vertex);
    const VertexOutline *outline = &edition->outline.vertices[vertex];
    if (!op->endpoint && !outline->description)
        return NULL;
    SioWriter line = begin_description(outline->is_kept ? "operator" : operator_kind_name(op->kind),
                                       op->endpoint ? op->endpoint : outline->label);
    if (op->endpoint)
        put_address(&line, edition->deployment->uri_of[vertex]);
    else
        sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, outline->shape);
    if (op->kind == OPERATOR_SINK)
        put_sink_file(&line, edition->deployment->uri_of[vertex]);
    return end_description(edition, &line, outline->description);
}

const char *edition_describe_node(const Edition *edition, size_t node)
{
    SioWriter line = begin_description("node", edition->deployment->nodes.items[node].name);
    sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, edition->outline.plan_hash);
    return end_description(edition, &line, NULL);
}

const char *edition_describe_channel(const Edition *edition, const Channel *channel, size_t node)
{
    const DeployedNode *peer = &edition->deployment->nodes.items[node == channel->from ? channel->to : channel->from];
    SioWriter line = begin_description(node == channel->from ? "sender"
                                       : peer->fleet         ? "fleet"
                                                             : "receiver",
                                       peer->name);
    sio_put_trait(&line, SIO_TRAIT_STREAM, sio_text_of(edition->outline.vertices[channel->vertex].label));
    sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, channel->shape);
    return end_description(edition, &line, channel->description);
}
