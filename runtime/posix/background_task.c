#include "runtime/posix/background_task.h"

#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct SioTask {
    void (*work)(void *context);
    void *context;
    int wake; /* A copy, since a task may outlive its caller's descriptor. */
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done;
};

static void *sio_task_run(void *context)
{
    SioTask *task = context;
    task->work(task->context);
    task->is_done = true;
    if (task->wake >= 0)
        eventfd_write(task->wake, 1);
    return NULL;
}

SIO_API SioTask *sio_task_begin(void (*work)(void *context), void *context, int wake)
{
    SioTask *task = sio_allocate_zeroed(sizeof *task);
    task->work = work;
    task->context = context;
    task->wake = wake < 0 ? -1 : fcntl(wake, F_DUPFD_CLOEXEC, 0);
    task->has_thread = (wake < 0 || task->wake >= 0) && sio_start_thread(&task->thread, sio_task_run, task);
    if (task->has_thread)
        return task;
    sio_task_run(task);
    if (wake >= 0)
        eventfd_write(wake, 1);
    return task;
}

SIO_API bool sio_task_is_done(const SioTask *task)
{
    return task->is_done;
}

static void sio_task_on_signal(int signal_number)
{
    (void)signal_number;
}

/* SIGURG is otherwise ignored, so a handler that does nothing changes nothing else. */
SIO_API void sio_task_interrupt(const SioTask *task)
{
    sigaction(SIGURG, &(struct sigaction){.sa_handler = sio_task_on_signal}, NULL);
    if (!task->is_done)
        pthread_kill(task->thread, SIGURG);
}

SIO_API bool sio_task_end(SioTask **task, int64_t patience)
{
    SioTask *ending = *task;
    *task = NULL;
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
