#include "runtime/event_time/merge_watch.h"

#include "runtime/core/arithmetic.h"
#include "runtime/node/log.h"
#include "runtime/node/origin.h"

/* An input that keeps up with its source, and yet stays this far behind the others, has a clock that is wrong. */
#define SIO_HOPELESS_LAG (INT64_C(86400) * SIO_SECOND)

/* How many values may wait for an input that is cut off, where that is waited for. */
enum { SIO_OUTAGE_BACKLOG = 100000 };

typedef struct {
    SioFeeders feeders;
    const int64_t *events, *time;
    int64_t patience;
    SioAskQueue *newest, *others_waiting, *waiting;
    SioOnWatermark *on_watermark;
    void *context;

    int64_t seen_events, seen_time, heard_at;
    int64_t kept_up_at; /* By its silence clock, when it was last near the others. */
    int64_t reach;      /* How far it has got, if it is live. */
    int64_t given, due; /* The last watermark given on its behalf, and the next. */
    bool is_held;       /* Back, for an outage of another. */
} SioWatchedInput;

struct SioMergeWatch {
    SioComponent component;
    size_t count;
    SioWatchedInput inputs[];
};

static bool sio_watched_is_awaited_in_outage(const SioWatchedInput *input)
{
    return input->waiting && sio_feeders_origin(&input->feeders).is_cut_off;
}

/* While a side is cut off, a long queue on another is backpressure, just as a full link is. */
static void sio_merge_watch_hold_back(SioMergeWatch *watch)
{
    bool has_outage = false;
    for (size_t index = 0; index < watch->count; index++)
        has_outage |= sio_watched_is_awaited_in_outage(&watch->inputs[index]);
    for (SioWatchedInput *input = watch->inputs; input < watch->inputs + watch->count; input++) {
        bool is_held = has_outage && !sio_watched_is_awaited_in_outage(input) &&
                       input->waiting(input->context) > SIO_OUTAGE_BACKLOG;
        if (is_held && !input->is_held)
            sio_log(watch->component.node,
                    "warning: %d values wait for a side of a join that is cut off, so the other side is held back",
                    SIO_OUTAGE_BACKLOG);
        for (size_t index = 0; index < input->feeders.count; index++)
            input->feeders.inputs[index]->full_channels += is_held - input->is_held;
        input->is_held = is_held;
    }
}

/* One that has input to read is not quiet, even if none of that has reached the merge. */
static void sio_watched_listen(SioWatchedInput *input, int64_t now, bool is_excused)
{
    bool is_heard = !input->heard_at || *input->events != input->seen_events || *input->time != input->seen_time;
    for (size_t index = 0; index < input->feeders.count; index++)
        is_heard |= input->feeders.inputs[index]->is_behind;
    if (is_heard || is_excused)
        input->heard_at = now;
    if (*input->events != input->seen_events)
        input->given = INT64_MIN; /* An event that was behind has moved the merge back. */
    input->seen_events = *input->events;
    input->seen_time = *input->time;
    input->reach = INT64_MIN;
    if (!sio_origin_is_live(sio_feeders_origin(&input->feeders)))
        return;
    int64_t newest = input->newest(input->context);
    input->reach = newest == INT64_MIN ? *input->time : sio_saturating_add(newest, 1); /* It may lose ties. */
}

static int64_t sio_watched_quiet_at(const SioWatchedInput *input)
{
    return sio_saturating_add(input->heard_at, input->patience);
}

/* When to stop waiting for an input that the others are ahead of, by the node's `now`. */
static int64_t sio_watched_give_up_at(SioWatchedInput *input, int64_t others_reach)
{
    SioOrigin origin = sio_feeders_origin(&input->feeders);
    if (!origin.is_unknown && !sio_origin_is_live(origin))
        return SIO_NEVER;
    if (input->others_waiting)
        return input->others_waiting(input->context) > SIO_MANY_WAITING ? sio_watched_quiet_at(input) : SIO_NEVER;
    int64_t listened = sio_feeders_silence_clock(&input->feeders);
    if (others_reach < sio_saturating_add(sio_saturating_add(*input->time, input->patience), SIO_HOPELESS_LAG))
        input->kept_up_at = listened;
    return listened - input->kept_up_at >= input->patience ? 0 : sio_watched_quiet_at(input);
}

static void sio_merge_watch_prepare(SioComponent *component)
{
    SioMergeWatch *watch = (SioMergeWatch *)component;
    const SioWatchedInput *leader = watch->inputs;
    int64_t second = INT64_MIN;
    sio_merge_watch_hold_back(watch);
    for (SioWatchedInput *input = watch->inputs; input < watch->inputs + watch->count; input++) {
        sio_watched_listen(input, sio_stream_now(component->node), sio_watched_is_awaited_in_outage(input));
        int64_t other = input->reach > leader->reach ? leader->reach : input == leader ? INT64_MIN : input->reach;
        second = other > second ? other : second;
        leader = input->reach > leader->reach ? input : leader;
    }
    component->deadline = SIO_NEVER;
    for (SioWatchedInput *input = watch->inputs; input < watch->inputs + watch->count; input++) {
        int64_t others_reach = input == leader ? second : leader->reach;
        int64_t give_up_at = sio_watched_give_up_at(input, others_reach);
        bool is_awaited =
            others_reach > input->given && others_reach > *input->time && !sio_feeders_have_ended(&input->feeders);
        input->due = is_awaited && give_up_at <= sio_stream_now(component->node) ? others_reach : INT64_MIN;
        if (is_awaited)
            component->deadline = sio_int_least(component->deadline, give_up_at);
    }
}

/* An input may have delivered something in this same turn. */
static void sio_merge_watch_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioMergeWatch *watch = (SioMergeWatch *)component;
    sio_merge_watch_prepare(component);
    for (SioWatchedInput *input = watch->inputs; input < watch->inputs + watch->count; input++)
        if (input->due != INT64_MIN)
            input->on_watermark(input->context, input->given = input->due);
}

SIO_API bool sio_merge_watch_is_quiet(const SioMergeWatch *watch)
{
    for (const SioWatchedInput *input = watch->inputs; input < watch->inputs + watch->count; input++)
        if (sio_stream_now(watch->component.node) < sio_watched_quiet_at(input))
            return false;
    return true;
}

static void sio_merge_watch_close(SioComponent *component)
{
    SioMergeWatch *watch = (SioMergeWatch *)component;
    for (size_t index = 0; index < watch->count; index++)
        sio_feeders_release(&watch->inputs[index].feeders);
}

SIO_API SioMergeWatch *sio_merge_watch_create(SioNode *node, int64_t input_count)
{
    static const SioComponentKind kind = {
        .steps = {[SIO_STEP_PREPARE] = sio_merge_watch_prepare, [SIO_STEP_CLOSE] = sio_merge_watch_close},
        .act = sio_merge_watch_act,
        .calls_program = true};
    size_t size = sizeof(SioMergeWatch) + (size_t)input_count * sizeof(SioWatchedInput);
    SioMergeWatch *watch = sio_node_add_component(node, size, &kind, NULL, NULL);
    watch->count = (size_t)input_count;
    return watch;
}

/* A streamTimed lets go of what it holds once its source has been silent for its tolerance and the grace. */
SIO_API void sio_merge_watch_input(SioMergeWatch *watch, int64_t index, int64_t *events, int64_t *time, int64_t lag,
                                   SioAskQueue *newest, SioOnWatermark *on_watermark, void *context)
{
    SioWatchedInput *input = &watch->inputs[index];
    *events = 0;
    *time = input->given = INT64_MIN;
    input->events = events;
    input->time = time;
    input->patience = sio_saturating_add(SIO_MERGE_PATIENCE, lag);
    input->newest = newest;
    input->on_watermark = on_watermark;
    input->context = context;
}

SIO_API void sio_merge_watch_favour(SioMergeWatch *watch, int64_t index, SioAskQueue *others_waiting)
{
    watch->inputs[index].others_waiting = others_waiting;
}

SIO_API void sio_merge_watch_await_outages(SioMergeWatch *watch, int64_t index, SioAskQueue *waiting)
{
    watch->inputs[index].waiting = waiting;
}

SIO_API void sio_merge_watch_fed_by(SioMergeWatch *watch, int64_t index, SioInput *input)
{
    sio_feeders_add(&watch->inputs[index].feeders, input);
    input->feeds_merge = true;
}
