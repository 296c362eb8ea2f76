#include "runtime/posix/system.h"

#include "runtime/core/arithmetic.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { SIO_HELPER_STACK = 1 << 19 };

SIO_API int sio_open_temporary(void)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/sio-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp");
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

SIO_API int64_t sio_read_clock(int clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SIO_SECOND + time.tv_nsec;
}

SIO_API int64_t sio_steady_time(void)
{
    return sio_read_clock(CLOCK_MONOTONIC);
}

SIO_API bool sio_start_thread(pthread_t *thread, void *(*function)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SIO_HELPER_STACK);
    bool has_started = pthread_create(thread, &attributes, function, context) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
