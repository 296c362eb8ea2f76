/* libmosquitto has no call to acknowledge a message. But once it is told that another thread drives it, it only queues
 * what it has to say, and nothing leaves before mosquitto_loop_write. So that call is put off until the input is safe.
 */
#include "runtime/mqtt.h"

#include "runtime/broker.h"
#include "runtime/library.h"
#include "runtime/link.h"
#include "runtime/offer.h"
#include "runtime/outbox.h"
#include "runtime/text.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

SIO_NEEDS_SHARED("-lmosquitto", "libmosquitto-dev")

#define SIO_MQTT_TRAITS                                                                                                \
    .schemes = "mqtt mqtts ", .has_messages = true, .topic_separator = '/',                                            \
    .options = "qos retain session client_id keepalive username password ca_file cert_file key_file payload "

#if !defined(SIO_LOADS_LIBRARIES) || __has_include(<mosquitto.h>)
#include <mosquitto.h>

/* clang-format off */
#define SIO_MOSQUITTO(X) \
    X(mosquitto_lib_init) X(mosquitto_new) X(mosquitto_destroy) X(mosquitto_threaded_set) X(mosquitto_int_option) \
    X(mosquitto_username_pw_set) X(mosquitto_tls_set) X(mosquitto_connect_async) X(mosquitto_connect) \
    X(mosquitto_disconnect) \
    X(mosquitto_socket) X(mosquitto_want_write) X(mosquitto_loop_read) X(mosquitto_loop_write) X(mosquitto_loop_misc) \
    X(mosquitto_subscribe) X(mosquitto_publish) X(mosquitto_sub_topic_check) X(mosquitto_pub_topic_check) \
    X(mosquitto_topic_matches_sub) X(mosquitto_strerror) X(mosquitto_connack_string) X(mosquitto_log_callback_set) \
    X(mosquitto_connect_with_flags_callback_set) X(mosquitto_subscribe_callback_set) \
    X(mosquitto_message_callback_set) X(mosquitto_publish_callback_set)
/* clang-format on */

static struct {
    SIO_MOSQUITTO(SIO_LIBRARY_MEMBER)
} sio_mosquitto = {SIO_MOSQUITTO(SIO_LIBRARY_ADDRESS)};

enum {
    SIO_MQTT_PORT = 1883,
    SIO_MQTT_TLS_PORT = 8883,
    SIO_MQTT_KEEPALIVE = 30,
    SIO_MQTT_IN_AIR = 64, /* The library sends 20 ahead, and searches its list of the rest. */
    SIO_MQTT_READS = 256,
    SIO_MQTT_UNAVAILABLE = 3,  /* The one refusal of a connection that may pass. */
    SIO_MQTT_FORBIDDEN = 0x80, /* The refusal of a subscription. */
    SIO_MQTT_PARTING_MS = 1000,
};

typedef enum { SIO_MQTT_RESTING, SIO_MQTT_DIALLING, SIO_MQTT_CONNECTED } SioMqttState;

typedef struct {
    SioBroker broker;
    struct mosquitto *client;
    SioMqttState state;
    const char *host;
    int port, qos, keepalive;
    bool retains;
    size_t attempts;
    bool was_refused;
    bool was_connected, has_seen_retained;
    bool owes, is_saved; /* Messages are unacknowledged; and none may be added to them. */
    bool has_more;
    char reason[SIO_QUOTE_SIZE]; /* The first error that the library logged in this attempt. */
} SioMqtt;

/* The library's callbacks */

static SIO_COLD void sio_mqtt_on_log(struct mosquitto *client, void *context, int level, const char *text)
{
    (void)client;
    SioMqtt *mqtt = context;
    if (level == MOSQ_LOG_ERR && !*mqtt->reason)
        snprintf(mqtt->reason, sizeof mqtt->reason, "%s", text);
}

/* A broker may have forgotten a session that it says it has, or the session may be from before the topic changed. */
static SIO_COLD void sio_mqtt_on_connect(struct mosquitto *client, void *context, int refusal, int has_session)
{
    SioMqtt *mqtt = context;
    SioConnection *connection = &mqtt->broker.connection;
    if (refusal && refusal != SIO_MQTT_UNAVAILABLE)
        sio_node_fail(connection->part.node, SIO_STATUS_ERROR, "%s: %s", connection->endpoint.label,
                      sio_mosquitto.mosquitto_connack_string(refusal));
    if (refusal)
        return;
    mqtt->state = SIO_MQTT_CONNECTED;
    mqtt->has_seen_retained = mqtt->was_connected && has_session & 1;
    if (mqtt->was_connected && connection->taker && !connection->link_topic && !(has_session & 1))
        sio_node_warn(connection->part.node, "%s kept no session, so messages sent during the break are lost",
                      connection->endpoint.label);
    mqtt->was_connected = true;
    sio_connection_is_up(connection);
    if (connection->taker)
        sio_mosquitto.mosquitto_subscribe(client, NULL, mqtt->broker.topic, mqtt->qos);
}

static SIO_COLD void sio_mqtt_on_subscribe(struct mosquitto *client, void *context, int id, int count,
                                           const int *granted)
{
    (void)client, (void)id;
    const SioConnection *connection = context;
    if (count > 0 && *granted == SIO_MQTT_FORBIDDEN)
        sio_node_fail(connection->part.node, SIO_STATUS_ERROR, "%s: the broker refused the subscription",
                      connection->endpoint.label);
}

static void sio_mqtt_on_message(struct mosquitto *client, void *context, const struct mosquitto_message *message)
{
    (void)client;
    SioMqtt *mqtt = context;
    SioConnection *connection = &mqtt->broker.connection;
    bool is_wanted = false; /* A session may hold older subscriptions. */
    const char *filter = mqtt->broker.topic;
    if (strncmp(filter, "$share/", strlen("$share/")) == 0 && strchr(filter + strlen("$share/"), '/'))
        filter = strchr(filter + strlen("$share/"), '/') + 1;
    sio_mosquitto.mosquitto_topic_matches_sub(filter, message->topic, &is_wanted);
    mqtt->owes = true;
    if (!is_wanted || (message->retain && mqtt->has_seen_retained) || connection->part.node->failure)
        return;
    connection->taker->take(connection->client,
                            &(SioMessage){.topic = sio_text_of(message->topic),
                                          .payload = sio_slice_literal(message->payload, message->payloadlen)});
    errno = 0; /* The library looks at it next. */
}

static void sio_mqtt_on_publish(struct mosquitto *client, void *context, int id)
{
    (void)client, (void)id;
    sio_outbox_landed(context);
}

/* The loop */

/* The library sends again what was in the air, unless that had QoS 0. */
static SIO_COLD void sio_mqtt_rest(SioMqtt *mqtt, const char *reason)
{
    SioConnection *connection = &mqtt->broker.connection;
    while (mqtt->qos == 0 && connection->outbox.in_air > 0)
        sio_outbox_landed(connection);
    mqtt->state = SIO_MQTT_RESTING;
    mqtt->owes = mqtt->has_more = false;
    connection->part.descriptor = -1;
    sio_connection_rest(connection, *mqtt->reason ? mqtt->reason : reason);
}

static bool sio_mqtt_check(SioMqtt *mqtt, int result)
{
    if (result != MOSQ_ERR_SUCCESS || sio_mosquitto.mosquitto_socket(mqtt->client) < 0)
        sio_mqtt_rest(mqtt, result ? sio_mosquitto.mosquitto_strerror(result) : "the connection was lost");
    return mqtt->state != SIO_MQTT_RESTING;
}

/* Without blocking, the library tries only a host's first address, and `localhost` may have two. So it is given each
 * in turn. TLS needs the name itself, so there it may block, but only on a host that has just been quick to refuse. */
static SIO_COLD void sio_mqtt_dial(SioMqtt *mqtt)
{
    SioPart *part = &mqtt->broker.connection.part;
    bool is_secure = mqtt->broker.connection.endpoint.is_secure;
    char host[NI_MAXHOST];
    SioAddress address;
    snprintf(host, sizeof host, "%s:%d", mqtt->host, mqtt->port);
    if (is_secure || sio_resolve(host, mqtt->attempts++, &address) ||
        getnameinfo((struct sockaddr *)&address.address, address.size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        snprintf(host, sizeof host, "%s", mqtt->host);
    bool may_block = is_secure && mqtt->was_refused;
    *mqtt->reason = '\0';
    mqtt->was_refused = false;
    mqtt->state = SIO_MQTT_DIALLING;
    part->deadline = part->node->now + SIO_GREETING_TIME;
    if (sio_mqtt_check(mqtt, (may_block ? sio_mosquitto.mosquitto_connect : sio_mosquitto.mosquitto_connect_async)(
                                 mqtt->client, host, mqtt->port, mqtt->keepalive)))
        part->descriptor = sio_mosquitto.mosquitto_socket(mqtt->client);
}

/* The library does not notice a socket that fails during the TLS handshake. */
static SIO_COLD void sio_mqtt_check_handshake(SioMqtt *mqtt)
{
    const SioPart *part = &mqtt->broker.connection.part;
    ssize_t size = recv(part->descriptor, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    if (size > 0 || (size < 0 && errno == EAGAIN))
        return;
    mqtt->was_refused = part->deadline - part->node->now > SIO_GREETING_TIME - SIO_SECOND;
    sio_mqtt_rest(mqtt, "the connection was refused");
}

/* Each call reads one packet. TLS may hold more than the socket shows. */
static void sio_mqtt_read(SioMqtt *mqtt)
{
    mqtt->has_more = true;
    for (int count = 0; count < SIO_MQTT_READS && mqtt->has_more && !mqtt->broker.connection.part.node->failure;
         count++) {
        errno = 0;
        int result = sio_mosquitto.mosquitto_loop_read(mqtt->client, 1);
        mqtt->has_more = errno != EAGAIN && mqtt->state == SIO_MQTT_CONNECTED;
        sio_mqtt_check(mqtt, result);
    }
    if (mqtt->state == SIO_MQTT_DIALLING)
        sio_mqtt_check_handshake(mqtt);
}

static void sio_mqtt_act(SioPart *part, bool is_ready)
{
    SioMqtt *mqtt = (SioMqtt *)part;
    if (mqtt->broker.connection.has_stopped)
        return;
    if (mqtt->state == SIO_MQTT_RESTING)
        sio_mqtt_dial(mqtt);
    else if (is_ready && !mqtt->is_saved)
        sio_mqtt_read(mqtt);
    else if (!is_ready && mqtt->state == SIO_MQTT_DIALLING)
        sio_mqtt_rest(mqtt, "no answer");
}

static void sio_mqtt_publish(SioMqtt *mqtt)
{
    SioConnection *connection = &mqtt->broker.connection;
    SioMessage message;
    while (connection->outbox.in_air < SIO_MQTT_IN_AIR && sio_outbox_next(connection, &message)) {
        int size = message.payload.length < INT32_MAX ? (int)message.payload.length : INT32_MAX;
        sio_outbox_sent(connection, &message);
        int result = sio_mosquitto.mosquitto_publish(
            mqtt->client, NULL,
            connection->link_topic && !message.topic.length ? mqtt->broker.topic : message.topic.start, size,
            message.payload.start, mqtt->qos, mqtt->retains);
        if (result == MOSQ_ERR_SUCCESS)
            continue;
        sio_outbox_reject(connection, message.payload,
                          result == MOSQ_ERR_INVAL ? "its topic is empty or too long"
                                                   : sio_mosquitto.mosquitto_strerror(result));
        sio_outbox_landed(connection);
    }
}

/* Sinks come earlier in the node, and write their files when the input is dry. */
static void sio_mqtt_prepare(SioPart *part)
{
    SioMqtt *mqtt = (SioMqtt *)part;
    SioConnection *connection = &mqtt->broker.connection;
    if (mqtt->state == SIO_MQTT_RESTING)
        return;
    mqtt->owes &= connection->is_held || !part->node->is_dry;
    if (mqtt->state == SIO_MQTT_CONNECTED) {
        sio_mqtt_publish(mqtt);
        if (!connection->has_stopped && !sio_mqtt_check(mqtt, sio_mosquitto.mosquitto_loop_misc(mqtt->client)))
            return;
        part->deadline = connection->has_stopped ? SIO_NEVER : part->node->now + SIO_SECOND / 2;
    }
    if (!mqtt->owes && !sio_mqtt_check(mqtt, sio_mosquitto.mosquitto_loop_write(mqtt->client, 1)))
        return;
    SioMessage next;
    bool may_publish =
        mqtt->state == SIO_MQTT_CONNECTED && connection->outbox.in_air == 0 && sio_outbox_next(connection, &next);
    bool has_work = mqtt->has_more || may_publish || (!mqtt->owes && sio_mosquitto.mosquitto_want_write(mqtt->client));
    part->events = (short)(connection->has_stopped || mqtt->is_saved ? 0 : has_work ? POLLIN | POLLOUT : POLLIN);
}

static void sio_mqtt_save(SioConnection *connection, SioWriter *position)
{
    (void)position;
    ((SioMqtt *)connection)->is_saved = connection->is_held;
}

static void sio_mqtt_confirm(SioConnection *connection, SioReader *position)
{
    (void)position;
    SioMqtt *mqtt = (SioMqtt *)connection;
    mqtt->owes = mqtt->is_saved = false;
    sio_mqtt_prepare(&connection->part);
}

/* Starting and stopping */

static SIO_COLD void sio_mqtt_split_host(SioMqtt *mqtt, bool uses_tls)
{
    const SioEndpoint *endpoint = &mqtt->broker.connection.endpoint;
    char *host = mqtt->broker.hosts, *bracket = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(bracket ? bracket : host, ':');
    int64_t port = uses_tls ? SIO_MQTT_TLS_PORT : SIO_MQTT_PORT;
    if (colon && (!sio_text_to_int(sio_text_of(colon + 1), &port) || port < 1 || port > UINT16_MAX))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: the port must be from 1 to 65535", endpoint->label);
    if (bracket || colon)
        *(bracket ? bracket : colon) = '\0';
    mqtt->host = host + (bracket != NULL);
    mqtt->port = (int)port;
}

static SIO_COLD void sio_mqtt_secure(SioMqtt *mqtt)
{
    const SioEndpoint *endpoint = &mqtt->broker.connection.endpoint;
    const char *authority = sio_option(endpoint, "ca_file"), *certificate = sio_option(endpoint, "cert_file");
    const char *key = sio_option(endpoint, "key_file");
    if (!endpoint->is_secure) {
        if (authority || certificate || key)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: for TLS, write mqtts://", endpoint->label);
        return;
    }
    if (!authority)
        sio_mosquitto.mosquitto_int_option(mqtt->client, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (sio_mosquitto.mosquitto_tls_set(mqtt->client, authority, authority ? NULL : "/etc/ssl/certs", certificate, key,
                                        NULL) != MOSQ_ERR_SUCCESS)
        sio_node_fail(endpoint->node, SIO_STATUS_ERROR,
                      "%s: cannot read ca_file=, cert_file= or key_file=; the last two go together", endpoint->label);
}

static SIO_COLD void sio_mqtt_read_options(SioMqtt *mqtt)
{
    const SioConnection *connection = &mqtt->broker.connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    int qos = sio_option_choice(endpoint, "qos", "0 1 2 ");
    int64_t keepalive = sio_option_duration(endpoint, "keepalive");
    mqtt->qos = qos < 0 ? 1 : qos;
    mqtt->retains = sio_option_switch(endpoint, "retain") == 1 && !connection->link_topic;
    if (keepalive >= 0 && (keepalive < 5 * SIO_SECOND || keepalive > UINT16_MAX * SIO_SECOND))
        sio_option_refuse(endpoint, "keepalive", "give from 5s to 18h");
    else
        mqtt->keepalive = keepalive < 0 ? SIO_MQTT_KEEPALIVE : (int)(keepalive / SIO_SECOND);
    sio_mqtt_split_host(mqtt, endpoint->is_secure);
    if (connection->taker ? sio_mosquitto.mosquitto_sub_topic_check(mqtt->broker.topic)
                          : sio_mosquitto.mosquitto_pub_topic_check(mqtt->broker.topic))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: %s", endpoint->label,
                      connection->taker ? "`+` must be a whole level of the topic, and `#` the whole of the last"
                                        : "only a source's topic can hold `+` or `#`");
}

static SIO_COLD void sio_mqtt_configure(SioPart *part)
{
    SioMqtt *mqtt = (SioMqtt *)part;
    const SioBroker *broker = &mqtt->broker;
    const SioEndpoint *endpoint = &broker->connection.endpoint;
    sio_broker_configure(&mqtt->broker, "MQTT");
    if (!sio_library_load(part->node, "libmosquitto.so.1", "libmosquitto1", SIO_MOSQUITTO(SIO_LIBRARY_NAME),
                          &sio_mosquitto))
        return;
    sio_mqtt_read_options(mqtt);
    mqtt->broker.connection.can_seek = true;
    const char *id = broker->connection.link_topic ? NULL : sio_option(endpoint, "client_id");
    bool is_clean = sio_option_switch(endpoint, "session") == 0 || broker->connection.link_topic;
    sio_mosquitto.mosquitto_lib_init();
    struct mosquitto *client = mqtt->client =
        sio_mosquitto.mosquitto_new(id ? id : broker->device_identity, is_clean, mqtt);
    if (!client || sio_mosquitto.mosquitto_username_pw_set(client, broker->username, broker->password)) {
        sio_node_fail(part->node, SIO_STATUS_USAGE, "%s: bad client_id=, or a password without a username",
                      endpoint->label);
        return;
    }
    sio_mosquitto.mosquitto_threaded_set(client, true);
    sio_mosquitto.mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    sio_mosquitto.mosquitto_log_callback_set(client, sio_mqtt_on_log);
    sio_mosquitto.mosquitto_connect_with_flags_callback_set(client, sio_mqtt_on_connect);
    sio_mosquitto.mosquitto_subscribe_callback_set(client, sio_mqtt_on_subscribe);
    sio_mosquitto.mosquitto_publish_callback_set(client, sio_mqtt_on_publish);
    if (broker->connection.taker)
        sio_mosquitto.mosquitto_message_callback_set(client, sio_mqtt_on_message);
    sio_mqtt_secure(mqtt);
}

/* Closing a socket with input unread would reset it, and the broker might miss the last acknowledgements. */
static SIO_COLD void sio_mqtt_part(SioMqtt *mqtt)
{
    struct pollfd kept = {.fd = dup(sio_mosquitto.mosquitto_socket(mqtt->client)), .events = POLLIN};
    sio_mosquitto.mosquitto_disconnect(mqtt->client);
    sio_mosquitto.mosquitto_loop_write(mqtt->client, 1);
    char unread[BUFSIZ];
    int64_t give_up = sio_steady_time() + SIO_MQTT_PARTING_MS * SIO_MILLISECOND;
    while (poll(&kept, 1, SIO_MQTT_PARTING_MS) > 0 && read(kept.fd, unread, sizeof unread) > 0 &&
           sio_steady_time() < give_up)
        continue;
    close(kept.fd);
}

static SIO_COLD void sio_mqtt_close(SioPart *part)
{
    SioMqtt *mqtt = (SioMqtt *)part;
    if (mqtt->state == SIO_MQTT_CONNECTED && !part->node->failure && !(mqtt->owes && mqtt->broker.connection.is_held))
        sio_mqtt_part(mqtt);
    if (mqtt->client)
        sio_mosquitto.mosquitto_destroy(mqtt->client);
    part->descriptor = -1; /* It was the library's. */
    sio_broker_release(&mqtt->broker);
}

static const SioConnector sio_mqtt_connector = {SIO_MQTT_TRAITS,
                                                .size = sizeof(SioMqtt),
                                                .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_mqtt_configure,
                                                                   [SIO_STEP_PREPARE] = sio_mqtt_prepare,
                                                                   [SIO_STEP_CLOSE] = sio_mqtt_close},
                                                         .act = sio_mqtt_act},
                                                .write = sio_broker_write,
                                                .save = sio_mqtt_save,
                                                .confirm = sio_mqtt_confirm};
#else
static const SioConnector sio_mqtt_connector = {SIO_MQTT_TRAITS, SIO_BROKER_IS_MISSING};
#endif

SIO_API void sio_add_mqtt(SioNode *node)
{
    sio_connector_add(node, &sio_mqtt_connector, sizeof(SioOffer), NULL);
}
