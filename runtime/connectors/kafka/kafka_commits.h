/* Commits a Kafka consumer's offsets to its group. With --state a commit follows each checkpoint, and is only for other
 * members and for monitoring. Without, a position is committed once every output of the node has delivered all that it
 * had been given by then. The consumer owns this. */
#pragma once

#include "runtime/connectors/kafka/kafka_client.h"
#include "runtime/connectors/kafka/kafka_partitions.h"

#ifdef SIO_HAS_RDKAFKA

typedef struct {
    SioKafka *kafka;
    SioKafkaPartitions *partitions;
    rd_kafka_queue_t *answers; /* NULL until it is needed. */
    int unanswered;
    bool has_news;    /* It has read more since the last position was taken, or a commit failed. */
    SioWriter unsafe; /* A position that is to be committed, */
    SioWriter debts;  /* once this pending output is delivered (pending_output.h). */
    int64_t next_at;
} SioCommits;

SIO_API void sio_commits_send(SioCommits *commits, SioReader *position);

/* Whether that commit is by an earlier run of this node on this machine, which then had all the partitions. */
SIO_API bool sio_commits_is_inherited(const SioCommits *commits, const rd_kafka_topic_partition_t *commit);

/* Before each wait. Returns when to call it again. */
SIO_API int64_t sio_commits_tend(SioCommits *commits);

/* Commits all that has been read, if `includes_all`, and waits a little for the answers. */
SIO_API void sio_commits_finish(SioCommits *commits, bool includes_all);

/* Before the client goes. */
SIO_API void sio_commits_release(SioCommits *commits);

#endif
