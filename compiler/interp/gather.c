#include "compiler/interp/gather.h"

#include <string.h>

#include "compiler/core/sequence.h"
#include "runtime/event_time/gather_clock.h"

/* A stage's `data`. The rule checker's stages have none, and their clock stands still. */
typedef struct {
    Interpreter *interpreter;
    Stage *stage;
    SioInput *clock;
    const char **tags; /* For each input. */
    size_t open_count;
    Moment moment; /* Of the watermark or the end in hand. */
} Gatherer;

static void gather_value(Stage *stage, Input *input, Event event)
{
    const Gatherer *gatherer = stage->data;
    const char *tag = gatherer ? gatherer->tags[input - stage->inputs] : LONE_TAG;
    emit_value(stage, moment_at(gatherer ? sio_gather_time(gatherer->clock) : 0),
               value_pair(stage->heap, sequence_from_bytes(stage->heap, tag, strlen(tag)), event.value));
}

static void gather_end(Stage *stage, Input *input)
{
    (void)input;
    Gatherer *gatherer = stage->data;
    if (!gatherer) {
        emit_end(stage, moment_at(0));
    } else if (--gatherer->open_count == 0) {
        sio_gather_end(gatherer->clock);
        emit_end(stage, moment_at(sio_gather_time(gatherer->clock)));
    }
}

const Behaviour gather_behaviour = {
    .value = gather_value, .tick = drop_event, .watermark = drop_watermark, .end = gather_end};

static void deliver_watermark(void *data)
{
    const Gatherer *gatherer = data;
    emit_watermark(gatherer->stage, gatherer->moment);
}

static void on_watermark(void *data, int64_t time)
{
    Gatherer *gatherer = data;
    gatherer->moment = moment_at(time);
    interpreter_try(gatherer->interpreter, deliver_watermark, gatherer);
}

static void on_jump(void *data, int64_t from, int64_t to)
{
    const Gatherer *gatherer = data;
    interpreter_jump(gatherer->interpreter, gatherer->stage, from, to);
}

void interpreter_add_gather(Interpreter *interpreter, size_t vertex, const char *const *instance_of)
{
    Arena *arena = interpreter->runner.arena;
    IndexList inputs = interpreter->graph->vertices.items[vertex].inputs;
    Stage *stage = &interpreter->stages[vertex];
    Gatherer *gatherer = stage->data = arena_new(arena, Gatherer);
    *gatherer = (Gatherer){interpreter, stage, sio_gather_create(interpreter->runner.node, "gather", gatherer),
                           arena_array(arena, const char *, inputs.count), .open_count = inputs.count};
    for (size_t i = 0; i < inputs.count; i++)
        gatherer->tags[i] = instance_of[inputs.items[i]] ? instance_of[inputs.items[i]] : LONE_TAG;
    sio_input_on_watermark(gatherer->clock, on_watermark);
    sio_input_on_jump(gatherer->clock, on_jump);
}
