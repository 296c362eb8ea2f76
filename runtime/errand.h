/* Work that would block the loop, done on a thread of its own. The caller owns the errand until it has ended it, and
 * meanwhile leaves alone whatever the work uses. */
#pragma once

#include "runtime/part.h"

typedef struct SioErrand SioErrand;

/* Signals `wake`, an eventfd or -1, once the work is done. If there can be no thread, it does the work itself. */
SIO_API SioErrand *sio_errand_begin(void (*work)(void *context), void *context, int wake);

SIO_API bool sio_errand_is_done(const SioErrand *errand);

/* Makes the system call in which the work is blocked fail with EINTR. */
SIO_API void sio_errand_interrupt(const SioErrand *errand);

/* Waits for at most `patience`, and sets the errand, which may be NULL already, to NULL. False if the work still runs:
 * it is then left until the process exits, and what it uses must never be freed. */
SIO_API bool sio_errand_end(SioErrand **errand, int64_t patience);
