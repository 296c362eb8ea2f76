#include "compiler/infer/replay.h"

#include "compiler/interp/endpoints.h"
#include "runtime/endpoint/framing.h"
#include "runtime/main/loop.h"
#include "runtime/posix/host.h"

SioNode *replay_create_node(SioInstance *instance)
{
    SioNode *node = sio_node_create(instance, "main");
    interpreter_add_connectors(node);
    return node;
}

static void log_nothing(void *context, const char *line)
{
    (void)context;
    (void)line;
}

SioSource *replay_open(const Sample *sample, const char *options, void *context, bool reports_rows)
{
    SioInstance *instance = sio_system_instance_create();
    if (!reports_rows)
        instance->host.log = log_nothing;
    /* The sample has lost the lines that the user skips, and has been decoded. */
    Arena *arena = sample->arena;
    const char *uri = uri_with_option(arena, uri_dropping(arena, sample->uri, "skip "), options);
    return sio_source_create(replay_create_node(instance), "sample", uri_dropping(arena, uri, "encoding "), context);
}

size_t replay_run(SioSource *source, const Sample *sample)
{
    sio_take_step(source->input.component.node, SIO_STEP_CONFIGURE);
    source->input.origin = sample->origin;
    source->spelling.survey = NULL;
    vector_each (message, sample->messages)
        if (!sio_source_has_failed(source))
            source->connection->handler->take(source,
                                              &(SioMessage){.topic = message->topic, .payload = message->payload});
    if (sample->messages.count == 0 && !sio_source_has_failed(source)) {
        sio_write_literal(&source->text, sample->text.bytes, sample->text.size);
        sio_source_deliver(source, sample->text.size, !sample->ends_mid_row);
    }
    return source->input.rejected ? (size_t)source->input.rejected : sio_source_has_failed(source);
}

void replay_close(SioSource *source)
{
    SioNode *node = source->input.component.node;
    SioInstance *instance = node->instance;
    sio_take_step(node, SIO_STEP_CLOSE);
    sio_node_destroy(node);
    sio_instance_destroy(instance);
}
