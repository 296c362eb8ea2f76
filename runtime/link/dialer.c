#include "runtime/link/dialer.h"

#include "runtime/node/log.h"

#include <errno.h>
#include <poll.h>

enum { SIO_REPLIES_AT_ONCE = 256 };

#define SIO_FIRST_BACK_OFF (5 * SIO_MILLISECOND)
#define SIO_LONGEST_BACK_OFF (4 * SIO_SECOND)
#define SIO_REST_AFTER_REFUSAL (250 * SIO_MILLISECOND)
#define SIO_LONGEST_QUEUE (110 * SIO_SECOND)
#define SIO_FIRST_COMPLAINT (3 * SIO_SECOND)
#define SIO_COMPLAINT_INTERVAL (60 * SIO_SECOND)

static const char *sio_dialer_end_lookup(SioDialer *dialer, SioAddress *peer)
{
    dialer->component.descriptor = -1;
    dialer->state = SIO_RESTING;
    return sio_lookup_end(dialer->lookup, peer);
}

SIO_API void sio_dialer_hang_up(SioDialer *dialer)
{
    if (dialer->state == SIO_LOOKING_UP)
        sio_dialer_end_lookup(dialer, &(SioAddress){0});
    sio_link_close(&dialer->component, &dialer->channel.session);
    dialer->state = SIO_RESTING;
    dialer->replies.size = 0;
}

/* The backoff grows with the length of the outage, with some jitter so that many devices do not dial in step. A short
 * outage is not worth a message. */
SIO_API void sio_dialer_rest(SioDialer *dialer, const char *reason)
{
    SioComponent *component = &dialer->component;
    int64_t now = component->node->now;
    if (dialer->state == SIO_CONNECTED || !dialer->lost_at) {
        bool was_silent = dialer->state == SIO_CONNECTED && now - dialer->heard_at >= SIO_SILENCE;
        dialer->lost_at = was_silent ? dialer->heard_at : now;
        dialer->complain_at = dialer->lost_at + SIO_FIRST_COMPLAINT;
    }
    if (now >= dialer->complain_at) {
        sio_node_warn(component->node, "cannot reach `%s` at %s (%s); still trying", component->name,
                      component->binding, reason);
        dialer->complain_at = now + SIO_COMPLAINT_INTERVAL;
        dialer->has_complained = true;
    }
    sio_dialer_hang_up(dialer);
    int64_t rest = SIO_FIRST_BACK_OFF + (now - dialer->lost_at) / 8;
    rest = rest < SIO_LONGEST_BACK_OFF ? rest : SIO_LONGEST_BACK_OFF;
    component->deadline = now + rest - (int64_t)((uint64_t)now * UINT64_C(2654435761) % (uint64_t)(rest / 4));
}

static void sio_dialer_await(SioDialer *dialer, SioCallState state, short events, int64_t deadline)
{
    dialer->state = state;
    dialer->component.events = events;
    dialer->component.deadline = deadline;
}

static bool sio_is_carried(const SioDialer *dialer)
{
    return SIO_IF_HELD(broker_link, dialer->dial);
}

static const char *sio_device_of(const SioNode *node)
{
    return SIO_IF_HELD(device_id, node->device);
}

static void sio_dialer_dial(SioDialer *dialer)
{
    SioComponent *component = &dialer->component;
    SioAddress peer;
    const char *problem = sio_is_carried(dialer) ? NULL : sio_dialer_end_lookup(dialer, &peer);
    if (sio_is_carried(dialer))
        problem =
            (component->descriptor = dialer->dial(dialer->carrier, &component->binding)) < 0 ? strerror(errno) : NULL;
    else if (!problem && !dialer->channel.security && !dialer->channel.is_exposed && !sio_is_loopback(&peer))
        sio_link_refuse_exposure(component);
    else if (!problem)
        problem = sio_dial_address(&peer, &component->descriptor);
    if (problem) {
        sio_dialer_rest(dialer, problem);
        return;
    }
    sio_tune_socket(component->descriptor);
    sio_dialer_await(dialer, SIO_DIALLING, POLLOUT, component->node->now + SIO_GREETING_TIME);
}

static void sio_dialer_look_up(SioDialer *dialer)
{
    if (!sio_is_carried(dialer)) {
        dialer->lookup = sio_lookup_begin(dialer->address.start, dialer->attempts++);
        dialer->component.descriptor = sio_lookup_descriptor(dialer->lookup);
        sio_dialer_await(dialer, SIO_LOOKING_UP, POLLIN, SIO_NEVER);
    }
    if (dialer->component.descriptor < 0)
        sio_dialer_dial(dialer);
}

/* When a whole fleet dials, the queue may be longer than the usual wait. If all gave up then, none would be served. */
static int64_t sio_dialer_patience(const SioDialer *dialer)
{
    const SioNode *node = dialer->component.node;
    int64_t outage = sio_device_of(node) && dialer->lost_at ? node->now - dialer->lost_at : 0;
    return SIO_GREETING_TIME + (outage < SIO_LONGEST_QUEUE ? outage : SIO_LONGEST_QUEUE);
}

/* Returns whether the connection is still there. */
static bool sio_dialer_send_hello(SioDialer *dialer)
{
    SioComponent *component = &dialer->component;
    SioSession *session = SIO_IF_HELD(tls, dialer->channel.session);
    int64_t size = sio_link_send(component, session, dialer->unsent.start, dialer->unsent.size);
    if (size < 0) {
        sio_dialer_rest(dialer, sio_link_problem(session));
        return false;
    }
    sio_writer_drop_front(&dialer->unsent, (size_t)size);
    component->events = dialer->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
    return true;
}

/* If dialling failed, this is where that shows. */
static void sio_dialer_greet(SioDialer *dialer)
{
    SioComponent *component = &dialer->component;
    SioChannel *channel = &dialer->channel;
    dialer->hello.delivered = component->delivered;
    dialer->unsent.size = 0;
    sio_put_hello(&dialer->unsent, &dialer->hello, component->node);
    sio_dialer_await(dialer, SIO_GREETING, POLLIN, component->node->now + sio_dialer_patience(dialer));
    int error = 0;
    getsockopt(component->descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (SIO_IF_HELD(tls, channel->security) && !error)
        channel->session = channel->security->begin(channel->security, component->descriptor, component->name);
    if (error)
        sio_dialer_rest(dialer, strerror(error));
    else
        sio_dialer_send_hello(dialer);
}

/* A live stream, or one whose place is on disk, can wait for the other end to be upgraded or put right. */
static bool sio_dialer_can_wait(const SioDialer *dialer, uint64_t verdict)
{
    const SioNode *node = dialer->component.node;
    bool is_lasting = verdict == SIO_OTHER_RUN || verdict == SIO_FLEET_HAS_ENDED || verdict == SIO_OTHER_DEVICE;
    return sio_origin_is_live(dialer->hello.origin) || dialer->hello.origin.is_unknown ||
           (!is_lasting && (sio_node_state(node) || sio_device_of(node)));
}

static void sio_dialer_is_refused(SioDialer *dialer, uint64_t verdict)
{
    SioComponent *component = &dialer->component;
    int64_t now = component->node->now;
    if (!sio_dialer_can_wait(dialer, verdict)) {
        sio_node_fail(component->node, SIO_STATUS_ERROR, "`%s` at %s refused `%s`: %s", component->name,
                      component->binding, component->node->name, sio_verdict_text(verdict));
        return;
    }
    if (verdict != dialer->refusal || now >= dialer->complain_at) {
        sio_node_warn(component->node, "`%s` at %s refused `%s`: %s; its events are kept, and it is still trying%s",
                      component->name, component->binding, component->node->name, sio_verdict_text(verdict),
                      dialer->has_later_era ? ". The first of them are from before an upgrade; run the old receiver "
                                              "until they have gone, or add undelivered=drop to --state"
                                            : "");
        dialer->complain_at = now + SIO_COMPLAINT_INTERVAL;
    }
    dialer->lost_at = dialer->lost_at ? dialer->lost_at : now;
    dialer->has_complained = true;
    dialer->refusal = verdict;
    sio_dialer_rest(dialer, sio_verdict_text(verdict));
    component->deadline += SIO_REST_AFTER_REFUSAL;
}

SIO_API uint64_t sio_dialer_take_reply(SioDialer *dialer, SioReader *reply)
{
    SioComponent *component = &dialer->component;
    uint64_t magic = sio_get_fixed(reply, 4), verdict = sio_get_fixed(reply, 2);
    if (magic != SIO_REPLY_MAGIC) {
        sio_dialer_rest(dialer, "what answers is not a sio node");
        return SIO_STOPPING;
    }
    if (verdict == SIO_STOPPING || verdict == SIO_HAS_ERA) {
        sio_dialer_rest(dialer, sio_verdict_text(SIO_STOPPING));
    } else if (verdict != SIO_WELCOME) {
        sio_dialer_is_refused(dialer, verdict);
    } else {
        if (dialer->has_complained)
            sio_node_warn(component->node, "`%s` is back", component->name);
        dialer->has_complained = false;
        dialer->refusal = SIO_WELCOME;
        dialer->state = SIO_CONNECTED;
    }
    return verdict;
}

static bool sio_dialer_listen(SioDialer *dialer)
{
    int64_t size = sio_link_receive(&dialer->component, dialer->channel.session, &dialer->replies, SIO_REPLIES_AT_ONCE);
    if (size < 0)
        sio_dialer_rest(dialer, sio_link_problem(dialer->channel.session));
    if (size > 0)
        dialer->heard_at = dialer->component.node->now;
    return size > 0;
}

SIO_API bool sio_dialer_act(SioDialer *dialer, bool is_ready)
{
    if (dialer->state == SIO_RESTING) {
        sio_dialer_look_up(dialer);
    } else if (dialer->state == SIO_LOOKING_UP) {
        sio_dialer_dial(dialer);
    } else if (is_ready && dialer->state == SIO_DIALLING) {
        sio_dialer_greet(dialer);
    } else if (is_ready) {
        return (dialer->unsent.size == 0 || sio_dialer_send_hello(dialer)) && sio_dialer_listen(dialer);
    } else if (dialer->state != SIO_CONNECTED || dialer->component.node->now - dialer->heard_at >= SIO_SILENCE) {
        sio_dialer_rest(dialer, "no answer");
    }
    return false;
}
