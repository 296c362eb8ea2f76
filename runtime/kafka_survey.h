/* Questions to a Kafka cluster that librdkafka can only ask by blocking, asked as errands. The consumer owns the survey
 * until it has ended it. */
#pragma once

#include "runtime/kafka_client.h"

#ifdef SIO_HAS_RDKAFKA

typedef enum {
    SIO_SURVEY_TOPICS,  /* Sets each `offset` to its topic's number of partitions, or to -1 if there is no such. */
    SIO_SURVEY_COMMITS, /* Sets each `offset` to the group's, or to a negative one. */
    SIO_SURVEY_ENDS,    /* Sets each `offset` to the end of its partition. */
} SioQuestion;

typedef struct {
    SioQuestion question;
    int64_t asked_at;
    SioErrand *errand;
    rd_kafka_t *client;
    SioKafkaList *list; /* This and the next are the errand's until it is done. */
    rd_kafka_resp_err_t error;
} SioSurvey;

/* It takes over the list, and wakes the connection's part with the answer. */
SIO_API SioSurvey *sio_survey_begin(const SioKafka *kafka, SioQuestion question, SioKafkaList *list);

/* Frees it, and sets it to NULL. False if it is still under way after `patience`, and so its client must be left. */
SIO_API bool sio_survey_end(SioSurvey **survey, int64_t patience);

#endif
