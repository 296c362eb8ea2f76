/* libmosquitto answers a message at QoS 2 before it hands it over, and a crash would then lose it. So the subscription
 * is at QoS 1 at most, and receipts recognise what comes again. */
#include "runtime/connectors/mqtt/mqtt_subscriber.h"

#include "runtime/core/text.h"
#include "runtime/durable/wal.h"
#include "runtime/node/checkpointing.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef SIO_HAS_MOSQUITTO

/* The `receipt` of an entry in the write-ahead log. A message has its id, with these flags; a note is negative. */
enum { SIO_WAS_RESENT = 2 * SIO_WAS_RETAINED }; /* The bits of a receipt below these two hold the id. */
enum { SIO_NOTE_RELEASE = -1, SIO_NOTE_STANDING = -2 /* Less the SioStanding. */ };

/* Mosquitto forgets to send what is beyond this, while a socket is full, until the session is taken up again. */
enum { SIO_MQTT_SHORT_WINDOW = 1000 };

enum { SIO_MQTT_LARGEST_HEADER = 1 << 17, SIO_MQTT_LARGEST_PACKET = 1 << 28, SIO_MEMORY_SHARE = 8 };

#define SIO_SKIPPED_PATIENCE (10 * SIO_SECOND)

static void sio_subscriber_forget_session(SioMqttSubscriber *subscriber)
{
    sio_receipts_clear(&subscriber->receipts);
    sio_retained_end_session(&subscriber->retained);
}

static void sio_subscriber_set_standing(SioMqttSubscriber *subscriber, SioStanding standing)
{
    SioConnection *connection = &subscriber->session.broker.connection;
    if (standing == SIO_NOT_SUBSCRIBED)
        sio_subscriber_forget_session(subscriber);
    if (standing == subscriber->standing)
        return;
    subscriber->standing = standing;
    connection->component.node->has_changed |= !connection->link_topic;
    sio_wal_note(connection->wal, SIO_ENTRY_NOTE, 0, &(SioMessage){.receipt = SIO_NOTE_STANDING - (int)standing});
}

/* Messages */

static bool sio_subscriber_is_new(SioMqttSubscriber *subscriber, const SioDelivery *delivery)
{
    if (!subscriber->takes_retained)
        return !delivery->is_retained;
    if (delivery->is_retained && subscriber->retained.is_late) /* It may be skipped, and so miss the log. */
        sio_hurry(subscriber->session.broker.connection.component.node);
    return sio_retained_add(&subscriber->retained, delivery, subscriber->is_unbroken);
}

/* A session may hold older subscriptions, whose messages are only acknowledged. */
static void sio_subscriber_on_delivery(void *owner, const SioDelivery *delivery)
{
    SioMqttSubscriber *subscriber = owner;
    SioConnection *connection = owner;
    if (subscriber->session.state != SIO_MQTT_UP || connection->component.node->failure)
        return;
    subscriber->round_messages++;
    if (delivery->id)
        sio_hold_add(&subscriber->hold, connection->component.node->now);
    if ((delivery->id && !connection->link_topic && !sio_receipts_add(&subscriber->receipts, delivery)) ||
        !sio_mqtt_matches(subscriber->filter, delivery->topic.start) || !sio_subscriber_is_new(subscriber, delivery))
        return;
    int receipt = delivery->id | delivery->is_retained * SIO_WAS_RETAINED | delivery->is_resent * SIO_WAS_RESENT;
    connection->handler->take(
        connection->client, &(SioMessage){.topic = delivery->topic, .payload = delivery->payload, .receipt = receipt});
}

/* Without a session, the broker would not send a message again in any case. */
static void sio_subscriber_acknowledge(SioMqttSubscriber *subscriber)
{
    SioMqttSession *session = &subscriber->session;
    SioConnection *connection = &session->broker.connection;
    SioHold *hold = &subscriber->hold;
    int64_t wake_at;
    if (hold->count > 0 && session->wants_session &&
        !sio_hold_is_over(hold, connection, &(SioMessage){.receipt = SIO_NOTE_RELEASE}, &wake_at)) {
        sio_mqtt_wake_by(session, wake_at);
        return;
    }
    if (hold->count > 0)
        sio_hold_release(hold, connection->component.node->now);
    sio_receipts_release(&subscriber->receipts);
    sio_mqtt_flush(session);
}

/* Rounds. The answer to a ping shows that the broker has had the acknowledgements before it, and has sent what it then
 * could. A broker that has more fills each round alike, so a lesser round is the end of the backlog. */

static void sio_subscriber_end_round(SioMqttSubscriber *subscriber)
{
    SioConnection *connection = &subscriber->session.broker.connection;
    subscriber->round_ping = 0;
    sio_receipts_confirm(&subscriber->receipts, subscriber->round_receipts);
    if (subscriber->round_messages > 0 && subscriber->round_messages >= subscriber->busiest_round) {
        subscriber->busiest_round = subscriber->round_messages;
    } else if (connection->has_backlog) {
        connection->has_backlog = false;
        free(subscriber->former_topic);
        subscriber->former_topic = NULL;
        sio_subscriber_set_standing(subscriber, SIO_HAS_RETAINED);
    }
}

static void sio_subscriber_begin_round(SioMqttSubscriber *subscriber)
{
    SioMqttSession *session = &subscriber->session;
    const SioConnection *connection = &session->broker.connection;
    size_t receipts = sio_receipts_count(&subscriber->receipts);
    int64_t now = connection->component.node->now,
            due = connection->has_backlog ? now : subscriber->round_at + SIO_SECOND;
    if (!connection->is_up || (receipts == 0 && !connection->has_backlog))
        return;
    if (now < due) {
        sio_mqtt_wake_by(session, due);
    } else if ((subscriber->round_ping = sio_mqtt_ping(session))) {
        subscriber->round_at = now;
        subscriber->round_receipts = receipts;
        subscriber->round_messages = 0;
    }
}

static void sio_subscriber_expect_backlog(SioMqttSubscriber *subscriber)
{
    subscriber->session.broker.connection.has_backlog = true;
    subscriber->busiest_round = subscriber->round_ping = 0;
}

/* Skipped ids */

static void sio_subscriber_report_drops(SioMqttSubscriber *subscriber, int64_t count)
{
    const SioConnection *connection = &subscriber->session.broker.connection;
    subscriber->receipts.skipped -= count;
    sio_node_warn(connection->component.node,
                  "%s: the broker dropped %lld %s for this node; its queue may be too short, such as Mosquitto's "
                  "max_queued_messages",
                  connection->endpoint.label, (long long)count, count == 1 ? "message" : "messages");
    sio_count_loss(connection->component.input, count);
}

/* Mosquitto may still have them: see SIO_MQTT_SHORT_WINDOW. So they are lost only if a new connection brings none. */
static void sio_subscriber_seek_skipped(SioMqttSubscriber *subscriber)
{
    SioMqttSession *session = &subscriber->session;
    const SioConnection *connection = &session->broker.connection;
    int64_t now = connection->component.node->now, skipped = subscriber->receipts.skipped;
    subscriber->skipped_at = subscriber->skipped_at ? subscriber->skipped_at : now;
    bool is_overdue = now - subscriber->skipped_at >= SIO_SKIPPED_PATIENCE;
    sio_mqtt_wake_by(session, now + SIO_SECOND);
    if (!is_overdue && (connection->has_backlog || sio_receipts_count(&subscriber->receipts) > 0))
        return;
    int64_t lost = !session->wants_session                 ? skipped
                   : skipped >= subscriber->skipped_before ? subscriber->skipped_before
                                                           : 0;
    subscriber->skipped_at = 0;
    subscriber->skipped_before = lost > 0 ? 0 : skipped;
    if (lost > 0)
        sio_subscriber_report_drops(subscriber, lost);
    else
        sio_mqtt_end(session, SIO_MQTT_RENEWED, NULL);
}

/* Other brokers of version 3.1.1 number their messages in all sorts of ways, and Mosquitto always has version 5. */
static void sio_subscriber_prepare(SioMqttSession *session)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)session;
    bool is_paused = sio_input_is_paused(session->broker.connection.component.input);
    if (subscriber->round_ping && session->client->answered_pings >= subscriber->round_ping)
        sio_subscriber_end_round(subscriber);
    if (is_paused)
        sio_subscriber_expect_backlog(subscriber);
    sio_subscriber_acknowledge(subscriber);
    session->is_reading = !subscriber->hold.stands_still && !session->client->is_behind;
    if (!session->settings.is_version_5 || subscriber->receipts.skipped == 0)
        subscriber->receipts.skipped = subscriber->skipped_at = subscriber->skipped_before = 0;
    if (session->state != SIO_MQTT_UP || subscriber->hold.count > 0 || is_paused)
        return;
    if (subscriber->receipts.skipped > 0)
        sio_subscriber_seek_skipped(subscriber);
    if (!subscriber->round_ping)
        sio_subscriber_begin_round(subscriber);
}

/* Connections */

static void sio_subscriber_lose_session(SioMqttSubscriber *subscriber)
{
    const SioConnection *connection = &subscriber->session.broker.connection;
    if (subscriber->standing != SIO_NOT_SUBSCRIBED && connection->component.input) {
        sio_node_warn(connection->component.node, "%s kept no session, so messages sent during the break are lost",
                      connection->endpoint.label);
        if (subscriber->session.wants_session)
            sio_count_loss(connection->component.input, 1);
    }
    sio_subscriber_set_standing(subscriber, SIO_NOT_SUBSCRIBED);
}

/* It always subscribes, since the session may be from before the topic changed. */
static void sio_subscriber_begin(SioMqttSession *session, bool has_session)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)session;
    const SioConnection *connection = &session->broker.connection;
    if (!has_session)
        sio_subscriber_lose_session(subscriber);
    sio_receipts_disconnect(&subscriber->receipts);
    sio_subscriber_expect_backlog(subscriber);
    subscriber->is_unbroken = subscriber->standing == SIO_HAS_RETAINED;
    bool needs_none = subscriber->is_unbroken && sio_retained_is_full(&subscriber->retained);
    SioRetainHandling handling = !subscriber->takes_retained ? SIO_RETAINED_NEVER
                                 : needs_none                ? SIO_RETAINED_IF_NEW
                                                             : SIO_RETAINED_ALWAYS;
    const char *problem = sio_mqtt_client_subscribe(session->client, session->broker.topic, session->qos > 0, handling);
    if (problem)
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR, "%s: cannot subscribe: %s",
                      connection->endpoint.label, problem);
    else if (subscriber->former_topic)
        sio_mqtt_client_unsubscribe(session->client, subscriber->former_topic);
}

static void sio_subscriber_on_subscription(void *owner, int code)
{
    SioMqttSubscriber *subscriber = owner;
    if (code >= SIO_MQTT_REFUSED) {
        sio_mqtt_refused(&subscriber->session, "subscription", code);
        return;
    }
    subscriber->session.was_accepted = true;
    sio_connection_is_up(owner);
    if (subscriber->standing == SIO_NOT_SUBSCRIBED)
        sio_subscriber_set_standing(subscriber, SIO_SUBSCRIBED);
}

static void sio_subscriber_end(SioMqttSession *session)
{
    sio_hold_clear(&((SioMqttSubscriber *)session)->hold);
}

/* Checkpoints. A position starts with a 0, which that of no other connector does. */

static SioSlice sio_device_id_of(const SioConnection *connection)
{
    return sio_text_of(connection->component.node->device_id ? connection->component.node->device_id : "");
}

/* Unless the broker's ids advance, a repeat is recognised only if its acknowledgement is known not to have left. So
 * then each release is noted in the write-ahead log, and a checkpoint allows none. */
SIO_API void sio_subscriber_save(SioConnection *connection, SioWriter *position)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)connection;
    const SioMqttSession *session = &subscriber->session;
    bool may_release = subscriber->receipts.numbering == SIO_IDS_ADVANCE || connection->is_last_save ||
                       connection->component.node->wal_mode == SIO_WAL_OFF;
    subscriber->hold.saved = may_release ? subscriber->hold.count : 0;
    sio_put_count(position, 0);
    sio_retained_save(&subscriber->retained, position);
    sio_put_text(position, sio_text_of(session->settings.id));
    sio_put_text(position, sio_text_of(subscriber->former_topic ? subscriber->former_topic : session->broker.topic));
    sio_put_text(position, sio_device_id_of(connection));
    sio_put_count(position, subscriber->standing);
    sio_receipts_save(&subscriber->receipts, position, may_release);
}

/* Whether the saved session is the one to take up. Its client id follows a checkpoint that is moved to another node,
 * and outlasts a change of topic, since messages may wait under it. */
static bool sio_subscriber_restore_name(SioMqttSubscriber *subscriber, SioReader *position)
{
    SioMqttSession *session = &subscriber->session;
    SioBroker *broker = &session->broker;
    SioSlice id = sio_get_view(position), topic = sio_get_view(position);
    SioSlice instance = sio_reads_version(position, 3) ? sio_get_view(position) : sio_text_of("");
    bool has_same_topic = sio_text_equal(topic, sio_text_of(broker->topic));
    if (!has_same_topic && broker->connection.link_topic)
        return false;
    if (!has_same_topic)
        subscriber->former_topic = sio_broker_format("%.*s", (int)topic.length, topic.start);
    if (broker->client_id && sio_text_equal(instance, sio_device_id_of(&broker->connection)) && id.length > 0) {
        free(broker->client_id);
        session->settings.id = broker->client_id = sio_broker_format("%.*s", (int)id.length, id.start);
        sio_mqtt_client_hang_up(session->client, false);
    }
    return sio_text_equal(id, sio_text_of(session->settings.id));
}

/* Version 1 saved nothing, but its node has subscribed, and has had retained messages. */
SIO_API void sio_subscriber_restore(SioConnection *connection, SioReader *position)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)connection;
    SioMqttSession *session = &subscriber->session;
    if (!sio_reads_version(position, 2)) {
        subscriber->standing = SIO_HAS_RETAINED;
        subscriber->retained.is_late = true;
    } else if (position->next < position->end && sio_get_varint(position) == 0) {
        sio_retained_restore(&subscriber->retained, position);
        if (!sio_subscriber_restore_name(subscriber, position)) {
            sio_subscriber_forget_session(subscriber);
            return;
        }
        subscriber->standing = (SioStanding)sio_get_tag(position, SIO_HAS_RETAINED + 1);
        if (subscriber->former_topic && subscriber->standing == SIO_HAS_RETAINED)
            subscriber->standing = SIO_SUBSCRIBED;
        sio_receipts_restore(&subscriber->receipts, position);
    }
    session->was_accepted = subscriber->standing != SIO_NOT_SUBSCRIBED;
}

SIO_API void sio_subscriber_recall(SioConnection *connection, const SioMessage *message)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)connection;
    SioDelivery delivery = {.topic = message->topic,
                            .payload = message->payload,
                            .id = (int)(message->receipt & SIO_MQTT_IDS),
                            .is_retained = message->receipt & SIO_WAS_RETAINED,
                            .is_resent = message->receipt & SIO_WAS_RESENT};
    if (message->receipt == SIO_NOTE_RELEASE) {
        sio_receipts_release(&subscriber->receipts);
    } else if (message->receipt < 0) {
        subscriber->standing = (SioStanding)((uint64_t)(SIO_NOTE_STANDING - message->receipt) % (SIO_HAS_RETAINED + 1));
        subscriber->session.was_accepted = true;
        if (subscriber->standing == SIO_NOT_SUBSCRIBED)
            sio_subscriber_forget_session(subscriber);
    } else {
        if (delivery.id)
            sio_receipts_add(&subscriber->receipts, &delivery);
        sio_subscriber_is_new(subscriber, &delivery);
        subscriber->receipts.skipped = 0; /* The write-ahead log lacks the messages that were passed over. */
    }
}

SIO_API void sio_subscriber_confirm(SioConnection *connection, SioReader *position)
{
    (void)position;
    SioHold *hold = &((SioMqttSubscriber *)connection)->hold;
    hold->safe = hold->saved;
}

/* Starting and stopping */

/* The library reads a whole message before max_row= can reject it, and one that does not fit in memory would end the
 * node at every start. The broker drops those that are beyond this. */
static uint32_t sio_subscriber_largest_packet(const SioConnection *connection)
{
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < memory)
        memory = limit.rlim_cur;
    uint64_t share = memory / SIO_MEMORY_SHARE, least = connection->longest_row + SIO_MQTT_LARGEST_HEADER;
    uint64_t largest = share > least ? share : least;
    return largest < SIO_MQTT_LARGEST_PACKET ? (uint32_t)largest : 0;
}

static void sio_subscriber_open(SioMqttSession *session)
{
    static const char share[] = "$share/";
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)session;
    const SioConnection *connection = &session->broker.connection;
    const char *topic = session->broker.topic;
    const char *after_group = strncmp(topic, share, strlen(share)) == 0 ? strchr(topic + strlen(share), '/') : NULL;
    subscriber->filter = after_group ? after_group + 1 : topic;
    subscriber->takes_retained = sio_option_switch(&connection->endpoint, "retained") != 0 && !connection->link_topic;
    session->settings.keeps_session = session->wants_session;
    session->settings.receive_maximum = session->wants_session ? SIO_MQTT_WINDOW : SIO_MQTT_SHORT_WINDOW;
    session->settings.largest_packet = sio_subscriber_largest_packet(connection);
    sio_subscriber_expect_backlog(subscriber);
}

static void sio_subscriber_leave(SioMqttSession *session)
{
    if (session->state == SIO_MQTT_UP && sio_mqtt_flush(session))
        sio_mqtt_client_part(session->client);
    session->state = SIO_MQTT_RESTING;
}

/* Without --state, the current message would end the node again at each start, unless it is acknowledged. Files have
 * been written by now. */
SIO_API void sio_subscriber_die(SioComponent *component)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)component;
    const SioConnection *connection = (SioConnection *)component;
    if (connection->handler && !connection->is_held && component->input && component->node->reading == component->input)
        sio_subscriber_leave(&subscriber->session);
}

/* A node without --state that has not failed has delivered everything by now. */
static void sio_subscriber_close(SioMqttSession *session)
{
    SioMqttSubscriber *subscriber = (SioMqttSubscriber *)session;
    const SioConnection *connection = &session->broker.connection;
    if (!connection->component.node->failure &&
        (!connection->is_held || subscriber->hold.safe == subscriber->hold.count))
        sio_subscriber_leave(session);
    if (subscriber->receipts.skipped > 0)
        sio_subscriber_report_drops(subscriber, subscriber->receipts.skipped);
    sio_hold_clear(&subscriber->hold);
    sio_receipts_clear(&subscriber->receipts);
    free(subscriber->retained.slots);
    free(subscriber->former_topic);
}

SIO_API const SioMqttRole *sio_mqtt_subscriber_role(void)
{
    static const SioMqttRole role = {.listener = {.on_answer = sio_mqtt_on_answer,
                                                  .on_subscription = sio_subscriber_on_subscription,
                                                  .on_delivery = sio_subscriber_on_delivery},
                                     .open = sio_subscriber_open,
                                     .begin = sio_subscriber_begin,
                                     .prepare = sio_subscriber_prepare,
                                     .end = sio_subscriber_end,
                                     .close = sio_subscriber_close};
    return &role;
}

#endif
