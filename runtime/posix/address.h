/* HOST:PORT, and looking it up without blocking the loop. */
#pragma once

#include "runtime/core/api.h"

#include <sys/socket.h>

typedef struct {
    struct sockaddr_storage address;
    socklen_t size;
} SioAddress;

SIO_API bool sio_has_port(const char *address);
SIO_API bool sio_is_loopback(const SioAddress *address);

/* One of the addresses of HOST:PORT: successive turns go round them. Returns NULL, or why there is none. It blocks. */
SIO_API const char *sio_resolve(const char *host_and_port, size_t turn, SioAddress *address);

/* The same on a thread, since in an outage a name takes many seconds to fail. */
typedef struct SioLookup SioLookup;

/* The caller owns the lookup until it gives it to sio_lookup_end. */
SIO_API SioLookup *sio_lookup_begin(const char *host_and_port, size_t turn);

/* It becomes readable when the answer is there, and is the lookup's to close. -1 if the answer is there already. */
SIO_API int sio_lookup_descriptor(const SioLookup *lookup);

/* Gives the answer as sio_resolve does, or abandons a lookup that has none yet. It never blocks. */
SIO_API const char *sio_lookup_end(SioLookup *lookup, SioAddress *address);
