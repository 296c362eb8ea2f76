#include "runtime/gather.h"

#include "runtime/arrival.h"

#define SIO_GATHER_MARK_INTERVAL (20 * SIO_MILLISECOND)

typedef struct {
    SioInput input;
    int64_t time, read_at; /* The clock is read once in a turn of the loop. */
} SioGather;

SIO_API int64_t sio_gather_time(SioInput *gather)
{
    SioGather *clock = (SioGather *)gather;
    SioNode *node = gather->part.node;
    if (SIO_UNLIKELY(clock->read_at != node->now)) {
        clock->read_at = node->now;
        clock->time = sio_arrival_now(node);
    }
    return clock->time;
}

SIO_API void sio_gather_end(SioInput *gather)
{
    sio_input_end(gather, true, sio_gather_time(gather));
}

static void sio_gather_act(SioPart *part, bool is_ready)
{
    (void)is_ready;
    part->deadline = part->node->now + SIO_GATHER_MARK_INTERVAL;
    sio_input_mark(part->input, sio_gather_time(part->input));
}

/* Times go on from the last, even if the machine has lost the time of day. */
static SIO_COLD void sio_gather_keep(SioPart *part, SioStore *store)
{
    SioGather *clock = (SioGather *)part;
    sio_keep_input(store, part->input);
    SIO_KEEP(store, clock->time);
    if (store->is_restoring) {
        sio_arrival_recall(part->node, clock->time);
        clock->read_at = 0;
    }
}

SIO_API SioInput *sio_gather_create(SioNode *node, const char *name, void *context)
{
    static const SioPartKind kind = {.role = "gather", .act = sio_gather_act, .keep = SIO_IF(STATE, sio_gather_keep)};
    SioInput *input = sio_node_add_input(node, sizeof(SioGather), &kind, name, NULL, context);
    input->part.is_needed = false; /* What feeds it is. */
    input->part.deadline = 0;
    input->has_arrival_times = node->depends_on_timing = true;
    return input;
}
