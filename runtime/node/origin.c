#include "runtime/node/origin.h"

#include "runtime/posix/host.h"

#include <stdlib.h>

/* Whatever measures silence wakes the loop more often than this, so a longer turn means that the node was stalled. */
#define SIO_LONGEST_TURN (3 * SIO_SECOND)

SIO_API void sio_feeders_add(SioFeeders *feeders, SioInput *input)
{
    if (!(feeders->inputs = reallocarray(feeders->inputs, feeders->count + 1, sizeof(void *))))
        sio_out_of_memory();
    feeders->inputs[feeders->count++] = input;
}

SIO_API void sio_feeders_release(SioFeeders *feeders)
{
    free(feeders->inputs);
}

static int64_t sio_stricter_limit(int64_t first, int64_t second)
{
    return !first || (second && second < first) ? second : first;
}

SIO_API SioOrigin sio_origin_join(SioOrigin first, SioOrigin second)
{
    return (SioOrigin){.is_unknown = first.is_unknown || second.is_unknown,
                       .cannot_replay = first.cannot_replay || second.cannot_replay,
                       .cannot_end = first.cannot_end || second.cannot_end,
                       .cannot_wait = first.cannot_wait || second.cannot_wait,
                       .has_partitions = first.has_partitions || second.has_partitions,
                       .is_cut_off = first.is_cut_off || second.is_cut_off,
                       .idle = sio_stricter_limit(first.idle, second.idle),
                       .max_ahead = sio_stricter_limit(first.max_ahead, second.max_ahead),
                       .begun_at = first.begun_at > second.begun_at ? first.begun_at : second.begun_at};
}

SIO_API SioOrigin sio_feeders_origin(const SioFeeders *feeders)
{
    SioOrigin origin = {0};
    for (size_t index = 0; index < feeders->count; index++)
        origin = sio_origin_join(origin, feeders->inputs[index]->origin);
    return origin;
}

SIO_API bool sio_feeders_have_ended(const SioFeeders *feeders)
{
    for (size_t index = 0; index < feeders->count; index++)
        if (!feeders->inputs[index]->has_ended)
            return false;
    return feeders->count > 0;
}

static uint64_t sio_origin_flags(SioOrigin origin)
{
    return origin.is_unknown * SIO_ORIGIN_IS_UNKNOWN | origin.cannot_replay * SIO_ORIGIN_CANNOT_REPLAY |
           origin.cannot_end * SIO_ORIGIN_CANNOT_END | origin.cannot_wait * SIO_ORIGIN_CANNOT_WAIT |
           origin.has_partitions * SIO_ORIGIN_HAS_PARTITIONS | origin.is_cut_off * SIO_ORIGIN_IS_CUT_OFF;
}

SIO_API bool sio_origin_is_same(SioOrigin first, SioOrigin second)
{
    return sio_origin_flags(first) == sio_origin_flags(second) && first.idle == second.idle &&
           first.max_ahead == second.max_ahead;
}

/* `begun_at` is not written, since it is by this machine's clock. */
SIO_API void sio_put_origin(SioWriter *writer, SioOrigin origin)
{
    sio_put_fixed(writer, sio_origin_flags(origin), 8);
    sio_put_fixed(writer, (uint64_t)origin.idle, 8);
    sio_put_fixed(writer, (uint64_t)origin.max_ahead, 8);
}

SIO_API SioOrigin sio_get_origin(SioReader *reader)
{
    uint64_t flags = sio_get_fixed(reader, 8);
    SioOrigin origin = {.is_unknown = flags & SIO_ORIGIN_IS_UNKNOWN,
                        .cannot_replay = flags & SIO_ORIGIN_CANNOT_REPLAY,
                        .cannot_end = flags & SIO_ORIGIN_CANNOT_END,
                        .cannot_wait = flags & SIO_ORIGIN_CANNOT_WAIT,
                        .has_partitions = flags & SIO_ORIGIN_HAS_PARTITIONS,
                        .is_cut_off = flags & SIO_ORIGIN_IS_CUT_OFF};
    origin.idle = (int64_t)(sio_get_fixed(reader, 8) & INT64_MAX);
    origin.max_ahead = (int64_t)(sio_get_fixed(reader, 8) & INT64_MAX);
    return origin;
}

SIO_API void sio_input_note_contact(SioInput *input, bool is_connected, int64_t until)
{
    int64_t now = sio_stream_now(input->component.node);
    bool has_stalled = now - input->contact_noted_at > SIO_LONGEST_TURN && !input->component.node->replay.is_on;
    if (!is_connected || input->is_behind || has_stalled)
        input->caught_up_from = now;
    input->caught_up_until = until;
    input->contact_noted_at = now;
}

SIO_API int64_t sio_feeders_silence_clock(SioFeeders *feeders)
{
    int64_t from = feeders->counted_until, until = SIO_NEVER;
    for (size_t index = 0; index < feeders->count; index++) {
        const SioInput *input = feeders->inputs[index];
        if (input->has_ended)
            continue;
        from = input->caught_up_from > from ? input->caught_up_from : from;
        until = input->caught_up_until < until ? input->caught_up_until : until;
    }
    if (until != SIO_NEVER && until > from) {
        feeders->silence += until - from;
        feeders->counted_until = until;
    }
    return feeders->silence;
}
