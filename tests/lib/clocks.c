/* Preloaded into a node, to give it other clocks. The file that $CLOCKS names holds four 64-bit numbers, of which a
 * test may change the last two at any time:
 *
 *   origin   the steady time from which time runs faster
 *   speed    how many times faster
 *   offset   nanoseconds that are added to the time of day
 *   until    the steady time from which time runs at its true speed again */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

static const volatile struct {
    int64_t origin, speed, offset, until;
} * clocks;

__attribute__((constructor)) static void map_clocks(void)
{
    const char *path = getenv("CLOCKS");
    void *memory = mmap(NULL, sizeof *clocks, PROT_READ, MAP_SHARED, path ? open(path, O_RDONLY | O_CLOEXEC) : -1, 0);
    clocks = memory == MAP_FAILED ? NULL : memory;
}

static int64_t true_time(clockid_t clock)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int64_t now = true_time(clock), steady = true_time(CLOCK_MONOTONIC);
    if (clocks && (clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME))
        now += ((steady < clocks->until ? steady : clocks->until) - clocks->origin) * (clocks->speed - 1) +
               (clock == CLOCK_REALTIME ? clocks->offset : 0);
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

int ppoll(struct pollfd *entries, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    int64_t speed = clocks && true_time(CLOCK_MONOTONIC) < clocks->until ? clocks->speed : 1;
    int64_t wait = timeout ? (timeout->tv_sec * SECOND + timeout->tv_nsec) / speed : 0;
    struct timespec shorter = {wait / SECOND, wait % SECOND};
    return (int)syscall(SYS_ppoll, entries, count, timeout ? &shorter : NULL, mask, _NSIG / 8);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
