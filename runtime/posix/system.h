/* The system services that a node needs beside its files: clocks, threads and temporary files. */
#pragma once

#include "runtime/core/api.h"

#include <pthread.h>

/* A file without a name, in $TMPDIR or /var/tmp; or -1. /tmp is often kept in memory. */
SIO_API int sio_open_temporary(void);

/* For work that would block the loop. Its stack is small. False if there can be no thread. */
SIO_API bool sio_start_thread(pthread_t *thread, void *(*function)(void *context), void *context);

SIO_API int64_t sio_read_clock(int clock);

SIO_API int64_t sio_steady_time(void);
