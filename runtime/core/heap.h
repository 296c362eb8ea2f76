/* The heap of a node's values. A counted cell starts with its reference count, a size_t, which is 1 when it is made;
 * generated code does the counting. One thread uses the heap. Running out of it ends the node with a message. */
#pragma once

#include "runtime/core/api.h"

SIO_API void *sio_allocate(size_t size);
SIO_API void sio_free(void *memory, size_t size);

/* Makes it larger, or allocates it if its size is 0. A large block is moved without being copied. */
SIO_API void *sio_enlarge(void *memory, size_t size, size_t larger);

/* Calls `destroy`, which releases what a dead cell holds and frees it. Calls nested past a small depth are put
 * off until the outermost one, so that freeing a deep value needs little stack. */
SIO_API void sio_dispose(void *cell, void (*destroy)(void *cell));

/* Zeroed memory for what is not a value, to be given to free(). */
SIO_API void *sio_allocate_zeroed(size_t size);

SIO_API _Noreturn void sio_out_of_memory(void);

/* Ends the process with status 1. It needs no memory, so a signal handler may call it. */
SIO_API _Noreturn void sio_die(const char *message);

/* Has sio_die call this first, once. NULL for nothing. */
SIO_API void sio_before_dying(void (*hook)(void *context), void *context);
