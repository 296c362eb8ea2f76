#include "runtime/connectors/kafka/kafka_consumer.h"

#include "runtime/core/text.h"
#include "runtime/node/pending_output.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#ifdef SIO_HAS_RDKAFKA

static SioConnection *sio_consumer_connection(SioKafkaConsumer *consumer)
{
    return &consumer->kafka.broker.connection;
}

static SioKafkaPartition *sio_consumer_partition(SioKafkaConsumer *consumer, const rd_kafka_topic_partition_t *entry)
{
    return sio_kafka_partitions_find(&consumer->partitions, entry->topic, entry->partition);
}

static int64_t sio_consumer_publish(SioKafkaConsumer *consumer)
{
    return sio_kafka_partitions_publish(&consumer->partitions, sio_consumer_connection(consumer));
}

/* Events */

static void sio_consumer_reach(SioKafkaConsumer *consumer, SioKafkaPartition *partition, int64_t offset)
{
    int64_t oldest = -1, end;
    if (offset != partition->next)
        sio_rdkafka()->rd_kafka_get_watermark_offsets(consumer->kafka.client, partition->topic, partition->index,
                                                      &oldest, &end);
    sio_kafka_partition_reach(partition, sio_consumer_connection(consumer), offset, oldest);
    consumer->commits.has_news = true;
}

static void sio_consumer_on_message(SioKafkaConsumer *consumer, const rd_kafka_message_t *message)
{
    SioConnection *connection = sio_consumer_connection(consumer);
    SioMessage taken = {.topic = sio_text_of(sio_rdkafka()->rd_kafka_topic_name(message->rkt)),
                        .payload = sio_slice_literal(message->payload, (int64_t)message->len)};
    sio_kafka_is_up(&consumer->kafka);
    if (!connection->link_topic) {
        SioKafkaPartition *partition =
            sio_kafka_partitions_find(&consumer->partitions, taken.topic.start, message->partition);
        bool was_quiet = sio_kafka_partition_is_quiet(partition, connection->component.node->now);
        sio_consumer_reach(consumer, partition, message->offset);
        partition->next++;
        partition->is_at_end = false;
        partition->message_at = connection->component.node->now;
        taken.partition = partition->number;
        if (was_quiet)
            sio_consumer_publish(consumer);
    }
    connection->handler->take(connection->client, &taken);
}

static void sio_consumer_on_end(SioKafkaConsumer *consumer, const rd_kafka_topic_partition_t *entry)
{
    sio_kafka_is_up(&consumer->kafka);
    if (sio_consumer_connection(consumer)->link_topic)
        return;
    SioKafkaPartition *partition = sio_consumer_partition(consumer, entry);
    sio_consumer_reach(consumer, partition, entry->offset);
    partition->is_at_end = true;
    partition->sure_at = sio_consumer_connection(consumer)->component.node->now;
    sio_group_end_if_read(consumer);
}

static void sio_consumer_on_error(SioKafkaConsumer *consumer, rd_kafka_event_t *event,
                                  const rd_kafka_topic_partition_t *entry)
{
    const SioConnection *connection = sio_consumer_connection(consumer);
    rd_kafka_resp_err_t error = sio_rdkafka()->rd_kafka_event_error(event);
    const char *reason = sio_rdkafka()->rd_kafka_event_error_string(event);
    bool is_too_short = error == RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT;
    bool is_fatal = sio_rdkafka()->rd_kafka_event_error_is_fatal(event);
    if (entry && (error == RD_KAFKA_RESP_ERR__BAD_MSG || error == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
                  error == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED))
        sio_consumer_partition(consumer, entry)->has_damage = true;
    if (is_too_short && !consumer->has_long_session)
        consumer->is_spoilt = consumer->has_long_session = true;
    else if (error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
             (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !consumer->follows))
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR, "%s: %s", connection->endpoint.label, reason);
    else if (is_too_short || is_fatal)
        sio_kafka_refused(&consumer->kafka, reason);
    else
        sio_kafka_report(&consumer->kafka, error, reason);
    consumer->is_spoilt |= is_fatal;
}

static bool sio_consumer_may_read(const SioKafkaConsumer *consumer)
{
    return !consumer->offered && !consumer->is_spoilt && !consumer->kafka.broker.connection.has_stopped;
}

static bool sio_consumer_on_event(SioKafka *kafka, rd_kafka_event_t *event)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)kafka;
    rd_kafka_event_type_t type = sio_rdkafka()->rd_kafka_event_type(event);
    rd_kafka_resp_err_t error = sio_rdkafka()->rd_kafka_event_error(event);
    if (type == RD_KAFKA_EVENT_FETCH) {
        sio_consumer_on_message(consumer, sio_rdkafka()->rd_kafka_event_message_next(event));
    } else if (type == RD_KAFKA_EVENT_REBALANCE) {
        (error == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? sio_group_on_offer : sio_group_on_revocation)(
            consumer, sio_rdkafka()->rd_kafka_event_topic_partition_list(event));
    } else if (type == RD_KAFKA_EVENT_ERROR) {
        rd_kafka_topic_partition_t *entry = sio_rdkafka()->rd_kafka_event_topic_partition(event);
        if (entry && error == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            sio_consumer_on_end(consumer, entry);
        else
            sio_consumer_on_error(consumer, event, entry);
        if (entry)
            sio_rdkafka()->rd_kafka_topic_partition_destroy(entry);
    }
    return sio_consumer_may_read(consumer);
}

/* Surveys. The library says nothing of a partition that stays at its end, nor of a connection that has gone dead. So
 * the ends of quiet partitions are asked for, as proof that there is nothing to read. */

static void sio_consumer_learn_ends(SioKafkaConsumer *consumer, const SioSurvey *survey)
{
    for (int index = 0; index < survey->list->cnt; index++) {
        const rd_kafka_topic_partition_t *entry = &survey->list->elems[index];
        SioKafkaPartition *partition = sio_consumer_partition(consumer, entry);
        if (entry->err || entry->offset < 0 || partition->sure_at > survey->asked_at)
            continue;
        partition->is_at_end = entry->offset <= partition->next;
        partition->sure_at = partition->is_at_end ? survey->asked_at : partition->sure_at;
    }
    sio_kafka_is_up(&consumer->kafka);
    sio_group_end_if_read(consumer);
}

static void sio_consumer_end_survey(SioKafkaConsumer *consumer)
{
    const SioSurvey *survey = consumer->survey;
    SioConnection *connection = sio_consumer_connection(consumer);
    consumer->survey_at = connection->component.node->now +
                          (survey->question == SIO_SURVEY_ENDS || survey->error ? consumer->proof_interval : 0);
    if (survey->question == SIO_SURVEY_COMMITS)
        sio_group_accept(consumer, survey->error ? NULL : survey->list);
    else if (survey->error)
        connection->is_up = false;
    else if (survey->question == SIO_SURVEY_TOPICS)
        sio_group_learn_topics(consumer, survey);
    else
        sio_consumer_learn_ends(consumer, survey);
    sio_survey_end(&consumer->survey, SIO_NEVER);
}

static void sio_consumer_survey_ends(SioKafkaConsumer *consumer)
{
    int64_t now = sio_consumer_connection(consumer)->component.node->now;
    SioKafkaList *quiet = sio_rdkafka()->rd_kafka_topic_partition_list_new(0);
    for (size_t place = 0; place < consumer->partitions.count; place++) {
        const SioKafkaPartition *partition = &consumer->partitions.items[place];
        if (partition->is_assigned && partition->next >= 0 && now - partition->sure_at >= consumer->proof_interval / 2)
            sio_rdkafka()->rd_kafka_topic_partition_list_add(quiet, partition->topic, partition->index);
    }
    consumer->survey_at = now + consumer->proof_interval;
    if (quiet->cnt > 0)
        consumer->survey = sio_survey_begin(&consumer->kafka, SIO_SURVEY_ENDS, quiet);
    else
        sio_rdkafka()->rd_kafka_topic_partition_list_destroy(quiet);
}

static void sio_consumer_begin_survey(SioKafkaConsumer *consumer)
{
    int64_t now = sio_consumer_connection(consumer)->component.node->now;
    bool lacks_topics = consumer->subscribed_count < consumer->topics->cnt && now >= consumer->search_at;
    if (consumer->offered)
        consumer->survey = sio_survey_begin(&consumer->kafka, SIO_SURVEY_COMMITS,
                                            sio_rdkafka()->rd_kafka_topic_partition_list_copy(consumer->offered));
    else if (now >= consumer->survey_at && lacks_topics)
        consumer->survey = sio_survey_begin(&consumer->kafka, SIO_SURVEY_TOPICS,
                                            sio_rdkafka()->rd_kafka_topic_partition_list_copy(consumer->topics));
    else if (now >= consumer->survey_at)
        sio_consumer_survey_ends(consumer);
}

/* Starting */

/* The group waits out the session of a member that was killed, so that is as short as brokers allow by default. The
 * user's options cannot have offsets committed behind the node's back. */
static rd_kafka_conf_t *sio_consumer_settings(const SioKafkaConsumer *consumer)
{
    const SioConnection *connection = &consumer->kafka.broker.connection;
    const char *program = connection->component.node->program, *group = sio_option(&connection->endpoint, "group");
    char *own_group = sio_broker_format("sio.%s.%s", program ? program : "", connection->component.name);
    bool is_link = connection->link_topic;
    bool is_brief = !consumer->has_long_session && !sio_option(&connection->endpoint, "group.protocol");
    const SioKafkaSetting defaults[] = {{"group.id", group ? group : own_group},
                                        {"session.timeout.ms", is_brief ? "6000" : NULL},
                                        {"heartbeat.interval.ms", is_brief ? "1000" : NULL},
                                        {"auto.offset.reset", "earliest"},
                                        {"allow.auto.create.topics", is_link ? "true" : "false"},
                                        {"fetch.wait.max.ms", is_link ? "50" : "100"},
                                        {"fetch.error.backoff.ms", "100"},
                                        {"queued.max.messages.kbytes", "8192"},
                                        {"max.poll.interval.ms", "86400000"}};
    rd_kafka_conf_t *settings = sio_kafka_settings(&consumer->kafka, defaults, SIO_COUNT(defaults));
    sio_kafka_set(&consumer->kafka, settings, "enable.auto.commit", "false");
    sio_kafka_set(&consumer->kafka, settings, "enable.partition.eof", "true");
    free(own_group);
    return settings;
}

/* A topic that is named waits until a survey has found it. */
static void sio_consumer_start(SioKafkaConsumer *consumer)
{
    sio_commits_release(&consumer->commits);
    sio_kafka_partitions_unassign(&consumer->partitions);
    consumer->is_spoilt = false;
    consumer->subscribed_count = 0;
    if (sio_kafka_start(&consumer->kafka, sio_consumer_settings(consumer)) &&
        (sio_consumer_connection(consumer)->link_topic || *consumer->kafka.broker.topic == '^'))
        sio_group_subscribe(consumer, consumer->topics);
}

SIO_API void sio_consumer_open(SioComponent *component)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)component;
    const SioBroker *broker = &consumer->kafka.broker;
    const SioConnection *connection = &broker->connection;
    int64_t proof_interval = sio_broker_proof_interval(broker);
    consumer->follows = sio_option_switch(&connection->endpoint, "follow") != 0 || connection->link_topic;
    consumer->proof_interval = proof_interval < SIO_SECOND ? proof_interval : SIO_SECOND;
    consumer->commits = (SioCommits){.kafka = &consumer->kafka, .partitions = &consumer->partitions};
    consumer->topics = sio_rdkafka()->rd_kafka_topic_partition_list_new(1);
    char *names = sio_broker_format("%s", broker->topic), *rest = names;
    for (const char *name; (name = strsep(&rest, *names == '^' ? "" : ","));)
        sio_rdkafka()
            ->rd_kafka_topic_partition_list_add(
                consumer->topics, name, connection->link_topic ? connection->link_partition : RD_KAFKA_PARTITION_UA)
            ->offset = RD_KAFKA_OFFSET_END;
    free(names);
    sio_consumer_start(consumer);
}

/* The loop */

SIO_API void sio_consumer_act(SioComponent *component, bool is_ready)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)component;
    if (!is_ready)
        return;
    eventfd_read(component->descriptor, &(eventfd_t){0});
    if (consumer->survey && sio_task_is_done(consumer->survey->task))
        sio_consumer_end_survey(consumer);
    if (component->input)
        sio_consumer_publish(consumer);
    if (sio_consumer_may_read(consumer))
        sio_kafka_serve(&consumer->kafka, sio_consumer_on_event);
}

/* The current message would end the node again at each start, so it is committed as soon as that loses nothing. */
static void sio_consumer_commit_last(SioKafkaConsumer *consumer)
{
    const SioNode *node = sio_consumer_connection(consumer)->component.node;
    sio_debts_note(&consumer->commits.debts, node, true);
    if (sio_debts_collect(&consumer->commits.debts, node))
        sio_commits_finish(&consumer->commits, true);
}

static void sio_consumer_wake_by(SioComponent *component, int64_t time)
{
    component->deadline = time < component->deadline ? time : component->deadline;
}

SIO_API void sio_consumer_prepare(SioComponent *component)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)component;
    component->deadline = SIO_NEVER;
    if (consumer->is_dying) {
        sio_consumer_commit_last(consumer);
        return;
    }
    if (consumer->is_spoilt && !consumer->survey && component->node->now >= consumer->survey_at)
        sio_consumer_start(consumer);
    if (!component->input || component->node->failure)
        return;
    sio_consumer_wake_by(component, sio_commits_tend(&consumer->commits));
    if (sio_consumer_connection(consumer)->has_stopped)
        return;
    sio_consumer_wake_by(component, sio_consumer_publish(consumer));
    sio_group_watch_joining(consumer);
    if (!consumer->survey && !consumer->is_spoilt)
        sio_consumer_begin_survey(consumer);
    sio_consumer_wake_by(component, consumer->survey ? component->node->now + SIO_SECOND : consumer->survey_at);
}

/* Checkpoints */

SIO_API void sio_consumer_save(SioConnection *connection, SioWriter *position)
{
    sio_kafka_partitions_save(&((SioKafkaConsumer *)connection)->partitions, position);
}

SIO_API void sio_consumer_restore(SioConnection *connection, SioReader *position)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)connection;
    sio_kafka_partitions_restore(&consumer->partitions, position);
    consumer->kafka.was_accepted = consumer->partitions.count > 0;
}

SIO_API void sio_consumer_confirm(SioConnection *connection, SioReader *position)
{
    sio_commits_send(&((SioKafkaConsumer *)connection)->commits, position);
}

/* Stopping */

SIO_API void sio_consumer_die(SioComponent *component)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)component;
    consumer->is_dying = component->input && component->node->reading == component->input;
}

/* A node without --state that has not failed has delivered everything by now. */
SIO_API void sio_consumer_close(SioComponent *component)
{
    SioKafkaConsumer *consumer = (SioKafkaConsumer *)component;
    const SioConnection *connection = sio_consumer_connection(consumer);
    if (!consumer->topics)
        return;
    if (component->input && consumer->kafka.client)
        sio_commits_finish(&consumer->commits, !connection->is_held && !component->node->failure);
    sio_commits_release(&consumer->commits);
    if (!sio_survey_end(&consumer->survey, SIO_SECOND)) {
        sio_rdkafka()->rd_kafka_queue_io_event_enable(consumer->kafka.queue, -1, NULL, 0);
        consumer->kafka.client = NULL; /* The cluster is not answering, and the survey still has the client. */
    }
    if (consumer->offered)
        sio_rdkafka()->rd_kafka_topic_partition_list_destroy(consumer->offered);
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(consumer->topics);
    sio_kafka_partitions_release(&consumer->partitions);
}

#endif
