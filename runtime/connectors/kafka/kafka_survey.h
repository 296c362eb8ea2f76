/* Queries to a Kafka cluster that librdkafka offers only as blocking calls, run as background tasks. The consumer owns
 * the survey until it has ended it. */
#pragma once

#include "runtime/connectors/kafka/kafka_client.h"

#ifdef SIO_HAS_RDKAFKA

typedef enum {
    /* Sets the `err` of each entry whose topic does not exist, and creates none. `partitions` gets those of the rest.
     */
    SIO_SURVEY_TOPICS,
    SIO_SURVEY_COMMITS, /* Sets each `offset` to the group's, or to a negative one. */
    SIO_SURVEY_ENDS,    /* Sets each `offset` to the end of its partition. */
} SioQuestion;

typedef struct {
    SioQuestion question;
    int64_t asked_at;
    SioTask *task;
    rd_kafka_t *client;
    bool wants_commits;              /* In `partitions`, since the node has no checkpoint to go by. */
    SioKafkaList *list, *partitions; /* These and the next are the task's until it is done. */
    rd_kafka_resp_err_t error;
} SioSurvey;

/* It takes over the list, and wakes the connection's component with the answer. */
SIO_API SioSurvey *sio_survey_begin(const SioKafka *kafka, SioQuestion question, SioKafkaList *list);

/* Frees it, and sets it to NULL. False if it is still under way after `patience`, and so its client must be left. */
SIO_API bool sio_survey_end(SioSurvey **survey, int64_t patience);

#endif
