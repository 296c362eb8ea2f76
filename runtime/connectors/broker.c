#include "runtime/connectors/broker.h"

#include "runtime/connectors/template.h"
#include "runtime/core/text.h"
#include "runtime/io/outbox.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

SIO_API char *sio_broker_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        sio_out_of_memory();
    va_end(arguments);
    return text;
}

SIO_API void sio_broker_configure(SioBroker *broker)
{
    SioConnection *connection = &broker->connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    const char *slash = strchrnul(endpoint->path, '/'), *topic = slash + (*slash == '/');
    broker->hosts = sio_broker_format("%.*s", (int)(slash - endpoint->path), endpoint->path);
    broker->topic = connection->link_topic
                        ? sio_broker_format("%s%c%s", *topic ? topic : "sio",
                                            sio_connection_traits(connection)->topic_separator, connection->link_topic)
                        : sio_broker_format("%s", topic);
    broker->username = sio_option_or_variable(endpoint, "username");
    broker->password = sio_option_or_variable(endpoint, "password");
    const char *key = sio_option(endpoint, "key");
    connection->wants_fields = strchr(topic, '{') || (key && strchr(key, '{')) || sio_option(endpoint, "payload");
    if (!*broker->hosts || !*broker->topic)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: give a host and a topic, as in %s://HOST/TOPIC",
                      endpoint->label, sio_connection_traits(connection)->name);
}

SIO_API int64_t sio_broker_proof_interval(const SioBroker *broker)
{
    const int64_t least = 50 * SIO_MILLISECOND, idle = sio_option_duration(&broker->connection.endpoint, "idle");
    return idle < 0 ? SIO_NEVER : idle / 2 > least ? idle / 2 : least;
}

/* What MQTT forbids in a topic. */
static void sio_broker_put_level(SioWriter *topic, SioSlice text)
{
    sio_write_percent_encoded(topic, text, "+#%");
}

/* Gives the template, if there is one, with each {field} filled in. False if it has rejected the row. */
static bool sio_broker_fill(SioBroker *broker, SioWriter *writer, const char *template, SioSlice *filled)
{
    SioConnection *connection = &broker->connection;
    if (!template)
        return true;
    bool is_filled = sio_template_fill(connection->component.node->instance, template, connection->fields,
                                       writer == broker->parts ? sio_broker_put_level : NULL, writer);
    if (!is_filled)
        sio_outbox_reject(connection, &(SioMessage){.payload = connection->fields}, writer->start);
    *filled = sio_writer_text(writer);
    return is_filled;
}

SIO_API void sio_broker_write(SioConnection *connection, SioSlice row)
{
    SioBroker *broker = (SioBroker *)connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    SioMessage message = {.payload = row};
    if (sio_broker_fill(broker, &broker->parts[0], broker->topic, &message.topic) &&
        sio_broker_fill(broker, &broker->parts[1], sio_option(endpoint, "key"), &message.key) &&
        sio_broker_fill(broker, &broker->parts[2], sio_option(endpoint, "payload"), &message.payload))
        sio_outbox_add(connection, &message);
}

SIO_API void sio_broker_release(SioBroker *broker)
{
    sio_outbox_close(&broker->connection);
    free(broker->hosts);
    free(broker->topic);
    free(broker->client_id);
    for (size_t index = 0; index < SIO_COUNT(broker->parts); index++)
        sio_writer_release(&broker->parts[index]);
    sio_connection_release(&broker->connection);
}
