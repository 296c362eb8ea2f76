/* Where a Kafka consumer has got to in each partition, and which of them may have more. Its position is the next offset
 * of each that it has ever read. The consumer owns the table. */
#pragma once

#include "runtime/io/connector.h"

typedef struct {
    char *topic;
    int32_t index;
    uint32_t number; /* For SioMessage.partition. */
    int64_t next;    /* Or -1. */
    bool exists;     /* It is known to be of a topic that the consumer reads. */
    bool is_assigned;
    bool was_elsewhere; /* Another member of the group may have had it since this node did. */
    bool has_damage;    /* The library has met messages there that it cannot read. */
    bool is_at_end;
    int64_t message_at; /* When it last gave a message; or 0. */
    int64_t sure_at;    /* When it was last known to be at its end; 0 if it has not been since it was assigned. */
} SioKafkaPartition;

/* Zeroed, it is empty. */
typedef struct {
    SioKafkaPartition *items;
    size_t count, last_found;
    bool has_assignment; /* From its group, which is not rebalancing. */
    bool is_shared;      /* At its last assignment, other members had some of them. */
} SioKafkaPartitions;

/* It is added if it is not there, which may move the others. */
SIO_API SioKafkaPartition *sio_kafka_partitions_find(SioKafkaPartitions *partitions, const char *topic, int32_t index);

SIO_API void sio_kafka_partitions_unassign(SioKafkaPartitions *partitions);

/* Once `is_assigned` is set as the group has decided. */
SIO_API void sio_kafka_partitions_note_assignment(SioKafkaPartitions *partitions);

/* For a message or the end at that offset, with `oldest` the first that the broker still has. Reports and counts any
 * messages that were lost before it. */
SIO_API void sio_kafka_partition_reach(SioKafkaPartition *partition, SioConnection *connection, int64_t offset,
                                       int64_t oldest);

/* Sets the connection's `has_backlog` and `heard_at`, and its input's `awaited`. Returns when they may next change. */
SIO_API int64_t sio_kafka_partitions_publish(const SioKafkaPartitions *partitions, SioConnection *connection);

/* Whether a message from it would change what is awaited. */
SIO_API bool sio_kafka_partition_is_quiet(const SioKafkaPartition *partition, int64_t now);

SIO_API void sio_kafka_partitions_save(const SioKafkaPartitions *partitions, SioWriter *position);
SIO_API void sio_kafka_partitions_restore(SioKafkaPartitions *partitions, SioReader *position);
SIO_API void sio_kafka_partitions_release(SioKafkaPartitions *partitions);
