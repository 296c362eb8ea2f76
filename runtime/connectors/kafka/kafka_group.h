/* A Kafka consumer's membership of its group: which topics it asks for, which partitions it is given, and where it
 * starts in each. It works on the consumer's own fields, and borrows the lists that it is given. */
#pragma once

#include "runtime/connectors/kafka/kafka_commits.h"
#include "runtime/connectors/kafka/kafka_survey.h"

#ifdef SIO_HAS_RDKAFKA

typedef struct {
    SioKafka kafka;
    bool follows;
    SioKafkaPartitions partitions;
    SioCommits commits;
    SioSurvey *survey; /* Or NULL. */
    int64_t survey_at; /* No earlier. */
    int64_t proof_interval;

    SioKafkaList *topics;               /* Those that it is to read. */
    int subscribed_count;               /* Of those. */
    int64_t search_at, search_interval; /* For the others. */
    int64_t joining_since, join_patience;
    SioKafkaList *offered; /* An assignment that waits for the group's offsets; or NULL. */

    bool is_spoilt; /* The client is to be replaced. */
    bool has_long_session, is_dying;
} SioKafkaConsumer;

SIO_API void sio_group_subscribe(SioKafkaConsumer *consumer, const SioKafkaList *topics);

/* Once SIO_SURVEY_TOPICS is answered. */
SIO_API void sio_group_learn_topics(SioKafkaConsumer *consumer, const SioSurvey *survey);

/* If it needs the group's offsets, it leaves the list in `offered` until sio_group_accept is given them, or NULL. */
SIO_API void sio_group_on_offer(SioKafkaConsumer *consumer, const SioKafkaList *offered);
SIO_API void sio_group_accept(SioKafkaConsumer *consumer, const SioKafkaList *commits);
SIO_API void sio_group_on_revocation(SioKafkaConsumer *consumer, const SioKafkaList *revoked);

/* Before each wait. Has the client replaced if its group has not answered for a long time. */
SIO_API void sio_group_watch_joining(SioKafkaConsumer *consumer);

/* With follow=false, ends the source once each of its partitions has been at its end. */
SIO_API void sio_group_end_if_read(SioKafkaConsumer *consumer);

#endif
