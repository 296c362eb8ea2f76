#include "runtime/event_time/gather_clock.h"

#include "runtime/core/arithmetic.h"
#include "runtime/node/arrival_clock.h"

typedef struct {
    SioInput input;
    int64_t time, read_at; /* The clock is read once in a turn of the loop. */
} SioGather;

SIO_API int64_t sio_gather_time(SioInput *gather)
{
    SioGather *clock = (SioGather *)gather;
    SioNode *node = gather->component.node;
    if (SIO_UNLIKELY(clock->read_at != sio_stream_now(node))) {
        clock->read_at = sio_stream_now(node);
        clock->time = sio_arrival_now(node);
        /* A value may bring a nearer deadline. */
        gather->component.deadline =
            sio_int_least(gather->component.deadline, sio_stream_now(node) + SIO_WATERMARK_INTERVAL);
    }
    return clock->time;
}

SIO_API void sio_gather_end(SioInput *gather)
{
    sio_input_end(gather, true, sio_gather_time(gather));
}

static void sio_gather_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    sio_input_keep_time(component->input, sio_gather_time(component->input));
}

/* Times go on from the last, even if the machine has lost the time of day. */
static void sio_gather_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioGather *clock = (SioGather *)component;
    sio_keep_input(snapshot, component->input);
    SIO_KEEP(snapshot, clock->time);
    if (snapshot->is_restoring) {
        sio_arrival_recall(component->node, clock->time);
        clock->read_at = 0;
    }
}

SIO_API SioInput *sio_gather_create(SioNode *node, const char *name, void *context)
{
    static const SioComponentKind kind = {
        .role = "gather", .act = sio_gather_act, .keep = SIO_IF(STATE, sio_gather_keep)};
    SioInput *input = sio_node_add_input(node, sizeof(SioGather), &kind, name, NULL, context);
    input->component.is_needed = false; /* Its feeders keep the node running. */
    input->component.deadline = 0;
    input->has_arrival_times = node->depends_on_timing = true;
    return input;
}
