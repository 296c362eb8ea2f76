/* Measures a node for `sio profile`. Each operator has a probe, which counts what it emits. A timer notes which
 * operator is at work many times a second, and the CPU time is shared out in proportion.
 *
 * The profile owns the probes, and there is one at a time. It ends as the file $SIO_MEASUREMENTS: the seconds of CPU in
 * all and those of a trial at coding one event, then for each probe its seconds of CPU, timer samples, events, items,
 * the first and last times, the events and bytes that were sized, and the finest unit of time that they needed, in
 * nanoseconds. */
#pragma once

#include "runtime/core/writer.h"

typedef struct SioProfile SioProfile;

typedef struct SioProbe SioProbe;

struct SioProfile {
    SioProbe *volatile current;  /* NULL between the events of sources. */
    volatile uint64_t unclaimed; /* Samples taken then. They go to the next source to emit, as it was reading. */
    SioProbe *probes;            /* One more than `count`: the last stands for the measuring itself. */
    size_t count;
    bool is_live;
    SioWriter scratch;
    size_t field_start;
    double started, signal_cost;
};

struct SioProbe {
    SioProfile *profile;
    volatile uint64_t samples;
    uint64_t events, items, sized, bytes;
    int64_t first, last, unit;
};

/* Of each SIO_PROBE_PERIOD events, this many are encoded to learn their size; so are all in the first period. */
enum { SIO_PROBE_PERIOD = 4096, SIO_PROBE_BURST = 16 };

/* Before the node runs. `is_live` says that it may wait for input, which must then not count as work.
 * With no probes there is no timer either. */
SIO_API SioProfile *sio_profile_create(int64_t count, bool is_live);
SIO_API SioProbe *sio_profile_probe(SioProfile *profile, int64_t index);

/* On the node's thread. Finishing writes the file and frees the profile. */
SIO_API void sio_profile_start(SioProfile *profile);
SIO_API void sio_profile_finish(SioProfile *profile);

SIO_INLINE void sio_probe_enter(SioProbe *probe)
{
    probe->profile->current = probe;
}

/* A source calls these around each thing that it passes on. */
SIO_INLINE void sio_probe_claim(SioProbe *probe)
{
    if (SIO_UNLIKELY(probe->profile->unclaimed > 0)) {
        probe->samples += probe->profile->unclaimed;
        probe->profile->unclaimed = 0;
    }
}

SIO_INLINE void sio_probe_leave(SioProbe *probe)
{
    probe->profile->current = NULL;
}

/* Counts a value with that many items. If this says so, put the value to sio_probe_begin()'s writer, and then end. */
SIO_INLINE bool sio_probe_count(SioProbe *probe, int64_t items)
{
    uint64_t number = probe->events++;
    probe->items += (uint64_t)items;
    return SIO_UNLIKELY(number % SIO_PROBE_PERIOD < SIO_PROBE_BURST || number < SIO_PROBE_PERIOD);
}

/* A streamByKey emits no lists, so its `items` are the most keys that it has had at once. */
SIO_INLINE void sio_probe_keys(SioProbe *probe, int64_t count)
{
    probe->items = (uint64_t)count > probe->items ? (uint64_t)count : probe->items;
}

SIO_API SioWriter *sio_probe_begin(SioProbe *probe, bool is_timed, int64_t time);
SIO_API void sio_probe_field(SioProbe *probe, int64_t field); /* Credits that probe with what was put last. */
SIO_API void sio_probe_end(SioProbe *probe);

/* After each value. */
SIO_INLINE void sio_probe_time(SioProbe *probe, int64_t time)
{
    probe->last = time;
}
