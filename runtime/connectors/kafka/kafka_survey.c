#include "runtime/connectors/kafka/kafka_survey.h"

#include "runtime/posix/host.h"

#include <stdlib.h>

#ifdef SIO_HAS_RDKAFKA

enum { SIO_SURVEY_PATIENCE_MS = 5000, SIO_LISTING_PATIENCE_MS = 30000 };

static rd_kafka_resp_err_t sio_survey_list_partitions(const SioSurvey *survey, const struct rd_kafka_metadata *cluster,
                                                      const char *name)
{
    for (const struct rd_kafka_metadata_topic *topic = cluster->topics; topic < cluster->topics + cluster->topic_cnt;
         topic++) {
        if (strcmp(topic->topic, name) != 0 || topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            continue;
        for (int index = 0; index < topic->partition_cnt; index++)
            sio_rdkafka()->rd_kafka_topic_partition_list_add(survey->partitions, name, topic->partitions[index].id);
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    }
    return RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
}

/* Some brokers create any topic that they are asked about by name, so it asks for them all. */
static rd_kafka_resp_err_t sio_survey_topics(const SioSurvey *survey)
{
    const struct rd_kafka_metadata *cluster;
    rd_kafka_resp_err_t error =
        sio_rdkafka()->rd_kafka_metadata(survey->client, true, NULL, &cluster, SIO_LISTING_PATIENCE_MS);
    if (error)
        return error;
    for (int index = 0; index < survey->list->cnt; index++)
        survey->list->elems[index].err = sio_survey_list_partitions(survey, cluster, survey->list->elems[index].topic);
    sio_rdkafka()->rd_kafka_metadata_destroy(cluster);
    if (survey->wants_commits && survey->partitions->cnt > 0)
        sio_rdkafka()->rd_kafka_committed(survey->client, survey->partitions, SIO_SURVEY_PATIENCE_MS);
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
    const SioComponent *component = &kafka->broker.connection.component;
    SioSurvey *survey = sio_allocate_zeroed(sizeof *survey);
    *survey =
        (SioSurvey){.question = question, .asked_at = component->node->now, .client = kafka->client, .list = list};
    survey->partitions = sio_rdkafka()->rd_kafka_topic_partition_list_new(0);
    survey->wants_commits = !kafka->broker.connection.is_held;
    for (int index = 0; index < list->cnt; index++)
        list->elems[index].offset = RD_KAFKA_OFFSET_END; /* As a time, it asks for the end. */
    survey->task = sio_task_begin(sio_survey_ask, survey, component->descriptor);
    return survey;
}

SIO_API bool sio_survey_end(SioSurvey **survey, int64_t patience)
{
    SioSurvey *ending = *survey;
    *survey = NULL;
    if (!ending)
        return true;
    if (!sio_task_end(&ending->task, patience))
        return false;
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(ending->list);
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(ending->partitions);
    free(ending);
    return true;
}

#endif
