#include "runtime/kafka_survey.h"

#include "runtime/memory.h"

#include <stdlib.h>

#ifdef SIO_HAS_RDKAFKA

enum { SIO_SURVEY_PATIENCE_MS = 5000, SIO_LISTING_PATIENCE_MS = 30000 };

static SIO_COLD int sio_survey_count_partitions(const struct rd_kafka_metadata *cluster, const char *topic)
{
    for (int index = 0; index < cluster->topic_cnt; index++)
        if (strcmp(cluster->topics[index].topic, topic) == 0 &&
            cluster->topics[index].err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            return cluster->topics[index].partition_cnt;
    return -1;
}

/* Some brokers create any topic that they are asked about by name, so it asks for them all. */
static SIO_COLD rd_kafka_resp_err_t sio_survey_topics(const SioSurvey *survey)
{
    const struct rd_kafka_metadata *cluster;
    rd_kafka_resp_err_t error =
        sio_rdkafka()->rd_kafka_metadata(survey->client, true, NULL, &cluster, SIO_LISTING_PATIENCE_MS);
    if (error)
        return error;
    for (int index = 0; index < survey->list->cnt; index++)
        survey->list->elems[index].offset = sio_survey_count_partitions(cluster, survey->list->elems[index].topic);
    sio_rdkafka()->rd_kafka_metadata_destroy(cluster);
    return error;
}

static void sio_survey_ask(void *context)
{
    SioSurvey *survey = context;
    if (survey->question == SIO_SURVEY_TOPICS)
        survey->error = sio_survey_topics(survey);
    else if (survey->question == SIO_SURVEY_COMMITS)
        survey->error = sio_rdkafka()->rd_kafka_committed(survey->client, survey->list, SIO_SURVEY_PATIENCE_MS);
    else
        survey->error = sio_rdkafka()->rd_kafka_offsets_for_times(survey->client, survey->list, SIO_SURVEY_PATIENCE_MS);
}

SIO_API SioSurvey *sio_survey_begin(const SioKafka *kafka, SioQuestion question, SioKafkaList *list)
{
    const SioPart *part = &kafka->broker.connection.part;
    SioSurvey *survey = sio_allocate_zeroed(sizeof *survey);
    *survey = (SioSurvey){.question = question, .asked_at = part->node->now, .client = kafka->client, .list = list};
    for (int index = 0; index < list->cnt; index++)
        list->elems[index].offset = RD_KAFKA_OFFSET_END; /* As a time, it asks for the end. */
    survey->errand = sio_errand_begin(sio_survey_ask, survey, part->descriptor);
    return survey;
}

SIO_API bool sio_survey_end(SioSurvey **survey, int64_t patience)
{
    SioSurvey *ending = *survey;
    *survey = NULL;
    if (!ending)
        return true;
    if (!sio_errand_end(&ending->errand, patience))
        return false;
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(ending->list);
    free(ending);
    return true;
}

#endif
