#include "compiler/adapt/edition.h"

static void add_channel(Edition *edition, Channel channel)
{
    vector_each (known, edition->channels)
        if (known->vertex == channel.vertex && known->to == channel.to)
            return;
    if (channel.from != channel.to)
        vector_push(edition->planner->arena, &edition->channels, channel);
}

const Edition *edition_make(Planner *planner, const Plan *plan)
{
    Edition *edition = arena_new(planner->arena, Edition);
    *edition = (Edition){planner, plan, .blueprint = blueprint_make(planner->program, planner->model, plan)};
    const Deployment *deployment = edition->deployment = planner_deploy(planner, edition->blueprint);
    edition->outline = node_outline(planner->program, deployment);
    for (size_t vertex = 0; vertex < edition_size(edition); vertex++)
        vector_each (consumer, deployment->graph->vertices.items[vertex].consumers)
            add_channel(edition, (Channel){vertex, deployment->node_of[vertex], deployment->node_of[*consumer]});
    return edition;
}
