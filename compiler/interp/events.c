/* Runs operators on events in memory. */
#include "compiler/interp/stage.h"

typedef struct {
    Evaluator *evaluator;
    const Operator *stream;
    const Feed *feeds;
    size_t feed_count;
    EventList *result;
} Run;

static void collect(Stage *stage, Input *input, Event event)
{
    (void)input;
    vector_push(stage->heap->arena, (EventList *)stage->data, event);
}

static void feed(const Run *run, Stage *stage)
{
    for (size_t i = 0; i < run->feed_count; i++)
        for (size_t k = 0; run->feeds[i].stream == stage->op && k < run->feeds[i].events.count; k++) {
            Event event = run->feeds[i].events.items[k];
            value_retain(event.value);
            emit(stage, event);
        }
    emit_end(stage, (Moment){0});
}

static void run_events(void *data)
{
    static const Behaviour collector = {.value = collect, .tick = collect};
    const Run *run = data;
    const Operator *stream = run->stream, sink = {.kind = OPERATOR_SINK, .inputs = {&stream, 1, 1}}, *root = &sink;
    const Graph *graph = graph_from_sinks(run->evaluator->program, (OperatorList){&root, 1, 1});
    size_t count = graph->vertices.count;
    Stage *stages = stages_create(run->evaluator->heap.arena, graph);
    stages[count - 1].behaviour = &collector;
    stages[count - 1].data = run->result;
    stages_start(stages, count, run->evaluator, NULL);
    for (Stage *stage = stages; stage < stages + count; stage++)
        if (stage->op->kind == OPERATOR_SOURCE || stage->op->kind == OPERATOR_HOLE)
            feed(run, stage);
}

Failure interpret_events(Evaluator *evaluator, const Operator *stream, const Feed *feeds, size_t feed_count,
                         EventList *result)
{
    return evaluator_try(evaluator, run_events, &(Run){evaluator, stream, feeds, feed_count, result});
}
