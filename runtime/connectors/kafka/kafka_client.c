#include "runtime/connectors/kafka/kafka_client.h"

#include "runtime/core/text.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#ifdef SIO_HAS_RDKAFKA

static SioRdkafka sio_rdkafka_functions = {SIO_RDKAFKA(SIO_LIBRARY_ADDRESS)};

enum { SIO_KAFKA_EVENTS = 1024, SIO_KAFKA_DEBUG_LEVEL = 7 };

#define SIO_KAFKA_PARTING_TIME (3 * SIO_SECOND)

SIO_API bool sio_kafka_load(SioNode *node)
{
    return sio_library_load(node, "librdkafka.so.1", "librdkafka1", SIO_RDKAFKA(SIO_LIBRARY_NAME),
                            &sio_rdkafka_functions);
}

SIO_API const SioRdkafka *sio_rdkafka(void)
{
    return &sio_rdkafka_functions;
}

SIO_API bool sio_kafka_is_topic(const char *topic)
{
    size_t size = strspn(topic, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size > 0 && size < SIO_KAFKA_TOPIC_SIZE && !topic[size];
}

static void sio_kafka_fail(const SioKafka *kafka, int status, const char *reason)
{
    const SioConnection *connection = &kafka->broker.connection;
    sio_node_fail(connection->component.node, status, "%s: %s", connection->endpoint.label, reason);
}

/* Settings */

SIO_API void sio_kafka_set(const SioKafka *kafka, rd_kafka_conf_t *settings, const char *name, const char *value)
{
    char problem[SIO_QUOTE_SIZE];
    if (value && sio_rdkafka()->rd_kafka_conf_set(settings, name, value, problem, sizeof problem) != RD_KAFKA_CONF_OK)
        sio_kafka_fail(kafka, SIO_STATUS_USAGE, problem);
}

SIO_API int64_t sio_kafka_number(const rd_kafka_conf_t *settings, const char *name)
{
    char value[SIO_QUOTE_SIZE] = "";
    sio_rdkafka()->rd_kafka_conf_get(settings, name, value, &(size_t){sizeof value});
    return strtoll(value, NULL, 10);
}

static void sio_kafka_on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
    (void)client;
    if (level == SIO_KAFKA_DEBUG_LEVEL)
        fprintf(stderr, "kafka: %s: %s\n", facility, text);
}

SIO_API rd_kafka_conf_t *sio_kafka_settings(const SioKafka *kafka, const SioKafkaSetting *defaults, size_t count)
{
    const SioBroker *broker = &kafka->broker;
    const SioEndpoint *endpoint = &broker->connection.endpoint;
    const SioKafkaSetting shared[] = {
        {"bootstrap.servers", broker->hosts},
        {"client.id", broker->client_id},
        {"reconnect.backoff.max.ms", "1000"},
        {"topic.metadata.refresh.interval.ms", broker->connection.link_topic ? "2000" : "30000"},
        {"socket.nagle.disable", "true"},
        {"sasl.username", broker->username},
        {"sasl.password", broker->password}};
    rd_kafka_conf_t *settings = sio_rdkafka()->rd_kafka_conf_new();
    sio_rdkafka()->rd_kafka_conf_set_log_cb(settings, sio_kafka_on_log);
    for (size_t index = 0; index < SIO_COUNT(shared); index++)
        sio_kafka_set(kafka, settings, shared[index].name, shared[index].value);
    for (size_t index = 0; index < count; index++)
        sio_kafka_set(kafka, settings, defaults[index].name, defaults[index].value);
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));)
        if (strchr(name, '.') || sio_text_among(sio_text_of(name), "acks retries debug ") >= 0)
            sio_kafka_set(kafka, settings, name, sio_option(endpoint, name));
    sio_rdkafka()->rd_kafka_conf_set_events(settings,
                                            RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_REBALANCE);
    return settings;
}

/* Clients */

static void sio_kafka_destroy(void *client)
{
    sio_rdkafka()->rd_kafka_destroy(client);
}

/* Destroying a client waits for its group, and for any name that it is looking up. */
static void sio_kafka_retire(SioKafka *kafka)
{
    if (!kafka->client)
        return;
    sio_rdkafka()->rd_kafka_queue_io_event_enable(kafka->queue, -1, NULL, 0);
    sio_rdkafka()->rd_kafka_queue_destroy(kafka->queue);
    sio_task_end(&kafka->retirement, SIO_KAFKA_PARTING_TIME);
    kafka->retirement = sio_task_begin(sio_kafka_destroy, kafka->client, -1);
    kafka->client = NULL;
}

static void sio_kafka_watch_queue(SioKafka *kafka)
{
    static const eventfd_t wake = 1;
    const SioConnection *connection = &kafka->broker.connection;
    if (connection->handler)
        sio_rdkafka()->rd_kafka_poll_set_consumer(kafka->client);
    kafka->queue = (connection->handler ? sio_rdkafka()->rd_kafka_queue_get_consumer
                                        : sio_rdkafka()->rd_kafka_queue_get_main)(kafka->client);
    sio_rdkafka()->rd_kafka_queue_io_event_enable(kafka->queue, connection->component.descriptor, &wake, sizeof wake);
    eventfd_write(connection->component.descriptor, wake);
}

SIO_API bool sio_kafka_start(SioKafka *kafka, rd_kafka_conf_t *settings)
{
    SioComponent *component = &kafka->broker.connection.component;
    char problem[SIO_QUOTE_SIZE] = "there are too many open files";
    sio_kafka_retire(kafka);
    component->events = POLLIN;
    if (component->descriptor < 0)
        component->descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (component->descriptor >= 0 && !component->node->failure)
        kafka->client =
            sio_rdkafka()->rd_kafka_new(kafka->broker.connection.handler ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER,
                                        settings, problem, sizeof problem);
    if (!kafka->client) {
        sio_rdkafka()->rd_kafka_conf_destroy(settings);
        sio_kafka_fail(kafka, SIO_STATUS_ERROR, problem);
        return false;
    }
    sio_kafka_watch_queue(kafka);
    return true;
}

SIO_API void sio_kafka_release(SioKafka *kafka)
{
    sio_kafka_retire(kafka);
    sio_task_end(&kafka->retirement, SIO_KAFKA_PARTING_TIME);
    sio_broker_release(&kafka->broker);
}

/* Events */

/* The library wakes the loop only when its queue stops being empty. */
SIO_API void sio_kafka_serve(SioKafka *kafka, bool (*handle)(SioKafka *kafka, rd_kafka_event_t *event))
{
    SioComponent *component = &kafka->broker.connection.component;
    bool goes_on = true;
    rd_kafka_event_t *event;
    for (int count = 0; goes_on && count < SIO_KAFKA_EVENTS && !component->node->failure &&
                        (event = sio_rdkafka()->rd_kafka_queue_poll(kafka->queue, 0));
         count++) {
        goes_on = handle(kafka, event);
        sio_rdkafka()->rd_kafka_event_destroy(event);
    }
    if (!goes_on || sio_rdkafka()->rd_kafka_queue_length(kafka->queue) == 0)
        return;
    eventfd_write(component->descriptor, 1);
    if (component->input)
        component->input->has_more = true;
}

SIO_API void sio_kafka_is_up(SioKafka *kafka)
{
    kafka->was_accepted = true;
    if (!kafka->broker.connection.is_up || kafka->broker.connection.has_complained)
        sio_connection_is_up(&kafka->broker.connection);
}

SIO_API void sio_kafka_refused(SioKafka *kafka, const char *reason)
{
    kafka->broker.connection.is_up = false;
    if (kafka->was_accepted)
        sio_connection_complain(&kafka->broker.connection, reason);
    else
        sio_kafka_fail(kafka, SIO_STATUS_ERROR, reason);
}

SIO_API void sio_kafka_report(SioKafka *kafka, rd_kafka_resp_err_t error, const char *reason)
{
    if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION || error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
        error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED || error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION) {
        sio_kafka_refused(kafka, reason);
        return;
    }
    kafka->broker.connection.is_up &= error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    sio_connection_complain(&kafka->broker.connection, reason);
}

#endif
