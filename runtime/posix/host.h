/* The host of an instance that is a whole process: the C library's memory, standard error, and an exit on a fatal
 * error. The shell takes its own memory from here too. */
#pragma once

#include "runtime/core/instance.h"

/* The caller destroys it. */
SIO_API SioInstance *sio_system_instance_create(void);

/* One that lasts as long as the process, for a program that needs only the core's functions, such as sio itself. */
SIO_API SioInstance *sio_process_instance(void);

/* Zeroed memory for what is not a value, to be given to free(). */
SIO_API void *sio_allocate_zeroed(size_t size);

SIO_API _Noreturn void sio_out_of_memory(void);

/* Ends the process with status 1. It needs no memory, so a signal handler may call it. */
SIO_API _Noreturn void sio_die(const char *message);

/* Has sio_die call this first, once. NULL for nothing. */
SIO_API void sio_before_dying(void (*hook)(void *context), void *context);

/* A line on the terminal that says how much of a file has been read. Clear it before writing anything else there. */
SIO_API void sio_progress_show(const char *name, int64_t done, int64_t size);
SIO_API void sio_progress_clear(void);
