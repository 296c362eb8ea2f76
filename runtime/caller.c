#include "runtime/caller.h"

#include "runtime/report.h"

#include <errno.h>
#include <poll.h>

enum { SIO_REPLIES_AT_ONCE = 256 };

#define SIO_FIRST_BACK_OFF (5 * SIO_MILLISECOND)
#define SIO_LONGEST_BACK_OFF (4 * SIO_SECOND)
#define SIO_REST_AFTER_REFUSAL (250 * SIO_MILLISECOND)
#define SIO_LONGEST_QUEUE (110 * SIO_SECOND)
#define SIO_FIRST_COMPLAINT (3 * SIO_SECOND)
#define SIO_COMPLAINT_INTERVAL (60 * SIO_SECOND)

static SIO_COLD const char *sio_caller_end_lookup(SioCaller *caller, SioAddress *peer)
{
    caller->part.descriptor = -1;
    caller->state = SIO_RESTING;
    return sio_lookup_end(caller->lookup, peer);
}

SIO_API SIO_COLD void sio_caller_hang_up(SioCaller *caller)
{
    if (caller->state == SIO_LOOKING_UP)
        sio_caller_end_lookup(caller, &(SioAddress){0});
    sio_link_close(&caller->part, &caller->channel.session);
    caller->state = SIO_RESTING;
    caller->replies.size = 0;
}

/* The longer the outage has lasted, the longer it rests, with some jitter so that many devices do not dial in step.
 * A short outage is not worth a message. */
SIO_API SIO_COLD void sio_caller_rest(SioCaller *caller, const char *reason)
{
    SioPart *part = &caller->part;
    int64_t now = part->node->now;
    if (caller->state == SIO_CONNECTED || !caller->lost_at) {
        bool was_silent = caller->state == SIO_CONNECTED && now - caller->heard_at >= SIO_SILENCE;
        caller->lost_at = was_silent ? caller->heard_at : now;
        caller->complain_at = caller->lost_at + SIO_FIRST_COMPLAINT;
    }
    if (now >= caller->complain_at) {
        sio_node_warn(part->node, "cannot reach `%s` at %s (%s); still trying", part->name, part->binding, reason);
        caller->complain_at = now + SIO_COMPLAINT_INTERVAL;
        caller->has_complained = true;
    }
    sio_caller_hang_up(caller);
    int64_t rest = SIO_FIRST_BACK_OFF + (now - caller->lost_at) / 8;
    rest = rest < SIO_LONGEST_BACK_OFF ? rest : SIO_LONGEST_BACK_OFF;
    part->deadline = now + rest - (int64_t)((uint64_t)now * UINT64_C(2654435761) % (uint64_t)(rest / 4));
}

static SIO_COLD void sio_caller_await(SioCaller *caller, SioCallState state, short events, int64_t deadline)
{
    caller->state = state;
    caller->part.events = events;
    caller->part.deadline = deadline;
}

static bool sio_is_carried(const SioCaller *caller)
{
    return SIO_IF_HELD(tunnel, caller->dial);
}

static const char *sio_device_of(const SioNode *node)
{
    return SIO_IF_HELD(instance, node->device);
}

static SIO_COLD void sio_caller_dial(SioCaller *caller)
{
    SioPart *part = &caller->part;
    SioAddress peer;
    const char *problem = sio_is_carried(caller) ? NULL : sio_caller_end_lookup(caller, &peer);
    if (sio_is_carried(caller))
        problem = (part->descriptor = caller->dial(caller->carrier, &part->binding)) < 0 ? strerror(errno) : NULL;
    else if (!problem && !caller->channel.security && !caller->channel.is_exposed && !sio_is_loopback(&peer))
        sio_link_refuse_exposure(part);
    else if (!problem)
        problem = sio_dial_address(&peer, &part->descriptor);
    if (problem) {
        sio_caller_rest(caller, problem);
        return;
    }
    sio_tune_socket(part->descriptor);
    sio_caller_await(caller, SIO_DIALLING, POLLOUT, part->node->now + SIO_GREETING_TIME);
}

static SIO_COLD void sio_caller_look_up(SioCaller *caller)
{
    if (!sio_is_carried(caller)) {
        caller->lookup = sio_lookup_begin(caller->address.start, caller->attempts++);
        caller->part.descriptor = sio_lookup_descriptor(caller->lookup);
        sio_caller_await(caller, SIO_LOOKING_UP, POLLIN, SIO_NEVER);
    }
    if (caller->part.descriptor < 0)
        sio_caller_dial(caller);
}

/* When a whole fleet dials, the queue may be longer than the usual wait. If all gave up then, none would be served. */
static int64_t sio_caller_patience(const SioCaller *caller)
{
    const SioNode *node = caller->part.node;
    int64_t outage = sio_device_of(node) && caller->lost_at ? node->now - caller->lost_at : 0;
    return SIO_GREETING_TIME + (outage < SIO_LONGEST_QUEUE ? outage : SIO_LONGEST_QUEUE);
}

/* Returns whether the connection is still there. */
static SIO_COLD bool sio_caller_send_hello(SioCaller *caller)
{
    SioPart *part = &caller->part;
    SioSession *session = SIO_IF_HELD(tls, caller->channel.session);
    int64_t size = sio_link_send(part, session, caller->unsent.start, caller->unsent.size);
    if (size < 0) {
        sio_caller_rest(caller, sio_link_problem(session));
        return false;
    }
    sio_writer_drop_front(&caller->unsent, (size_t)size);
    part->events = caller->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
    return true;
}

/* If dialling failed, this is where that shows. */
static SIO_COLD void sio_caller_greet(SioCaller *caller)
{
    SioPart *part = &caller->part;
    SioChannel *channel = &caller->channel;
    caller->hello.delivered = part->delivered;
    caller->unsent.size = 0;
    sio_put_hello(&caller->unsent, &caller->hello, part->node);
    sio_caller_await(caller, SIO_GREETING, POLLIN, part->node->now + sio_caller_patience(caller));
    int error = 0;
    getsockopt(part->descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (SIO_IF_HELD(tls, channel->security) && !error)
        channel->session = channel->security->begin(channel->security, part->descriptor, part->name);
    if (error)
        sio_caller_rest(caller, strerror(error));
    else
        sio_caller_send_hello(caller);
}

/* A live stream, or one whose place is on disk, can wait for the other end to be upgraded or put right. */
static SIO_COLD bool sio_caller_can_wait(const SioCaller *caller, uint64_t verdict)
{
    const SioNode *node = caller->part.node;
    bool is_lasting = verdict == SIO_OTHER_RUN || verdict == SIO_FLEET_HAS_ENDED || verdict == SIO_OTHER_DEVICE;
    return sio_origin_is_live(caller->hello.origin) || caller->hello.origin.is_unknown ||
           (!is_lasting && (sio_node_state(node) || sio_device_of(node)));
}

static SIO_COLD void sio_caller_is_refused(SioCaller *caller, uint64_t verdict)
{
    SioPart *part = &caller->part;
    int64_t now = part->node->now;
    if (!sio_caller_can_wait(caller, verdict)) {
        sio_node_fail(part->node, SIO_STATUS_ERROR, "`%s` at %s refused `%s`: %s", part->name, part->binding,
                      part->node->name, sio_verdict_text(verdict));
        return;
    }
    if (verdict != caller->refusal || now >= caller->complain_at) {
        sio_node_warn(part->node, "`%s` at %s refused `%s`: %s; its events are kept, and it is still trying%s",
                      part->name, part->binding, part->node->name, sio_verdict_text(verdict),
                      caller->has_later_era ? ". The first of them are from before an upgrade; run the old receiver "
                                              "until they have gone, or add undelivered=drop to --state"
                                            : "");
        caller->complain_at = now + SIO_COMPLAINT_INTERVAL;
    }
    caller->lost_at = caller->lost_at ? caller->lost_at : now;
    caller->has_complained = true;
    caller->refusal = verdict;
    sio_caller_rest(caller, sio_verdict_text(verdict));
    part->deadline += SIO_REST_AFTER_REFUSAL;
}

SIO_API SIO_COLD uint64_t sio_caller_take_reply(SioCaller *caller, SioReader *reply)
{
    SioPart *part = &caller->part;
    uint64_t magic = sio_get_fixed(reply, 4), verdict = sio_get_fixed(reply, 2);
    if (magic != SIO_REPLY_MAGIC) {
        sio_caller_rest(caller, "what answers is not a sio node");
        return SIO_STOPPING;
    }
    if (verdict == SIO_STOPPING || verdict == SIO_HAS_ERA) {
        sio_caller_rest(caller, sio_verdict_text(SIO_STOPPING));
    } else if (verdict != SIO_WELCOME) {
        sio_caller_is_refused(caller, verdict);
    } else {
        if (caller->has_complained)
            sio_node_warn(part->node, "`%s` is back", part->name);
        caller->has_complained = false;
        caller->refusal = SIO_WELCOME;
        caller->state = SIO_CONNECTED;
    }
    return verdict;
}

static bool sio_caller_listen(SioCaller *caller)
{
    int64_t size = sio_link_receive(&caller->part, caller->channel.session, &caller->replies, SIO_REPLIES_AT_ONCE);
    if (size < 0)
        sio_caller_rest(caller, sio_link_problem(caller->channel.session));
    if (size > 0)
        caller->heard_at = caller->part.node->now;
    return size > 0;
}

SIO_API bool sio_caller_act(SioCaller *caller, bool is_ready)
{
    if (caller->state == SIO_RESTING) {
        sio_caller_look_up(caller);
    } else if (caller->state == SIO_LOOKING_UP) {
        sio_caller_dial(caller);
    } else if (is_ready && caller->state == SIO_DIALLING) {
        sio_caller_greet(caller);
    } else if (is_ready) {
        return (caller->unsent.size == 0 || sio_caller_send_hello(caller)) && sio_caller_listen(caller);
    } else if (caller->state != SIO_CONNECTED || caller->part.node->now - caller->heard_at >= SIO_SILENCE) {
        sio_caller_rest(caller, "no answer");
    }
    return false;
}
