#include "runtime/connectors/broker.h"

#include "runtime/core/text.h"
#include "runtime/format/json/json.h"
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

static const char *sio_broker_credential(const SioEndpoint *endpoint, const char *option, const char *name,
                                         const char *ending)
{
    char variable[SIO_QUOTE_SIZE];
    snprintf(variable, sizeof variable, "SIO_%s_%s", name, ending);
    const char *value = sio_option(endpoint, option) ? sio_option(endpoint, option) : getenv(variable);
    return value && *value ? value : NULL;
}

SIO_API void sio_broker_configure(SioBroker *broker, const char *name)
{
    const SioConnection *connection = &broker->connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    const char *slash = strchrnul(endpoint->path, '/'), *topic = slash + (*slash == '/');
    broker->hosts = sio_broker_format("%.*s", (int)(slash - endpoint->path), endpoint->path);
    broker->topic = connection->link_topic
                        ? sio_broker_format("%s%c%s", *topic ? topic : "sio",
                                            sio_connection_traits(connection)->topic_separator, connection->link_topic)
                        : sio_broker_format("%s", topic);
    broker->username = sio_broker_credential(endpoint, "username", name, "USERNAME");
    broker->password = sio_broker_credential(endpoint, "password", name, "PASSWORD");
    const char *key = sio_option(endpoint, "key");
    bool takes_fields = strchr(topic, '{') || (key && strchr(key, '{')) || sio_option(endpoint, "payload");
    if (!*broker->hosts || !*broker->topic)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: give a host and a topic, as in %s://HOST/TOPIC",
                      endpoint->label, sio_connection_traits(connection)->name);
    else if (takes_fields && !connection->handler && endpoint->format != SIO_FORMAT_JSONL)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: fields can be taken from rows only with format=jsonl",
                      endpoint->label);
}

SIO_API int64_t sio_broker_proof_interval(const SioBroker *broker)
{
    const int64_t least = 50 * SIO_MILLISECOND, idle = sio_option_duration(&broker->connection.endpoint, "idle");
    return idle < 0 ? SIO_NEVER : idle / 2 > least ? idle / 2 : least;
}

/* Moves the cursor to the field of a record, or the part of a tuple, that `step` names. */
static bool sio_broker_enter(SioJson *json, SioSlice step)
{
    int64_t place;
    if (*json->next == '[' && sio_text_to_int(step, &place)) {
        for (sio_json_begin_array(json); sio_json_next_item(json); sio_json_skip(json))
            if (--place == 0)
                return true;
        return false;
    }
    for (sio_json_begin_object(json); sio_json_next_key(json); sio_json_skip(json))
        if (sio_json_key_is(json, step.start, (size_t)step.length))
            return true;
    return false;
}

/* Appends what a path such as `pos.lat` leads to, as `show` gives it. */
static bool sio_broker_put_field(SioInstance *instance, SioWriter *writer, SioSlice row, SioSlice path)
{
    SioJson *json = sio_json_open(instance, row);
    bool is_found = true;
    for (const char *step = path.start, *end = step + path.length; step < end && is_found;) {
        const char *dot = memchr(step, '.', (size_t)(end - step));
        is_found = sio_broker_enter(json, sio_text_between(step, dot ? dot : end));
        step = dot ? dot + 1 : end;
    }
    const char *start = json->next;
    if (is_found && *start == '"') {
        SioSlice text = sio_json_string(instance, json);
        sio_write_text(writer, text);
        sio_slice_release(instance, text);
    } else if (is_found) {
        sio_json_skip(json);
        sio_write_text(writer, sio_text_between(start, json->next));
    }
    sio_json_close(instance, json);
    return is_found;
}

/* What MQTT forbids in a topic is percent-encoded. */
static void sio_broker_put_level(SioWriter *topic, const SioWriter *text)
{
    for (size_t index = 0; index < text->size; index++) {
        unsigned char byte = (unsigned char)text->start[index];
        char code[sizeof "%FF"];
        if (byte < ' ' || byte == 0x7F || strchr("+#%", byte))
            sio_write_literal(topic, code, (size_t)snprintf(code, sizeof code, "%%%02X", byte));
        else
            sio_write_byte(topic, (char)byte);
    }
}

static void sio_broker_lack_field(SioBroker *broker, SioSlice row, SioSlice field)
{
    char name[SIO_QUOTE_SIZE], problem[2 * SIO_QUOTE_SIZE];
    snprintf(problem, sizeof problem, "there is no field %s", sio_quote(name, field));
    sio_outbox_reject(&broker->connection, &(SioMessage){.payload = row}, problem);
}

/* Gives the pattern, if there is one, with each {field} filled in. False if it has rejected the row. */
static bool sio_broker_fill(SioBroker *broker, SioWriter *writer, const char *pattern, SioSlice row, SioSlice *filled)
{
    SioWriter *field = &broker->parts[2];
    if (!pattern)
        return true;
    writer->size = 0;
    for (const char *open, *close; (open = strchr(pattern, '{')) && (close = strchr(open, '}')); pattern = close + 1) {
        sio_write_text(writer, sio_text_between(pattern, open));
        bool is_topic = writer == broker->parts;
        field->size = is_topic ? 0 : field->size;
        if (!sio_broker_put_field(broker->connection.component.node->instance, is_topic ? field : writer, row,
                                  sio_text_between(open + 1, close))) {
            sio_broker_lack_field(broker, row, sio_text_between(open, close + 1));
            return false;
        }
        if (is_topic)
            sio_broker_put_level(writer, field);
    }
    sio_write_text(writer, sio_text_of(pattern));
    *filled = sio_slice_literal(writer->start, (int64_t)writer->size);
    return true;
}

SIO_API void sio_broker_write(SioConnection *connection, SioSlice row)
{
    SioBroker *broker = (SioBroker *)connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    SioMessage message = {.payload = row};
    if (sio_broker_fill(broker, &broker->parts[0], broker->topic, row, &message.topic) &&
        sio_broker_fill(broker, &broker->parts[1], sio_option(endpoint, "key"), row, &message.key) &&
        sio_broker_fill(broker, &broker->parts[2], sio_option(endpoint, "payload"), row, &message.payload))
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

SIO_API void sio_broker_refuse(SioComponent *component)
{
    sio_node_fail(component->node, SIO_STATUS_ERROR,
                  "%s: this sio was built without that client library, or with one that is too old, so it needs "
                  "`--backend cc`",
                  ((SioConnection *)component)->endpoint.label);
    sio_connection_release((SioConnection *)component);
}
