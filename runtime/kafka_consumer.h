/* The side of a Kafka connection that reads: for a source as a member of a group, and for a link from the end of one
 * partition. The node owns it. */
#pragma once

#include "runtime/kafka_commits.h"
#include "runtime/kafka_survey.h"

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

/* The hooks of its SioPartKind. */
SIO_API void sio_consumer_open(SioPart *part);
SIO_API void sio_consumer_act(SioPart *part, bool is_ready);
SIO_API void sio_consumer_prepare(SioPart *part);
SIO_API void sio_consumer_die(SioPart *part);
SIO_API void sio_consumer_close(SioPart *part);

/* Those of its SioConnector. */
SIO_API void sio_consumer_save(SioConnection *connection, SioWriter *position);
SIO_API void sio_consumer_restore(SioConnection *connection, SioReader *position);
SIO_API void sio_consumer_confirm(SioConnection *connection, SioReader *position);

#endif
