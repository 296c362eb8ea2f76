/* Runs a graph as a node of the runtime. */
#include "compiler/interp/foreign.h"
#include "compiler/interp/gather.h"
#include "runtime/main/run.h"
#include "runtime/posix/host.h"

void interpreter_try(Interpreter *interpreter, void (*work)(void *data), void *data)
{
    if (!interpreter->runner.evaluator) { /* Only now, since it belongs to the thread that runs the node. */
        interpreter->runner.evaluator = evaluator_create(interpreter->program);
        interpreter->runner.evaluator->reach = interpreter_reach;
        interpreter->runner.evaluator->wire_data = interpreter;
    }
    Failure failure = interpreter->has_failed ? FAILURE_NONE : evaluator_try(interpreter->runner.evaluator, work, data);
    if (!failure)
        return;
    interpreter->has_failed = true;
    sio_node_stop(interpreter->runner.node,
                  arena_format(interpreter->runner.arena, "the program %s", failure_describe(failure)));
}

FeederList interpreter_feeders(const Interpreter *interpreter, size_t vertex)
{
    FeederList feeders = {0};
    bool *is_upstream = arena_array(interpreter->runner.arena, bool, vertex + 1);
    is_upstream[vertex] = true;
    for (size_t index = vertex + 1; index-- > 0;) {
        vector_each (input, interpreter->graph->vertices.items[index].inputs)
            is_upstream[*input] |= is_upstream[index];
        if (is_upstream[index] && interpreter->inputs[index])
            vector_push(interpreter->runner.arena, &feeders, interpreter->inputs[index]);
    }
    return feeders;
}

typedef struct {
    Stage *stage;
    ClockEvent clock_event;
} Jump;

static void deliver_jump(void *data)
{
    emit_clock_event(((Jump *)data)->stage, ((Jump *)data)->clock_event);
}

void interpreter_jump(Interpreter *interpreter, Stage *stage, int64_t from, int64_t to)
{
    interpreter_try(interpreter, deliver_jump, &(Jump){stage, {true, from, to}});
}

static void start_stages(void *data)
{
    Interpreter *interpreter = data;
    stages_start(interpreter->stages, interpreter->graph->vertices.count);
}

static void start(void *data)
{
    interpreter_try(data, start_stages, data);
}

void interpreter_start(Interpreter *interpreter, Program *program, const Graph *graph, SioNode *node)
{
    Arena *arena = program->context->arena;
    *interpreter = (Interpreter){program, graph, .runner = {.arena = arena, .node = node}};
    interpreter->inputs = arena_array(arena, SioInput *, graph->vertices.count);
    interpreter->clocks = clock_facts(arena, graph, false);
    interpreter->stages = stages_create(&interpreter->runner, graph, NULL);
}

int interpret_node(Program *program, const Deployment *deployment, void *library)
{
    Unrolled unrolled = fleets_unroll(program, deployment);
    const Graph *graph = unrolled.graph;
    const char **uri_of = unrolled.uri_of;
    Interpreter interpreter;
    interpreter_start(&interpreter, program, graph, sio_node_create(sio_process_instance(), "main"));
    interpreter.library = library;
    interpreter_add_taps(&interpreter, deployment);
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        OperatorKind kind = graph->vertices.items[vertex].op->kind;
        foreign_add_driver(&interpreter, vertex, uri_of[vertex]);
        if (kind == OPERATOR_GATHER)
            interpreter_add_gather(&interpreter, vertex, unrolled.instance_of);
        if (operator_is_endpoint(graph->vertices.items[vertex].op))
            (kind == OPERATOR_SOURCE ? interpreter_add_source : interpreter_add_sink)(
                &interpreter, vertex, uri_of[vertex] ? uri_of[vertex] : "-");
        interpreter_add_live(&interpreter, vertex);
    }
    interpreter_add_outside(&interpreter, unrolled.outsides);
    sio_node_around(interpreter.runner.node, start, NULL, &interpreter);
    return (int)sio_node_run(interpreter.runner.node, 1, (char *[]){"sio", NULL});
}
