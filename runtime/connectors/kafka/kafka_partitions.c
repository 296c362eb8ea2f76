#include "runtime/connectors/kafka/kafka_partitions.h"

#include "runtime/connectors/broker.h"
#include "runtime/core/checksum.h"
#include "runtime/core/text.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

#define SIO_KAFKA_PARTITION_PAUSE (2 * SIO_SECOND)     /* Until which its writer is taken to be still at work. */
#define SIO_KAFKA_PARTITION_STALENESS (4 * SIO_SECOND) /* After which it is no longer taken to be at its end. */

/* In a position, an entry under this name, which no topic can have, says that the partitions were shared. */
#define SIO_KAFKA_SHARED "*"

SIO_API SioKafkaPartition *sio_kafka_partitions_find(SioKafkaPartitions *partitions, const char *topic, int32_t index)
{
    for (size_t step = 0; step < partitions->count; step++) {
        size_t place = (partitions->last_found + step) % partitions->count;
        if (partitions->items[place].index == index && strcmp(partitions->items[place].topic, topic) == 0)
            return &partitions->items[partitions->last_found = place];
    }
    if (!(partitions->items = reallocarray(partitions->items, partitions->count + 1, sizeof *partitions->items)))
        sio_out_of_memory();
    uint32_t number = (uint32_t)sio_checksum(0, topic, strlen(topic)) + (uint32_t)index;
    partitions->items[partitions->count] = (SioKafkaPartition){
        .topic = sio_broker_format("%s", topic), .index = index, .number = number ? number : UINT32_MAX, .next = -1};
    return &partitions->items[partitions->count++];
}

SIO_API void sio_kafka_partitions_unassign(SioKafkaPartitions *partitions)
{
    partitions->has_assignment = false;
    for (size_t place = 0; place < partitions->count; place++)
        partitions->items[place].is_assigned = false;
}

SIO_API void sio_kafka_partitions_note_assignment(SioKafkaPartitions *partitions)
{
    partitions->has_assignment = true;
    partitions->is_shared = false;
    for (size_t place = 0; place < partitions->count; place++) {
        SioKafkaPartition *partition = &partitions->items[place];
        partition->was_elsewhere = !partition->is_assigned;
        partitions->is_shared |= partition->was_elsewhere && partition->exists;
    }
}

/* Compaction and transactions also leave gaps, but not before the oldest message. */
static void sio_kafka_partition_explain_jump(const SioKafkaPartition *partition, SioConnection *connection,
                                             int64_t offset, int64_t oldest)
{
    long long from = partition->next, to = offset;
    const SioNode *node = connection->component.node;
    if (to < from) {
        sio_node_warn(node,
                      "%s: partition %d of `%s` no longer reaches the offset %lld, so it is read from %lld; "
                      "it was cut short or made anew, and messages may be lost",
                      connection->endpoint.label, (int)partition->index, partition->topic, from, to);
        sio_count_loss(connection->component.input, 1);
    } else if (oldest > from || partition->has_damage) {
        sio_node_warn(node, "%s: %lld messages of partition %d of `%s`, from the offset %lld, %s",
                      connection->endpoint.label, to - from, (int)partition->index, partition->topic, from,
                      oldest > from ? "were deleted before they were read" : "cannot be read, and are skipped");
        sio_count_loss(connection->component.input, to - from);
    }
}

SIO_API void sio_kafka_partition_reach(SioKafkaPartition *partition, SioConnection *connection, int64_t offset,
                                       int64_t oldest)
{
    if (offset == partition->next)
        return;
    if (partition->next >= 0)
        sio_kafka_partition_explain_jump(partition, connection, offset, oldest);
    connection->component.node->has_changed = true;
    partition->next = offset;
    partition->has_damage = false;
}

static bool sio_kafka_partition_is_stale(const SioKafkaPartition *partition, int64_t now)
{
    return !partition->sure_at || now - partition->sure_at >= SIO_KAFKA_PARTITION_STALENESS;
}

SIO_API bool sio_kafka_partition_is_quiet(const SioKafkaPartition *partition, int64_t now)
{
    return partition->is_at_end && !sio_kafka_partition_is_stale(partition, now) &&
           (!partition->message_at || now - partition->message_at >= SIO_KAFKA_PARTITION_PAUSE);
}

/* A partition that is busy is at its end only now and then, so it has a backlog only if that was long ago. */
SIO_API int64_t sio_kafka_partitions_publish(const SioKafkaPartitions *partitions, SioConnection *connection)
{
    SioWriter *awaited = &connection->component.input->awaited;
    int64_t now = connection->component.node->now, heard_at = now, change_at = SIO_NEVER;
    awaited->size = 0;
    connection->has_backlog = !partitions->has_assignment;
    for (const SioKafkaPartition *partition = partitions->items; partition < partitions->items + partitions->count;
         partition++) {
        if (!partition->is_assigned)
            continue;
        if (!sio_kafka_partition_is_quiet(partition, now))
            sio_write_literal(awaited, (const char *)&partition->number, sizeof partition->number);
        connection->has_backlog |= sio_kafka_partition_is_stale(partition, now);
        heard_at = partition->sure_at < heard_at ? partition->sure_at : heard_at;
        int64_t quiet_at = partition->message_at + SIO_KAFKA_PARTITION_PAUSE;
        change_at = quiet_at > now && quiet_at < change_at ? quiet_at : change_at;
    }
    connection->heard_at = heard_at > 0 ? heard_at : 1;
    return change_at;
}

static void sio_kafka_put_offset(SioWriter *position, const char *topic, int32_t index, int64_t offset)
{
    sio_put_text(position, sio_text_of(topic));
    sio_put_count(position, index);
    sio_put_count(position, offset);
}

SIO_API void sio_kafka_partitions_save(const SioKafkaPartitions *partitions, SioWriter *position)
{
    if (partitions->is_shared)
        sio_kafka_put_offset(position, SIO_KAFKA_SHARED, 0, 0);
    for (size_t place = 0; place < partitions->count; place++) {
        const SioKafkaPartition *partition = &partitions->items[place];
        if (partition->next >= 0)
            sio_kafka_put_offset(position, partition->topic, partition->index, partition->next);
    }
}

/* One that starts with an empty name is MQTT's, from before the source was bound to Kafka. */
SIO_API void sio_kafka_partitions_restore(SioKafkaPartitions *partitions, SioReader *position)
{
    for (SioSlice name; position->next < position->end && (name = sio_get_view(position)).length > 0;) {
        int32_t index = (int32_t)sio_get_tag(position, INT32_MAX);
        int64_t offset = sio_get_tag(position, INT64_MAX);
        if (sio_text_equal(name, sio_text_of(SIO_KAFKA_SHARED))) {
            partitions->is_shared = true;
            continue;
        }
        char *topic = sio_broker_format("%.*s", (int)name.length, name.start);
        SioKafkaPartition *partition = sio_kafka_partitions_find(partitions, topic, index);
        partition->next = offset;
        partition->was_elsewhere = partitions->is_shared;
        free(topic);
    }
}

SIO_API void sio_kafka_partitions_release(SioKafkaPartitions *partitions)
{
    for (size_t place = 0; place < partitions->count; place++)
        free(partitions->items[place].topic);
    free(partitions->items);
}
