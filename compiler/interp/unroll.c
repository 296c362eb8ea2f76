/* Makes a copy of a fleet's operators for each device. */
#include <string.h>

#include "compiler/graph/uri.h"
#include "compiler/interp/gather.h"

typedef struct {
    const char *uri, *instance;
} Copy;

typedef struct {
    Program *program;
    const Deployment *deployment;
    OperatorList *copies; /* For each vertex: one, or one for each device. */
    Table notes;          /* From each of those to its Copy. */
    Table devices;        /* By instance. */
    BoundList outsides;
} Unroller;

typedef struct {
    Unroller *unroller;
    const char *instance;
    Table own; /* From each Global to the device's copy, and from each Outside to the device's name for it. */
} Device;

static bool names_instance(const Outside *outside)
{
    return outside->text && strstr(outside->text, INSTANCE_VARIABLE);
}

/* No name in a program has an `=`. */
static const char *own_name(Device *device, const Outside *outside)
{
    Arena *arena = device->unroller->program->context->arena;
    const char *name = table_get_pointer(&device->own, outside);
    if (name)
        return name;
    name = arena_format(arena, "%s=%s", outside->name, device->instance);
    table_put_pointer(arena, &device->own, outside, name);
    vector_push(arena, &device->unroller->outsides,
                (Bound){outside, name, uri_for_instance(arena, outside->text, device->instance)});
    return name;
}

static const Expr *own_term(void *data, const Expr *term);

/* The evaluator works out each constant once, so a device needs constants of its own. */
static Global *own_global(Device *device, Global *global)
{
    Program *program = device->unroller->program;
    Global *copy = table_get_pointer(&device->own, global);
    if (copy)
        return copy;
    const Expr *body = global_body(program, global);
    copy = arena_copy(program->context->arena, global, sizeof *global);
    table_put_pointer(program->context->arena, &device->own, global, copy);
    copy->body = own_term(device, body);
    return copy;
}

static const Expr *own_term(void *data, const Expr *term)
{
    Device *device = data;
    Program *program = device->unroller->program;
    if (term->kind == EXPR_GLOBAL && !term->global->is_library) {
        Expr copy = *term;
        copy.global = own_global(device, term->global);
        return expr_make(program, copy);
    }
    term = expr_map(program, term, own_term, device);
    const Outside *outside = outside_of_term(program, term);
    if (!outside || !names_instance(outside))
        return term;
    ExprList operands = expr_list_of(program, term->primitive.operands.items, term->primitive.operands.count);
    const char *name = own_name(device, outside);
    operands.items[0] = expr_text(program, term->span, name, strlen(name));
    return expr_primitive(program, term->span, term->type, term->primitive.operation, operands);
}

/* Makes a copy of an operator read the device's tables and parameters. */
static void make_own(Device *device, Operator *op)
{
    Program *program = device->unroller->program;
    Arena *arena = program->context->arena;
    op->arguments = expr_list_of(program, op->arguments.items, op->arguments.count);
    vector_each (argument, op->arguments)
        *argument = own_term(device, *argument);
    if (!op->inner)
        return;
    Graph *inner = arena_copy(arena, op->inner, sizeof *inner);
    inner->vertices.items = arena_copy(arena, inner->vertices.items, inner->vertices.count * sizeof(Vertex));
    vector_each (vertex, inner->vertices) {
        Operator *copy = arena_copy(arena, vertex->op, sizeof *copy);
        make_own(device, copy);
        vertex->op = copy;
    }
    op->inner = inner;
}

static Device *device_named(Unroller *unroller, const char *instance)
{
    Arena *arena = unroller->program->context->arena;
    Device *device = table_get(&unroller->devices, instance, strlen(instance));
    if (!device) {
        device = arena_copy(arena, &(Device){unroller, instance, .own = {0}}, sizeof *device);
        table_put(arena, &unroller->devices, instance, strlen(instance), device);
    }
    return device;
}

static bool differs_by_device(Program *program, const Operator *op)
{
    OutsideList outsides = outsides_read_by(program, op);
    vector_each (outside, outsides)
        if (names_instance(*outside))
            return true;
    return false;
}

static void add_copy(Unroller *unroller, size_t index, size_t device, const char *instance)
{
    Arena *arena = unroller->program->context->arena;
    const Vertex *vertex = &unroller->deployment->graph->vertices.items[index];
    Operator op = *vertex->op;
    op.inputs = (OperatorList){0};
    vector_each (input, vertex->inputs)
        vector_each (copy, unroller->copies[*input])
            if (!instance || copy == &unroller->copies[*input].items[device])
                vector_push(arena, &op.inputs, *copy);
    if (instance && differs_by_device(unroller->program, &op))
        make_own(device_named(unroller, instance), &op);
    const char *uri = unroller->deployment->uri_of[index];
    Copy note = {uri && instance ? uri_for_instance(arena, uri, instance) : uri, instance};
    vector_push(arena, &unroller->copies[index], arena_copy(arena, &op, sizeof op));
    table_put_pointer(arena, &unroller->notes, vector_last(unroller->copies[index]),
                      arena_copy(arena, &note, sizeof note));
}

/* Those that keep their own names, but for any that only devices read, each its own. */
static void add_shared_outsides(Unroller *unroller, const Graph *unrolled)
{
    Program *program = unroller->program;
    Table read = {0};
    vector_each (vertex, unrolled->vertices) {
        OutsideList outsides = outsides_read_by(program, vertex->op);
        vector_each (outside, outsides)
            table_put_pointer(program->context->arena, &read, *outside, *outside);
    }
    vector_each (outside, program->outsides)
        if (!names_instance(*outside) || table_get_pointer(&read, *outside))
            vector_push(program->context->arena, &unroller->outsides,
                        (Bound){*outside, (*outside)->name, (*outside)->text});
}

Unrolled fleets_unroll(Program *program, const Deployment *deployment)
{
    Arena *arena = program->context->arena;
    const Graph *graph = deployment->graph;
    Unroller unroller = {program, deployment, .copies = arena_array(arena, OperatorList, graph->vertices.count)};
    OperatorList sinks = {0};
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const DeployedNode *node = &deployment->nodes.items[deployment->node_of[index]];
        for (size_t device = 0; device < deployed_copies(node); device++) {
            add_copy(&unroller, index, device, deployed_instance(node, device));
            if (graph->vertices.items[index].op->kind == OPERATOR_SINK)
                vector_push(arena, &sinks, vector_last(unroller.copies[index]));
        }
    }
    graph = graph_from_sinks(program, sinks);
    add_shared_outsides(&unroller, graph);
    Unrolled unrolled = {graph, arena_array(arena, const char *, graph->vertices.count),
                         arena_array(arena, const char *, graph->vertices.count), unroller.outsides};
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Copy *note = table_get_pointer(&unroller.notes, graph->vertices.items[index].op);
        unrolled.uri_of[index] = note->uri;
        unrolled.instance_of[index] = note->instance;
    }
    return unrolled;
}
