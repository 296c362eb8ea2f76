/* A broker may refuse a message by closing the connection, and in version 3.1.1 it has no other way. So after a break
 * the messages that were in flight go one at a time, and one that keeps ending connections is rejected.
 *
 * Only QoS 2 needs a session, in which the library finishes what it had begun, so that nothing is doubled. But an
 * earlier client may have left messages half sent there, and the broker would take new ones with the same ids for
 * those. So a connection without a session comes first, which discards it. */
#include "runtime/connectors/mqtt/mqtt_publisher.h"

#include "runtime/core/text.h"
#include "runtime/io/outbox.h"

#include <stdio.h>

#ifdef SIO_HAS_MOSQUITTO

/* What one ended connection adds to a message's blame. A quota may soon allow it, and a break may be chance. */
enum { SIO_BLAME_OF_QUOTA = 1, SIO_BLAME_OF_BREAK = 3, SIO_FULL_BLAME = 7 };

static void sio_publisher_settle(SioMqttPublisher *publisher, SioPublication *publication, const char *problem)
{
    SioConnection *connection = &publisher->session.broker.connection;
    SioMessage message = {.topic = publication->topic, .payload = publication->payload};
    *publication = publisher->in_air[connection->outbox.in_air - 1];
    if (problem)
        sio_outbox_reject(connection, &message, problem);
    sio_outbox_settle(connection, message.payload);
    publisher->suspects -= publisher->suspects > 0;
    publisher->blame = 0;
    publisher->has_stalled = false;
}

static void sio_publisher_reject(SioMqttPublisher *publisher, SioPublication *publication, const char *reason)
{
    char problem[2 * SIO_QUOTE_SIZE];
    snprintf(problem, sizeof problem, "the broker refused it (%s)", reason);
    sio_publisher_settle(publisher, publication, problem);
    publisher->session.strikes = 0; /* It explains the broker's closing, before or after. */
}

static void sio_publisher_on_publication(void *owner, int id, int code)
{
    SioMqttPublisher *publisher = owner;
    SioPublication *publication = publisher->in_air,
                   *end = publication + publisher->session.broker.connection.outbox.in_air;
    while (publication < end && publication->id != id)
        publication++;
    if (publication == end)
        return;
    if (code < SIO_MQTT_REFUSED)
        sio_publisher_settle(publisher, publication, NULL);
    else if (code == SIO_MQTT_OVER_QUOTA)
        sio_mqtt_end(&publisher->session, SIO_MQTT_DECLINED, sio_mqtt_reason(code));
    else
        sio_publisher_reject(publisher, publication, sio_mqtt_reason(code));
}

/* A suspect waits until a ping has shown that the connection is otherwise sound. */
static uint64_t sio_publisher_room(SioMqttPublisher *publisher)
{
    if (publisher->suspects == 0)
        return SIO_MQTT_IN_AIR;
    if (publisher->session.client->answered_pings > 0)
        return 1;
    sio_mqtt_ping(&publisher->session);
    return 0;
}

static void sio_publisher_prepare(SioMqttSession *session)
{
    SioMqttPublisher *publisher = (SioMqttPublisher *)session;
    SioConnection *connection = &session->broker.connection;
    SioMessage message;
    while (connection->outbox.in_air < sio_publisher_room(publisher) && sio_outbox_next(connection, &message)) {
        SioPublication *publication = &publisher->in_air[connection->outbox.in_air];
        bool has_topic = !connection->link_topic || message.topic.length > 0;
        *publication = (SioPublication){.topic = has_topic ? message.topic : sio_text_of(session->broker.topic),
                                        .payload = message.payload};
        sio_outbox_sent(connection, &message);
        const char *problem = sio_mqtt_client_publish(session->client, publication->topic.start, message.payload,
                                                      session->qos, publisher->retains, &publication->id);
        if (problem)
            sio_publisher_settle(publisher, publication, problem);
    }
    /* At QoS 0 a message is settled by being written, and no answer will wake the loop. */
    if (sio_mqtt_flush(session) && connection->outbox.in_air < sio_publisher_room(publisher) &&
        sio_outbox_next(connection, &message))
        sio_mqtt_wake_by(session, 0);
}

static void sio_publisher_start_afresh(SioMqttSession *session)
{
    session->remembers = session->settings.keeps_session = false;
    sio_outbox_rewind(&session->broker.connection);
}

static void sio_publisher_begin(SioMqttSession *session, bool has_session)
{
    SioConnection *connection = &session->broker.connection;
    session->was_accepted = true;
    if (session->remembers && !has_session) {
        sio_publisher_start_afresh(session);
        sio_mqtt_end(session, SIO_MQTT_RENEWED, NULL);
    } else if (!session->settings.keeps_session && session->wants_session && session->qos == 2) {
        session->settings.keeps_session = true;
        sio_mqtt_end(session, SIO_MQTT_RENEWED, NULL);
    }
    if (session->state == SIO_MQTT_UP)
        sio_connection_is_up(connection);
}

static int sio_publisher_blame_of(const SioMqttSession *session)
{
    int code = session->client->parting_code;
    if (session->end != SIO_MQTT_CLOSED)
        return session->end == SIO_MQTT_DECLINED ? SIO_BLAME_OF_QUOTA : 0;
    if (code == SIO_MQTT_TOO_LARGE || code == SIO_MQTT_BAD_TOPIC || code == SIO_MQTT_BAD_PAYLOAD)
        return SIO_FULL_BLAME;
    return code <= SIO_MQTT_NOT_AUTHORISED ? SIO_BLAME_OF_BREAK : 0;
}

static void sio_publisher_end(SioMqttSession *session)
{
    SioMqttPublisher *publisher = (SioMqttPublisher *)session;
    uint64_t in_air = session->broker.connection.outbox.in_air;
    int blame = sio_publisher_blame_of(session);
    session->remembers = in_air > 0 && session->settings.keeps_session && session->end != SIO_MQTT_DECLINED &&
                         !(blame > 0 && publisher->has_stalled);
    publisher->has_stalled |= in_air > 0 && blame > 0;
    if (session->remembers || in_air == 0)
        return;
    if (publisher->suspects == 0) {
        publisher->suspects = blame > 0 ? in_air : 0;
    } else if ((publisher->blame += blame) >= SIO_FULL_BLAME) {
        bool has_reason = session->end != SIO_MQTT_CLOSED || session->client->parting_code;
        sio_publisher_reject(publisher, publisher->in_air,
                             has_reason ? session->end_reason : "it closes the connection each time");
    }
    sio_publisher_start_afresh(session);
}

static void sio_publisher_open(SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    ((SioMqttPublisher *)session)->retains =
        sio_option_switch(&connection->endpoint, "retain") == 1 && !connection->link_topic;
}

static void sio_publisher_close(SioMqttSession *session)
{
    if (session->state == SIO_MQTT_UP && !session->broker.connection.component.node->failure)
        sio_mqtt_client_part(session->client);
}

SIO_API const SioMqttRole *sio_mqtt_publisher_role(void)
{
    static const SioMqttRole role = {
        .listener = {.on_answer = sio_mqtt_on_answer, .on_publication = sio_publisher_on_publication},
        .open = sio_publisher_open,
        .begin = sio_publisher_begin,
        .prepare = sio_publisher_prepare,
        .end = sio_publisher_end,
        .close = sio_publisher_close};
    return &role;
}

#endif
