#include "compiler/catalog/fleet.h"

#include <string.h>

#include "runtime/node/device_id.h"

static const NodeSpec *find_fleet(const Catalog *catalog, const char *name)
{
    vector_each (node, catalog->nodes)
        if (node->fleet > 0 && strcmp(node->name, name) == 0)
            return node;
    return NULL;
}

static const NodeSpec *pinned_fleet(const Catalog *catalog, const Bindings *bindings, const Operator *op)
{
    const Estimate *estimate = op->kind == OPERATOR_SOURCE ? binding_estimate(bindings, op->origin) : NULL;
    return estimate && estimate->node ? find_fleet(catalog, estimate->node->text) : NULL;
}

/* Gives a fleet all that is joined to this vertex, up and down, as far as each streamGather. */
static void spread(Program *program, const Graph *graph, size_t first, const NodeSpec **fleet_of)
{
    IndexList pending = {0};
    vector_push(program->context->arena, &pending, first);
    while (pending.count > 0) {
        const Vertex *vertex = &graph->vertices.items[pending.items[--pending.count]];
        const IndexList sides[] = {vertex->consumers, vertex->inputs};
        for (size_t side = 0; side < COUNT_OF(sides); side++)
            vector_each (next, sides[side])
                if (!fleet_of[*next] && graph->vertices.items[*next].op->kind != OPERATOR_GATHER) {
                    fleet_of[*next] = fleet_of[first];
                    vector_push(program->context->arena, &pending, *next);
                }
    }
}

static void refuse_meeting(Program *program, const Operator *op, const char *first, const char *second)
{
    Diagnostic *error =
        report_error(program->context, op->origin->span, "`%s` joins a stream of each device of `%s` to %s",
                     op->origin->name, first, second);
    report_hint(program->context, error, "bring the devices' values together with `streamGather` first");
}

static void check_inputs(Program *program, const Graph *graph, size_t index, const NodeSpec **fleet_of)
{
    const Vertex *vertex = &graph->vertices.items[index];
    vector_each (input, vertex->inputs)
        if (fleet_of[index] && !fleet_of[*input])
            refuse_meeting(program, vertex->op, fleet_of[index]->name, "one that has been gathered");
}

void fleets_bind(Program *program, const Graph *graph, const Catalog *catalog, Bindings *bindings)
{
    Context *context = program->context;
    const NodeSpec **fleet_of = arena_array(context->arena, const NodeSpec *, graph->vertices.count);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Operator *op = graph->vertices.items[index].op;
        const NodeSpec *fleet = pinned_fleet(catalog, bindings, op);
        if (fleet && fleet_of[index] && fleet_of[index] != fleet)
            refuse_meeting(program, op, fleet->name,
                           arena_format(context->arena, "one of `%s`", fleet_of[index]->name));
        if (fleet && !fleet_of[index]) {
            fleet_of[index] = fleet;
            spread(program, graph, index, fleet_of);
        }
    }
    Table used = {0};
    for (size_t index = 0; index < graph->vertices.count; index++) {
        check_inputs(program, graph, index, fleet_of);
        if (fleet_of[index]) {
            table_put_pointer(context->arena, &bindings->fleets, graph->vertices.items[index].op->origin,
                              fleet_of[index]);
            table_put_pointer(context->arena, &used, fleet_of[index], fleet_of[index]);
        }
    }
    vector_each (node, catalog->nodes)
        if (node->fleet > 0 && !table_get_pointer(&used, node))
            report_hint(context, report_warning(context, node->span, "nothing runs on the fleet `%s`", node->name),
                        "give the source that its devices read `node: %s`", node->name);
}

static const char *instance_id(const char *argument)
{
    const char *equals = strchr(argument, '=');
    return equals ? equals + 1 : argument;
}

static bool is_for(const NodeSpec *node, const char *argument)
{
    size_t size = (size_t)(instance_id(argument) - argument);
    return node->fleet > 0 &&
           (size == 0 || (size == strlen(node->name) + 1 && !memcmp(argument, node->name, size - 1)));
}

void fleets_check_instances(Context *context, const Catalog *catalog, StringList instances)
{
    vector_each (argument, instances) {
        const char *id = instance_id(*argument);
        bool has_fleet = false;
        vector_each (node, catalog->nodes)
            has_fleet |= is_for(node, *argument);
        if (!has_fleet)
            report_error(context, (Span){0}, "`--instance %s` is for no fleet of the catalog", *argument);
        else if (!sio_is_device_id(id, strlen(id)))
            report_error(context, (Span){0}, "--instance cannot be `%s`; use " SIO_DEVICE_ID_RULE, id);
    }
}

StringList fleet_instances(Arena *arena, const NodeSpec *node, StringList instances)
{
    StringList names = {0};
    Table seen = {0};
    vector_each (argument, instances) {
        const char *id = instance_id(*argument);
        if (is_for(node, *argument) && !table_get(&seen, id, strlen(id))) {
            table_put(arena, &seen, id, strlen(id), id);
            vector_push(arena, &names, id);
        }
    }
    /* A node's name may be too long for a number to fit, or start with `_`. */
    const char *stem = sio_is_device_id(node->name, strlen(node->name)) ? node->name : "device";
    size_t count = names.count > 0 ? 0 : (size_t)fmin(node->fleet, UNNAMED_DEVICE_LIMIT);
    for (size_t number = 1; number <= count; number++)
        vector_push(arena, &names, arena_format(arena, "%.*s%zu", SIO_LONGEST_DEVICE_ID - 4, stem, number));
    return names;
}

void fleet_check_count(Context *context, const DeployedNode *node, StringList instances)
{
    if (instances.count == 0 && node->instances.count < node->fleet)
        report_hint(context,
                    report_warning(context, (Span){0}, "only the first %zu of the %zu devices of `%s` are provided for",
                                   node->instances.count, node->fleet, node->name),
                    "name those that you want with `--instance ID`");
}
