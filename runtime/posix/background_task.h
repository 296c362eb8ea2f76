/* Runs work that would block the loop on a thread of its own. The caller owns the task until it has ended it, and
 * meanwhile must not touch anything that the work uses. */
#pragma once

#include "runtime/core/api.h"

typedef struct SioTask SioTask;

/* Signals `wake`, an eventfd or -1, once the work is done. If there can be no thread, it does the work itself. */
SIO_API SioTask *sio_task_begin(void (*work)(void *context), void *context, int wake);

SIO_API bool sio_task_is_done(const SioTask *task);

/* Makes the system call in which the work is blocked fail with EINTR. */
SIO_API void sio_task_interrupt(const SioTask *task);

/* Waits for at most `patience`, and sets the task, which may be NULL already, to NULL. False if the work still runs: it
 * is then left until the process exits, and what it uses must never be freed. */
SIO_API bool sio_task_end(SioTask **task, int64_t patience);
