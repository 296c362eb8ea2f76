#include "runtime/connectors/blocking/worker.h"

#include "runtime/core/arithmetic.h"
#include "runtime/io/secret.h"
#include "runtime/node/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>

#define SIO_FIRST_PAUSE (125 * SIO_MILLISECOND)
#define SIO_LONGEST_PAUSE (32 * SIO_SECOND)
#define SIO_LONGEST_ASKED_PAUSE (3600 * SIO_SECOND)
#define SIO_LONG_CALL (30 * SIO_SECOND)
#define SIO_LAST_CALL_TIME (200 * SIO_MILLISECOND)

SIO_API SioOutcome sio_call_fail(SioWorker *worker, SioOutcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start has set it. */
    vsnprintf(worker->reason, sizeof worker->reason, format, arguments);
    va_end(arguments);
    return outcome;
}

SIO_API void sio_worker_open(SioWorker *worker)
{
    SioComponent *component = &worker->connection.component;
    component->events = POLLIN;
    if ((component->descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot open %s: %m", worker->connection.endpoint.label);
}

static void sio_worker_run(void *context)
{
    SioWorker *worker = context;
    worker->retry_after = 0;
    worker->outcome = worker->call(worker);
}

SIO_API void sio_worker_begin(SioWorker *worker, SioPeerCall *call)
{
    SioComponent *component = &worker->connection.component;
    worker->call = call;
    worker->begun_at = component->node->now;
    component->deadline = worker->begun_at + SIO_LONG_CALL;
    worker->task = sio_task_begin(sio_worker_run, worker, component->descriptor);
}

SIO_API bool sio_worker_collect(SioWorker *worker, int64_t patience)
{
    SioComponent *component = &worker->connection.component;
    struct pollfd wake = {.fd = component->descriptor, .events = POLLIN};
    if (!worker->task)
        return false;
    if (poll(&wake, 1, (int)(patience / SIO_MILLISECOND)) == 1) {
        sio_task_end(&worker->task, SIO_NEVER);
        eventfd_read(component->descriptor, &(eventfd_t){0});
        component->deadline = SIO_NEVER;
        return true;
    }
    if (component->node->now - worker->begun_at >= SIO_LONG_CALL) {
        worker->connection.is_up = false;
        sio_connection_complain(&worker->connection, "no answer");
        component->deadline = component->node->now + SIO_LONG_CALL;
    }
    return false;
}

SIO_API void sio_worker_censor(const SioWorker *worker, char reason[SIO_REASON_SIZE])
{
    const char *uri = ((const SioComponent *)worker->connection.client)->binding;
    sio_hide_variables(reason, uri ? uri : "");
    char *out = reason;
    for (const char *next = reason; *next; next++) {
        bool is_space = (unsigned char)*next <= ' ' || *next == 0x7F;
        if (!is_space || (out > reason && out[-1] != ' '))
            *out++ = (char)(is_space ? ' ' : *next);
    }
    out[out > reason && out[-1] == ' ' ? -1 : 0] = '\0';
}

/* A peer that answers is spared more than one that is down, since every attempt costs it work. */
static void sio_worker_back_off(SioWorker *worker)
{
    SioConnection *connection = &worker->connection;
    worker->pause = worker->pause ? sio_int_least(2 * worker->pause, SIO_LONGEST_PAUSE) : SIO_FIRST_PAUSE;
    int64_t asked = sio_int_least(worker->retry_after, SIO_LONGEST_ASKED_PAUSE);
    int64_t pause = asked > worker->pause ? asked : worker->pause;
    connection->is_up = false;
    connection->component.deadline = connection->component.node->now + pause;
    if (worker->outcome != SIO_CALL_BUSY || pause >= SIO_SECOND)
        sio_connection_complain(connection, worker->reason);
}

SIO_API void sio_worker_judge(SioWorker *worker, bool is_live)
{
    SioConnection *connection = &worker->connection;
    SioOutcome outcome = worker->outcome;
    if (outcome <= SIO_CALL_BAD_ROWS) {
        worker->was_accepted = true;
        worker->pause = 0;
        sio_connection_is_up(connection);
        return;
    }
    sio_worker_censor(worker, worker->reason);
    if (outcome >= SIO_CALL_REFUSED && (!is_live || (outcome == SIO_CALL_MISFIT && !worker->was_accepted)))
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR, "%s: %s", connection->endpoint.label,
                      worker->reason);
    else if (outcome == SIO_CALL_DOWN)
        sio_connection_rest(connection, worker->reason);
    else
        sio_worker_back_off(worker);
}

SIO_API bool sio_worker_close(SioWorker *worker)
{
    worker->connection.component.is_abandoned = !sio_task_end(&worker->task, SIO_LAST_CALL_TIME);
    return !worker->connection.component.is_abandoned;
}
