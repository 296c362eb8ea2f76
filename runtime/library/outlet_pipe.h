/* Carries the outlets of a library over byte pipes. All bytes are borrowed for the length of a call. */
#pragma once

#include "runtime/library/outlet.h"

/* All of these must outlive it. The library's start is refused if `send` or a device's `instance` is missing. */
SIO_API void sio_outlet_connect(SioOutlet *outlet, const char *name, const char *instance, const char *description,
                                bool is_replay, SioSendBytes *send, void *context);

/* Sends what is due, by a clock of milliseconds that may wrap. It gives the time until more may be, or UINT32_MAX. */
SIO_API uint32_t sio_outlets_poll(SioLibrary *library, uint32_t now);

/* Takes bytes from that peer's pipe. */
SIO_API void sio_outlets_receive(SioLibrary *library, size_t peer, const uint8_t *bytes, size_t size);

typedef struct {
    size_t waiting; /* Bytes. */
    uint64_t dropped;
    int refusal; /* A SioVerdict. */
    bool is_connected;
} SioOutletsReport;

SIO_API SioOutletsReport sio_outlets_report(const SioLibrary *library);
