/* The backlog holds whole frames, oldest first, and last the open one that events are being added to:
 *
 *     acknowledged | head: sent, unacknowledged | sent: waiting | sealed: the open frame
 *
 * After a break, the receiver says how many events it has, and sending starts again from the head.
 *
 * A frame is kept until all of its events are acknowledged, unless a full spool drops it. When too much is kept, frames
 * spill to the spool, and failing that the inputs that feed the sender get backpressure.
 *
 * Watermarks and other control records (`news`) are appended to a frame when it is sealed. When every event has been
 * sent, they go in a frame of their own that is not kept, so an idle link changes nothing that a checkpoint holds. */
#include "runtime/link/sender.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/link/era.h"
#include "runtime/node/log.h"

#include <poll.h>

enum { SIO_FULL_FRAME = 32 * 1024, SIO_HIGH_BACKLOG = 256 * 1024 };

struct SioSender {
    SioDialer dialer; /* Its component counts events as `written`, and acknowledged ones as `delivered`. */
    SioSendBuffer backlog;
    SioEra *eras;          /* The first is the one that is being sent. */
    SioWriter description; /* Of its stream in this program. */
    uint64_t sent, sealed;
    uint64_t saved_head, safe_head; /* As the next two, but for the head of the backlog. */
    uint64_t saved, safe;           /* Where `sealed` was at the latest checkpoint, and at the one on disk. */
    uint64_t saved_progress;        /* `written` plus `delivered`, at the latest checkpoint. */
    uint64_t frame_limit;           /* The end of the backlog at which the open frame is full; 0 if none is open. */
    uint64_t window;                /* How much it may hold in memory. */
    int64_t time;                   /* Of the last timed record in the open frame. */
    uint64_t sealed_count, probe_count;
    int64_t probed_at;                          /* For the lag metric: when event `probe_count` was queued. */
    int64_t watermark, sent_watermark, silence; /* INT64_MIN for none. */
    SioWriter news;                             /* What is left to send of a control-only frame. */
    int64_t grain;
    bool needs_contact, tells_of_contact, has_told_of_awaited;
    int64_t told_contact, told_contact_at;
    const SioInput *partitioned; /* Or NULL. */
    int64_t partition;           /* The last in the open frame. */
    int64_t batch, opened_at, sealed_at;
    int64_t dropped;
    SioTally drops;
    bool has_ended, is_full, has_saved_delivery, has_advised;
    SioFeeders feeders;
    bool feeds_join;

    SioComponentKind carried_kind; /* With a carrier, it takes no --peer. */
};

/* Making frames */

static void sio_put_timed(SioSender *sender, SioWriter *bytes, int code, int64_t time)
{
    sio_put_code(bytes, code);
    sio_put_int(bytes, (int64_t)((uint64_t)time - (uint64_t)sender->time));
    sender->time = time;
}

static SIO_NOINLINE void sio_put_record(SioSender *sender, SioRecord kind, bool is_timed, int64_t time)
{
    if (is_timed)
        sio_put_timed(sender, &sender->backlog.bytes, (int)kind + SIO_RECORD_TIMED, time);
    else
        sio_put_code(&sender->backlog.bytes, (int)kind);
}

static int64_t sio_sender_contact_due(const SioSender *sender)
{
    SioOrigin origin = sender->dialer.hello.origin;
    if (!sender->tells_of_contact || !(sio_origin_is_live(origin) || origin.idle))
        return SIO_NEVER;
    return sender->told_contact_at +
           (origin.idle ? sio_int_least(origin.idle / 4, SIO_CONTACT_INTERVAL) : SIO_CONTACT_INTERVAL);
}

static void sio_put_control_of_source(SioSender *sender, SioWriter *bytes)
{
    int64_t now = sender->dialer.component.node->now;
    if (sio_sender_contact_due(sender) <= now) {
        int64_t contact = sio_feeders_silence_clock(&sender->feeders);
        sio_put_code(bytes, SIO_RECORD_CONTACT);
        sio_put_count(bytes, contact - sender->told_contact);
        sender->told_contact = contact;
        sender->told_contact_at = now;
    }
    const SioWriter *awaited = sender->partitioned ? &sender->partitioned->awaited : NULL;
    if (awaited && (sender->has_told_of_awaited |= awaited->size > 0)) {
        sio_put_code(bytes, SIO_RECORD_AWAITED);
        sio_put_text(bytes, sio_slice_literal(awaited->start, (int64_t)awaited->size));
    }
}

static void sio_put_control(SioSender *sender, SioWriter *bytes)
{
    if (sender->has_ended)
        return;
    if (sender->watermark != sender->sent_watermark)
        sio_put_timed(sender, bytes, SIO_RECORD_WATERMARK, sender->sent_watermark = sender->watermark);
    if (sender->silence != INT64_MIN)
        sio_put_timed(sender, bytes, SIO_RECORD_SILENCE, sender->silence);
    sender->silence = INT64_MIN;
    sio_put_control_of_source(sender, bytes);
}

static void sio_make_lone_control(SioSender *sender)
{
    SioWriter *news = &sender->news;
    sio_put_fixed(news, 0, 8);
    sio_put_fixed(news, sender->dialer.component.written, 8);
    sender->time = 0;
    sio_put_control(sender, news);
    memcpy(news->start, &(uint32_t){(uint32_t)(news->size - SIO_FRAME_HEADER_SIZE)}, sizeof(uint32_t));
    sender->sealed_at = sender->dialer.component.node->now;
}

static void sio_seal_frame(SioSender *sender)
{
    SioWriter *bytes = &sender->backlog.bytes;
    sio_put_control(sender, bytes);
    size_t start = (size_t)(sender->sealed - sender->backlog.base), size = bytes->size - start - SIO_FRAME_HEADER_SIZE;
    if (size > SIO_LARGEST_FRAME)
        sio_node_fail(sender->dialer.component.node, SIO_STATUS_ERROR,
                      "an event for `%s` is larger than a link's 256 MB", sender->dialer.component.name);
    uint64_t header[] = {size | (sender->dialer.component.written - sender->sealed_count) << 32, sender->sealed_count};
    memcpy(bytes->start + start, header, sizeof header); /* Every target is little-endian. */
    sender->sealed = sio_send_buffer_end(&sender->backlog);
    sender->sealed_count = sender->dialer.component.written;
    sender->sealed_at = sender->dialer.component.node->now;
    sender->frame_limit = 0;
}

static SIO_NOINLINE void sio_open_frame(SioSender *sender)
{
    if (sender->frame_limit > 0)
        sio_seal_frame(sender);
    sio_put_fixed(&sender->backlog.bytes, 0, SIO_FRAME_HEADER_SIZE / 2);
    sio_put_fixed(&sender->backlog.bytes, 0, SIO_FRAME_HEADER_SIZE / 2);
    sender->frame_limit = sender->sealed + SIO_FULL_FRAME;
    sender->opened_at = sender->dialer.component.node->now;
    sender->time = sender->partition = 0;
}

static inline void sio_begin_event(SioSender *sender)
{
    if (SIO_UNLIKELY(sio_send_buffer_end(&sender->backlog) >= sender->frame_limit))
        sio_open_frame(sender);
    sender->dialer.component.written++;
}

SIO_API SioWriter *sio_send_value(SioSender *sender, bool is_timed, int64_t time)
{
    sio_begin_event(sender);
    if (SIO_UNLIKELY(sender->partitioned && sender->partitioned->partition != sender->partition)) {
        sio_put_code(&sender->backlog.bytes, SIO_RECORD_PARTITION);
        sio_put_count(&sender->backlog.bytes, sender->partition = sender->partitioned->partition);
    }
    int64_t step = (int64_t)((uint64_t)time - (uint64_t)sender->time);
    int unit = step % 1000000 == 0 ? SIO_STEP_MS : step % 1000 == 0 ? SIO_STEP_US : SIO_STEP_NS;
    uint64_t bits = sio_zigzag(unit == SIO_STEP_MS ? step / 1000000 : unit == SIO_STEP_US ? step / 1000 : step);
    if (is_timed && bits >> 62 == 0) {
        sio_put_count(&sender->backlog.bytes, (int64_t)(bits << 2 | (uint64_t)unit));
        sender->time = time;
    } else {
        sio_put_record(sender, SIO_RECORD_VALUE, is_timed, time);
    }
    return &sender->backlog.bytes;
}

SIO_API void sio_send_tick(SioSender *sender, bool is_timed, int64_t time)
{
    sio_begin_event(sender);
    sio_put_record(sender, SIO_RECORD_TICK, is_timed, time);
}

SIO_API void sio_send_watermark(SioSender *sender, int64_t time)
{
    sender->watermark = time;
}

SIO_API void sio_send_silence(SioSender *sender, int64_t time)
{
    sender->silence = time;
}

SIO_API void sio_send_jump(SioSender *sender, int64_t from, int64_t to)
{
    if (sender->has_ended)
        return;
    if (sender->frame_limit == 0)
        sio_open_frame(sender);
    sio_put_control(sender, &sender->backlog.bytes);
    sender->dialer.component.written++;
    sio_put_timed(sender, &sender->backlog.bytes, SIO_RECORD_JUMP, from);
    sio_put_int(&sender->backlog.bytes, to);
    sender->watermark = sender->sent_watermark = INT64_MIN;
}

SIO_API void sio_send_end(SioSender *sender, bool has_clock, int64_t clock)
{
    sio_begin_event(sender);
    if (sender->dialer.component.node->is_stopping && sio_feeders_origin(&sender->feeders).cannot_end)
        sio_put_code(&sender->backlog.bytes, SIO_RECORD_PAUSE);
    sio_put_record(sender, SIO_RECORD_END, has_clock, clock);
    sender->has_ended = true;
    sio_seal_frame(sender);
}

/* Acknowledgements */

/* An empty frame tells the receiver that it need not stay to acknowledge the end again. */
static void sio_sender_finish(SioSender *sender)
{
    static const char goodbye[SIO_FRAME_HEADER_SIZE];
    if (sender->dialer.state == SIO_CONNECTED)
        sio_link_send(&sender->dialer.component, sender->dialer.channel.session, goodbye, sizeof goodbye);
    sio_dialer_hang_up(&sender->dialer);
    sender->dialer.state = SIO_DELIVERED;
    sender->dialer.component.is_needed = false;
    sender->dialer.component.deadline = SIO_NEVER;
}

/* Forgets the frames before `limit` whose events have all been acknowledged. */
static void sio_forget_frames(SioSender *sender, uint64_t limit)
{
    SioSendBuffer *backlog = &sender->backlog;
    while (backlog->head < limit) {
        SioFrame frame = sio_send_buffer_first(backlog);
        uint64_t end = backlog->head + SIO_FRAME_HEADER_SIZE + frame.size;
        if (end > limit || frame.before + frame.count > sender->dialer.component.delivered ||
            sender->dialer.component.node->failure)
            break;
        backlog->head = end;
    }
    sender->sent = sender->sent > backlog->head ? sender->sent : backlog->head;
    sio_send_buffer_trim(backlog);
}

/* After a restart from a checkpoint, the receiver may have events that this node has yet to make again. */
static void sio_take_acknowledgement(SioSender *sender, uint64_t count, uint64_t limit)
{
    SioComponent *component = &sender->dialer.component;
    if (count < component->delivered) {
        sio_node_fail(component->node, SIO_STATUS_ERROR,
                      "cannot resume the link to `%s`: it has been restarted without its state, part way through; "
                      "restart both",
                      component->name);
        return;
    }
    component->delivered = count < sender->eras->end ? count : sender->eras->end;
    sio_forget_frames(sender, limit);
}

static void sio_take_reply(SioSender *sender, SioReader *reply)
{
    uint64_t verdict = sio_dialer_take_reply(&sender->dialer, reply), flags = sio_get_fixed(reply, 2);
    if (verdict == SIO_HAS_ERA && sender->eras->next)
        sio_take_acknowledgement(sender, sender->eras->end, sender->sealed);
    if (sender->dialer.state != SIO_CONNECTED)
        return;
    sender->window = flags & SIO_KEEPS_STATE ? SIO_STATE_WINDOW : SIO_HIGH_BACKLOG;
    sender->dialer.hello.flags &= ~(uint64_t)SIO_EXPECTS_KEYS;
    sender->news.size = 0;
    sender->sent_watermark = INT64_MIN; /* Watermarks are not acknowledged, so the last may have been lost. */
    sio_take_acknowledgement(sender, sio_get_fixed(reply, 8), sender->sealed);
}

static void sio_sender_act(SioComponent *component, bool is_ready)
{
    SioSender *sender = (SioSender *)component;
    SioWriter *replies = &sender->dialer.replies;
    if (!sio_dialer_act(&sender->dialer, is_ready))
        return;
    SioReader reader = sio_reader_of(replies, 0);
    if (sender->dialer.state == SIO_GREETING && replies->size >= SIO_REPLY_SIZE)
        sio_take_reply(sender, &reader);
    while (sender->dialer.state == SIO_CONNECTED && reader.end - reader.next >= SIO_ACKNOWLEDGEMENT_SIZE)
        sio_take_acknowledgement(sender, sio_get_fixed(&reader, SIO_ACKNOWLEDGEMENT_SIZE), sender->sent);
    if (sender->dialer.state != SIO_RESTING)
        sio_writer_drop_front(replies, (size_t)(reader.next - replies->start));
}

/* Sending, and backpressure */

/* Whether the watermark is worth a frame of its own. */
static bool sio_watermark_is_news(const SioSender *sender)
{
    int64_t time = sender->watermark, sent = sender->sent_watermark;
    return sender->grain > 0 && time != sent &&
           (sent == INT64_MIN || sio_div(time, sender->grain) != sio_div(sent, sender->grain));
}

/* When the open frame, or a frame of control records alone, is due to be sent. */
static int64_t sio_sender_due(const SioSender *sender)
{
    const SioNode *node = sender->dialer.component.node;
    if (sender->frame_limit > 0 && sio_send_buffer_end(&sender->backlog) >= sender->frame_limit)
        return node->now;
    if (sender->frame_limit > 0)
        return sender->batch > 0 || node->is_dry ? sio_saturating_add(sender->opened_at, sender->batch) : SIO_NEVER;
    if (sender->has_ended || sender->sent < sender->sealed || sender->news.size > 0 || sender->eras->next)
        return SIO_NEVER;
    int64_t soonest = sio_saturating_add(
        sender->sealed_at, sender->batch > SIO_LONE_WATERMARK_INTERVAL ? sender->batch : SIO_LONE_WATERMARK_INTERVAL);
    int64_t wanted = sio_watermark_is_news(sender) || sender->silence != INT64_MIN ? 0
                     : sender->needs_contact                                       ? sio_sender_contact_due(sender)
                                                                                   : SIO_NEVER;
    return wanted > soonest ? wanted : soonest;
}

/* A join may end empty before its other input has called. The receiver's sinks still need to learn the origin. */
static bool sio_sender_awaits_origin(const SioSender *sender)
{
    return sender->has_ended && sender->dialer.component.written == 1 && sender->dialer.hello.origin.is_unknown &&
           !sio_feeders_have_ended(&sender->feeders);
}

/* The offset up to which it may send. A node that is not deterministic sends only what is checkpointed (state.h). */
static uint64_t sio_sender_limit(const SioSender *sender)
{
    const SioNode *node = sender->dialer.component.node;
    if (sio_sender_awaits_origin(sender))
        return 0;
    uint64_t limit = node->depends_on_timing && sio_node_state(node) ? sender->safe : sender->sealed;
    return limit < sender->eras->limit ? limit : sender->eras->limit;
}

static bool sio_sender_is_behind(const SioSender *sender)
{
    return sender->news.size > 0 || sender->sent < sio_sender_limit(sender) ||
           (SIO_IF_HELD(tls, sender->dialer.channel.session) && sender->dialer.channel.session->is_behind);
}

static void sio_sender_send(SioSender *sender)
{
    SioComponent *component = &sender->dialer.component;
    if (sio_sender_due(sender) <= component->node->now)
        (sender->frame_limit > 0 ? sio_seal_frame : sio_make_lone_control)(sender);
    for (int64_t size = 1; size > 0 && sio_sender_is_behind(sender) && !component->node->failure;) {
        uint64_t limit = sio_sender_limit(sender);
        SioWriter *news = &sender->news;
        SioSlice bytes = news->size > 0 ? sio_slice_literal(news->start, (int64_t)news->size)
                                        : sio_send_buffer_at(&sender->backlog, sender->sent,
                                                             limit > sender->sent ? limit : sender->sent);
        if ((size = sio_link_send(component, sender->dialer.channel.session, bytes.start, (size_t)bytes.length)) < 0) {
            sio_dialer_rest(&sender->dialer, sio_link_problem(sender->dialer.channel.session));
            return;
        }
        if (news->size > 0)
            sio_writer_drop_front(news, (size_t)size);
        else
            sender->sent += (uint64_t)size;
        component->bytes += size;
    }
    sio_forget_frames(sender, sender->sent);
    int64_t due = sio_sender_due(sender);
    component->events = sio_sender_is_behind(sender) ? POLLIN | POLLOUT : POLLIN;
    component->deadline = due < sender->dialer.heard_at + SIO_SILENCE ? due : sender->dialer.heard_at + SIO_SILENCE;
}

/* It drops an eighth at a time, since the room is freed only after a checkpoint. The newest frame stays. */
static void sio_drop_oldest(SioSender *sender, uint64_t most)
{
    SioSendBuffer *backlog = &sender->backlog;
    SioComponent *component = &sender->dialer.component;
    uint64_t dropped = 0, first = backlog->head;
    while (sender->sealed - backlog->head > most - most / 8) {
        SioFrame frame = sio_send_buffer_first(backlog);
        uint64_t end = backlog->head + SIO_FRAME_HEADER_SIZE + frame.size, last = frame.before + frame.count;
        if (end >= sender->sealed || component->node->failure)
            break;
        dropped += last <= component->delivered          ? 0
                   : frame.before < component->delivered ? last - component->delivered
                                                         : frame.count;
        backlog->head = end;
    }
    if (sender->sent > first && sender->sent < backlog->head)
        sio_dialer_rest(&sender->dialer, "it does not keep up"); /* Half a frame may have gone. */
    sio_forget_frames(sender, backlog->head);
    if (dropped > 0 && sio_tally(component->node, &sender->drops, "drops from a spool"))
        sio_node_warn(component->node, "the spool for `%s` is full, so its oldest %lld events were dropped",
                      component->name, (long long)dropped);
    sender->dropped += (int64_t)dropped;
    component->node->dropped.count += (int64_t)dropped;
}

static bool sio_sender_holds_much(const SioSender *sender)
{
    const SioSendBuffer *backlog = &sender->backlog;
    return sender->sealed - (sender->sent > backlog->base ? sender->sent : backlog->base) > SIO_HIGH_BACKLOG ||
           sender->sealed - (backlog->head > backlog->base ? backlog->head : backlog->base) > sender->window;
}

static void sio_sender_weigh_backlog(SioSender *sender)
{
    const SioOverflow *spool = sio_send_buffer_overflow(&sender->backlog);
    if (spool && spool->drop_above && sender->sealed - sender->backlog.head > spool->drop_above)
        sio_drop_oldest(sender, spool->drop_above);
    bool waits_for_checkpoint = sender->dialer.state == SIO_CONNECTED && sender->sent >= sio_sender_limit(sender) &&
                                sender->sent < sender->sealed && sender->saved < sender->sealed;
    if (waits_for_checkpoint && (sender->has_ended || sio_sender_holds_much(sender)))
        sio_hurry(sender->dialer.component.node);
    if (sio_sender_holds_much(sender))
        sio_send_buffer_spill(&sender->backlog, sender->sealed);
    bool is_full = sio_sender_holds_much(sender);
    for (size_t index = 0; is_full != sender->is_full && index < sender->feeders.count; index++)
        sender->feeders.inputs[index]->full_channels += is_full ? 1 : -1;
    sender->is_full = is_full;
}

static bool sio_sender_has_delivered(const SioSender *sender)
{
    return sender->has_ended && sender->backlog.head == sender->sealed;
}

/* A sender cannot tell a receiver that has finished from one that is down and still needs the events, so it must
 * wait. */
static void sio_sender_advise(SioSender *sender)
{
    sender->has_advised = true;
    sio_node_warn(sender->dialer.component.node,
                  "the stream to `%s` is complete, but not acknowledged; if that node ended well it has it all, and "
                  "you can stop this one, or start that again with its --state",
                  sender->dialer.component.name);
}

/* The hello carries the origin, so the sender reconnects when that changes, as when an upstream link first connects. */
static void sio_sender_follow_origin(SioSender *sender)
{
    SioOrigin origin = sio_feeders_origin(&sender->feeders), told = sender->dialer.hello.origin;
    /* An outage is worth a new connection only for a join, and not once the receiver may be stopping too. */
    if (!sender->feeds_join || sender->dialer.component.node->is_stopping)
        origin.is_cut_off = told.is_cut_off;
    sender->dialer.hello.origin = origin;
    if (sender->dialer.state >= SIO_GREETING && !sio_origin_is_same(origin, told)) {
        sio_dialer_hang_up(&sender->dialer);
        sender->dialer.component.deadline = 0;
    }
}

/* It moves to the next era only once a checkpoint records that this one is over. Otherwise a restart could bring back
 * an era that the receiver has forgotten. */
static void sio_sender_follow_era(SioSender *sender)
{
    SioHello *hello = &sender->dialer.hello;
    SioNode *node = sender->dialer.component.node;
    while (SIO_HAS(STATE) && sender->eras->next && sender->safe_head >= sender->eras->limit) {
        sio_eras_drop_first(&sender->eras);
        sio_dialer_hang_up(&sender->dialer);
        sender->dialer.component.deadline = 0;
    }
    if (sender->backlog.head >= sender->eras->limit && sender->saved_head < sender->eras->limit)
        sio_hurry(node);
    hello->flags |= sio_node_state(node) && node->depends_on_timing ? SIO_GOES_ON : 0;
    hello->run = sender->eras->run;
    hello->first = sender->eras->first;
    hello->end = sender->eras->end;
    sender->dialer.has_later_era = sender->eras->next && !sio_text_equal(sio_writer_text(&sender->eras->description),
                                                                         sio_writer_text(&sender->description));
    hello->description = sio_writer_text(&sender->eras->description);
}

/* With --state it says goodbye only once the delivery is checkpointed. Otherwise it could restart, and wait for a
 * receiver that has gone. */
static void sio_sender_prepare(SioComponent *component)
{
    SioSender *sender = (SioSender *)component;
    if (sender->dialer.state == SIO_DELIVERED)
        return;
    sio_sender_follow_origin(sender);
    sio_sender_follow_era(sender);
    if (sender->dialer.state == SIO_CONNECTED)
        sio_sender_send(sender);
    if (sender->dialer.state != SIO_CONNECTED)
        sender->sent = sender->backlog.head;
    if (sender->has_ended && sender->dialer.has_complained && (component->bytes > 0 || component->resumes) &&
        !sender->has_advised && !sender->dialer.hello.origin.cannot_end)
        sio_sender_advise(sender);
    sio_sender_weigh_backlog(sender);
    component->node->has_changed |=
        component->written + component->delivered != sender->saved_progress || sender->sealed != sender->saved;
    if (component->delivered >= sender->probe_count) {
        sender->probe_count = component->written;
        sender->probed_at = component->node->now;
    }
    if (!sio_sender_has_delivered(sender) || sender->has_saved_delivery)
        return;
    if (component->delivered > component->written)
        sio_node_fail(component->node, SIO_STATUS_ERROR,
                      "`%s` has more events than this node has made; its input has changed", component->name);
    else if (sio_node_state(component->node))
        sio_hurry(component->node);
    else
        sio_sender_finish(sender);
}

/* Checkpoints, and the rest */

static void sio_sender_check(SioSender *sender, SioSnapshot *snapshot)
{
    const SioSendBuffer *backlog = &sender->backlog;
    uint64_t open_size = sio_send_buffer_end(backlog) - sender->sealed;
    if (sender->sealed < backlog->base || open_size > backlog->bytes.size ||
        (open_size > 0 && open_size < SIO_FRAME_HEADER_SIZE))
        sio_get_fail(&snapshot->reader);
    if (backlog->head < backlog->base && !(backlog->overflow && backlog->overflow->component.resumes))
        sio_node_fail(sender->dialer.component.node, SIO_STATUS_ERROR,
                      "events for `%s` wait in a spool, which this node lacks; let the old build send them",
                      sender->dialer.component.name);
    sender->frame_limit = open_size > 0 ? sender->sealed + SIO_FULL_FRAME : 0;
    sender->partition = sender->partitioned ? -1 : 0;
    sender->sent = backlog->head;
    sender->dialer.hello.flags |= sender->dropped ? SIO_MAY_DROP : 0;
}

/* In an outage, frames go to the spool once, rather than into each checkpoint. */
static void sio_sender_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioSender *sender = (SioSender *)component;
    if (sender->dialer.state != SIO_CONNECTED && !snapshot->is_restoring)
        sio_send_buffer_spill(&sender->backlog, sender->sealed);
    sio_send_buffer_keep(&sender->backlog, snapshot);
    if (sio_keeps_version(snapshot, 3)) {
        sio_eras_keep(sender->eras, snapshot);
        sender->dialer.hello.flags |=
            (uint64_t)sio_keep(snapshot, (int64_t)(sender->dialer.hello.flags & SIO_EXPECTS_KEYS)) & SIO_EXPECTS_KEYS;
    } else {
        SIO_KEEP(snapshot, sender->eras->run);
    }
    SIO_KEEP(snapshot, sender->sealed);
    SIO_KEEP(snapshot, sender->time);
    SIO_KEEP(snapshot, sender->watermark);
    SIO_KEEP(snapshot, component->written);
    SIO_KEEP(snapshot, component->delivered);
    SIO_KEEP(snapshot, sender->sealed_count);
    SIO_KEEP(snapshot, sender->dropped);
    SIO_KEEP(snapshot, sender->has_ended);
    if (snapshot->is_restoring)
        sio_sender_check(sender, snapshot);
    sio_keep_pending(snapshot, sender->backlog.head < sio_send_buffer_end(&sender->backlog));
    sender->saved = sender->sealed;
    sender->saved_head = sender->backlog.head;
    sender->saved_progress = component->written + component->delivered;
    sender->has_saved_delivery = sio_sender_has_delivered(sender) && component->delivered == component->written;
    if (snapshot->is_restoring && sender->has_saved_delivery)
        sio_sender_finish(sender);
}

static void sio_sender_drop_old_eras(SioSender *sender)
{
    SioComponent *component = &sender->dialer.component;
    uint64_t before = component->delivered;
    for (const SioEra *era = sender->eras; era->next; era = era->next)
        if (era->limit > sender->backlog.head &&
            !sio_text_equal(sio_writer_text(&era->description), sio_writer_text(&sender->description))) {
            sender->sent = sender->backlog.head = era->limit;
            component->delivered = era->end;
        }
    if (component->delivered <= before)
        return;
    sio_node_warn(component->node, "dropped %llu events that the old program had not delivered to `%s`",
                  (unsigned long long)(component->delivered - before), component->name);
    sender->dropped += (int64_t)(component->delivered - before);
    component->node->dropped.count += (int64_t)(component->delivered - before);
    sender->dialer.hello.flags |= SIO_MAY_DROP;
}

/* Runs before the node produces any event. A link that an upgrade has added may be for a stream that has ended. */
static void sio_sender_resume(SioComponent *component)
{
    SioSender *sender = (SioSender *)component;
    SioSlice description = sio_writer_text(&sender->description);
    const SioEra *last = sio_eras_last(sender->eras);
    if (!component->resumes && !sender->has_ended && sio_feeders_have_ended(&sender->feeders))
        sio_send_end(sender, false, 0);
    if (!component->resumes && component->node->is_rescaled && component->description &&
        strstr(component->description, "\towners="))
        sender->dialer.hello.flags |= SIO_EXPECTS_KEYS;
    if (!component->resumes || sender->has_ended ||
        (!component->node->depends_on_timing && sio_text_equal(description, sio_writer_text(&last->description))))
        return;
    if (sender->frame_limit > 0)
        sio_seal_frame(sender);
    if (component->node->depends_on_timing)
        sio_eras_begin(&sender->eras, component->written, sender->sealed, description);
    else
        sio_eras_go_on(&sender->eras, component->written, sender->sealed, description, last->run);
    if (component->node->drops_undelivered)
        sio_sender_drop_old_eras(sender);
}

static void sio_sender_is_safe(SioComponent *component)
{
    SioSender *sender = (SioSender *)component;
    sender->safe = sender->saved;
    sender->safe_head = sender->saved_head;
    if (sender->has_saved_delivery)
        sio_sender_finish(sender);
}

static void sio_sender_measure(const SioComponent *component, int64_t *values)
{
    const SioSender *sender = (const SioSender *)component;
    const SioSendBuffer *backlog = &sender->backlog;
    uint64_t gone = backlog->head < sender->sealed ? sio_send_buffer_first(backlog).before : sender->sealed_count;
    gone = gone > component->delivered ? gone : component->delivered;
    values[SIO_METRIC_EVENTS] = (int64_t)component->written;
    values[SIO_METRIC_BYTES] = component->bytes;
    values[SIO_METRIC_DROPPED] = sender->dropped;
    values[SIO_METRIC_QUEUE] = component->written > gone ? (int64_t)(component->written - gone) : 0;
    values[SIO_METRIC_SPOOL] = backlog->base > backlog->head ? (int64_t)(backlog->base - backlog->head) : 0;
    values[SIO_METRIC_LAG] = component->written > gone ? component->node->now - sender->probed_at : 0;
    values[SIO_METRIC_UP] = sender->dialer.state >= SIO_CONNECTED;
}

static void sio_sender_configure(SioComponent *component)
{
    if (!((SioDialer *)component)->dial)
        sio_link_configure(component, &((SioDialer *)component)->address, NULL);
}

static void sio_sender_start(SioComponent *component)
{
    SioSender *sender = (SioSender *)component;
    if (sio_send_buffer_overflow(&sender->backlog) && sender->backlog.overflow->drop_above)
        sender->dialer.hello.flags = SIO_MAY_DROP;
    sio_write_format(&sender->description, "%s", component->description ? component->description : "");
    for (const SioComponent *other = component->node->components; other; other = other->next)
        if (other != component && other->kind->act == component->kind->act && strcmp(other->name, component->name) == 0)
            sio_write_format(&sender->description, "\n%s", other->description ? other->description : "");
    sio_eras_begin(&sender->eras, 0, 0, sio_writer_text(&sender->description));
    if (SIO_IF_HELD(tls, sender->dialer.channel.security))
        sender->dialer.channel.security->require(sender->dialer.channel.security, component->name);
}

static void sio_sender_close(SioComponent *component)
{
    SioSender *sender = (SioSender *)component;
    sio_dialer_hang_up(&sender->dialer);
    sio_writer_release(&sender->backlog.bytes);
    sio_writer_release(&sender->dialer.address);
    sio_writer_release(&sender->dialer.replies);
    sio_writer_release(&sender->dialer.unsent);
    sio_writer_release(&sender->news);
    sio_writer_release(&sender->description);
    while (sender->eras)
        sio_eras_drop_first(&sender->eras);
    sio_feeders_release(&sender->feeders);
}

SIO_API SioSender *sio_sender_create(SioNode *node, const char *peer, const char *address, int64_t type_hash,
                                     double batch)
{
    static const SioComponentKind kind = {.flag = "peer",
                                          .role = "sender",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_sender_configure,
                                                    [SIO_STEP_OPEN_OUTPUT] = sio_sender_start,
                                                    [SIO_STEP_REPLAY] = SIO_IF(STATE, sio_sender_resume),
                                                    [SIO_STEP_PREPARE] = sio_sender_prepare,
                                                    [SIO_STEP_SAFE] = SIO_IF(STATE, sio_sender_is_safe),
                                                    [SIO_STEP_CLOSE] = sio_sender_close},
                                          .act = sio_sender_act,
                                          .keep = SIO_IF(STATE, sio_sender_keep),
                                          .measure = SIO_IF_MEASURED(sio_sender_measure)};
    SioSender *sender = sio_node_add_component(node, sizeof *sender, &kind, peer, address);
    sender->dialer.component.is_needed = true;
    sender->dialer.component.deadline = 0;
    sender->dialer.component.shape = type_hash;
    sender->watermark = sender->sent_watermark = sender->silence = INT64_MIN;
    sender->window = SIO_HIGH_BACKLOG;
    sio_sender_set_grain(sender, 1, true);
    sender->batch = sio_nanoseconds(batch * 1000);
    return sender;
}

SIO_API void sio_sender_describe(SioSender *sender, const char *stream, SioSecurity *security, bool is_exposed)
{
    sender->dialer.component.stream = stream;
    sender->dialer.channel.security = security;
    sender->dialer.channel.is_exposed = is_exposed;
}

SIO_API void sio_sender_dial_by(SioSender *sender, SioDial *dial, void *carrier)
{
    sender->carried_kind = *sender->dialer.component.kind;
    sender->carried_kind.flag = NULL;
    sender->dialer.component.kind = &sender->carried_kind;
    sender->dialer.dial = dial;
    sender->dialer.carrier = carrier;
}

SIO_API SioSendBuffer *sio_sender_backlog(SioSender *sender)
{
    return &sender->backlog;
}

SIO_API void sio_sender_fed_by(SioSender *sender, SioInput *input, bool feeds_join)
{
    sender->feeds_join = feeds_join;
    sio_feeders_add(&sender->feeders, input);
}

SIO_API void sio_sender_set_grain(SioSender *sender, int64_t grain, bool feeds_timed)
{
    sender->grain = grain;
    sender->needs_contact = grain == 1 || feeds_timed;
}

SIO_API void sio_sender_tell_of_source(SioSender *sender, bool is_direct)
{
    sender->tells_of_contact = true;
    sender->partitioned = is_direct && sender->feeders.count == 1 ? sender->feeders.inputs[0] : NULL;
}
