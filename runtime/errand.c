#include "runtime/errand.h"

#include "runtime/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct SioErrand {
    void (*work)(void *context);
    void *context;
    int wake; /* A copy, since an errand may outlive its caller's descriptor. */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
};

static void *sio_errand_run(void *context)
{
    SioErrand *errand = context;
    errand->work(errand->context);
    errand->is_done = true;
    if (errand->wake >= 0)
        eventfd_write(errand->wake, 1);
    return NULL;
}

SIO_API SIO_COLD SioErrand *sio_errand_begin(void (*work)(void *context), void *context, int wake)
{
    SioErrand *errand = sio_allocate_zeroed(sizeof *errand);
    errand->work = work;
    errand->context = context;
    errand->wake = wake < 0 ? -1 : fcntl(wake, F_DUPFD_CLOEXEC, 0);
    errand->has_thread = (wake < 0 || errand->wake >= 0) && sio_start_thread(&errand->thread, sio_errand_run, errand);
    if (errand->has_thread)
        return errand;
    sio_errand_run(errand);
    if (wake >= 0)
        eventfd_write(wake, 1);
    return errand;
}

SIO_API bool sio_errand_is_done(const SioErrand *errand)
{
    return errand->is_done;
}

static void sio_errand_on_signal(int signal_number)
{
    (void)signal_number;
}

/* SIGURG is otherwise ignored, so a handler that does nothing changes nothing else. */
SIO_API SIO_COLD void sio_errand_interrupt(const SioErrand *errand)
{
    sigaction(SIGURG, &(struct sigaction){.sa_handler = sio_errand_on_signal}, NULL);
    if (!errand->is_done)
        pthread_kill(errand->thread, SIGURG);
}

SIO_API SIO_COLD bool sio_errand_end(SioErrand **errand, int64_t patience)
{
    SioErrand *ending = *errand;
    *errand = NULL;
    if (!ending)
        return true;
    for (int64_t start = sio_steady_time(); !ending->is_done; poll(NULL, 0, 1))
        if (sio_steady_time() - start >= patience)
            return false;
    if (ending->has_thread)
        pthread_join(ending->thread, NULL);
    if (ending->wake >= 0)
        close(ending->wake);
    free(ending);
    return true;
}
