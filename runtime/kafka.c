/* librdkafka's threads do the networking and the retrying, and wake the loop through an eventfd. A consumer's position
 * is the next offset of each partition that it has read. Left to itself, it commits a position once every output of
 * the node has delivered all that it had been given by then. */
#include "runtime/kafka.h"

#include "runtime/broker.h"
#include "runtime/library.h"
#include "runtime/offer.h"
#include "runtime/outbox.h"
#include "runtime/text.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

SIO_NEEDS_SHARED("-lrdkafka", "librdkafka-dev")

#define SIO_KAFKA_TRAITS                                                                                               \
    .schemes = "kafka ", .has_messages = true, .has_partitions = true, .takes_dotted_options = true,                   \
    .topic_separator = '.', .options = "group follow key payload username password acks retries debug "

#if !defined(SIO_LOADS_LIBRARIES) || __has_include(<librdkafka/rdkafka.h>)
#include <librdkafka/rdkafka.h>

/* clang-format off */
#define SIO_RDKAFKA(X) \
    X(rd_kafka_conf_new) X(rd_kafka_conf_set) X(rd_kafka_conf_destroy) X(rd_kafka_conf_set_opaque) \
    X(rd_kafka_conf_set_log_cb) X(rd_kafka_conf_set_error_cb) X(rd_kafka_conf_set_dr_msg_cb) \
    X(rd_kafka_conf_set_rebalance_cb) X(rd_kafka_conf_set_offset_commit_cb) X(rd_kafka_new) X(rd_kafka_destroy_flags) \
    X(rd_kafka_err2str) X(rd_kafka_fatal_error) X(rd_kafka_error_destroy) X(rd_kafka_poll) X(rd_kafka_producev) \
    X(rd_kafka_poll_set_consumer) X(rd_kafka_consumer_poll) X(rd_kafka_message_destroy) X(rd_kafka_topic_name) \
    X(rd_kafka_queue_get_main) X(rd_kafka_queue_get_consumer) X(rd_kafka_queue_io_event_enable) \
    X(rd_kafka_queue_destroy) X(rd_kafka_queue_length) X(rd_kafka_subscribe) X(rd_kafka_assign) X(rd_kafka_assignment) \
    X(rd_kafka_incremental_assign) X(rd_kafka_incremental_unassign) X(rd_kafka_rebalance_protocol) \
    X(rd_kafka_commit) X(rd_kafka_committed) X(rd_kafka_consumer_close_queue) X(rd_kafka_consumer_closed) \
    X(rd_kafka_topic_partition_list_new) X(rd_kafka_topic_partition_list_add) X(rd_kafka_topic_partition_list_find) \
    X(rd_kafka_topic_partition_list_del) X(rd_kafka_topic_partition_list_destroy)
/* clang-format on */

static struct {
    SIO_RDKAFKA(SIO_LIBRARY_MEMBER)
} sio_rdkafka = {SIO_RDKAFKA(SIO_LIBRARY_ADDRESS)};

enum { SIO_KAFKA_READS = 1024, SIO_KAFKA_IN_AIR = 50000, SIO_KAFKA_PATIENCE_MS = 3000, SIO_KAFKA_TOPIC_SIZE = 250 };

#define SIO_KAFKA_COMMIT_INTERVAL (200 * SIO_MILLISECOND)

typedef rd_kafka_topic_partition_list_t SioPartitions;

typedef struct {
    SioBroker broker;
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    SioPartitions *handled, *ended;
    SioWriter unsafe; /* A position that is to be committed. */
    SioWriter owed;   /* By then, the `written` of each of the node's parts. */
    int64_t commit_at;
    int commits_in_air;
    bool has_news; /* Since the last position was taken. */
    bool is_assigned;
} SioKafka;

static rd_kafka_topic_partition_t *sio_kafka_entry(SioPartitions *list, const char *topic, int32_t partition)
{
    rd_kafka_topic_partition_t *entry = sio_rdkafka.rd_kafka_topic_partition_list_find(list, topic, partition);
    return entry ? entry : sio_rdkafka.rd_kafka_topic_partition_list_add(list, topic, partition);
}

static SIO_COLD void sio_kafka_fail(const SioKafka *kafka, const char *reason)
{
    const SioConnection *connection = &kafka->broker.connection;
    sio_node_fail(connection->part.node, SIO_STATUS_ERROR, "%s: %s", connection->endpoint.label, reason);
}

static SIO_COLD void sio_kafka_fail_to_send(const SioKafka *kafka, rd_kafka_resp_err_t error)
{
    const SioConnection *connection = &kafka->broker.connection;
    if (error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION && connection->link_partition > 0)
        sio_node_fail(connection->part.node, SIO_STATUS_ERROR,
                      "%s: the topic %s has no partition %d; give it one for each member of the pool",
                      connection->endpoint.label, kafka->broker.topic, (int)connection->link_partition);
    else
        sio_kafka_fail(kafka, sio_rdkafka.rd_kafka_err2str(error));
}

/* Positions */

static void sio_kafka_save(SioConnection *connection, SioWriter *position)
{
    const SioPartitions *handled = ((SioKafka *)connection)->handled;
    for (int index = 0; index < handled->cnt; index++) {
        sio_put_text(position, sio_text_of(handled->elems[index].topic));
        sio_put_count(position, handled->elems[index].partition);
        sio_put_count(position, handled->elems[index].offset);
    }
}

static void sio_kafka_read_position(SioPartitions *list, SioReader *position)
{
    while (position->next < position->end && !sio_get_failed(position)) {
        SioSlice name = sio_get_text(position);
        char topic[SIO_KAFKA_TOPIC_SIZE];
        snprintf(topic, sizeof topic, "%.*s", (int)name.length, name.length > 0 ? name.start : "");
        sio_slice_release(name);
        rd_kafka_topic_partition_t *entry = sio_kafka_entry(list, topic, (int32_t)sio_get_tag(position, INT32_MAX));
        entry->offset = sio_get_tag(position, INT64_MAX);
    }
}

static void sio_kafka_restore(SioConnection *connection, SioReader *position)
{
    sio_kafka_read_position(((SioKafka *)connection)->handled, position);
}

/* A partition that has passed to another member of the group is that member's to commit. */
static void sio_kafka_confirm(SioConnection *connection, SioReader *position)
{
    SioKafka *kafka = (SioKafka *)connection;
    SioPartitions *safe = sio_rdkafka.rd_kafka_topic_partition_list_new(0), *own = NULL;
    sio_kafka_read_position(safe, position);
    if (sio_rdkafka.rd_kafka_assignment(kafka->client, &own) == 0) {
        for (int index = 0; index < own->cnt; index++)
            own->elems[index].offset =
                sio_kafka_entry(safe, own->elems[index].topic, own->elems[index].partition)->offset;
        kafka->commits_in_air += own->cnt > 0 && sio_rdkafka.rd_kafka_commit(kafka->client, own, true) == 0;
        sio_rdkafka.rd_kafka_topic_partition_list_destroy(own);
    }
    sio_rdkafka.rd_kafka_topic_partition_list_destroy(safe);
}

static void sio_kafka_note_position(SioKafka *kafka)
{
    kafka->has_news = false;
    kafka->unsafe.size = kafka->owed.size = 0;
    sio_kafka_save(&kafka->broker.connection, &kafka->unsafe);
    for (const SioPart *part = kafka->broker.connection.part.node->parts; part; part = part->next)
        sio_put_count(&kafka->owed, (int64_t)part->written);
}

static void sio_kafka_commit_if_safe(SioKafka *kafka)
{
    if (kafka->unsafe.size == 0)
        return;
    SioReader owed = sio_reader_of(&kafka->owed, 0), position = sio_reader_of(&kafka->unsafe, 0);
    for (const SioPart *part = kafka->broker.connection.part.node->parts; part; part = part->next)
        if (part->delivered < sio_get_varint(&owed))
            return;
    sio_kafka_confirm(&kafka->broker.connection, &position);
    kafka->unsafe.size = 0;
}

/* The library's callbacks. All but the first run on the node's thread. */

static void sio_kafka_on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
    enum { DEBUG_LEVEL = 7 };
    (void)client;
    if (level == DEBUG_LEVEL)
        sio_log("kafka: %s: %s", facility, text);
}

static SIO_COLD void sio_kafka_on_error(rd_kafka_t *client, int error, const char *reason, void *context)
{
    SioKafka *kafka = context;
    char cause[SIO_QUOTE_SIZE];
    if (error == RD_KAFKA_RESP_ERR__FATAL && sio_rdkafka.rd_kafka_fatal_error(client, cause, sizeof cause))
        sio_kafka_fail(kafka, cause);
    else if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION || error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
             error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED || error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION)
        sio_kafka_fail(kafka, reason);
    else
        sio_connection_complain(&kafka->broker.connection, reason);
}

static void sio_kafka_on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *context)
{
    (void)client;
    if (message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        sio_outbox_reject(context, sio_slice_literal(message->payload, (int64_t)message->len),
                          sio_rdkafka.rd_kafka_err2str(message->err));
    else if (message->err)
        sio_kafka_fail_to_send(context, message->err);
    else
        sio_connection_is_up(context);
    if (!((SioPart *)context)->node->failure)
        sio_outbox_landed(context);
}

/* Positions only grow, so the next commit makes up for one that failed. */
static void sio_kafka_on_commit(rd_kafka_t *client, rd_kafka_resp_err_t error, SioPartitions *offsets, void *context)
{
    (void)client, (void)offsets;
    SioKafka *kafka = context;
    kafka->commits_in_air--;
    kafka->has_news |= error && error != RD_KAFKA_RESP_ERR__NO_OFFSET;
}

/* A partition starts where this node or the group has got to, whichever is further. */
static SIO_COLD void sio_kafka_resume(SioKafka *kafka, SioPartitions *partitions)
{
    if (kafka->handled->cnt > 0)
        sio_rdkafka.rd_kafka_committed(kafka->client, partitions, SIO_KAFKA_PATIENCE_MS);
    for (rd_kafka_topic_partition_t *entry = partitions->elems; entry < partitions->elems + partitions->cnt; entry++) {
        rd_kafka_topic_partition_t *own =
            sio_rdkafka.rd_kafka_topic_partition_list_find(kafka->handled, entry->topic, entry->partition);
        if (own)
            entry->offset = own->offset = own->offset > entry->offset ? own->offset : entry->offset;
        sio_rdkafka.rd_kafka_topic_partition_list_del(kafka->ended, entry->topic, entry->partition);
    }
    kafka->has_news = kafka->handled->cnt > 0;
}

static SIO_COLD void sio_kafka_on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t change, SioPartitions *partitions,
                                            void *context)
{
    SioKafka *kafka = context;
    kafka->is_assigned = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (kafka->is_assigned)
        sio_kafka_resume(kafka, partitions);
    const char *protocol = sio_rdkafka.rd_kafka_rebalance_protocol(client);
    if (!protocol || strcmp(protocol, "COOPERATIVE") != 0)
        sio_rdkafka.rd_kafka_assign(client, kafka->is_assigned ? partitions : NULL);
    else if (kafka->is_assigned)
        sio_rdkafka.rd_kafka_error_destroy(sio_rdkafka.rd_kafka_incremental_assign(client, partitions));
    else
        sio_rdkafka.rd_kafka_error_destroy(sio_rdkafka.rd_kafka_incremental_unassign(client, partitions));
}

/* The loop */

static SIO_COLD void sio_kafka_reach_end(SioKafka *kafka, const rd_kafka_message_t *message)
{
    SioConnection *connection = &kafka->broker.connection;
    SioPartitions *own = NULL;
    sio_kafka_entry(kafka->ended, sio_rdkafka.rd_kafka_topic_name(message->rkt), message->partition);
    if (sio_option_switch(&connection->endpoint, "follow") != 0 || sio_rdkafka.rd_kafka_assignment(kafka->client, &own))
        return;
    bool is_over = kafka->is_assigned;
    for (int index = 0; index < own->cnt; index++)
        is_over &= sio_rdkafka.rd_kafka_topic_partition_list_find(kafka->ended, own->elems[index].topic,
                                                                  own->elems[index].partition) != NULL;
    sio_rdkafka.rd_kafka_topic_partition_list_destroy(own);
    if (is_over)
        connection->taker->end(connection->client);
}

static void sio_kafka_take(SioKafka *kafka, const rd_kafka_message_t *message)
{
    SioConnection *connection = &kafka->broker.connection;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        sio_kafka_reach_end(kafka, message);
    } else if (message->err) {
        sio_kafka_on_error(kafka->client, message->err, sio_rdkafka.rd_kafka_err2str(message->err), kafka);
    } else {
        const char *topic = sio_rdkafka.rd_kafka_topic_name(message->rkt);
        sio_connection_is_up(connection);
        sio_kafka_entry(kafka->handled, topic, message->partition)->offset = message->offset + 1;
        kafka->has_news = true;
        connection->taker->take(connection->client,
                                &(SioMessage){.topic = sio_text_of(topic),
                                              .payload = sio_slice_literal(message->payload, (int64_t)message->len)});
    }
}

/* The library wakes the loop only when its queue stops being empty. */
static void sio_kafka_act(SioPart *part, bool is_ready)
{
    SioKafka *kafka = (SioKafka *)part;
    const SioConnection *connection = &kafka->broker.connection;
    eventfd_t count;
    part->deadline = SIO_NEVER;
    if (!is_ready)
        return;
    eventfd_read(part->descriptor, &count);
    if (!connection->taker)
        sio_rdkafka.rd_kafka_poll(kafka->client, 0);
    rd_kafka_message_t *message;
    for (count = 0; connection->taker && count < SIO_KAFKA_READS && !connection->has_stopped && !part->node->failure &&
                    (message = sio_rdkafka.rd_kafka_consumer_poll(kafka->client, 0));
         count++) {
        sio_kafka_take(kafka, message);
        sio_rdkafka.rd_kafka_message_destroy(message);
    }
    if (sio_rdkafka.rd_kafka_queue_length(kafka->queue) > 0)
        eventfd_write(part->descriptor, 1);
}

static bool sio_kafka_is_topic(const char *topic)
{
    size_t size = strspn(topic, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size > 0 && size < SIO_KAFKA_TOPIC_SIZE && !topic[size];
}

/* Rows without a key go to one partition, and so keep their order. */
static void sio_kafka_produce(SioKafka *kafka)
{
    SioConnection *connection = &kafka->broker.connection;
    SioMessage message;
    while (connection->outbox.in_air < SIO_KAFKA_IN_AIR && sio_outbox_next(connection, &message)) {
        const char *topic = connection->link_topic ? kafka->broker.topic : message.topic.start;
        bool has_key = !connection->link_topic && sio_option(&connection->endpoint, "key");
        rd_kafka_resp_err_t error =
            !sio_kafka_is_topic(topic)
                ? RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION
                : sio_rdkafka.rd_kafka_producev(kafka->client, RD_KAFKA_VTYPE_TOPIC, topic, RD_KAFKA_VTYPE_PARTITION,
                                                has_key ? RD_KAFKA_PARTITION_UA : connection->link_partition,
                                                RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
                                                has_key ? message.key.start : NULL, (size_t)message.key.length,
                                                RD_KAFKA_VTYPE_VALUE, message.payload.start,
                                                (size_t)message.payload.length, RD_KAFKA_VTYPE_END);
        if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL && connection->outbox.in_air > 0)
            return;
        sio_outbox_sent(connection, &message);
        if (error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION || error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
            sio_outbox_reject(connection, message.payload, sio_rdkafka.rd_kafka_err2str(error));
            sio_outbox_landed(connection);
        } else if (error) {
            sio_kafka_fail_to_send(kafka, error);
            return;
        }
    }
}

/* Sinks and senders come earlier in the node, so they have passed on what they had, if the input is dry. */
static void sio_kafka_prepare(SioPart *part)
{
    SioKafka *kafka = (SioKafka *)part;
    const SioConnection *connection = &kafka->broker.connection;
    sio_kafka_produce(kafka);
    if (!connection->taker || connection->is_held || connection->link_topic)
        return;
    sio_kafka_commit_if_safe(kafka);
    if (kafka->has_news && kafka->unsafe.size == 0 && part->node->is_dry && part->node->now >= kafka->commit_at) {
        sio_kafka_note_position(kafka);
        sio_kafka_commit_if_safe(kafka);
        kafka->commit_at = part->node->now + SIO_KAFKA_COMMIT_INTERVAL;
    }
    part->deadline =
        kafka->has_news || kafka->unsafe.size > 0 ? part->node->now + SIO_KAFKA_COMMIT_INTERVAL : SIO_NEVER;
}

/* Starting and stopping */

static SIO_COLD void sio_kafka_set(const SioKafka *kafka, rd_kafka_conf_t *settings, const char *name,
                                   const char *value)
{
    const SioEndpoint *endpoint = &kafka->broker.connection.endpoint;
    char problem[SIO_QUOTE_SIZE];
    if (value && sio_rdkafka.rd_kafka_conf_set(settings, name, value, problem, sizeof problem) != RD_KAFKA_CONF_OK)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: %s", endpoint->label, problem);
}

/* The user's options come after the defaults, but cannot have offsets committed behind the node's back. */
static SIO_COLD void sio_kafka_set_all(const SioKafka *kafka, rd_kafka_conf_t *settings)
{
    const SioBroker *broker = &kafka->broker;
    const SioEndpoint *endpoint = &broker->connection.endpoint;
    const char *group = sio_option(endpoint, "group");
    bool is_link = broker->connection.link_topic;
    const char *const shared[][2] = {
        {"bootstrap.servers", broker->hosts}, {"client.id", broker->device_identity},
        {"reconnect.backoff.max.ms", "1000"}, {"topic.metadata.refresh.interval.ms", is_link ? "2000" : "30000"},
        {"socket.nagle.disable", "true"},     {"sasl.username", broker->username},
        {"sasl.password", broker->password}};
    const char *const producing[][2] = {
        {"enable.idempotence", "true"}, {"message.timeout.ms", "0"}, {"partitioner", "murmur2_random"}};
    const char *const consuming[][2] = {
        {"group.id", group ? group : broker->identity}, {"auto.offset.reset", "earliest"},
        {"allow.auto.create.topics", "true"},           {"enable.partition.eof", "true"},
        {"fetch.wait.max.ms", is_link ? "50" : "100"},  {"fetch.error.backoff.ms", "100"},
        {"queued.max.messages.kbytes", "8192"},         {"max.poll.interval.ms", "86400000"}};
    for (size_t index = 0; index < SIO_COUNT(shared); index++)
        sio_kafka_set(kafka, settings, shared[index][0], shared[index][1]);
    for (size_t index = 0; index < (broker->connection.taker ? SIO_COUNT(consuming) : SIO_COUNT(producing)); index++) {
        const char *const *setting = broker->connection.taker ? consuming[index] : producing[index];
        sio_kafka_set(kafka, settings, setting[0], setting[1]);
    }
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));)
        if (strchr(name, '.') || sio_text_among(sio_text_of(name), "acks retries debug ") >= 0)
            sio_kafka_set(kafka, settings, name, sio_option(endpoint, name));
    sio_kafka_set(kafka, settings, "enable.auto.commit", broker->connection.taker ? "false" : NULL);
}

static SIO_COLD void sio_kafka_create_client(SioKafka *kafka)
{
    const SioConnection *connection = &kafka->broker.connection;
    rd_kafka_conf_t *settings = sio_rdkafka.rd_kafka_conf_new();
    sio_rdkafka.rd_kafka_conf_set_opaque(settings, kafka);
    sio_rdkafka.rd_kafka_conf_set_log_cb(settings, sio_kafka_on_log);
    sio_rdkafka.rd_kafka_conf_set_error_cb(settings, sio_kafka_on_error);
    sio_rdkafka.rd_kafka_conf_set_dr_msg_cb(settings, sio_kafka_on_delivery);
    sio_rdkafka.rd_kafka_conf_set_rebalance_cb(settings, sio_kafka_on_rebalance);
    sio_rdkafka.rd_kafka_conf_set_offset_commit_cb(settings, sio_kafka_on_commit);
    sio_kafka_set_all(kafka, settings);
    char problem[SIO_QUOTE_SIZE] = "";
    if (!connection->part.node->failure)
        kafka->client = sio_rdkafka.rd_kafka_new(connection->taker ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, settings,
                                                 problem, sizeof problem);
    if (kafka->client)
        return;
    sio_rdkafka.rd_kafka_conf_destroy(settings);
    sio_kafka_fail(kafka, problem);
}

/* A link reads one partition from its end, outside any group. */
static SIO_COLD void sio_kafka_subscribe(SioKafka *kafka)
{
    SioPartitions *topics = sio_rdkafka.rd_kafka_topic_partition_list_new(1);
    bool is_link = kafka->broker.connection.link_topic;
    char *rest = kafka->broker.topic;
    for (const char *topic; (topic = strsep(&rest, *kafka->broker.topic == '^' ? "" : ","));)
        sio_kafka_entry(topics, topic, is_link ? kafka->broker.connection.link_partition : RD_KAFKA_PARTITION_UA)
            ->offset = RD_KAFKA_OFFSET_END;
    rd_kafka_resp_err_t error =
        (is_link ? sio_rdkafka.rd_kafka_assign : sio_rdkafka.rd_kafka_subscribe)(kafka->client, topics);
    if (error)
        sio_kafka_fail(kafka, sio_rdkafka.rd_kafka_err2str(error));
    sio_rdkafka.rd_kafka_topic_partition_list_destroy(topics);
}

static SIO_COLD void sio_kafka_configure(SioPart *part)
{
    SioKafka *kafka = (SioKafka *)part;
    const SioConnection *connection = &kafka->broker.connection;
    sio_broker_configure(&kafka->broker, "KAFKA");
    const char *topic = kafka->broker.topic;
    bool follows = sio_option_switch(&connection->endpoint, "follow") != 0;
    if (part->input) {
        part->input->origin.cannot_end = follows;
        part->input->origin.cannot_wait = false;
    }
    if (!strpbrk(topic, connection->taker ? "^," : "{") && !sio_kafka_is_topic(topic))
        sio_node_fail(part->node, SIO_STATUS_USAGE, "%s: a topic is up to 249 letters, digits, `.`, `_` and `-`",
                      connection->endpoint.label);
    sio_library_load(part->node, "librdkafka.so.1", "librdkafka1", SIO_RDKAFKA(SIO_LIBRARY_NAME), &sio_rdkafka);
}

static SIO_COLD void sio_kafka_open(SioPart *part)
{
    static const eventfd_t wake = 1;
    SioKafka *kafka = (SioKafka *)part;
    bool reads = kafka->broker.connection.can_seek = kafka->broker.connection.taker;
    sio_kafka_create_client(kafka);
    if (!kafka->client)
        return;
    kafka->handled = sio_rdkafka.rd_kafka_topic_partition_list_new(0);
    kafka->ended = sio_rdkafka.rd_kafka_topic_partition_list_new(0);
    if (reads)
        sio_rdkafka.rd_kafka_poll_set_consumer(kafka->client);
    kafka->queue =
        (reads ? sio_rdkafka.rd_kafka_queue_get_consumer : sio_rdkafka.rd_kafka_queue_get_main)(kafka->client);
    part->events = POLLIN;
    part->descriptor = eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC);
    sio_rdkafka.rd_kafka_queue_io_event_enable(kafka->queue, part->descriptor, &wake, sizeof wake);
    if (part->descriptor < 0)
        sio_kafka_fail(kafka, "there are too many open files");
    else if (reads)
        sio_kafka_subscribe(kafka);
}

/* Serves the library's callbacks until it is done, but does not wait long for a broker that is down. */
static SIO_COLD bool sio_kafka_wait(SioKafka *kafka, bool until_closed)
{
    int64_t give_up = sio_steady_time() + SIO_KAFKA_PATIENCE_MS * SIO_MILLISECOND;
    while (until_closed ? !sio_rdkafka.rd_kafka_consumer_closed(kafka->client) : kafka->commits_in_air > 0) {
        rd_kafka_message_t *unread = sio_rdkafka.rd_kafka_consumer_poll(kafka->client, 5);
        if (unread)
            sio_rdkafka.rd_kafka_message_destroy(unread);
        if (sio_steady_time() > give_up)
            return false;
    }
    return true;
}

/* A node that has not failed has delivered everything by now. */
static SIO_COLD void sio_kafka_leave(SioKafka *kafka)
{
    SioConnection *connection = &kafka->broker.connection;
    bool commits = !connection->is_held && !connection->part.node->failure && sio_kafka_wait(kafka, false);
    if (commits) {
        sio_kafka_note_position(kafka);
        SioReader position = sio_reader_of(&kafka->unsafe, 0);
        sio_kafka_confirm(connection, &position);
    }
    if (!sio_kafka_wait(kafka, false) ||
        (commits && (kafka->has_news || (kafka->handled->cnt > 0 && !kafka->is_assigned))))
        sio_node_warn(connection->part.node, "%s: could not commit the last offsets, so those messages will come again",
                      connection->endpoint.label);
    sio_rdkafka.rd_kafka_error_destroy(sio_rdkafka.rd_kafka_consumer_close_queue(kafka->client, kafka->queue));
    sio_kafka_wait(kafka, true);
}

static SIO_COLD void sio_kafka_close(SioPart *part)
{
    SioKafka *kafka = (SioKafka *)part;
    if (kafka->client) {
        if (kafka->broker.connection.taker && !kafka->broker.connection.link_topic)
            sio_kafka_leave(kafka);
        sio_rdkafka.rd_kafka_queue_io_event_enable(kafka->queue, -1, NULL, 0);
        sio_rdkafka.rd_kafka_queue_destroy(kafka->queue);
        sio_rdkafka.rd_kafka_topic_partition_list_destroy(kafka->handled);
        sio_rdkafka.rd_kafka_topic_partition_list_destroy(kafka->ended);
        sio_rdkafka.rd_kafka_destroy_flags(kafka->client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    sio_writer_release(&kafka->unsafe);
    sio_writer_release(&kafka->owed);
    sio_broker_release(&kafka->broker);
}

static const SioConnector sio_kafka_connector = {SIO_KAFKA_TRAITS,
                                                 .size = sizeof(SioKafka),
                                                 .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_kafka_configure,
                                                                    [SIO_STEP_OPEN_INPUT] = sio_kafka_open,
                                                                    [SIO_STEP_PREPARE] = sio_kafka_prepare,
                                                                    [SIO_STEP_CLOSE] = sio_kafka_close},
                                                          .act = sio_kafka_act},
                                                 .write = sio_broker_write,
                                                 .save = sio_kafka_save,
                                                 .restore = sio_kafka_restore,
                                                 .confirm = sio_kafka_confirm};
#else
static const SioConnector sio_kafka_connector = {SIO_KAFKA_TRAITS, SIO_BROKER_IS_MISSING};
#endif

SIO_API void sio_add_kafka(SioNode *node)
{
    sio_connector_add(node, &sio_kafka_connector, sizeof(SioOffer), NULL);
}
