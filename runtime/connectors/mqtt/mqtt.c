/* This file reads the options. The work is done by a session, in the role of a subscriber or of a publisher. */
#include "runtime/connectors/mqtt/mqtt.h"

#include "runtime/connectors/client_id.h"
#include "runtime/connectors/mqtt/mqtt_publisher.h"
#include "runtime/connectors/mqtt/mqtt_subscriber.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"

#ifdef SIO_HAS_MOSQUITTO

enum { SIO_MQTT_PORT = 1883, SIO_MQTT_TLS_PORT = 8883, SIO_MQTT_KEEPALIVE = 30 };

typedef union {
    SioMqttSubscriber subscriber;
    SioMqttPublisher publisher;
} SioMqtt;

static void sio_mqtt_split_host(SioMqttSession *session)
{
    const SioEndpoint *endpoint = &session->broker.connection.endpoint;
    char *host = session->broker.hosts, *bracket = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(bracket ? bracket : host, ':');
    int64_t port = endpoint->is_secure ? SIO_MQTT_TLS_PORT : SIO_MQTT_PORT;
    if (colon && (!sio_text_to_int(sio_text_of(colon + 1), &port) || port < 1 || port > UINT16_MAX))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: the port must be from 1 to 65535", endpoint->label);
    if (bracket || colon)
        *(bracket ? bracket : colon) = '\0';
    session->settings.host = host + (bracket != NULL);
    session->settings.port = (int)port;
}

static void sio_mqtt_read_security(SioMqttSession *session)
{
    const SioEndpoint *endpoint = &session->broker.connection.endpoint;
    SioMqttSettings *settings = &session->settings;
    settings->username = session->broker.username;
    settings->password = session->broker.password;
    settings->is_secure = endpoint->is_secure;
    settings->ca_file = sio_option(endpoint, "ca_file");
    settings->cert_file = sio_option(endpoint, "cert_file");
    settings->key_file = sio_option(endpoint, "key_file");
    if (!settings->is_secure && (settings->ca_file || settings->cert_file || settings->key_file))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: for TLS, write mqtts://", endpoint->label);
}

static void sio_mqtt_read_will(SioMqttSession *session)
{
    const SioEndpoint *endpoint = &session->broker.connection.endpoint;
    SioMqttSettings *settings = &session->settings;
    const char *will = sio_option(endpoint, "will"), *birth = sio_option(endpoint, "birth");
    settings->will_topic = sio_option(endpoint, "will_topic");
    settings->will = will ? will : "offline";
    settings->birth = birth ? birth : "online";
    settings->retains_will = sio_option_switch(endpoint, "will_retain") != 0;
    if (settings->will_topic ? !*settings->will_topic || !sio_mqtt_is_topic(settings->will_topic, false)
                             : will || birth)
        sio_option_refuse(endpoint, "will_topic", "a will needs a topic, without `+` or `#`");
}

static void sio_mqtt_read_options(SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    int qos = sio_option_choice(endpoint, "qos");
    int64_t keepalive = sio_option_duration(endpoint, "keepalive");
    session->qos = qos < 0 ? 1 : qos;
    session->wants_session = sio_option_switch(endpoint, "session") != 0 && !connection->link_topic;
    session->ping_interval = sio_broker_proof_interval(&session->broker);
    if (keepalive >= 0 && (keepalive < 5 * SIO_SECOND || keepalive > UINT16_MAX * SIO_SECOND))
        sio_option_refuse(endpoint, "keepalive", "give from 5s to 18h");
    else
        session->settings.keepalive = keepalive < 0 ? SIO_MQTT_KEEPALIVE : (int)(keepalive / SIO_SECOND);
    if (!sio_mqtt_is_topic(session->broker.topic, connection->handler))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: %s", endpoint->label,
                      connection->handler ? "`+` must be a whole level of the topic, and `#` the whole of the last"
                                          : "only a source's topic can hold `+` or `#`");
}

static void sio_mqtt_configure(SioComponent *component)
{
    SioMqttSession *session = (SioMqttSession *)component;
    session->role = session->broker.connection.handler ? sio_mqtt_subscriber_role() : sio_mqtt_publisher_role();
    sio_broker_configure(&session->broker);
    if (!(session->client = sio_mqtt_client_create(component->node, &session->role->listener, session)))
        return;
    sio_mqtt_read_options(session);
    sio_mqtt_split_host(session);
    sio_mqtt_read_security(session);
    sio_mqtt_read_will(session);
    session->role->open(session);
}

/* The client id may be in the folder of --state, which is open by now. */
static void sio_mqtt_open(SioComponent *component)
{
    SioMqttSession *session = (SioMqttSession *)component;
    SioBroker *broker = &session->broker;
    const SioEndpoint *endpoint = &broker->connection.endpoint;
    session->settings.id = broker->connection.link_topic ? NULL : sio_option(endpoint, "client_id");
    if (!session->settings.id)
        session->settings.id = broker->client_id = sio_client_id(broker, session->settings.keeps_session);
    int status;
    const char *problem = sio_mqtt_client_set_up(session->client, &session->settings, &status);
    if (problem)
        sio_node_fail(component->node, status, "%s: %s", endpoint->label, problem);
}

static void sio_mqtt_close(SioComponent *component)
{
    SioMqttSession *session = (SioMqttSession *)component;
    if (session->client) {
        session->role->close(session);
        sio_mqtt_client_destroy(session->client);
    }
    component->descriptor = -1; /* It was the client's. */
    sio_broker_release(&session->broker);
}

static const SioConnector sio_mqtt_connector = {.id = SIO_CONNECTOR_mqtt,
                                                .size = sizeof(SioMqtt),
                                                .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_mqtt_configure,
                                                                   [SIO_STEP_OPEN_INPUT] = sio_mqtt_open,
                                                                   [SIO_STEP_PREPARE] = sio_mqtt_prepare,
                                                                   [SIO_STEP_DIE] = sio_subscriber_die,
                                                                   [SIO_STEP_CLOSE] = sio_mqtt_close},
                                                         .act = sio_mqtt_act},
                                                .write = sio_broker_write,
                                                .save = sio_subscriber_save,
                                                .restore = sio_subscriber_restore,
                                                .recall = sio_subscriber_recall,
                                                .confirm = sio_subscriber_confirm};
#else
static const SioConnector sio_mqtt_connector = {.id = SIO_CONNECTOR_mqtt, SIO_LIBRARY_IS_MISSING};
#endif

SIO_API void sio_add_mqtt(SioNode *node)
{
    sio_connector_add(node, &sio_mqtt_connector, sizeof(SioRegistration), NULL);
}
