#include "compiler/adapt/running_plan.h"

#include <string.h>

#include "runtime/core/text.h"
#include "runtime/io/endpoint.h"
#include "runtime/io/uri.h"
#include "runtime/upgrade/identity.h"

const RunningPlan *running_plan_make(Planner *planner, const Plan *plan)
{
    RunningPlan *running_plan = arena_new(planner->arena, RunningPlan);
    *running_plan =
        (RunningPlan){planner, plan, .resolved = resolved_plan_make(planner->program, planner->model, plan)};
    const Deployment *deployment = running_plan->deployment = planner_deploy(planner, running_plan->resolved);
    running_plan->outline = node_outline(planner->program, deployment);
    return running_plan;
}

static SioWriter begin_description(const char *role, const char *name)
{
    SioWriter line = {0};
    sio_put_trait(&line, SIO_TRAIT_ROLE, sio_text_of(role));
    sio_put_trait(&line, SIO_TRAIT_NAME, sio_text_of(name));
    return line;
}

static const char *end_description(const RunningPlan *running_plan, SioWriter *line, const char *rest)
{
    const char *text =
        arena_format(running_plan->planner->arena, "%.*s%s", (int)line->size, line->start, rest ? rest : "");
    sio_writer_release(line);
    return text;
}

/* As the node would, unless that takes its variables. */
static void put_sink_file(SioWriter *line, const char *uri)
{
    SioNode node = {0};
    SioComponent part = {.node = &node, .binding = uri};
    SioEndpoint endpoint;
    if (strstr(uri, "${") || sio_uri_split(uri).scheme.length > 0 || *uri == '-')
        return;
    sio_endpoint_parse(&endpoint, &part, SIO_USE_SINK);
    sio_endpoint_describe(&endpoint, &part);
    sio_endpoint_release(&endpoint);
    sio_write_text(line, sio_writer_text(&part.traits));
    sio_writer_release(&part.traits);
}

static void put_address(SioWriter *line, const char *uri)
{
    while (strncmp(uri, "./", 2) == 0)
        uri += 2;
    SioSlice address = sio_text_between(uri, sio_uri_end_of_label(sio_uri_split(uri)));
    if (!sio_text_equal(address, sio_text_of("-")) && !strchr(uri, '@'))
        sio_put_trait(line, SIO_TRAIT_ADDRESS, address);
}

const char *running_plan_describe(const RunningPlan *running_plan, size_t vertex)
{
    const Operator *op = running_plan_operator(running_plan, vertex);
    const VertexOutline *outline = &running_plan->outline.vertices[vertex];
    if (!op->endpoint && !outline->description)
        return NULL;
    SioWriter line = begin_description(outline->is_kept ? "operator" : operator_kind_name(op->kind),
                                       op->endpoint ? op->endpoint : outline->label);
    if (op->endpoint)
        put_address(&line, running_plan->deployment->uri_of[vertex]);
    else
        sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, outline->shape);
    if (op->kind == OPERATOR_SINK)
        put_sink_file(&line, running_plan->deployment->uri_of[vertex]);
    return end_description(running_plan, &line, outline->description);
}

const char *running_plan_describe_node(const RunningPlan *running_plan, size_t node)
{
    SioWriter line = begin_description("node", running_plan->deployment->nodes.items[node].name);
    sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, running_plan->outline.plan_hash);
    return end_description(running_plan, &line, NULL);
}

const char *running_plan_describe_channel(const RunningPlan *running_plan, const Channel *channel, size_t node)
{
    const DeployedNode *peer =
        &running_plan->deployment->nodes.items[node == channel->from ? channel->to : channel->from];
    SioWriter line = begin_description(node == channel->from ? "sender"
                                       : peer->fleet         ? "fleet"
                                                             : "receiver",
                                       peer->name);
    sio_put_trait(&line, SIO_TRAIT_STREAM, sio_text_of(running_plan->outline.vertices[channel->vertex].label));
    sio_put_hash_trait(&line, SIO_TRAIT_SHAPE, channel->shape);
    return end_description(running_plan, &line, channel->description);
}
