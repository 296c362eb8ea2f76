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
} Gathering;

static void gather_value(Stage *stage, Input *input, Event event)
{
    const Gathering *gathering = stage->data;
    const char *tag = gathering ? gathering->tags[input - stage->inputs] : LONE_TAG;
    emit_value(stage, moment_at(gathering ? sio_gather_time(gathering->clock) : 0),
               value_pair(stage->heap, sequence_from_bytes(stage->heap, tag, strlen(tag)), event.value));
}

static void gather_end(Stage *stage, Input *input)
{
    (void)input;
    Gathering *gathering = stage->data;
    if (!gathering) {
        emit_end(stage, moment_at(0));
    } else if (--gathering->open_count == 0) {
        sio_gather_end(gathering->clock);
        emit_end(stage, moment_at(sio_gather_time(gathering->clock)));
    }
}

const Behaviour gather_behaviour = {
    .value = gather_value, .tick = drop_event, .watermark = drop_watermark, .end = gather_end};

static void deliver_watermark(void *data)
{
    const Gathering *gathering = data;
    emit_watermark(gathering->stage, gathering->moment);
}

static void on_watermark(void *data, int64_t time)
{
    Gathering *gathering = data;
    gathering->moment = moment_at(time);
    interpreter_try(gathering->interpreter, deliver_watermark, gathering);
}

static void on_jump(void *data, int64_t from, int64_t to)
{
    const Gathering *gathering = data;
    interpreter_jump(gathering->interpreter, gathering->stage, from, to);
}

void interpreter_add_gather(Interpreter *interpreter, size_t vertex, const char *const *instance_of)
{
    Arena *arena = interpreter->runner.arena;
    IndexList inputs = interpreter->graph->vertices.items[vertex].inputs;
    Stage *stage = &interpreter->stages[vertex];
    Gathering *gathering = stage->data = arena_new(arena, Gathering);
    *gathering = (Gathering){interpreter, stage, sio_gather_create(interpreter->runner.node, "gather", gathering),
                             arena_array(arena, const char *, inputs.count), .open_count = inputs.count};
    for (size_t i = 0; i < inputs.count; i++)
        gathering->tags[i] = instance_of[inputs.items[i]] ? instance_of[inputs.items[i]] : LONE_TAG;
    sio_input_on_watermark(gathering->clock, on_watermark);
    sio_input_on_jump(gathering->clock, on_jump);
}
