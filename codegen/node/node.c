#include "codegen/node/node.h"

#include <string.h>

#include "codegen/ir/instance.h"
#include "codegen/ir/structs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return hash_bytes(hash, name, strlen(name));
}

/* Sizes and durations, which a parameter may have given. */
static uint64_t hash_sizes(uint64_t hash, const Operator *op)
{
    ExprList terms = operator_operands(op);
    vector_each (term, terms)
        if ((*term)->kind == EXPR_INT || (*term)->kind == EXPR_FLOAT)
            hash = hash_number(hash, (uint64_t)(*term)->integer);
    if (operator_maker(op) == PRIMITIVE_CALENDAR)
        hash = hash_name(hash_number(hash, terms.items[0]->construct.tag), terms.items[1]->text.bytes);
    for (size_t i = 0; op->inner && i < op->inner->vertices.count; i++)
        hash = hash_sizes(hash, op->inner->vertices.items[i].op);
    return hash;
}

/* A checkpoint with this hash is of the very same program. For one of version 1 or 2 nothing else shows that, so it
 * must always be made in this way. */
static int64_t hash_plan(const Node *node)
{
    uint64_t hash = program_text_hash(node->lowering->program);
    for (size_t index = 0; index < node->deployment->graph->vertices.count; index++) {
        const Vertex *vertex = &node->deployment->graph->vertices.items[index];
        hash = hash_name(hash_name(hash, placed_at(node, index)->name), operator_kind_name(vertex->op->kind));
        hash = hash_name(hash, node->deployment->nodes.items[node->deployment->node_of[index]].name);
        hash = hash_number(hash, type_hash(node->lowering->program, vertex->op->type->canonical));
        hash = hash_sizes(hash, vertex->op);
        vector_each (input, vertex->inputs)
            hash = hash_number(hash, *input);
    }
    return (int64_t)hash;
}

/* Everything that takes events, so that it is there when the inputs are lowered. */
static void declare_takers(Node *node, size_t vertex)
{
    OperatorKind kind = vertex_at(node, vertex)->op->kind;
    if (kind == OPERATOR_SINK)
        sink_declare(node, vertex);
    else if (kind == OPERATOR_GATHER)
        gather_declare(node, vertex);
    else if (kind != OPERATOR_SOURCE)
        state_declare(node, vertex);
    vector_each (consumer, vertex_at(node, vertex)->consumers)
        if (!runs_here(node, *consumer))
            link_declare_sender(node, vertex, node->deployment->node_of[*consumer]);
}

static bool is_received(const Node *node, size_t vertex)
{
    vector_each (consumer, vertex_at(node, vertex)->consumers)
        if (runs_here(node, *consumer))
            return !runs_here(node, vertex);
    return false;
}

static void declare_input(Node *node, IrBlock *start, size_t vertex)
{
    PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = vertex_at(node, vertex)->op;
    if (is_received(node, vertex))
        link_declare_receiver(node, vertex);
    else if (runs_here(node, vertex) && op->kind == OPERATOR_SOURCE)
        source_declare(node, vertex);
    else if (runs_here(node, vertex))
        stream_end_if_empty(node, start, vertex);
    if (!placed->input)
        return;
    placed->input = ir_let(node->main, "input", placed->input);
    ir_perform(node->main, "sio_input_on_watermark",
               IR_LIST(placed->input, callback_for(node, vertex, SIGNAL_WATERMARK)));
    ir_perform(node->main, "sio_input_on_end", IR_LIST(placed->input, callback_for(node, vertex, SIGNAL_END)));
    ir_perform(node->main, "sio_input_on_jump",
               IR_LIST(placed->input, clock_event_callback(node, vertex, CLOCK_EVENT_JUMP)));
    if (is_received(node, vertex) && placed->clock.feeds_timeout)
        ir_perform(node->main, "sio_input_on_silence",
                   IR_LIST(placed->input, clock_event_callback(node, vertex, CLOCK_EVENT_SILENCE)));
    if (placed->clock.feeds_timed)
        ir_perform(node->main, "sio_input_has_event_times", IR_LIST(placed->input));
    flow_declare(node, vertex);
    deadlines_declare(node, vertex);
}

static IrFunction *start_hook(Ir *ir, const char *name)
{
    IrFunction *hook = ir_function(name, ir_scalar(ir, IR_VOID));
    ir_make_callback(hook);
    return hook;
}

static void declare_all(Node *node)
{
    Lowering *lowering = node->lowering;
    size_t count = node->deployment->graph->vertices.count;
    IrFunction *start = start_hook(lowering->ir, "node_start"), *finish = start_hook(lowering->ir, "node_finish");
    taps_declare(node);
    connectors_declare(node);
    parameters_declare(node);
    IrExprList program = IR_LIST(node->handle, ir_int(lowering->ir, hash_plan(node)));
    const IrExpr *create = ir_runtime(ir_handle(lowering->ir, "SioState"), "sio_state_create", program);
    node->state = ir_global("this_state", create->type, NULL);
    ir_assign(node->main, node->state, create);
    if (node->deployment->links.count > 0 || node->deployment->may_change)
        ir_perform(node->main, "sio_drain_create",
                   IR_LIST(node->handle, ir_bool(lowering->ir, node->deployment->saves_only_to_change)));
    ir_perform(node->main, "sio_metrics_create", IR_LIST(node->handle));
    probes_declare(node, start->body, finish->body);
    counts_declare(node);
    for (size_t vertex = 0; vertex < count; vertex++)
        if (runs_here(node, vertex))
            declare_takers(node, vertex);
    for (size_t vertex = 0; vertex < count; vertex++)
        if (runs_here(node, vertex) && has_state(node, vertex)) {
            state_start(node, start->body, vertex);
            state_release(node, finish->body, vertex);
        }
    for (size_t vertex = 0; vertex < node->operators.count; vertex++) {
        event_time_connect(node, vertex);
        merge_connect(node, vertex);
    }
    for (size_t vertex = 0; vertex < count; vertex++)
        declare_input(node, start->body, vertex);
    flow_describe_links(node);
    tables_declare(node);
    for (size_t vertex = 0; vertex < count; vertex++)
        checkpoints_declare(node, vertex);
    vector_each (kept, lowering->kept)
        count_release(lowering, finish->body, kept->type, kept->place);
    ir_perform(node->main, "sio_node_around",
               IR_LIST(node->handle, ir_function_address(start), ir_function_address(finish), lowering->ir->context));
}

/* A process has one instance, which the system hosts. */
static IrFunction *make_main(Lowering *lowering, const IrFunction *declare)
{
    Ir *ir = lowering->ir;
    IrFunction *main = ir_function("main", ir_scalar(ir, IR_TAG));
    const IrExpr *argc = ir_parameter(main, "argc", main->result);
    const IrExpr *argv = ir_parameter(main, "argv", ir_pointer(ir_pointer(ir_scalar(ir, IR_CHAR))));
    const IrExpr *instance = ir_let(
        main->body, "instance", ir_runtime(ir_handle(ir, "SioInstance"), "sio_system_instance_create", IR_NO_OPERANDS));
    IrExprList arguments = IR_LIST(ir_call(declare, IR_LIST(instance)), ir_cast(ir_scalar(ir, IR_INT), argc), argv);
    const IrExpr *status = ir_let(main->body, "status", ask(lowering, IR_INT, "sio_node_run", arguments));
    ir_perform(main->body, "sio_instance_destroy", IR_LIST(instance));
    ir_return(main->body, ir_cast(main->result, status));
    return main;
}

IrFunction *node_begin(Program *program, Node *node)
{
    node->lowering = lowering_create(program, stream_lower_effect, node);
    Ir *ir = node->lowering->ir;
    vector_each (vertex, node->deployment->graph->vertices)
        layout_of(node->lowering, vertex->op->type); /* First, so that the user's names for types stick. */
    place_operators(node);
    IrFunction *declare =
        ir_function("declare_node", node->embedding ? ir_scalar(ir, IR_VOID) : ir_handle(ir, "SioNode"));
    ir_parameter(declare, "instance", ir_handle(ir, "SioInstance"));
    node->main = declare->body;
    return declare;
}

static const Ir *lower_node(Program *program, Node *node, bool splits_structs)
{
    const Deployment *deployment = node->deployment;
    IrFunction *declare = node_begin(program, node);
    Ir *ir = node->lowering->ir;
    declare->comment =
        "Gives an instance the program's state, and makes a node of it. A host of your own may start here.";
    node->handle = ir_global("this_node", ir_handle(ir, "SioNode"), NULL);
    ir_assign(node->main, node->handle,
              ir_runtime(node->handle->type, "sio_node_create",
                         IR_LIST(ir_string(ir, deployment->nodes.items[node->index].name))));
    declare_all(node);
    ir_return(node->main, node->handle);
    ir->main = make_main(node->lowering, declare);
    vector_push(ir->arena, &ir->roots, ir->main);
    ir_pass_by_pointer(ir);
    if (splits_structs)
        ir_copy_by_member(ir);
    ir_move_into_instance(ir, declare);
    return ir;
}

const Ir *node_lower(Program *program, const Deployment *deployment, size_t index, bool splits_structs)
{
    return lower_node(program, &(Node){.deployment = deployment, .index = index}, splits_structs);
}

NodeSurvey node_survey(Program *program, const Deployment *deployment, size_t index)
{
    Node node = {.deployment = deployment, .index = index};
    lower_node(program, &node, false);
    return node.survey;
}

static void outline_channels(Node *node, size_t vertex, Outline *outline)
{
    size_t first = outline->channels.count;
    vector_each (consumer, vertex_at(node, vertex)->consumers) {
        size_t to = placed_at(node, *consumer)->node;
        bool is_known = to == node->index;
        for (size_t i = first; i < outline->channels.count; i++)
            is_known |= outline->channels.items[i].to == to;
        if (!is_known)
            vector_push(node->lowering->arena, &outline->channels,
                        {vertex, node->index, to, link_shape(node, vertex), describe_link(node, vertex, to)});
    }
}

static void outline_vertex(Node *node, size_t vertex, Outline *outline)
{
    OperatorKind kind = vertex_at(node, vertex)->op->kind;
    if (has_state(node, vertex))
        state_declare(node, vertex);
    outline->vertices[vertex] = checkpoints_outline(node, vertex);
    if (kind == OPERATOR_SINK || kind == OPERATOR_GATHER)
        outline->vertices[vertex].description =
            (kind == OPERATOR_SINK ? describe_sink : describe_operator)(node, vertex);
    outline_channels(node, vertex, outline);
}

Outline node_outline(Program *program, const Deployment *deployment)
{
    size_t count = deployment->graph->vertices.count;
    Outline outline = {.vertices = arena_array(program->context->arena, VertexOutline, count)};
    for (size_t index = 0; index < deployment->nodes.count; index++) {
        Node node = {.deployment = deployment, .index = index};
        node.lowering = lowering_create(program, stream_lower_effect, &node);
        place_operators(&node);
        outline.plan_hash = (uint64_t)hash_plan(&node);
        for (size_t vertex = 0; vertex < count; vertex++)
            if (runs_here(&node, vertex))
                outline_vertex(&node, vertex, &outline);
    }
    return outline;
}
