#include "runtime/connectors/mqtt/mqtt_session.h"

#include "runtime/core/text.h"
#include "runtime/posix/system.h"

#include <poll.h>

#ifdef SIO_HAS_MOSQUITTO

enum { SIO_MQTT_READS = 256, SIO_MQTT_SUSPICIOUS_STRIKES = 5, SIO_MQTT_MOST_STRIKES = 8 };

#define SIO_MQTT_ADDRESS_TIME (7 * SIO_SECOND) /* For each of a host's addresses to answer. */
#define SIO_MQTT_GREETING_TIME (10 * SIO_SECOND)
#define SIO_MQTT_STRIKE_REST (25 * SIO_MILLISECOND)   /* It doubles with each strike. */
#define SIO_MQTT_LASTING_CONNECTION (15 * SIO_SECOND) /* Longer than a rival's longest rest. */
#define SIO_MQTT_TAKEOVER_INTERVAL (60 * SIO_SECOND)
#define SIO_MQTT_PAUSED_INTERVAL (100 * SIO_MILLISECOND)
#define SIO_MQTT_COALESCING_TIME (SIO_MILLISECOND / 4)

SIO_API void sio_mqtt_wake_by(SioMqttSession *session, int64_t time)
{
    SioComponent *component = &session->broker.connection.component;
    component->deadline = time < component->deadline ? time : component->deadline;
}

/* Ending a connection */

SIO_API void sio_mqtt_end(SioMqttSession *session, SioMqttEnd end, const char *reason)
{
    if (session->state == SIO_MQTT_ENDING)
        return;
    session->state = SIO_MQTT_ENDING;
    session->end = end;
    session->end_reason = reason;
}

static void sio_mqtt_end_greeting(SioMqttSession *session, const char *reason)
{
    session->version = session->version == SIO_MQTT_TRY_NEW     ? SIO_MQTT_TRY_OLD
                       : session->version == SIO_MQTT_RETRY_NEW ? SIO_MQTT_USE_OLD
                                                                : SIO_MQTT_TRY_NEW;
    sio_mqtt_end(session, SIO_MQTT_SILENT, reason);
}

static void sio_mqtt_lose(SioMqttSession *session)
{
    if (session->state == SIO_MQTT_GREETING)
        sio_mqtt_end_greeting(session, session->client->problem);
    else
        sio_mqtt_end(session, SIO_MQTT_CLOSED, session->client->problem);
}

SIO_API void sio_mqtt_refused(SioMqttSession *session, const char *what, int code)
{
    const SioConnection *connection = &session->broker.connection;
    if (!session->was_accepted)
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR, "%s: the broker refused the %s: %s",
                      connection->endpoint.label, what, sio_mqtt_reason(code));
    sio_mqtt_end(session, SIO_MQTT_DECLINED, sio_mqtt_reason(code));
}

/* A broker of version 3.1.1, like Mosquitto 2.0.11, does not say why it closes a connection. */
static void sio_mqtt_suspect_takeover(SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    const SioNode *node = connection->component.node;
    bool is_certain = session->client->parting_code == SIO_MQTT_TAKEN_OVER;
    if (is_certain && session->strikes < SIO_MQTT_SUSPICIOUS_STRIKES)
        session->strikes = SIO_MQTT_SUSPICIOUS_STRIKES;
    if (session->strikes < SIO_MQTT_SUSPICIOUS_STRIKES || node->now < session->takeover_warning_at)
        return;
    session->takeover_warning_at = node->now + SIO_MQTT_TAKEOVER_INTERVAL;
    if (!is_certain && session->client->parting_code)
        sio_connection_complain(&session->broker.connection, session->end_reason);
    else
        sio_node_warn(node, "%s: %s the client id `%s`; give each node its own client_id= or --instance",
                      connection->endpoint.label,
                      is_certain ? "another client has taken over the session of"
                                 : "the broker keeps closing the connection, so another client may be using",
                      session->settings.id);
}

/* A broker that is reachable, but keeps refusing or closing the connection, is retried with a growing backoff. */
static void sio_mqtt_strike(SioMqttSession *session)
{
    SioConnection *connection = &session->broker.connection;
    session->strikes += session->strikes < SIO_MQTT_MOST_STRIKES;
    if (session->end == SIO_MQTT_CLOSED)
        sio_mqtt_suspect_takeover(session);
    else if (!connection->component.node->failure)
        sio_connection_complain(connection, session->end_reason);
    connection->component.deadline = connection->component.node->now + (SIO_MQTT_STRIKE_REST << session->strikes);
}

static void sio_mqtt_rest(SioMqttSession *session)
{
    SioConnection *connection = &session->broker.connection;
    SioComponent *component = &connection->component;
    if (session->has_begun && component->node->now - session->begun_at > SIO_MQTT_LASTING_CONNECTION) {
        session->strikes = 0;
        session->version = SIO_MQTT_TRY_NEW;
    }
    if (session->has_begun)
        session->role->end(session);
    sio_mqtt_client_hang_up(session->client, session->remembers);
    session->state = SIO_MQTT_RESTING;
    session->has_begun = session->has_more = connection->is_up = false;
    component->descriptor = -1;
    component->deadline = component->node->now;
    if (session->end == SIO_MQTT_SILENT) {
        session->strikes = 0;
        sio_connection_rest(connection, session->end_reason);
    } else if (session->end != SIO_MQTT_RENEWED) {
        sio_mqtt_strike(session);
    }
}

/* Making one */

static void sio_mqtt_dial(SioMqttSession *session)
{
    SioComponent *component = &session->broker.connection.component;
    int status;
    session->settings.is_version_5 = session->version == SIO_MQTT_TRY_NEW || session->version == SIO_MQTT_RETRY_NEW;
    const char *problem = sio_mqtt_client_set_up(session->client, &session->settings, &status);
    if (problem) {
        sio_mqtt_end(session, SIO_MQTT_SILENT, problem);
        return;
    }
    sio_mqtt_client_dial(session->client);
    session->state = SIO_MQTT_DIALLING;
    component->descriptor = session->client->wake;
    session->step_until = component->node->now + SIO_MQTT_ADDRESS_TIME;
}

static void sio_mqtt_await_dial(SioMqttSession *session)
{
    SioComponent *component = &session->broker.connection.component;
    if (!sio_task_is_done(session->client->dial)) {
        sio_task_interrupt(session->client->dial);
        sio_connection_complain(&session->broker.connection, "no answer");
        session->step_until = component->node->now + SIO_MQTT_ADDRESS_TIME;
    } else if ((component->descriptor = sio_mqtt_client_end_dial(session->client)) < 0) {
        session->version = SIO_MQTT_TRY_NEW;
        sio_mqtt_end(session, SIO_MQTT_SILENT, session->client->problem);
    } else {
        session->state = SIO_MQTT_GREETING;
        session->step_until = component->node->now + SIO_MQTT_GREETING_TIME;
    }
}

static void sio_mqtt_begin(SioMqttSession *session, bool has_session)
{
    session->state = SIO_MQTT_UP;
    session->has_begun = session->is_reading = true;
    session->begun_at = session->broker.connection.heard_at = session->broker.connection.component.node->now;
    session->awaited_ping = 0;
    session->answer_due = SIO_NEVER;
    if (session->version == SIO_MQTT_TRY_OLD) {
        session->version = SIO_MQTT_RETRY_NEW;
        sio_mqtt_end(session, SIO_MQTT_RENEWED, NULL);
    } else if (session->version == SIO_MQTT_RETRY_NEW) {
        session->version = SIO_MQTT_TRY_NEW;
    }
    session->role->begin(session, has_session);
    const SioMqttSettings *settings = &session->settings;
    if (settings->will_topic && session->state == SIO_MQTT_UP && (*settings->birth || settings->retains_will))
        sio_mqtt_client_publish(session->client, settings->will_topic, sio_text_of(settings->birth), 0,
                                settings->retains_will, &(int){0});
}

SIO_API void sio_mqtt_on_answer(void *owner, int code, bool has_session)
{
    SioMqttSession *session = owner;
    if (session->state != SIO_MQTT_GREETING)
        return;
    if (code == 0) {
        sio_mqtt_begin(session, has_session);
    } else if (code == SIO_MQTT_OTHER_VERSION && session->settings.is_version_5) {
        session->version = SIO_MQTT_USE_OLD;
        sio_mqtt_end(session, SIO_MQTT_RENEWED, NULL);
    } else if ((code >= SIO_MQTT_OTHER_VERSION && code <= SIO_MQTT_NOT_AUTHORISED) || code == SIO_MQTT_BANNED ||
               code == SIO_MQTT_BAD_METHOD) {
        sio_mqtt_refused(session, "connection", code);
    } else {
        sio_mqtt_end(session, SIO_MQTT_DECLINED, sio_mqtt_reason(code));
    }
}

/* Using it */

SIO_API bool sio_mqtt_flush(SioMqttSession *session)
{
    if (session->state != SIO_MQTT_ENDING && !sio_mqtt_client_flush(session->client))
        sio_mqtt_lose(session);
    return session->state != SIO_MQTT_ENDING;
}

SIO_API int64_t sio_mqtt_ping(SioMqttSession *session)
{
    if (session->client->answered_pings < session->awaited_ping)
        return 0;
    return session->awaited_ping = sio_mqtt_client_ping(session->client);
}

/* A wake-up costs several times what a packet does. So while packets come in quick succession, the socket is read only
 * at the ticks of a clock that all sessions share. A packet on its own is read at once. */
static void sio_mqtt_coalesce(SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    int64_t now = connection->component.node->now;
    if (!session->has_more && now - connection->heard_at < 2 * SIO_MQTT_COALESCING_TIME)
        session->next_read_at = now - now % SIO_MQTT_COALESCING_TIME + SIO_MQTT_COALESCING_TIME;
}

static void sio_mqtt_read(SioMqttSession *session)
{
    SioComponent *component = &session->broker.connection.component;
    int count = 0;
    do
        if (!sio_mqtt_client_read(session->client, &session->has_more))
            sio_mqtt_lose(session);
    while (session->has_more && session->state == SIO_MQTT_UP && !component->node->failure && ++count < SIO_MQTT_READS);
    if (session->state != SIO_MQTT_UP)
        return;
    sio_mqtt_coalesce(session);
    session->broker.connection.heard_at = component->node->now;
    session->answer_due = SIO_NEVER;
    if (component->input)
        component->input->has_more |= session->has_more;
}

static int64_t sio_mqtt_ping_interval(const SioMqttSession *session)
{
    int64_t half = session->client->keepalive * SIO_SECOND / 2;
    return session->ping_interval < half ? session->ping_interval : half;
}

/* A ping may be stuck behind a large message on a slow line. */
static void sio_mqtt_check_silence(SioMqttSession *session)
{
    if (session->broker.connection.component.node->now < session->answer_due)
        return;
    if (sio_mqtt_client_is_uploading(session->client))
        session->answer_due = SIO_NEVER;
    else
        sio_mqtt_end(session, SIO_MQTT_SILENT, "no answer");
}

static bool sio_mqtt_is_listening(const SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    return session->is_reading && !connection->has_stopped && !sio_input_is_paused(connection->component.input);
}

/* The loop does not watch a paused input. But a broker that has restarted keeps nothing until it has a subscription, so
 * a connection must still be made, and its end noticed. */
static bool sio_mqtt_cannot_wait(const SioMqttSession *session)
{
    struct pollfd socket = {.fd = session->broker.connection.component.descriptor,
                            .events = session->state == SIO_MQTT_UP ? POLLRDHUP : POLLIN};
    return poll(&socket, 1, 0) > 0;
}

static void sio_mqtt_connect_further(SioMqttSession *session, bool is_ready)
{
    if (!is_ready && session->broker.connection.component.node->now < session->step_until)
        return;
    if (session->state == SIO_MQTT_DIALLING)
        sio_mqtt_await_dial(session);
    else if (is_ready)
        sio_mqtt_read(session);
    else
        sio_mqtt_end_greeting(session, "no answer");
}

SIO_API void sio_mqtt_act(SioComponent *component, bool is_ready)
{
    SioMqttSession *session = (SioMqttSession *)component;
    if (session->broker.connection.has_stopped)
        return;
    session->acted_at = component->node->now;
    is_ready |= sio_input_is_paused(component->input) && sio_mqtt_cannot_wait(session);
    if (session->state == SIO_MQTT_RESTING)
        sio_mqtt_dial(session);
    else if (session->state != SIO_MQTT_UP)
        sio_mqtt_connect_further(session, is_ready);
    else if (is_ready && session->is_reading)
        sio_mqtt_read(session);
    else if (sio_mqtt_is_listening(session) && !sio_input_is_ahead(component->input))
        sio_mqtt_check_silence(session);
    else
        session->answer_due = SIO_NEVER;
    if (session->state == SIO_MQTT_ENDING)
        sio_mqtt_rest(session);
}

/* The heartbeat keeps the connection alive. These pings are to learn that it is. The broker's time to answer starts
 * when it is asked, by a fresh reading of the clock: the loop may have been blocked since it last heard or looked. */
static void sio_mqtt_seek_proof(SioMqttSession *session)
{
    const SioConnection *connection = &session->broker.connection;
    int64_t now = connection->component.node->now, due = connection->heard_at + sio_mqtt_ping_interval(session);
    if (!sio_mqtt_is_listening(session)) {
        due = session->answer_due = SIO_NEVER;
    } else if (now >= due) {
        sio_mqtt_ping(session);
        if (session->answer_due == SIO_NEVER)
            session->answer_due = sio_steady_time() + session->client->keepalive * SIO_SECOND;
        due = session->answer_due;
    }
    sio_mqtt_wake_by(session, due);
}

SIO_API void sio_mqtt_prepare(SioComponent *component)
{
    SioMqttSession *session = (SioMqttSession *)component;
    if (session->state == SIO_MQTT_GREETING)
        sio_mqtt_flush(session);
    if (session->state == SIO_MQTT_UP) {
        component->deadline = SIO_NEVER;
        session->role->prepare(session);
    }
    if (session->state == SIO_MQTT_UP)
        sio_mqtt_seek_proof(session);
    if (session->state == SIO_MQTT_ENDING)
        sio_mqtt_rest(session);
    if (session->state == SIO_MQTT_DIALLING || session->state == SIO_MQTT_GREETING)
        component->deadline = session->step_until;
    if (session->state != SIO_MQTT_RESTING && sio_input_is_paused(component->input))
        sio_mqtt_wake_by(session, session->acted_at + SIO_MQTT_PAUSED_INTERVAL);
    bool is_up = session->state == SIO_MQTT_UP, is_coalescing = is_up && component->node->now < session->next_read_at;
    if (is_coalescing)
        sio_mqtt_wake_by(session, session->next_read_at);
    /* A socket is all but always ready for writing, so waiting for that brings the loop back to what is unread. */
    bool is_reading = !is_up || (session->is_reading && !is_coalescing);
    bool has_work = is_up && (session->client->is_behind || (is_reading && session->has_more));
    component->events = (short)((is_reading ? POLLIN : 0) | (has_work ? POLLOUT : 0));
    if (session->broker.connection.has_stopped)
        sio_connection_stop(&session->broker.connection);
}

#endif
