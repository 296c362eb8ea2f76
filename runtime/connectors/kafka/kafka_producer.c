/* A broker refuses a whole batch for its size, or for one bad row, and the library then gives up on all of it. So a row
 * is rejected only when it is refused alone. Otherwise a new client sends what is left in batches of half the size. To
 * keep the order, a client stops at its first refusal, until it is known that refusals are of single rows. */
#include "runtime/connectors/kafka/kafka_producer.h"

#include "runtime/core/text.h"
#include "runtime/io/outbox.h"

#include <stdio.h>
#include <sys/eventfd.h>

#ifdef SIO_HAS_RDKAFKA

enum { SIO_KAFKA_IN_AIR = 50000, SIO_KAFKA_SAFE_BATCH = 16384, SIO_KAFKA_IDEMPOTENT_REQUESTS = 5 };

#define SIO_KAFKA_PURGE_INTERVAL (250 * SIO_MILLISECOND)
#define SIO_KAFKA_LIMIT_TIME (600 * SIO_SECOND) /* After which large batches are tried again. */

/* The library refuses idempotence with weaker settings, and without it only one request at a time keeps the order. */
static void sio_producer_choose_idempotence(const SioKafkaProducer *producer, rd_kafka_conf_t *settings)
{
    const SioKafka *kafka = &producer->kafka;
    const SioEndpoint *endpoint = &kafka->broker.connection.endpoint;
    const char *given = sio_option(endpoint, "enable.idempotence");
    bool is_idempotent = given
                             ? sio_text_among(sio_text_of(given), "true t 1 ") >= 0
                             : sio_kafka_number(settings, "acks") == -1 && sio_kafka_number(settings, "retries") > 0 &&
                                   sio_kafka_number(settings, "max.in.flight") <= SIO_KAFKA_IDEMPOTENT_REQUESTS;
    sio_kafka_set(kafka, settings, "enable.idempotence", is_idempotent ? "true" : "false");
    if (is_idempotent && !producer->allows_gaps)
        sio_kafka_set(kafka, settings, "enable.gapless.guarantee", "true");
    if (!is_idempotent && sio_kafka_number(settings, "max.in.flight") == SIO_KAFKA_IDEMPOTENT_REQUESTS)
        sio_kafka_set(kafka, settings, "max.in.flight", "1");
}

static void sio_producer_start(SioKafkaProducer *producer)
{
    const SioKafkaSetting defaults[] = {{"acks", "all"},
                                        {"max.in.flight", producer->has_key || producer->has_many_topics ? "5" : "1"},
                                        {"message.timeout.ms", "0"},
                                        {"partitioner", "murmur2_random"},
                                        {"topic.metadata.propagation.max.ms", "10000"}};
    rd_kafka_conf_t *settings = sio_kafka_settings(&producer->kafka, defaults, SIO_COUNT(defaults));
    char limit[SIO_QUOTE_SIZE];
    snprintf(limit, sizeof limit, "%lld", (long long)producer->batch_limit);
    if (producer->batch_limit && producer->batch_limit < sio_kafka_number(settings, "batch.size"))
        sio_kafka_set(&producer->kafka, settings, "batch.size", limit);
    sio_producer_choose_idempotence(producer, settings);
    producer->is_spoilt = false;
    sio_outbox_rewind(&producer->kafka.broker.connection);
    sio_kafka_start(&producer->kafka, settings);
}

SIO_API void sio_producer_open(SioComponent *component)
{
    SioKafkaProducer *producer = (SioKafkaProducer *)component;
    const SioBroker *broker = &producer->kafka.broker;
    producer->has_key = !broker->connection.link_topic && sio_option(&broker->connection.endpoint, "key");
    producer->has_many_topics = strchr(broker->topic, '{');
    sio_producer_start(producer);
}

/* Refusals */

static bool sio_is_about_batch(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_INVALID_RECORD || error == RD_KAFKA_RESP_ERR_INVALID_MSG;
}

static bool sio_is_about_topic(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || error == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
           error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION || error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
}

static bool sio_producer_blames_rows(const SioKafkaProducer *producer, rd_kafka_resp_err_t error, size_t count)
{
    return (sio_is_about_batch(error) && count == 1) || (sio_is_about_topic(error) && producer->has_many_topics);
}

static void sio_producer_limit_batches(SioKafkaProducer *producer, size_t count, int64_t size)
{
    int64_t safe = producer->largest_batch > SIO_KAFKA_SAFE_BATCH ? producer->largest_batch : SIO_KAFKA_SAFE_BATCH;
    int64_t limit = count == 1 ? safe : size / 2 + (size < 2);
    producer->batch_limit = producer->batch_limit && producer->batch_limit < limit ? producer->batch_limit : limit;
    producer->limited_at = producer->kafka.broker.connection.component.node->now;
    producer->allows_gaps = count == 1;
    producer->is_spoilt |= count > 1;
}

/* Whether an error merely follows from a refusal, which is reported by itself. */
static bool sio_producer_expects(const SioKafkaProducer *producer, rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR__PURGE_QUEUE || error == RD_KAFKA_RESP_ERR__GAPLESS_GUARANTEE ||
           error == RD_KAFKA_RESP_ERR__FATAL ||
           (producer->is_spoilt && (error == RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER ||
                                    error == RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID));
}

/* For what is no row's fault. */
static void sio_producer_fail(SioKafkaProducer *producer, rd_kafka_resp_err_t error, const char *reason)
{
    SioConnection *connection = &producer->kafka.broker.connection;
    char missing[2 * SIO_KAFKA_TOPIC_SIZE];
    if (error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION && connection->link_partition > 0) {
        snprintf(missing, sizeof missing, "the topic %s has no partition %d; give it one for each member of the pool",
                 producer->kafka.broker.topic, (int)connection->link_partition);
        reason = missing;
    }
    bool follows = sio_producer_expects(producer, error);
    producer->is_spoilt = true;
    if (follows)
        return;
    sio_kafka_refused(&producer->kafka, reason);
    producer->retry_at = connection->component.node->now + SIO_SECOND;
}

static void sio_producer_reject(SioKafkaProducer *producer, const SioMessage *message, rd_kafka_resp_err_t error)
{
    sio_outbox_reject(&producer->kafka.broker.connection, message, sio_rdkafka()->rd_kafka_err2str(error));
    sio_outbox_settle(&producer->kafka.broker.connection, message->payload);
}

/* Events */

/* A report is of one batch. Each message in it points to its payload in the outbox. */
static void sio_producer_on_report(SioKafkaProducer *producer, rd_kafka_event_t *event)
{
    rd_kafka_resp_err_t error = sio_rdkafka()->rd_kafka_event_error(event);
    size_t count = sio_rdkafka()->rd_kafka_event_message_count(event);
    bool rejects = sio_producer_blames_rows(producer, error, count);
    int64_t size = 0;
    producer->unreported -= (int64_t)count;
    for (const rd_kafka_message_t *report; (report = sio_rdkafka()->rd_kafka_event_message_next(event));) {
        SioSlice payload = sio_slice_literal(report->_private, (int64_t)report->len);
        size += (int64_t)(report->len + report->key_len);
        if (!error)
            sio_outbox_settle(&producer->kafka.broker.connection, payload);
        else if (rejects)
            sio_producer_reject(producer,
                                &(SioMessage){.topic = sio_text_of(sio_rdkafka()->rd_kafka_topic_name(report->rkt)),
                                              .payload = payload},
                                error);
    }
    if (!error) {
        producer->largest_batch = size > producer->largest_batch ? size : producer->largest_batch;
        sio_kafka_is_up(&producer->kafka);
    } else if (sio_is_about_batch(error)) {
        sio_producer_limit_batches(producer, count, size);
    } else if (!rejects) {
        sio_producer_fail(producer, error, sio_rdkafka()->rd_kafka_err2str(error));
    }
}

static bool sio_producer_on_event(SioKafka *kafka, rd_kafka_event_t *event)
{
    SioKafkaProducer *producer = (SioKafkaProducer *)kafka;
    rd_kafka_event_type_t type = sio_rdkafka()->rd_kafka_event_type(event);
    rd_kafka_resp_err_t error = sio_rdkafka()->rd_kafka_event_error(event);
    if (type == RD_KAFKA_EVENT_DR)
        sio_producer_on_report(producer, event);
    else if (type == RD_KAFKA_EVENT_ERROR && sio_rdkafka()->rd_kafka_event_error_is_fatal(event))
        sio_producer_fail(producer, error, sio_rdkafka()->rd_kafka_event_error_string(event));
    else if (type == RD_KAFKA_EVENT_ERROR && !sio_producer_blames_rows(producer, error, 0))
        sio_kafka_report(kafka, error, sio_rdkafka()->rd_kafka_event_error_string(event));
    return true;
}

SIO_API void sio_producer_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    eventfd_read(component->descriptor, &(eventfd_t){0});
    sio_kafka_serve((SioKafka *)component, sio_producer_on_event);
}

/* Sending */

/* Rows without a key go to one partition, and so keep their order. */
static rd_kafka_resp_err_t sio_producer_send(const SioKafkaProducer *producer, const SioMessage *message)
{
    const SioBroker *broker = &producer->kafka.broker;
    const char *topic = broker->connection.link_topic ? broker->topic : message->topic.start;
    if (!sio_kafka_is_topic(topic))
        return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    return sio_rdkafka()->rd_kafka_producev(
        producer->kafka.client, RD_KAFKA_VTYPE_TOPIC, topic, RD_KAFKA_VTYPE_PARTITION,
        producer->has_key ? RD_KAFKA_PARTITION_UA : broker->connection.link_partition, RD_KAFKA_VTYPE_MSGFLAGS,
        RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, producer->has_key ? message->key.start : NULL,
        (size_t)message->key.length, RD_KAFKA_VTYPE_VALUE, message->payload.start, (size_t)message->payload.length,
        RD_KAFKA_VTYPE_OPAQUE, message->payload.start, RD_KAFKA_VTYPE_END);
}

static void sio_producer_send_outbox(SioKafkaProducer *producer)
{
    SioConnection *connection = &producer->kafka.broker.connection;
    SioMessage message;
    while (!producer->is_spoilt && producer->unreported < SIO_KAFKA_IN_AIR && sio_outbox_next(connection, &message)) {
        rd_kafka_resp_err_t error = sio_producer_send(producer, &message);
        if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL && producer->unreported > 0)
            return;
        sio_outbox_sent(connection, &message);
        if (!error)
            producer->unreported++;
        else if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL || sio_producer_blames_rows(producer, error, 1))
            sio_producer_reject(producer, &message, error);
        else if (error != RD_KAFKA_RESP_ERR__FATAL)
            sio_producer_fail(producer, error, sio_rdkafka()->rd_kafka_err2str(error));
        else
            return; /* An event will say why. */
    }
}

/* What is on its way is waited for, so that the new client doubles none of it. */
static void sio_producer_recover(SioKafkaProducer *producer)
{
    SioComponent *component = &producer->kafka.broker.connection.component;
    if (producer->unreported > 0)
        sio_rdkafka()->rd_kafka_purge(producer->kafka.client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
    if (producer->unreported > 0 || component->node->now < producer->retry_at)
        component->deadline = component->node->now + SIO_KAFKA_PURGE_INTERVAL;
    else
        sio_producer_start(producer);
}

SIO_API void sio_producer_prepare(SioComponent *component)
{
    SioKafkaProducer *producer = (SioKafkaProducer *)component;
    component->deadline = SIO_NEVER;
    if (producer->batch_limit && producer->unreported == 0 &&
        component->node->now - producer->limited_at > SIO_KAFKA_LIMIT_TIME) {
        producer->batch_limit = 0;
        producer->allows_gaps = false;
        producer->is_spoilt = true;
    }
    if (producer->is_spoilt)
        sio_producer_recover(producer);
    if (component->node->failure)
        return;
    sio_producer_send_outbox(producer);
    if (producer->is_spoilt && component->deadline == SIO_NEVER)
        component->deadline = component->node->now;
}

#endif
