/* This file checks the URI, and hands each step to a consumer or a producer. */
#include "runtime/kafka.h"

#include "runtime/client_id.h"
#include "runtime/kafka_consumer.h"
#include "runtime/kafka_producer.h"
#include "runtime/offer.h"

#define SIO_KAFKA_TRAITS                                                                                               \
    .schemes = "kafka ", .has_messages = true, .has_partitions = true, .takes_dotted_options = true,                   \
    .topic_separator = '.', .options = "group follow key payload username password acks retries debug "

#ifdef SIO_HAS_RDKAFKA

typedef union {
    SioKafkaConsumer consumer;
    SioKafkaProducer producer;
} SioKafkaSide;

static bool sio_kafka_reads(const SioPart *part)
{
    return ((const SioConnection *)part)->taker;
}

static SIO_COLD void sio_kafka_configure(SioPart *part)
{
    SioBroker *broker = (SioBroker *)part;
    SioConnection *connection = &broker->connection;
    sio_broker_configure(broker, "KAFKA");
    bool follows = sio_option_switch(&connection->endpoint, "follow") != 0;
    if (part->input) {
        part->input->origin.cannot_end = follows;
        part->input->origin.cannot_wait = false;
    }
    connection->can_seek = connection->has_backlog = sio_kafka_reads(part);
    if (!strpbrk(broker->topic, sio_kafka_reads(part) ? "^," : "{") && !sio_kafka_is_topic(broker->topic))
        sio_node_fail(part->node, SIO_STATUS_USAGE, "%s: a topic is up to 249 letters, digits, `.`, `_` and `-`",
                      connection->endpoint.label);
    sio_kafka_load(part->node);
}

static SIO_COLD void sio_kafka_open(SioPart *part)
{
    SioBroker *broker = (SioBroker *)part;
    broker->client_id = sio_client_id(broker, false);
    (sio_kafka_reads(part) ? sio_consumer_open : sio_producer_open)(part);
}

static void sio_kafka_act(SioPart *part, bool is_ready)
{
    (sio_kafka_reads(part) ? sio_consumer_act : sio_producer_act)(part, is_ready);
}

static void sio_kafka_prepare(SioPart *part)
{
    (sio_kafka_reads(part) ? sio_consumer_prepare : sio_producer_prepare)(part);
}

static SIO_COLD void sio_kafka_die(SioPart *part)
{
    if (sio_kafka_reads(part))
        sio_consumer_die(part);
}

static SIO_COLD void sio_kafka_close(SioPart *part)
{
    if (sio_kafka_reads(part))
        sio_consumer_close(part);
    sio_kafka_release((SioKafka *)part);
}

static const SioConnector sio_kafka_connector = {SIO_KAFKA_TRAITS,
                                                 .size = sizeof(SioKafkaSide),
                                                 .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_kafka_configure,
                                                                    [SIO_STEP_OPEN_INPUT] = sio_kafka_open,
                                                                    [SIO_STEP_PREPARE] = sio_kafka_prepare,
                                                                    [SIO_STEP_DIE] = sio_kafka_die,
                                                                    [SIO_STEP_CLOSE] = sio_kafka_close},
                                                          .act = sio_kafka_act},
                                                 .write = sio_broker_write,
                                                 .save = sio_consumer_save,
                                                 .restore = sio_consumer_restore,
                                                 .confirm = sio_consumer_confirm};
#else
static const SioConnector sio_kafka_connector = {SIO_KAFKA_TRAITS, SIO_BROKER_IS_MISSING};
#endif

SIO_API void sio_add_kafka(SioNode *node)
{
    sio_connector_add(node, &sio_kafka_connector, sizeof(SioOffer), NULL);
}
