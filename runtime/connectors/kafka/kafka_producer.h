/* The side of a Kafka connection that sends a sink's or a link's outbox. The node owns it. */
#pragma once

#include "runtime/connectors/kafka/kafka_client.h"

#ifdef SIO_HAS_RDKAFKA

typedef struct {
    SioKafka kafka;
    bool has_key, has_many_topics;
    int64_t unreported; /* Messages that the client has, and has not yet reported on. */
    bool is_spoilt;     /* Some must be sent again, by a new client, */
    int64_t retry_at;   /* from this time. */

    int64_t batch_limit; /* In bytes; 0 unless the cluster has refused a batch. */
    int64_t limited_at, largest_batch;
    bool allows_gaps; /* The client goes on after a refusal. */
} SioKafkaProducer;

/* The hooks of its SioComponentKind. */
SIO_API void sio_producer_open(SioComponent *component);
SIO_API void sio_producer_act(SioComponent *component, bool is_ready);
SIO_API void sio_producer_prepare(SioComponent *component);

#endif
