/* A partition starts where this node has got to, whatever the group has committed. Only if another member may have had
 * it since does it start from the later of the two. */
#include "runtime/connectors/kafka/kafka_group.h"

#ifdef SIO_HAS_RDKAFKA

#define SIO_FIRST_SEARCH_INTERVAL (250 * SIO_MILLISECOND)
#define SIO_LAST_SEARCH_INTERVAL (4 * SIO_SECOND)
#define SIO_FIRST_JOIN_PATIENCE (15 * SIO_SECOND)
#define SIO_LAST_JOIN_PATIENCE (240 * SIO_SECOND)

static SioKafkaPartition *sio_group_partition(SioKafkaConsumer *consumer, const rd_kafka_topic_partition_t *entry)
{
    return sio_kafka_partitions_find(&consumer->partitions, entry->topic, entry->partition);
}

static bool sio_group_knows_better(const SioKafkaPartition *partition)
{
    return partition->next < 0 || partition->was_elsewhere;
}

static void sio_group_take_up(SioKafkaConsumer *consumer, rd_kafka_topic_partition_t *entry,
                              const SioKafkaList *commits)
{
    SioKafkaPartition *partition = sio_group_partition(consumer, entry);
    const rd_kafka_topic_partition_t *commit =
        commits ? sio_rdkafka()->rd_kafka_topic_partition_list_find(commits, entry->topic, entry->partition) : NULL;
    if (commit && sio_group_knows_better(partition) && commit->offset > partition->next)
        partition->next = commit->offset;
    entry->offset = partition->next < 0 ? RD_KAFKA_OFFSET_INVALID : partition->next;
    partition->is_assigned = partition->exists = true;
    partition->is_at_end = false;
    partition->sure_at = 0;
}

/* Topics */

SIO_API void sio_group_subscribe(SioKafkaConsumer *consumer, const SioKafkaList *topics)
{
    SioKafka *kafka = &consumer->kafka;
    bool is_link = kafka->broker.connection.link_topic;
    rd_kafka_resp_err_t error =
        (is_link ? sio_rdkafka()->rd_kafka_assign : sio_rdkafka()->rd_kafka_subscribe)(kafka->client, topics);
    consumer->subscribed_count = topics->cnt;
    if (error)
        sio_kafka_refused(kafka, sio_rdkafka()->rd_kafka_err2str(error));
}

static void sio_group_lack_topic(const SioKafkaConsumer *consumer, const char *topic)
{
    const SioConnection *connection = &consumer->kafka.broker.connection;
    if (!consumer->follows)
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR, "%s: there is no topic `%s` that this node may see",
                      connection->endpoint.label, topic);
    else if (consumer->search_interval == 0)
        sio_node_warn(connection->component.node, "%s: there is no topic `%s` that this node may see; waiting for it",
                      connection->endpoint.label, topic);
}

static bool sio_group_was_alone(SioKafkaConsumer *consumer, const SioKafkaList *partitions)
{
    for (const rd_kafka_topic_partition_t *entry = partitions->elems; entry < partitions->elems + partitions->cnt;
         entry++)
        if (sio_group_partition(consumer, entry)->next < 0 && !sio_commits_is_inherited(&consumer->commits, entry))
            return false;
    return !consumer->partitions.is_shared;
}

/* A group takes seconds to form, and longer if it must wait out a member that was killed. A node that last had every
 * partition to itself reads meanwhile. The library allows that only under its usual protocol. */
static void sio_group_read_ahead(SioKafkaConsumer *consumer, SioKafkaList *partitions)
{
    const SioEndpoint *endpoint = &consumer->kafka.broker.connection.endpoint;
    if (!consumer->follows || sio_option(endpoint, "group.protocol") ||
        sio_option(endpoint, "partition.assignment.strategy") || !sio_group_was_alone(consumer, partitions))
        return;
    for (rd_kafka_topic_partition_t *entry = partitions->elems; entry < partitions->elems + partitions->cnt; entry++)
        sio_group_take_up(consumer, entry, partitions);
    sio_rdkafka()->rd_kafka_assign(consumer->kafka.client, partitions);
}

SIO_API void sio_group_learn_topics(SioKafkaConsumer *consumer, const SioSurvey *survey)
{
    const SioNode *node = consumer->kafka.broker.connection.component.node;
    const SioKafkaList *topics = survey->list;
    SioKafkaList *found = sio_rdkafka()->rd_kafka_topic_partition_list_new(topics->cnt);
    for (int index = 0; index < survey->partitions->cnt; index++)
        sio_group_partition(consumer, &survey->partitions->elems[index])->exists = true;
    for (const rd_kafka_topic_partition_t *entry = topics->elems; entry < topics->elems + topics->cnt; entry++)
        if (entry->err)
            sio_group_lack_topic(consumer, entry->topic);
        else
            sio_rdkafka()->rd_kafka_topic_partition_list_add(found, entry->topic, entry->partition);
    if (found->cnt > consumer->subscribed_count && !node->failure) {
        if (consumer->subscribed_count == 0)
            sio_group_read_ahead(consumer, survey->partitions);
        sio_group_subscribe(consumer, found);
    }
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(found);
    int64_t doubled = consumer->search_interval ? 2 * consumer->search_interval : SIO_FIRST_SEARCH_INTERVAL;
    consumer->search_interval = doubled < SIO_LAST_SEARCH_INTERVAL ? doubled : SIO_LAST_SEARCH_INTERVAL;
    consumer->search_at = node->now + consumer->search_interval;
}

/* Assignments */

/* The library would wait for max.poll.interval.ms, a day, though the connection had died meanwhile. */
SIO_API void sio_group_watch_joining(SioKafkaConsumer *consumer)
{
    const SioComponent *component = &consumer->kafka.broker.connection.component;
    if (consumer->partitions.has_assignment || !consumer->join_patience)
        consumer->join_patience = SIO_FIRST_JOIN_PATIENCE;
    if (consumer->partitions.has_assignment || consumer->offered || consumer->subscribed_count == 0 ||
        consumer->is_spoilt || sio_input_is_paused(component->input) || !consumer->joining_since)
        consumer->joining_since = component->node->now;
    if (component->node->now - consumer->joining_since < consumer->join_patience)
        return;
    consumer->is_spoilt = true;
    consumer->joining_since = 0;
    consumer->join_patience *= consumer->join_patience < SIO_LAST_JOIN_PATIENCE ? 2 : 1;
}

SIO_API void sio_group_end_if_read(SioKafkaConsumer *consumer)
{
    SioConnection *connection = &consumer->kafka.broker.connection;
    size_t count = 0;
    if (consumer->follows || !consumer->partitions.has_assignment || connection->has_stopped)
        return;
    for (size_t place = 0; place < consumer->partitions.count; place++) {
        const SioKafkaPartition *partition = &consumer->partitions.items[place];
        if (partition->is_assigned && !partition->sure_at)
            return;
        count += partition->is_assigned;
    }
    if (count == 0)
        sio_node_warn(connection->component.node,
                      "%s: other members of the group have all the partitions, so this one ends",
                      connection->endpoint.label);
    connection->component.input->awaited.size = 0;
    connection->handler->end(connection->client);
}

static bool sio_group_is_cooperative(const SioKafkaConsumer *consumer)
{
    const char *protocol = sio_rdkafka()->rd_kafka_rebalance_protocol(consumer->kafka.client);
    return protocol && strcmp(protocol, "COOPERATIVE") == 0;
}

SIO_API void sio_group_accept(SioKafkaConsumer *consumer, const SioKafkaList *commits)
{
    SioConnection *connection = &consumer->kafka.broker.connection;
    SioKafkaList *offered = consumer->offered;
    bool is_cooperative = sio_group_is_cooperative(consumer);
    if (!is_cooperative)
        sio_kafka_partitions_unassign(&consumer->partitions);
    for (int index = 0; index < offered->cnt; index++)
        sio_group_take_up(consumer, &offered->elems[index], commits);
    if (is_cooperative)
        sio_rdkafka()->rd_kafka_error_destroy(
            sio_rdkafka()->rd_kafka_incremental_assign(consumer->kafka.client, offered));
    else
        sio_rdkafka()->rd_kafka_assign(consumer->kafka.client, offered);
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(offered);
    consumer->offered = NULL;
    consumer->commits.has_news = connection->component.node->has_changed = true;
    sio_kafka_partitions_note_assignment(&consumer->partitions);
    sio_kafka_partitions_publish(&consumer->partitions, connection);
    sio_connection_is_up(connection);
    sio_group_end_if_read(consumer);
}

SIO_API void sio_group_on_offer(SioKafkaConsumer *consumer, const SioKafkaList *offered)
{
    consumer->offered = sio_rdkafka()->rd_kafka_topic_partition_list_copy(offered);
    for (int index = 0; index < offered->cnt; index++)
        if (sio_group_knows_better(sio_group_partition(consumer, &offered->elems[index])))
            return;
    sio_group_accept(consumer, NULL);
}

SIO_API void sio_group_on_revocation(SioKafkaConsumer *consumer, const SioKafkaList *revoked)
{
    rd_kafka_t *client = consumer->kafka.client;
    if (!sio_group_is_cooperative(consumer)) {
        sio_kafka_partitions_unassign(&consumer->partitions);
        sio_rdkafka()->rd_kafka_assign(client, NULL);
        return;
    }
    for (int index = 0; index < revoked->cnt; index++)
        sio_group_partition(consumer, &revoked->elems[index])->is_assigned = false;
    consumer->partitions.has_assignment = false;
    sio_rdkafka()->rd_kafka_error_destroy(sio_rdkafka()->rd_kafka_incremental_unassign(client, revoked));
}

#endif
