/* This file checks the URI, and hands each step to a consumer or a producer. */
#include "runtime/connectors/kafka/kafka.h"

#include "runtime/connectors/client_id.h"
#include "runtime/connectors/kafka/kafka_consumer.h"
#include "runtime/connectors/kafka/kafka_producer.h"
#include "runtime/io/connector_registry.h"

#ifdef SIO_HAS_RDKAFKA

typedef union {
    SioKafkaConsumer consumer;
    SioKafkaProducer producer;
} SioKafkaSide;

static bool sio_kafka_reads(const SioComponent *component)
{
    return ((const SioConnection *)component)->handler;
}

static void sio_kafka_configure(SioComponent *component)
{
    SioBroker *broker = (SioBroker *)component;
    SioConnection *connection = &broker->connection;
    sio_broker_configure(broker);
    bool follows = sio_option_switch(&connection->endpoint, "follow") != 0;
    if (component->input) {
        component->input->origin.cannot_end = follows;
        component->input->origin.cannot_wait = false;
    }
    connection->can_seek = connection->has_backlog = sio_kafka_reads(component);
    if (!strpbrk(broker->topic, sio_kafka_reads(component) ? "^," : "{") && !sio_kafka_is_topic(broker->topic))
        sio_node_fail(component->node, SIO_STATUS_USAGE, "%s: a topic is up to 249 letters, digits, `.`, `_` and `-`",
                      connection->endpoint.label);
    sio_kafka_load(component->node);
}

static void sio_kafka_open(SioComponent *component)
{
    SioBroker *broker = (SioBroker *)component;
    broker->client_id = sio_client_id(broker, false);
    (sio_kafka_reads(component) ? sio_consumer_open : sio_producer_open)(component);
}

static void sio_kafka_act(SioComponent *component, bool is_ready)
{
    (sio_kafka_reads(component) ? sio_consumer_act : sio_producer_act)(component, is_ready);
}

static void sio_kafka_prepare(SioComponent *component)
{
    (sio_kafka_reads(component) ? sio_consumer_prepare : sio_producer_prepare)(component);
}

static void sio_kafka_die(SioComponent *component)
{
    if (sio_kafka_reads(component))
        sio_consumer_die(component);
}

static void sio_kafka_close(SioComponent *component)
{
    if (sio_kafka_reads(component))
        sio_consumer_close(component);
    sio_kafka_release((SioKafka *)component);
}

static const SioConnector sio_kafka_connector = {.id = SIO_CONNECTOR_kafka,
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
static const SioConnector sio_kafka_connector = {.id = SIO_CONNECTOR_kafka, SIO_LIBRARY_IS_MISSING};
#endif

SIO_API void sio_add_kafka(SioNode *node)
{
    sio_connector_add(node, &sio_kafka_connector, sizeof(SioRegistration), NULL);
}
