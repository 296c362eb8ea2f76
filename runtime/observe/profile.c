#include "runtime/observe/profile.h"

#include "runtime/core/wire.h"
#include "runtime/posix/host.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

enum { SIO_SAMPLE_MICROSECONDS = 251, SIO_TRIAL_SIGNALS = 64, SIO_TRIAL_FRAMES = 1000, SIO_TRIAL_EVENTS = 1000 };

static SioProfile *volatile sio_sampled_profile;

static void sio_take_sample(int signal_number)
{
    (void)signal_number;
    SioProfile *profile = sio_sampled_profile;
    if (profile && profile->current)
        profile->current->samples++;
    else if (profile)
        profile->unclaimed++;
}

/* The clock of CPU time ticks only every few milliseconds, so the wall's is used where the node never waits. */
static int sio_sample_signal(const SioProfile *profile)
{
    return profile->is_live ? SIGPROF : SIGALRM;
}

static void sio_set_sampling(const SioProfile *profile, int how, int microseconds)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, sio_sample_signal(profile));
    pthread_sigmask(how, &signals, NULL);
    struct itimerval timer = {.it_interval.tv_usec = microseconds, .it_value.tv_usec = microseconds};
    setitimer(profile->is_live ? ITIMER_PROF : ITIMER_REAL, &timer, NULL);
}

static double sio_thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

SIO_API SioProfile *sio_profile_create(int64_t count, bool is_live)
{
    SioProfile *profile = sio_allocate_zeroed(sizeof *profile);
    *profile = (SioProfile){.count = (size_t)count, .is_live = is_live};
    profile->probes = sio_allocate_zeroed((profile->count + 1) * sizeof *profile->probes);
    for (size_t index = 0; index <= profile->count; index++)
        profile->probes[index].profile = profile;
    struct sigaction action = {.sa_handler = sio_take_sample, .sa_flags = SA_RESTART};
    sigaction(sio_sample_signal(profile), &action, NULL);
    sio_set_sampling(profile, SIG_BLOCK, 0); /* So that only the node's thread is interrupted. */
    return profile;
}

SIO_API SioProbe *sio_profile_probe(SioProfile *profile, int64_t index)
{
    return &profile->probes[index];
}

SIO_API void sio_profile_start(SioProfile *profile)
{
    sio_set_sampling(profile, SIG_UNBLOCK, 0);
    double before = sio_thread_seconds();
    for (int trial = 0; trial < SIO_TRIAL_SIGNALS; trial++)
        raise(sio_sample_signal(profile));
    profile->started = sio_thread_seconds();
    profile->signal_cost = (profile->started - before) / SIO_TRIAL_SIGNALS;
    sio_sampled_profile = profile;
    sio_set_sampling(profile, SIG_UNBLOCK, profile->count > 0 ? SIO_SAMPLE_MICROSECONDS : 0);
}

/* The seconds that it takes to code and decode an event of a time, a number and a short text. */
static double sio_time_coding(SioInstance *instance, SioWriter *frame)
{
    static const char text[] = "a text of up to 24 bytes";
    double start = sio_thread_seconds();
    for (int trial = 0; trial < SIO_TRIAL_FRAMES; trial++) {
        frame->size = 0;
        for (int64_t event = 0; event < SIO_TRIAL_EVENTS; event++) {
            sio_put_count(frame, trial % 2);
            sio_put_int(frame, event);
            sio_put_text(frame, sio_slice_literal(text, event % (int64_t)sizeof text));
        }
        for (SioReader reader = sio_reader_of(frame, 0); reader.next < reader.end;) {
            sio_get_varint(&reader);
            sio_get_int(&reader);
            sio_slice_release(instance, sio_get_text(instance, &reader));
        }
    }
    return (sio_thread_seconds() - start) / (SIO_TRIAL_FRAMES * SIO_TRIAL_EVENTS);
}

SIO_API void sio_profile_finish(SioProfile *profile)
{
    sio_set_sampling(profile, SIG_BLOCK, 0);
    sio_sampled_profile = NULL;
    uint64_t samples = profile->unclaimed;
    for (size_t index = 0; index <= profile->count; index++)
        samples += profile->probes[index].samples;
    double seconds = sio_thread_seconds() - profile->started - (double)samples * profile->signal_cost;
    double each = samples > 0 ? seconds / (double)samples : 0;
    const char *path = getenv("SIO_MEASUREMENTS");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file)
        fprintf(file, "%.9f %g\n", seconds, sio_time_coding(sio_process_instance(), &profile->scratch));
    for (const SioProbe *probe = profile->probes; file && probe < profile->probes + profile->count; probe++)
        fprintf(file,
                "%.9f %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 " %" PRId64
                "\n",
                (double)probe->samples * each, probe->samples, probe->events, probe->items, probe->first, probe->last,
                probe->sized, probe->bytes, probe->unit);
    if (!file || fclose(file) != 0)
        perror(path);
    sio_writer_release(&profile->scratch);
    free(profile->probes);
    free(profile);
}

SIO_API SioWriter *sio_probe_begin(SioProbe *probe, bool is_timed, int64_t time)
{
    SioProfile *profile = probe->profile;
    profile->current = &profile->probes[profile->count];
    if (probe->events == 1)
        probe->first = probe->last = time;
    /* The varint that would start its record on a link. */
    int64_t step = is_timed ? (int64_t)((uint64_t)time - (uint64_t)probe->last) : 0;
    int64_t unit = step % 1000000 == 0 ? 1000000 : step % 1000 == 0 ? 1000 : 1;
    probe->unit = probe->unit == 0 || unit < probe->unit ? unit : probe->unit;
    profile->scratch.size = 0;
    sio_put_count(&profile->scratch, (int64_t)(sio_zigzag(step / unit) << 2));
    profile->field_start = profile->scratch.size;
    return &profile->scratch;
}

/* Each of the first events stands for itself, and each later one for its share of its period. */
static void sio_credit_bytes(const SioProbe *counted, SioProbe *probe, size_t bytes)
{
    uint64_t weight = counted->events <= SIO_PROBE_PERIOD ? 1 : SIO_PROBE_PERIOD / SIO_PROBE_BURST;
    probe->sized += weight;
    probe->bytes += weight * bytes;
}

SIO_API void sio_probe_field(SioProbe *probe, int64_t field)
{
    SioProfile *profile = probe->profile;
    sio_credit_bytes(probe, &profile->probes[field], profile->scratch.size - profile->field_start);
    profile->field_start = profile->scratch.size;
}

SIO_API void sio_probe_end(SioProbe *probe)
{
    sio_credit_bytes(probe, probe, probe->profile->scratch.size);
    sio_probe_enter(probe);
}
