/* The backlog holds whole frames, oldest first, and last the open one that events are being added to:
 *
 *     acknowledged | head: sent, unacknowledged | sent: waiting | sealed: the open frame
 *
 * After a break, the receiver says how many events it has, and sending starts again from the head. */
#include "runtime/sender.h"

#include "runtime/arithmetic.h"
#include "runtime/link.h"
#include "runtime/report.h"

#include <errno.h>
#include <poll.h>

enum { SIO_FULL_FRAME = 32 * 1024, SIO_HIGH_BACKLOG = 256 * 1024, SIO_REPLIES_AT_ONCE = 256 };

#define SIO_LONE_MARK_INTERVAL (50 * SIO_MILLISECOND)
#define SIO_FIRST_BACK_OFF (5 * SIO_MILLISECOND)
#define SIO_LONGEST_BACK_OFF SIO_SECOND
#define SIO_FIRST_COMPLAINT (3 * SIO_SECOND)
#define SIO_COMPLAINT_INTERVAL (60 * SIO_SECOND)

typedef enum { SIO_RESTING, SIO_DIALLING, SIO_GREETING, SIO_CONNECTED, SIO_DELIVERED } SioSenderState;

struct SioSender {
    SioPart part;
    SioWriter backlog;
    size_t head, sent, sealed;
    size_t frame_limit; /* The size of the backlog at which the open frame is full; 0 if none is open. */
    int64_t time;       /* Of the last timed record in the open frame. */
    uint64_t event_count, sealed_count, offered_count, acknowledged_count;
    int64_t mark, sent_mark;
    int64_t batch, opened_at, sealed_at;
    bool has_ended, is_full;

    SioSenderState state;
    SioWriter address, replies;
    SioWriter feeders; /* Pointers to inputs. */
    int64_t channel, plan_hash, type_hash;
    int64_t back_off, complain_at;
    size_t attempts;
    SioDial *dial;
    void *carrier;
    SioPartKind carried_kind; /* With a carrier, it takes no --peer. */
};

SIO_API void sio_sender_fed_by(SioSender *sender, SioInput *input)
{
    sio_write_literal(&sender->feeders, (const char *)&input, sizeof(void *));
}

static void sio_sender_weigh_backlog(SioSender *sender)
{
    bool is_full = sender->sealed - sender->head > SIO_HIGH_BACKLOG;
    for (size_t offset = 0; is_full != sender->is_full && offset < sender->feeders.size; offset += sizeof(SioInput *)) {
        SioInput *input;
        memcpy(&input, sender->feeders.start + offset, sizeof(void *));
        input->full_channels += is_full ? 1 : -1;
    }
    sender->is_full = is_full;
}

static SIO_NOINLINE void sio_put_record(SioSender *sender, SioRecord kind, bool is_timed, int64_t time)
{
    int code = (int)kind + (is_timed && kind != SIO_RECORD_MARK ? SIO_RECORD_TIMED : 0);
    sio_put_count(&sender->backlog, code << 2 | SIO_OTHER_RECORD);
    if (is_timed) {
        sio_put_int(&sender->backlog, (int64_t)((uint64_t)time - (uint64_t)sender->time));
        sender->time = time;
    }
}

static void sio_seal_frame(SioSender *sender)
{
    SioWriter *backlog = &sender->backlog;
    if (sender->mark > sender->sent_mark && !sender->has_ended)
        sio_put_record(sender, SIO_RECORD_MARK, true, sender->sent_mark = sender->mark);
    size_t end = backlog->size, size = end - sender->sealed - SIO_FRAME_HEADER_SIZE;
    if (size > SIO_LARGEST_FRAME)
        sio_node_fail(sender->part.node, SIO_STATUS_ERROR, "an event for `%s` is larger than a link's 256 MB",
                      sender->part.name);
    backlog->size = sender->sealed;
    sio_put_fixed(backlog, size, 4);
    sio_put_fixed(backlog, sender->event_count - sender->sealed_count, 4);
    sio_put_fixed(backlog, sender->sealed_count, 8);
    sender->sealed = backlog->size = end;
    sender->sealed_count = sender->event_count;
    sender->sealed_at = sender->part.node->now;
    sender->frame_limit = 0;
    sio_sender_weigh_backlog(sender);
}

static SIO_NOINLINE void sio_open_frame(SioSender *sender)
{
    if (sender->frame_limit > 0)
        sio_seal_frame(sender);
    sio_writer_commit(&sender->backlog,
                      sio_writer_reserve(&sender->backlog, SIO_FRAME_HEADER_SIZE) + SIO_FRAME_HEADER_SIZE);
    sender->frame_limit = sender->sealed + SIO_FULL_FRAME;
    sender->opened_at = sender->part.node->now;
    sender->time = 0;
}

static inline void sio_begin_event(SioSender *sender)
{
    if (SIO_UNLIKELY(sender->backlog.size >= sender->frame_limit))
        sio_open_frame(sender);
    sender->event_count++;
}

SIO_API SioWriter *sio_send_value(SioSender *sender, bool is_timed, int64_t time)
{
    sio_begin_event(sender);
    int64_t step = (int64_t)((uint64_t)time - (uint64_t)sender->time);
    int unit = step % 1000000 == 0 ? SIO_STEP_MS : step % 1000 == 0 ? SIO_STEP_US : SIO_STEP_NS;
    uint64_t bits = sio_zigzag(unit == SIO_STEP_MS ? step / 1000000 : unit == SIO_STEP_US ? step / 1000 : step);
    if (is_timed && bits >> 62 == 0) {
        sio_put_count(&sender->backlog, (int64_t)(bits << 2 | (uint64_t)unit));
        sender->time = time;
    } else {
        sio_put_record(sender, SIO_RECORD_VALUE, is_timed, time);
    }
    return &sender->backlog;
}

SIO_API void sio_send_tick(SioSender *sender, bool is_timed, int64_t time)
{
    sio_begin_event(sender);
    sio_put_record(sender, SIO_RECORD_TICK, is_timed, time);
}

SIO_API void sio_send_mark(SioSender *sender, int64_t time)
{
    sender->mark = time;
}

SIO_API void sio_send_end(SioSender *sender, bool has_clock, int64_t clock)
{
    sio_begin_event(sender);
    sio_put_record(sender, SIO_RECORD_END, has_clock, clock);
    sender->has_ended = true;
    sio_seal_frame(sender);
}

/* Forgets the frames before `limit` whose events have all been acknowledged. */
static void sio_forget_frames(SioSender *sender, size_t limit)
{
    while (sender->head < limit) {
        SioReader header = sio_reader_of(&sender->backlog, sender->head);
        size_t end = sender->head + SIO_FRAME_HEADER_SIZE + (size_t)sio_get_fixed(&header, 4);
        uint64_t count = sio_get_fixed(&header, 4);
        if (end > limit || sio_get_fixed(&header, 8) + count > sender->acknowledged_count)
            break;
        sender->head = end;
    }
    size_t dead = sender->head;
    sender->sent = sender->sent > dead ? sender->sent : dead;
    if (dead >= sender->backlog.size / 2) {
        sio_writer_drop_front(&sender->backlog, dead);
        sender->head = 0;
        sender->sent -= dead;
        sender->sealed -= dead;
        sender->frame_limit -= sender->frame_limit > 0 ? dead : 0;
    }
    sio_sender_weigh_backlog(sender);
}

/* Gives up this connection, and rests before the next. A short outage is not worth a message. */
static SIO_COLD void sio_sender_rest(SioSender *sender, const char *reason)
{
    SioPart *part = &sender->part;
    int64_t now = part->node->now;
    if (sender->state == SIO_CONNECTED || !sender->complain_at) {
        sender->back_off = SIO_FIRST_BACK_OFF;
        sender->complain_at = now + SIO_FIRST_COMPLAINT;
    } else if (now >= sender->complain_at) {
        sio_node_warn(part->node, "cannot reach `%s` at %s (%s); still trying", part->name, part->binding, reason);
        sender->complain_at = now + SIO_COMPLAINT_INTERVAL;
    }
    sio_part_close_descriptor(part);
    sender->state = SIO_RESTING;
    sender->sent = sender->head;
    sender->replies.size = 0;
    part->deadline = now + sender->back_off;
    sender->back_off = 2 * sender->back_off < SIO_LONGEST_BACK_OFF ? 2 * sender->back_off : SIO_LONGEST_BACK_OFF;
}

static SIO_COLD void sio_sender_dial(SioSender *sender)
{
    SioPart *part = &sender->part;
    const char *problem = NULL;
    if (!sender->dial)
        problem = sio_dial(sender->address.start, sender->attempts++, &part->descriptor);
    else if ((part->descriptor = sender->dial(sender->carrier, &part->binding)) < 0)
        problem = strerror(errno);
    if (problem) {
        sio_sender_rest(sender, problem);
        return;
    }
    sio_tune_socket(part->descriptor);
    sender->state = SIO_DIALLING;
    part->events = POLLOUT;
    part->deadline = part->node->now + SIO_GREETING_TIME;
}

/* A new connection has room for the whole hello. If dialling failed, this is where that shows. */
static SIO_COLD void sio_sender_greet(SioSender *sender)
{
    SioWriter hello = {0};
    sio_put_fixed(&hello, SIO_HELLO_MAGIC, 4);
    sio_put_fixed(&hello, SIO_LINK_VERSION, 4);
    sio_put_fixed(&hello, (uint64_t)sender->plan_hash, 8);
    sio_put_fixed(&hello, (uint64_t)sender->channel, 8);
    sio_put_fixed(&hello, (uint64_t)sender->type_hash, 8);
    for (const char *name = sender->part.node->name; hello.size < SIO_HELLO_SIZE; name += *name != '\0')
        sio_write_byte(&hello, *name);
    sender->state = SIO_GREETING;
    sender->part.events = POLLIN;
    if (sio_link_send(&sender->part, hello.start, hello.size) != SIO_HELLO_SIZE)
        sio_sender_rest(sender, strerror(errno));
    sio_writer_release(&hello);
}

/* An empty frame tells the receiver that it need not stay to acknowledge the end again. */
static SIO_COLD void sio_sender_finish(SioSender *sender)
{
    static const char goodbye[SIO_FRAME_HEADER_SIZE];
    sio_link_send(&sender->part, goodbye, sizeof goodbye);
    sio_part_close_descriptor(&sender->part);
    sender->state = SIO_DELIVERED;
    sender->part.is_needed = false;
    sender->part.deadline = SIO_NEVER;
}

static void sio_take_acknowledgement(SioSender *sender, uint64_t count, size_t limit)
{
    if (count < sender->acknowledged_count || count > sender->offered_count) {
        sio_node_fail(sender->part.node, SIO_STATUS_ERROR,
                      "cannot resume the link to `%s`: %s has been restarted part way through; restart both",
                      sender->part.name, count < sender->acknowledged_count ? "it" : "this node");
        return;
    }
    sender->acknowledged_count = count;
    sio_forget_frames(sender, limit);
    if (sender->has_ended && count == sender->event_count)
        sio_sender_finish(sender);
}

static SIO_COLD void sio_take_reply(SioSender *sender, SioReader *reply)
{
    SioPart *part = &sender->part;
    uint64_t magic = sio_get_fixed(reply, 4), verdict = sio_get_fixed(reply, 4);
    if (magic != SIO_REPLY_MAGIC) {
        sio_sender_rest(sender, "what answers is not a sio node");
    } else if (verdict != SIO_WELCOME) {
        sio_node_fail(part->node, SIO_STATUS_ERROR, "`%s` at %s refused `%s`: %s", part->name, part->binding,
                      part->node->name, sio_verdict_text(verdict));
    } else {
        sender->state = SIO_CONNECTED;
        sender->sent_mark = INT64_MIN; /* Marks are not acknowledged, so the last may have been lost. */
        sio_take_acknowledgement(sender, sio_get_fixed(reply, 8), sender->sealed);
    }
}

static void sio_sender_listen(SioSender *sender)
{
    SioWriter *replies = &sender->replies;
    if (sio_link_receive(&sender->part, replies, SIO_REPLIES_AT_ONCE) < 0) {
        sio_sender_rest(sender, strerror(errno));
        return;
    }
    SioReader reader = sio_reader_of(replies, 0);
    if (sender->state == SIO_GREETING && replies->size >= SIO_REPLY_SIZE)
        sio_take_reply(sender, &reader);
    while (sender->state == SIO_CONNECTED && reader.end - reader.next >= SIO_ACKNOWLEDGEMENT_SIZE)
        sio_take_acknowledgement(sender, sio_get_fixed(&reader, SIO_ACKNOWLEDGEMENT_SIZE), sender->sent);
    if (sender->state != SIO_RESTING)
        sio_writer_drop_front(replies, (size_t)(reader.next - replies->start));
}

static void sio_sender_act(SioPart *part, bool is_ready)
{
    SioSender *sender = (SioSender *)part;
    if (sender->state == SIO_RESTING)
        sio_sender_dial(sender);
    else if (is_ready && sender->state == SIO_DIALLING)
        sio_sender_greet(sender);
    else if (is_ready)
        sio_sender_listen(sender);
    else if (sender->state != SIO_CONNECTED)
        sio_sender_rest(sender, "no answer");
}

/* When the open frame, or a mark alone, should go. */
static int64_t sio_sender_due(const SioSender *sender)
{
    const SioNode *node = sender->part.node;
    if (sender->frame_limit > 0 && sender->backlog.size >= sender->frame_limit)
        return node->now;
    if (sender->frame_limit > 0)
        return sender->batch > 0 || node->is_dry ? sio_saturating_add(sender->opened_at, sender->batch) : SIO_NEVER;
    if (sender->mark <= sender->sent_mark || sender->has_ended || sender->sent < sender->sealed)
        return SIO_NEVER;
    return sio_saturating_add(sender->sealed_at,
                              sender->batch > SIO_LONE_MARK_INTERVAL ? sender->batch : SIO_LONE_MARK_INTERVAL);
}

static void sio_sender_prepare(SioPart *part)
{
    SioSender *sender = (SioSender *)part;
    part->written = sender->event_count;
    part->delivered = sender->acknowledged_count;
    if (sender->state != SIO_CONNECTED)
        return;
    if (sio_sender_due(sender) <= part->node->now) {
        if (sender->frame_limit == 0)
            sio_open_frame(sender);
        sio_seal_frame(sender);
    }
    if (sender->sent < sender->sealed && !part->node->failure) {
        int64_t size = sio_link_send(part, sender->backlog.start + sender->sent, sender->sealed - sender->sent);
        if (size < 0) {
            sio_sender_rest(sender, strerror(errno));
            return;
        }
        sender->sent += (size_t)size;
        sender->offered_count = sender->sealed_count;
        sio_forget_frames(sender, sender->sent);
    }
    part->events = sender->sent < sender->sealed ? POLLIN | POLLOUT : POLLIN;
    part->deadline = sio_sender_due(sender);
}

static void sio_sender_configure(SioPart *part)
{
    if (!((SioSender *)part)->dial)
        sio_link_configure(part, &((SioSender *)part)->address, NULL);
}

static SIO_COLD void sio_sender_close(SioPart *part)
{
    SioSender *sender = (SioSender *)part;
    sio_writer_release(&sender->backlog);
    sio_writer_release(&sender->address);
    sio_writer_release(&sender->replies);
    sio_writer_release(&sender->feeders);
}

SIO_API SioSender *sio_sender_create(SioNode *node, const char *peer, const char *address, int64_t channel,
                                     int64_t plan_hash, int64_t type_hash, double batch)
{
    static const SioPartKind kind = {.flag = "peer",
                                     .steps = {[SIO_STEP_CONFIGURE] = sio_sender_configure,
                                               [SIO_STEP_PREPARE] = sio_sender_prepare,
                                               [SIO_STEP_CLOSE] = sio_sender_close},
                                     .act = sio_sender_act};
    SioSender *sender = sio_node_add_part(node, sizeof *sender, &kind, peer, address);
    sender->part.is_needed = true;
    sender->part.deadline = 0;
    sender->mark = sender->sent_mark = INT64_MIN;
    sender->channel = channel;
    sender->plan_hash = plan_hash;
    sender->type_hash = type_hash;
    sender->batch = sio_nanoseconds(batch * 1000);
    return sender;
}

SIO_API void sio_sender_dial_by(SioSender *sender, SioDial *dial, void *carrier)
{
    sender->carried_kind = *sender->part.kind;
    sender->carried_kind.flag = NULL;
    sender->part.kind = &sender->carried_kind;
    sender->dial = dial;
    sender->carrier = carrier;
}
