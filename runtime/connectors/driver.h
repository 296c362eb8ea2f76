/* The connector for driver://NAME/ARGUMENT: a source or sink that the user wrote in C. See docs/connectors.md. */
#pragma once

#include "runtime/node/node.h"

/* Gives the driver's state, or NULL with errno set. It may set `*descriptor` to one to wait on before each read. */
typedef void *SioDriverOpen(const char *argument, int *descriptor);

/* Gives the size of the message that it wrote; 0 if there is none now; -1 with errno set, or at the end with errno 0.
 */
typedef int SioDriverRead(void *state, char *message, size_t room);

/* Gives 0, or -1 with errno set. A NUL follows the message. */
typedef int SioDriverWrite(void *state, const char *message, size_t size);

typedef void SioDriverClose(void *state);

typedef void SioAnyFunction(void);

/* For one source or sink. The functions have the types above; `move` reads or writes. */
SIO_API void sio_add_driver(SioNode *node, const char *name, bool reads, SioAnyFunction *open, SioAnyFunction *move,
                            SioAnyFunction *close);
