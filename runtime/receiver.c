/* The listener gives each new connection to a greeter, which reads its hello and passes it to the receiver that it
 * names. A receiver handles only whole frames, so its count of events always falls between two of the sender's. */
#include "runtime/receiver.h"

#include "runtime/link.h"
#include "runtime/report.h"
#include "runtime/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

enum { SIO_GREETERS = 8, SIO_RECEIVE_SIZE = 64 * 1024, SIO_ACKNOWLEDGE_AFTER = 32 * 1024 };

#define SIO_ACKNOWLEDGEMENT_DELAY (100 * SIO_MILLISECOND)
#define SIO_LEAST_GREETING_TIME (250 * SIO_MILLISECOND) /* What a caller still gets when others are waiting. */
#define SIO_LINGER (4 * SIO_SECOND)

typedef struct {
    SioPart part;
    SioListener *listener;
    SioWriter hello;
} SioGreeter;

struct SioListener {
    SioPart part;
    SioWriter address;
    int64_t plan_hash;
    SioGreeter *greeters[SIO_GREETERS];
    SioReceiver *receivers;
    SioTally refusals;
};

struct SioReceiver {
    SioInput input;
    SioReceiver *next;
    SioOnValue *on_value;
    SioOnTick *on_tick;
    int64_t channel, type_hash;
    SioWriter received, replies;
    uint64_t event_count, acknowledged_count;
    size_t unacknowledged; /* Bytes. */
    bool has_ended;
};

SIO_API SioInput *sio_receiver_input(SioReceiver *receiver)
{
    return &receiver->input;
}

static void sio_acknowledge(SioReceiver *receiver)
{
    SioPart *part = &receiver->input.part;
    if (receiver->replies.size < SIO_REPLY_SIZE + SIO_ACKNOWLEDGEMENT_SIZE &&
        receiver->acknowledged_count < receiver->event_count) {
        sio_put_fixed(&receiver->replies, receiver->acknowledged_count = receiver->event_count,
                      SIO_ACKNOWLEDGEMENT_SIZE);
        receiver->unacknowledged = 0;
    }
    int64_t size =
        receiver->replies.size > 0 ? sio_link_send(part, receiver->replies.start, receiver->replies.size) : 0;
    if (size < 0)
        sio_part_close_descriptor(part);
    else
        sio_writer_drop_front(&receiver->replies, (size_t)size);
    bool owes = size >= 0 && (receiver->replies.size > 0 || receiver->acknowledged_count < receiver->event_count);
    if (!receiver->has_ended)
        part->deadline = owes ? part->node->now + SIO_ACKNOWLEDGEMENT_DELAY : SIO_NEVER;
}

/* The acknowledgement of the end may be lost, so the node stays a while for the sender to ask again. */
static SIO_COLD void sio_receive_end(SioReceiver *receiver, bool has_clock, int64_t clock)
{
    receiver->has_ended = true;
    sio_input_end(&receiver->input, has_clock, clock);
    receiver->input.part.is_needed = true;
    receiver->input.part.deadline = sio_steady_time() + SIO_LINGER;
}

static SIO_NOINLINE void sio_receive_other(SioReceiver *receiver, SioReader *reader, uint64_t code, int64_t *time)
{
    bool is_timed = code >= SIO_RECORD_TIMED;
    if (is_timed)
        *time = (int64_t)((uint64_t)*time + (uint64_t)sio_get_int(reader));
    if (code > SIO_RECORD_MARK || sio_get_failed(reader)) {
        sio_get_fail(reader);
        return;
    }
    receiver->event_count += code != SIO_RECORD_MARK;
    if (code == SIO_RECORD_MARK)
        sio_input_mark(&receiver->input, *time);
    else if (code % SIO_RECORD_TIMED == SIO_RECORD_VALUE)
        receiver->on_value(receiver->input.context, reader, is_timed, is_timed ? *time : 0);
    else if (code % SIO_RECORD_TIMED == SIO_RECORD_END)
        sio_receive_end(receiver, is_timed, is_timed ? *time : 0);
    else if (receiver->on_tick)
        receiver->on_tick(receiver->input.context, is_timed, is_timed ? *time : 0);
}

static void sio_receive_records(SioReceiver *receiver, SioReader reader, uint64_t count)
{
    static const uint64_t units[] = {[SIO_STEP_MS] = 1000000, [SIO_STEP_US] = 1000, [SIO_STEP_NS] = 1};
    SioNode *node = receiver->input.part.node;
    uint64_t expected = receiver->event_count + count;
    for (int64_t time = 0; reader.next < reader.end && !receiver->has_ended && !node->failure;) {
        uint64_t head = sio_get_varint(&reader);
        if (SIO_UNLIKELY(head % 4 == SIO_OTHER_RECORD || sio_get_failed(&reader))) {
            sio_receive_other(receiver, &reader, head >> 2, &time);
            continue;
        }
        time = (int64_t)((uint64_t)time + (uint64_t)sio_unzigzag(head >> 2) * units[head % 4]);
        receiver->event_count++;
        receiver->on_value(receiver->input.context, &reader, true, time);
    }
    if (sio_get_failed(&reader) || receiver->event_count != expected)
        sio_node_fail(node, SIO_STATUS_ERROR, "a frame from `%s` is damaged", receiver->input.part.name);
}

static void sio_receiver_leave(SioReceiver *receiver)
{
    sio_part_close_descriptor(&receiver->input.part);
    receiver->input.part.is_needed = false;
    receiver->input.part.deadline = SIO_NEVER;
}

/* Handles the frame at `offset`. Returns its size, or 0 if it is not yet whole or the connection is over. */
static size_t sio_receive_frame(SioReceiver *receiver, size_t offset)
{
    SioPart *part = &receiver->input.part;
    SioReader reader = sio_reader_of(&receiver->received, offset);
    uint64_t size = sio_get_fixed(&reader, 4), count = sio_get_fixed(&reader, 4), before = sio_get_fixed(&reader, 8);
    if (sio_get_failed(&reader) || part->node->failure)
        return 0;
    if (receiver->has_ended) {
        sio_receiver_leave(receiver);
        return 0;
    }
    if (size > SIO_LARGEST_FRAME || before != receiver->event_count) {
        sio_node_warn(part->node, "closed the connection from `%s`, which sent a bad frame", part->name);
        sio_part_close_descriptor(part);
        return 0;
    }
    if (size > (size_t)(reader.end - reader.next))
        return 0;
    reader.end = reader.next + size;
    sio_receive_records(receiver, reader, count);
    return SIO_FRAME_HEADER_SIZE + (size_t)size;
}

static void sio_receiver_read(SioReceiver *receiver)
{
    int64_t fresh = sio_link_receive(&receiver->input.part, &receiver->received, SIO_RECEIVE_SIZE);
    if (fresh < 0) {
        sio_part_close_descriptor(&receiver->input.part);
        return;
    }
    receiver->input.has_more = fresh == SIO_RECEIVE_SIZE;
    size_t done = 0;
    for (size_t size; (size = sio_receive_frame(receiver, done)) > 0;)
        done += size;
    sio_writer_drop_front(&receiver->received, done);
    receiver->unacknowledged += done;
}

static void sio_receiver_act(SioPart *part, bool is_ready)
{
    SioReceiver *receiver = (SioReceiver *)part;
    if (is_ready)
        sio_receiver_read(receiver);
    else if (receiver->has_ended)
        sio_receiver_leave(receiver);
    if (part->node->failure)
        return;
    if (receiver->has_ended || receiver->unacknowledged >= SIO_ACKNOWLEDGE_AFTER || part->deadline <= part->node->now)
        sio_acknowledge(receiver);
    else if (part->deadline == SIO_NEVER && receiver->acknowledged_count < receiver->event_count)
        part->deadline = part->node->now + SIO_ACKNOWLEDGEMENT_DELAY;
}

static void sio_receiver_close(SioPart *part)
{
    sio_writer_release(&((SioReceiver *)part)->received);
    sio_writer_release(&((SioReceiver *)part)->replies);
}

SIO_API SioReceiver *sio_receiver_create(SioListener *listener, const char *peer, int64_t channel, int64_t type_hash,
                                         SioOnValue *on_value, SioOnTick *on_tick, void *context)
{
    static const SioPartKind kind = {.steps = {[SIO_STEP_CLOSE] = sio_receiver_close}, .act = sio_receiver_act};
    SioReceiver *receiver = sio_node_add_input(listener->part.node, sizeof *receiver, &kind, peer, NULL, context);
    receiver->input.part.events = POLLIN;
    receiver->on_value = on_value;
    receiver->on_tick = on_tick;
    receiver->channel = channel;
    receiver->type_hash = type_hash;
    receiver->next = listener->receivers;
    return listener->receivers = receiver;
}

static void sio_put_reply(SioWriter *reply, SioVerdict verdict, uint64_t event_count)
{
    reply->size = 0;
    sio_put_fixed(reply, SIO_REPLY_MAGIC, 4);
    sio_put_fixed(reply, verdict, 4);
    sio_put_fixed(reply, event_count, 8);
}

/* The new connection replaces any old one, whose break may not have been noticed here. */
static SIO_COLD void sio_welcome(SioGreeter *greeter, SioReceiver *receiver)
{
    sio_part_close_descriptor(&receiver->input.part);
    receiver->input.part.descriptor = greeter->part.descriptor;
    greeter->part.descriptor = -1;
    receiver->received.size = 0;
    sio_put_reply(&receiver->replies, SIO_WELCOME, receiver->acknowledged_count = receiver->event_count);
    sio_acknowledge(receiver);
}

static SIO_COLD void sio_judge_hello(SioGreeter *greeter)
{
    SioListener *listener = greeter->listener;
    SioReader hello = sio_reader_of(&greeter->hello, 4);
    uint64_t version = sio_get_fixed(&hello, 4);
    int64_t plan_hash = (int64_t)sio_get_fixed(&hello, 8), channel = (int64_t)sio_get_fixed(&hello, 8);
    int64_t type_hash = (int64_t)sio_get_fixed(&hello, 8);
    SioReceiver *receiver = listener->receivers;
    while (receiver && receiver->channel != channel)
        receiver = receiver->next;
    SioVerdict verdict = version != SIO_LINK_VERSION        ? SIO_OTHER_VERSION
                         : plan_hash != listener->plan_hash ? SIO_OTHER_PLAN
                         : !receiver                        ? SIO_OTHER_NODE
                         : type_hash != receiver->type_hash ? SIO_OTHER_TYPE
                                                            : SIO_WELCOME;
    if (verdict == SIO_WELCOME) {
        sio_welcome(greeter, receiver);
        return;
    }
    char name[SIO_QUOTE_SIZE];
    sio_quote(name, sio_slice_literal(hello.next, (int64_t)strnlen(hello.next, SIO_NAME_SIZE)));
    if (sio_tally(listener->part.node, &listener->refusals, "refused connections"))
        sio_node_warn(listener->part.node, "`%s` refused `%s`: %s", listener->part.node->name, name,
                      sio_verdict_text(verdict));
    sio_put_reply(&greeter->hello, verdict, 0);
    sio_link_send(&greeter->part, greeter->hello.start, greeter->hello.size);
}

static SIO_COLD void sio_greeter_act(SioPart *part, bool is_ready)
{
    SioGreeter *greeter = (SioGreeter *)part;
    SioWriter *hello = &greeter->hello;
    if (is_ready && sio_link_receive(part, hello, SIO_HELLO_SIZE - hello->size) >= 0) {
        SioReader magic = sio_reader_of(hello, 0);
        bool may_be_node = sio_get_fixed(&magic, 4) == SIO_HELLO_MAGIC || sio_get_failed(&magic);
        if (may_be_node && hello->size < SIO_HELLO_SIZE)
            return;
        if (may_be_node)
            sio_judge_hello(greeter);
        else if (sio_tally(part->node, &greeter->listener->refusals, "refused connections"))
            sio_node_warn(part->node, "refused a connection from something that is not a sio node");
    }
    sio_part_close_descriptor(part);
    part->deadline = SIO_NEVER;
}

static void sio_greeter_close(SioPart *part)
{
    sio_writer_release(&((SioGreeter *)part)->hello);
}

/* One that is free, or else the one that has waited longest. */
static SioGreeter *sio_next_greeter(const SioListener *listener)
{
    SioGreeter *oldest = listener->greeters[0];
    for (size_t index = 0; index < SIO_GREETERS && oldest->part.descriptor >= 0; index++)
        if (listener->greeters[index]->part.descriptor < 0 ||
            listener->greeters[index]->part.deadline < oldest->part.deadline)
            oldest = listener->greeters[index];
    return oldest;
}

static void sio_listener_prepare(SioPart *part)
{
    const SioPart *greeter = &sio_next_greeter((SioListener *)part)->part;
    int64_t free_at = greeter->descriptor < 0 ? 0 : greeter->deadline - SIO_GREETING_TIME + SIO_LEAST_GREETING_TIME;
    part->events = free_at <= part->node->now ? POLLIN : 0;
    part->deadline = part->events ? SIO_NEVER : free_at;
}

SIO_API SIO_COLD void sio_listener_adopt(SioListener *listener, int descriptor)
{
    SioGreeter *greeter = sio_next_greeter(listener);
    sio_part_close_descriptor(&greeter->part);
    greeter->part.descriptor = descriptor;
    greeter->part.deadline = listener->part.node->now + SIO_GREETING_TIME;
    greeter->hello.size = 0;
}

static SIO_COLD void sio_listener_act(SioPart *part, bool is_ready)
{
    int descriptor = is_ready ? accept4(part->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
    if (is_ready && descriptor < 0 && (errno == EMFILE || errno == EINVAL))
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot take a connection on %s: %m", part->binding);
    if (descriptor < 0)
        return;
    sio_tune_socket(descriptor);
    sio_listener_adopt((SioListener *)part, descriptor);
}

SIO_API void sio_listener_keep_closed(SioListener *listener)
{
    static const SioPartKind kind = {0};
    listener->part.kind = &kind;
}

static void sio_listener_configure(SioPart *part)
{
    sio_link_configure(part, &((SioListener *)part)->address, "fd:");
}

/* Returns NULL, or what went wrong. */
static const char *sio_inherit_socket(SioPart *part, const char *number)
{
    int64_t descriptor;
    int is_listening = 0;
    socklen_t size = sizeof is_listening;
    if (!sio_text_to_int(sio_text_of(number), &descriptor) || descriptor > INT32_MAX ||
        getsockopt((int)descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size) != 0 || !is_listening)
        return "it is not a listening socket";
    part->descriptor = (int)descriptor;
    return fcntl(part->descriptor, F_SETFL, O_NONBLOCK) == 0 ? NULL : strerror(errno);
}

static SIO_COLD void sio_listener_open(SioPart *part)
{
    const char *address = ((SioListener *)part)->address.start;
    const char *problem = strncmp(address, "fd:", 3) == 0 ? sio_inherit_socket(part, address + 3)
                                                          : sio_listen(address, &part->descriptor);
    if (problem)
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot listen on %s: %s", part->binding, problem);
}

static void sio_listener_close(SioPart *part)
{
    sio_writer_release(&((SioListener *)part)->address);
}

SIO_API SioListener *sio_listener_create(SioNode *node, const char *address, int64_t plan_hash)
{
    static const SioPartKind greeter_kind = {.steps = {[SIO_STEP_CLOSE] = sio_greeter_close}, .act = sio_greeter_act};
    static const SioPartKind kind = {.flag = "listen",
                                     .steps = {[SIO_STEP_CONFIGURE] = sio_listener_configure,
                                               [SIO_STEP_OPEN_INPUT] = sio_listener_open,
                                               [SIO_STEP_PREPARE] = sio_listener_prepare,
                                               [SIO_STEP_CLOSE] = sio_listener_close},
                                     .act = sio_listener_act};
    SioListener *listener = sio_node_add_part(node, sizeof *listener, &kind, NULL, address);
    listener->plan_hash = plan_hash;
    for (size_t index = 0; index < SIO_GREETERS; index++) {
        SioGreeter *greeter = listener->greeters[index] =
            sio_node_add_part(node, sizeof *greeter, &greeter_kind, NULL, NULL);
        greeter->part.events = POLLIN;
        greeter->listener = listener;
    }
    return listener;
}
