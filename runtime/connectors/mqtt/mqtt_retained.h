/* A broker sends each topic's retained message at every subscription, whether or not the subscriber has had it. This
 * tells the two apart, by a hash of what came last on each topic. The subscriber owns the table. */
#pragma once

#include "runtime/connectors/mqtt/mqtt_client.h"
#include "runtime/core/wire.h"

typedef struct {
    uint64_t topic; /* A hash, which is never 0. */
    /* Hashes of the payloads of its last message, and of its last retained one. The lowest bit of the first says that
     * this session has brought it one at QoS 1, and so will bring all the later ones. */
    uint32_t latest, retained;
} SioTopicMemory;

/* Zeroed, it is empty. */
typedef struct {
    SioTopicMemory *slots;
    size_t capacity, count;
    bool is_late; /* It was begun after the session was. */
} SioRetained;

/* Notes a message. False if it is a retained one that has been taken before. `is_unbroken` says that the session has
 * brought every message at QoS 1 since the retained ones were last read. */
SIO_API bool sio_retained_add(SioRetained *retained, const SioDelivery *delivery, bool is_unbroken);

SIO_API void sio_retained_end_session(SioRetained *retained);

/* If so, there may have been messages on topics that it lacks. */
SIO_API bool sio_retained_is_full(const SioRetained *retained);

SIO_API void sio_retained_save(const SioRetained *retained, SioWriter *writer);
SIO_API void sio_retained_restore(SioRetained *retained, SioReader *reader);
