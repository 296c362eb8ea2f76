#include "runtime/node/arrival_clock.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/checksum.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#define SIO_LEAST_JUMP SIO_SECOND

enum { SIO_CATCH_UP = 128 }; /* Slew rate: a small step back is absorbed at 1 ns in this many. */

/* A pause between reading the two clocks would look like a step. */
static int64_t sio_system_offset(int64_t *steady)
{
    for (int attempts = 0;; attempts++) {
        *steady = sio_steady_time();
        int64_t offset = sio_read_clock(CLOCK_REALTIME) - *steady;
        if (sio_steady_time() - *steady < SIO_LEAST_JUMP / 4 || attempts > 0)
            return offset;
    }
}

SIO_API int64_t sio_time_of_day(const SioNode *node)
{
    return node->replay.is_on ? node->replay.now + node->replay.offset : sio_read_clock(CLOCK_REALTIME);
}

SIO_API int64_t sio_arrival_now(SioNode *node)
{
    SioArrivalClock *clock = &node->arrival;
    if (node->replay.is_on)
        return sio_time_of_day(node);
    int64_t steady = sio_steady_time();
    int64_t offset = clock->has_offset ? clock->offset : sio_system_offset(&steady);
    return clock->last = steady + offset > clock->last ? steady + offset : clock->last + 1;
}

SIO_API void sio_arrival_jump(SioNode *node, int64_t from, int64_t to)
{
    bool is_noticed = false;
    node->arrival.last = to;
    for (SioComponent *component = node->components; component && !node->failure; component = component->next) {
        SioInput *input = component->input;
        if (!input || &input->component != component || !input->has_arrival_times || input->has_ended)
            continue;
        is_noticed = true;
        if (input->spooled == 0 || !input->defers_jump(input, from, to))
            sio_input_jump(input, from, to);
    }
    if (!is_noticed)
        return;
    char before[SIO_TIME_SIZE], after[SIO_TIME_SIZE];
    *sio_print_time(before, from) = *sio_print_time(after, to) = '\0';
    sio_node_warn(node, "the system's clock went from %s to %s, and arrival times follow it", before, after);
    sio_hurry(node);
}

/* After a reboot, a step forwards cannot be told from downtime, unless the clock had not been set. */
static int64_t sio_first_offset(const SioArrivalClock *clock, int64_t steady, int64_t system)
{
    bool has_been_set = clock->last < SIO_CLOCK_IS_SET && steady + system >= SIO_CLOCK_IS_SET;
    return clock->last && (has_been_set || steady + system < clock->last) ? clock->last - steady : system;
}

SIO_API void sio_arrival_follow_system(SioNode *node)
{
    SioArrivalClock *clock = &node->arrival;
    if (node->replay.is_on)
        return;
    int64_t steady, system = sio_system_offset(&steady), elapsed = clock->compared_at ? steady - clock->compared_at : 0;
    if (!clock->has_offset)
        clock->offset = sio_first_offset(clock, steady, system);
    clock->has_offset = true;
    clock->compared_at = steady;
    int64_t own = sio_saturating_add(steady, clock->offset), step = sio_saturating_add(steady + system, -own);
    if (steady + system < SIO_CLOCK_IS_SET && own >= SIO_CLOCK_IS_SET)
        return; /* The machine has lost the time of day, so continuing from the last time is the better guess. */
    bool is_jump = step > SIO_LEAST_JUMP || step < -SIO_LEAST_JUMP;
    clock->offset = is_jump || step > -elapsed / SIO_CATCH_UP ? system : clock->offset - elapsed / SIO_CATCH_UP;
    if (is_jump)
        sio_arrival_jump(node, own, steady + system);
}

SIO_API void sio_arrival_recall(SioNode *node, int64_t time)
{
    node->arrival.last =
        time > node->arrival.last && time < SIO_NEVER - SIO_CLOCK_IS_SET / 8 ? time : node->arrival.last;
}

/* 0 if the system does not say. */
static int64_t sio_boot_identity(void)
{
    char text[SIO_QUOTE_SIZE];
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, text, sizeof text);
    close(descriptor);
    return size > 0 ? (int64_t)sio_checksum(0, text, (size_t)size) : 0;
}

SIO_API void sio_arrival_keep(SioNode *node, SioSnapshot *snapshot)
{
    SioArrivalClock *clock = &node->arrival;
    if (!clock->boot)
        clock->boot = sio_boot_identity();
    int64_t boot = sio_keep(snapshot, clock->has_offset ? clock->boot : 0);
    SIO_KEEP(snapshot, clock->offset);
    sio_arrival_recall(node, sio_keep(snapshot, clock->last));
    if (snapshot->is_restoring)
        clock->has_offset = boot && boot == clock->boot;
}
