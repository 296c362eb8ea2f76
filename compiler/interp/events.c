/* Runs operators on events in memory. */
#include "compiler/interp/stage.h"

typedef struct {
    Runner runner;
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

static void feed(Stage *stage, EventList events)
{
    vector_each (event, events) {
        value_retain(event->value);
        if (event->is_watermark)
            emit_watermark(stage, moment_at(event->time));
        else
            emit(stage, *event);
    }
}

static void run_events(void *data)
{
    static const Behaviour collector = {.value = collect, .tick = collect};
    Run *run = data;
    const Operator sink = {.kind = OPERATOR_SINK, .inputs = {&run->stream, 1, 1}};
    const Graph *graph = graph_from_stream(run->runner.arena, NULL, &sink);
    size_t count = graph->vertices.count;
    Stage *stages = stages_create(&run->runner, graph, NULL);
    stages[count - 1].behaviour = &collector;
    stages[count - 1].data = run->result;
    stages_start(stages, count);
    for (Stage *stage = stages; stage < stages + count; stage++) {
        for (size_t i = 0; i < run->feed_count; i++)
            if (run->feeds[i].stream == stage->op)
                feed(stage, run->feeds[i].events);
        if (stage->op->inputs.count == 0)
            emit_end(stage, stage->watermark);
    }
    stages_stop(stages, count);
}

Failure interpret_events(Evaluator *evaluator, const Operator *stream, const Feed *feeds, size_t feed_count,
                         EventList *result)
{
    Run run = {{.evaluator = evaluator, .arena = arena_create()}, stream, feeds, feed_count, result};
    Failure failure = evaluator_try(evaluator, run_events, &run);
    vector_each (value, run.runner.owned)
        value_release(&evaluator->heap, *value);
    arena_destroy(run.runner.arena);
    return failure;
}
