/* Delivery is exactly once, by event numbers. After a break or a restart of either end a sender may resend, and need
 * not cut its frames in the same places. So each event numbered below `event_count` is decoded and discarded.
 *
 * Only `safe_count` is ever acknowledged. With --state, that is the count in the last checkpoint on disk.
 *
 * A batch must arrive whole, so it is an error if either end has lost its place. A live stream goes on: when its sender
 * stops, that is an outage, and each start of the sender begins a new run of the same stream (era.h). */
#include "runtime/link/receiver.h"

#include "runtime/node/fatal_rows.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"
#include "runtime/upgrade/schema.h"

#include <poll.h>
#include <stdlib.h>

enum { SIO_RECEIVE_SIZE = 64 * 1024, SIO_ACKNOWLEDGE_AFTER = 32 * 1024, SIO_FORMER_RUNS = 8 };

#define SIO_ACKNOWLEDGEMENT_DELAY (100 * SIO_MILLISECOND)
#define SIO_LINGER (SIO_SILENCE + 7 * SIO_SECOND) /* Time for a sender to notice a break, and to dial again. */
#define SIO_SHORT_LINGER (4 * SIO_SECOND)

typedef struct {
    int64_t run;
    uint64_t event_count;
} SioFormerRun;

struct SioReceiver {
    SioInlet inlet;
    SioOnValue *on_value;
    SioOnTick *on_tick;
    SioWriter received, replies;
    uint64_t event_count, saved_count, safe_count, acknowledged_count;
    uint64_t position; /* The number of the current event. */
    uint64_t name_of_event[2];
    size_t unacknowledged; /* Bytes. */
    int64_t run, dropped;
    uint64_t era_end, recounted;          /* `recounted` is how far `event_count` has been set back. */
    SioFormerRun former[SIO_FORMER_RUNS]; /* The latest first. A sender that is restored from a copy may offer one. */
    SioSchema *sent, *wanted;             /* NULL unless the sender's program has another type. */
    SioWriter schemas, converted;
    int64_t end_at;                        /* When it ends the stream itself, since this node is stopping; or 0. */
    bool is_pausing, is_paused, has_clock; /* The clock is that of the end record that followed the pause. */
    int64_t clock;
    int64_t acknowledged_at, heard_at, linger;
    bool may_drop, has_heard_goodbye;
    bool clock_may_restart, is_new_run; /* The second, until its first time has come. */
    SioTally faults, gaps;
};

SIO_API SioInput *sio_receiver_input(SioReceiver *receiver)
{
    return &receiver->inlet.input;
}

SIO_API bool sio_receiver_is_at_rest(const SioInlet *inlet)
{
    return inlet->input.has_ended || ((const SioReceiver *)inlet)->is_paused;
}

static void sio_receiver_hang_up(SioReceiver *receiver)
{
    sio_link_close(&receiver->inlet.input.component, &receiver->inlet.channel.session);
}

/* Records */

static void sio_receive_other_type(SioReceiver *receiver, SioReader *reader, bool is_timed, int64_t time)
{
    receiver->converted.size = 0;
    sio_schema_convert(receiver->sent, receiver->wanted, reader, &receiver->converted);
    if (sio_get_unwanted(reader))
        return;
    SioReader converted = sio_reader_of(&receiver->converted, 0);
    receiver->on_value(receiver->inlet.input.context, &converted, is_timed, time);
}

static void sio_receive_jump(SioReceiver *receiver, int64_t from, int64_t to)
{
    if (receiver->clock_may_restart)
        receiver->inlet.input.watermark = INT64_MIN;
    sio_input_jump(&receiver->inlet.input, from, to);
}

/* A library sends nothing behind its watermark, unless its board has restarted and counts time from the start again.
 * That is a step of the clock, which the board cannot know of. */
static SIO_NOINLINE void sio_receive_time_of_board(SioReceiver *receiver, const SioReader *reader, int64_t time)
{
    if (reader->is_repeat)
        return;
    receiver->is_new_run = false;
    if (time < receiver->inlet.input.watermark)
        sio_receive_jump(receiver, receiver->inlet.input.watermark, time);
}

static inline void sio_receive_value(SioReceiver *receiver, SioReader *reader, bool is_timed, int64_t time)
{
    if (SIO_UNLIKELY(receiver->clock_may_restart) && is_timed)
        sio_receive_time_of_board(receiver, reader, time);
    if (SIO_UNLIKELY(receiver->sent))
        sio_receive_other_type(receiver, reader, is_timed, time);
    else
        receiver->on_value(receiver->inlet.input.context, reader, is_timed, time);
}

static void sio_receive_end(SioReceiver *receiver, bool has_clock, int64_t clock)
{
    SioInput *input = &receiver->inlet.input;
    receiver->has_clock = has_clock;
    receiver->clock = clock;
    receiver->is_paused = receiver->is_pausing && !input->component.node->is_stopping;
    if (!receiver->is_paused)
        sio_input_end(input, has_clock, clock);
}

static void sio_receive_event(SioReceiver *receiver, SioReader *reader, SioRecord kind, bool is_timed, int64_t time)
{
    SioInput *input = &receiver->inlet.input;
    int64_t to = kind == SIO_RECORD_JUMP ? sio_get_int(reader) : 0;
    if (kind == SIO_RECORD_VALUE)
        sio_receive_value(receiver, reader, is_timed, time);
    else if (kind == SIO_RECORD_END && !sio_get_unwanted(reader))
        sio_receive_end(receiver, is_timed, time);
    else if (kind == SIO_RECORD_JUMP && !sio_get_unwanted(reader))
        sio_receive_jump(receiver, time, to);
    else if (receiver->on_tick && !sio_get_unwanted(reader))
        receiver->on_tick(input->context, is_timed, time);
    receiver->position += !sio_get_failed(reader);
}

/* Handles a control record about the stream's source. These come between events, and are not numbered. */
static void sio_receive_control(SioReceiver *receiver, SioReader *reader, uint64_t code)
{
    SioInput *input = &receiver->inlet.input;
    if (code == SIO_RECORD_CONTACT) {
        input->caught_up_until = input->component.node->now;
        input->caught_up_from = input->component.node->now - sio_get_tag(reader, INT64_MAX / 2);
    } else if (code == SIO_RECORD_PARTITION) {
        input->partition = (uint32_t)sio_get_varint(reader);
    } else if (code == SIO_RECORD_AWAITED) {
        SioSlice awaited = sio_get_view(reader);
        input->awaited.size = 0;
        sio_write_literal(&input->awaited, awaited.start, (size_t)awaited.length / sizeof(uint32_t) * sizeof(uint32_t));
    } else if (code == SIO_RECORD_PAUSE) {
        receiver->is_pausing = true;
    } else {
        sio_get_fail(reader);
    }
}

static SIO_NOINLINE void sio_receive_other(SioReceiver *receiver, SioReader *reader, uint64_t code, int64_t *time)
{
    SioInput *input = &receiver->inlet.input;
    bool is_timed = code >= SIO_RECORD_TIMED && code <= SIO_RECORD_JUMP;
    if (is_timed)
        *time = (int64_t)((uint64_t)*time + (uint64_t)sio_get_int(reader));
    if (sio_get_failed(reader))
        return;
    if (is_timed && receiver->is_new_run && receiver->clock_may_restart)
        sio_receive_time_of_board(receiver, reader, *time);
    if (code < SIO_RECORD_WATERMARK || code == SIO_RECORD_JUMP)
        sio_receive_event(receiver, reader, code == SIO_RECORD_JUMP ? code : code % SIO_RECORD_TIMED, is_timed,
                          is_timed ? *time : 0);
    else if (code > SIO_RECORD_JUMP)
        sio_receive_control(receiver, reader, code);
    else if (code == SIO_RECORD_WATERMARK && !reader->is_repeat)
        sio_input_watermark(input, *time);
    else if (input->on_silence && !reader->is_repeat)
        input->on_silence(input->context, *time);
}

/* In the list of fatal rows, an event is identified by its run and its number. */
static SioInputRow sio_receiver_row_in_hand(const SioInput *input)
{
    SioReceiver *receiver = (SioReceiver *)input;
    receiver->name_of_event[0] = (uint64_t)receiver->run;
    receiver->name_of_event[1] = receiver->position;
    return (SioInputRow){.whole =
                             sio_slice_literal((const char *)receiver->name_of_event, sizeof receiver->name_of_event)};
}

static bool sio_receiver_skips_fatal_event(SioReceiver *receiver)
{
    SioInput *input = &receiver->inlet.input;
    SioNode *node = input->component.node;
    if (!sio_fatal_rows_match(node, sio_receiver_row_in_hand(input).whole))
        return false;
    input->rejected++;
    if (sio_tally(node, &node->rejected, "bad rows"))
        sio_node_warn(node, "skipped a row from `%s`: %s", input->component.name, SIO_ROW_WAS_FATAL);
    return true;
}

/* Returns whether the records were valid. Those before a fault still count, and are skipped when they are resent. */
static bool sio_receive_records(SioReceiver *receiver, SioReader reader, SioFrame frame)
{
    static const uint64_t units[] = {[SIO_STEP_MS] = 1000000, [SIO_STEP_US] = 1000, [SIO_STEP_NS] = 1};
    SioInput *input = &receiver->inlet.input;
    const SioNode *node = input->component.node;
    bool may_be_fatal = SIO_HAS(STATE) && node->fatal_rows.size > 0;
    receiver->position = frame.before;
    input->partition = 0;
    for (int64_t time = 0; reader.next < reader.end && !input->has_ended && !node->failure;) {
        uint64_t head = sio_get_varint(&reader);
        reader.is_repeat = receiver->position < receiver->event_count;
        if (SIO_UNLIKELY(may_be_fatal) && !reader.is_repeat &&
            (head % 4 != SIO_OTHER_RECORD || (head >> 2 < SIO_RECORD_WATERMARK && (head >> 2) % SIO_RECORD_TIMED == 0)))
            reader.is_repeat = sio_receiver_skips_fatal_event(receiver);
        if (SIO_UNLIKELY(head % 4 == SIO_OTHER_RECORD || sio_get_failed(&reader))) {
            sio_receive_other(receiver, &reader, head >> 2, &time);
            continue;
        }
        time = (int64_t)((uint64_t)time + (uint64_t)sio_unzigzag(head >> 2) * units[head % 4]);
        sio_receive_value(receiver, &reader, true, time);
        receiver->position += !sio_get_failed(&reader);
    }
    if (receiver->position > receiver->event_count)
        receiver->event_count = receiver->position;
    return node->failure || (!sio_get_failed(&reader) && receiver->position == frame.before + frame.count);
}

/* Frames */

static void sio_receiver_leave(SioReceiver *receiver)
{
    sio_receiver_hang_up(receiver);
    receiver->inlet.input.component.is_needed = !receiver->inlet.input.has_ended;
}

static size_t sio_refuse_frame(SioReceiver *receiver)
{
    SioInput *input = &receiver->inlet.input;
    input->rejected++;
    if (sio_tally(input->component.node, &receiver->faults, "bad frames"))
        sio_node_warn(input->component.node, "closed the connection from `%s`, which sent a bad frame",
                      input->component.name);
    sio_receiver_hang_up(receiver);
    return 0;
}

static void sio_pass_gap(SioReceiver *receiver, uint64_t before)
{
    const SioComponent *component = &receiver->inlet.input.component;
    int64_t count = (int64_t)(before - receiver->event_count);
    if (sio_tally(component->node, &receiver->gaps, "gaps in a link"))
        sio_node_warn(component->node, "%lld events from `%s` are missing, since its %s was full", (long long)count,
                      component->name, receiver->clock_may_restart ? "buffer" : "spool");
    receiver->dropped += count;
    receiver->event_count = before;
}

/* Handles the frame at `offset`. Returns its size, or 0 if it is not yet whole or the connection is over. */
static size_t sio_receive_frame(SioReceiver *receiver, size_t offset)
{
    SioInput *input = &receiver->inlet.input;
    SioReader reader = sio_reader_of(&receiver->received, offset);
    SioFrame frame = sio_get_frame(&reader);
    if (sio_get_failed(&reader) || input->component.node->failure)
        return 0;
    if (frame.size == 0 && sio_receiver_is_at_rest(&receiver->inlet)) {
        receiver->has_heard_goodbye = input->has_ended;
        sio_receiver_leave(receiver);
        return 0;
    }
    if (frame.size - 1 >= SIO_LARGEST_FRAME || frame.count > frame.size ||
        frame.before > (receiver->may_drop && !input->has_ended ? INT64_MAX / 2 : receiver->event_count))
        return sio_refuse_frame(receiver);
    if (frame.size > (size_t)(reader.end - reader.next))
        return 0;
    if (frame.before > receiver->event_count)
        sio_pass_gap(receiver, frame.before);
    reader.end = reader.next + frame.size;
    if (!input->has_ended && !sio_receive_records(receiver, reader, frame))
        return sio_refuse_frame(receiver);
    return SIO_FRAME_HEADER_SIZE + (size_t)frame.size;
}

static void sio_receiver_read(SioReceiver *receiver)
{
    SioInput *input = &receiver->inlet.input;
    SioComponent *component = &input->component;
    int64_t fresh = sio_link_receive(component, receiver->inlet.channel.session, &receiver->received, SIO_RECEIVE_SIZE);
    if (fresh < 0) {
        sio_receiver_hang_up(receiver);
        return;
    }
    input->has_more = fresh >= SIO_RECEIVE_SIZE;
    component->bytes += fresh;
    size_t done = 0;
    for (size_t size; (size = sio_receive_frame(receiver, done)) > 0;)
        done += size;
    sio_writer_drop_front(&receiver->received, done);
    receiver->unacknowledged += done;
    component->node->has_changed |= receiver->event_count != receiver->saved_count || receiver->has_heard_goodbye;
    receiver->heard_at = input->has_ended ? sio_steady_time() : component->node->now;
    component->is_needed = !receiver->has_heard_goodbye;
    if (receiver->unacknowledged > SIO_STATE_WINDOW / 2 ||
        ((sio_receiver_is_at_rest(&receiver->inlet) || receiver->event_count >= receiver->era_end) &&
         receiver->saved_count < receiver->event_count))
        sio_hurry(component->node);
}

/* Acknowledgements */

/* An acknowledgement that repeats the last count serves as the heartbeat. */
static int64_t sio_acknowledgement_due(const SioReceiver *receiver)
{
    const SioInput *input = &receiver->inlet.input;
    if (input->component.descriptor < 0)
        return SIO_NEVER;
    if (receiver->acknowledged_count == receiver->safe_count)
        return receiver->acknowledged_at + (receiver->replies.size > 0 ? SIO_ACKNOWLEDGEMENT_DELAY : SIO_HEARTBEAT);
    bool is_urgent = sio_node_state(input->component.node) || sio_receiver_is_at_rest(&receiver->inlet) ||
                     receiver->unacknowledged >= SIO_ACKNOWLEDGE_AFTER;
    return is_urgent && receiver->replies.size == 0 ? 0 : receiver->acknowledged_at + SIO_ACKNOWLEDGEMENT_DELAY;
}

static void sio_acknowledge(SioReceiver *receiver)
{
    SioComponent *component = &receiver->inlet.input.component;
    SioWriter *replies = &receiver->replies;
    if (replies->size == 0)
        sio_put_fixed(replies, receiver->acknowledged_count = receiver->safe_count, SIO_ACKNOWLEDGEMENT_SIZE);
    if (!sio_node_state(component->node))
        receiver->unacknowledged = 0;
    receiver->acknowledged_at = component->node->now;
    int64_t size = sio_link_send(component, receiver->inlet.channel.session, replies->start, replies->size);
    if (size < 0)
        sio_receiver_hang_up(receiver);
    else
        sio_writer_drop_front(replies, (size_t)size);
}

SIO_API void sio_receiver_dismiss(SioInlet *inlet)
{
    SioReceiver *receiver = (SioReceiver *)inlet;
    if (inlet->input.component.descriptor >= 0 && !sio_node_state(inlet->input.component.node)) {
        receiver->safe_count = receiver->event_count;
        sio_acknowledge(receiver);
    }
    sio_receiver_hang_up(receiver);
    receiver->end_at = 0;
}

/* The sender of a live stream need not be stopping too, and keeps the rest for the next start. */
static void sio_receiver_end_early(SioReceiver *receiver)
{
    SioInput *input = &receiver->inlet.input;
    sio_receiver_dismiss(&receiver->inlet);
    bool has_mark = input->watermark != INT64_MIN;
    sio_input_end(input, receiver->is_paused ? receiver->has_clock : has_mark,
                  receiver->is_paused ? receiver->clock : input->watermark);
}

/* A live event cannot be produced again, so without checkpoints it is acknowledged only once the sinks have flushed. */
static void sio_receiver_note_safety(SioReceiver *receiver)
{
    const SioInput *input = &receiver->inlet.input;
    if (!sio_node_state(input->component.node) && (input->component.node->is_dry || !sio_origin_is_live(input->origin)))
        receiver->safe_count = receiver->event_count;
}

/* The acknowledgement of the end may be lost, so the node stays a while for the sender to ask again. */
static void sio_receiver_prepare(SioComponent *component)
{
    SioReceiver *receiver = (SioReceiver *)component;
    sio_receiver_note_safety(receiver);
    component->input->origin.is_cut_off |= component->descriptor < 0; /* Until the next hello. */
    component->input->origin.is_cut_off &= !component->input->has_ended;
    if (sio_acknowledgement_due(receiver) <= component->node->now)
        sio_acknowledge(receiver);
    int64_t leave_at =
        component->input->has_ended && component->is_needed ? receiver->heard_at + receiver->linger : SIO_NEVER;
    if (leave_at <= component->node->now)
        sio_receiver_leave(receiver);
    int64_t due = sio_acknowledgement_due(receiver);
    component->deadline = due < leave_at ? due : leave_at;
    if (receiver->end_at && !component->input->has_ended && receiver->end_at < component->deadline)
        component->deadline = receiver->end_at;
}

static void sio_receiver_act(SioComponent *component, bool is_ready)
{
    SioReceiver *receiver = (SioReceiver *)component;
    if (is_ready)
        sio_receiver_read(receiver);
    if (receiver->end_at && receiver->end_at <= component->node->now && !component->input->has_ended)
        sio_receiver_end_early(receiver);
}

static void sio_receiver_count_from(SioReceiver *receiver, uint64_t count)
{
    receiver->recounted += receiver->event_count > count ? receiver->event_count - count : 0;
    receiver->event_count = receiver->saved_count = receiver->safe_count = count;
    receiver->is_pausing = receiver->is_paused = false;
    receiver->inlet.input.component.node->has_changed = true;
}

SIO_API void sio_receiver_succeed(SioInlet *inlet, const SioInlet *predecessor)
{
    SioReceiver *receiver = (SioReceiver *)inlet;
    const SioReceiver *before = (const SioReceiver *)predecessor;
    memmove(receiver->former + 1, before->former, sizeof receiver->former - sizeof *receiver->former);
    receiver->former[0] = (SioFormerRun){before->run, before->event_count};
}

static const SioFormerRun *sio_receiver_former(const SioReceiver *receiver, int64_t run)
{
    for (const SioFormerRun *former = receiver->former; former < receiver->former + SIO_FORMER_RUNS; former++)
        if (former->run == run && former->event_count > 0)
            return former;
    return NULL;
}

/* A run that is still offered must be the last to be forgotten. */
static SioVerdict sio_receiver_renew(SioReceiver *receiver, const SioFormerRun *former)
{
    SioFormerRun renewed = *former;
    memmove(receiver->former + 1, receiver->former, (size_t)(former - receiver->former) * sizeof *former);
    receiver->former[0] = renewed;
    return SIO_HAS_ERA;
}

static void sio_receiver_note_restart(const SioReceiver *receiver, const SioHello *hello)
{
    const SioComponent *component = &receiver->inlet.input.component;
    if (sio_receiver_is_at_rest(&receiver->inlet) || receiver->event_count == 0 ||
        !sio_tally(component->node, &component->node->restarts, "restarts of senders"))
        return;
    sio_node_warn(component->node, "%s`%s` has restarted %s, so some of its values may be missing or repeated",
                  receiver->inlet.is_fleet ? "the device " : "", component->name,
                  hello->first > 0 ? "from an earlier state" : "without its state");
}

/* A batch accepts a new run only if it follows on from the last, unless the stream is from one device of a fleet. */
static SioVerdict sio_receiver_change_run(SioReceiver *receiver, const SioHello *hello, bool is_live)
{
    const SioInput *input = &receiver->inlet.input;
    const SioFormerRun *former = sio_receiver_former(receiver, hello->run);
    uint64_t count = former ? former->event_count : hello->first;
    if (former && count >= hello->end)
        return sio_receiver_renew(receiver, former);
    if (former && input->component.descriptor >= 0)
        return receiver->inlet.is_fleet ? SIO_OTHER_DEVICE : SIO_OTHER_RUN;
    bool goes_back = former || count < receiver->event_count;
    if (input->has_ended || (goes_back && !is_live && !receiver->inlet.is_fleet))
        return SIO_OTHER_RUN;
    if (goes_back)
        sio_receiver_note_restart(receiver, hello);
    sio_receiver_succeed(&receiver->inlet, &receiver->inlet);
    sio_receiver_count_from(receiver, goes_back ? count : receiver->event_count);
    if (former && sio_node_state(input->component.node)) /* What it had of that run may not yet be on disk. */
        receiver->safe_count = receiver->saved_count = hello->delivered < count ? hello->delivered : count;
    return SIO_WELCOME;
}

static SioVerdict sio_receiver_find_place(SioReceiver *receiver, const SioHello *hello)
{
    SioInput *input = &receiver->inlet.input;
    SioNode *node = input->component.node;
    SioOrigin origin = hello->origin.is_unknown ? input->origin : hello->origin;
    bool is_new_run = hello->run != receiver->run;
    if (hello->flags & SIO_ONLY_ASKS)
        return !is_new_run || sio_receiver_former(receiver, hello->run) ? SIO_HAS_ERA : SIO_LACKS_ERA;
    if (hello->flags & SIO_EXPECTS_KEYS && (receiver->event_count > 0 ? is_new_run : !node->has_taken_keys))
        return SIO_LACKS_KEYS;
    SioVerdict verdict =
        is_new_run && (receiver->event_count > 0 || sio_receiver_former(receiver, hello->run))
            ? sio_receiver_change_run(receiver, hello, sio_origin_is_live(origin) || hello->flags & SIO_GOES_ON)
            : SIO_WELCOME;
    if (verdict != SIO_WELCOME)
        return verdict;
    bool resumes_part_way = hello->delivered > receiver->event_count;
    if (resumes_part_way && sio_origin_is_live(origin)) {
        if (sio_tally(node, &receiver->gaps, "gaps in a link"))
            sio_node_warn(node,
                          "`%s` goes on part way through its stream, since an earlier run of this node took the rest",
                          input->component.name);
        sio_receiver_count_from(receiver, hello->delivered);
    }
    input->origin = origin;
    input->origin.cannot_replay |= resumes_part_way && sio_origin_is_live(origin);
    input->origin.is_unknown |=
        resumes_part_way && !sio_origin_is_live(origin); /* Its sinks are to stay as they are. */
    return SIO_WELCOME;
}

static void sio_receiver_forget_schemas(SioReceiver *receiver)
{
    free(receiver->sent);
    free(receiver->wanted);
    receiver->sent = receiver->wanted = NULL;
    sio_writer_release(&receiver->schemas);
    sio_writer_release(&receiver->converted);
}

static void sio_receiver_take_schemas(SioReceiver *receiver, const SioCall *call)
{
    sio_receiver_forget_schemas(receiver);
    if (strcmp(call->sent, call->wanted) == 0)
        return;
    sio_write_format(&receiver->schemas, "%s%c%s", call->sent, '\0', call->wanted);
    receiver->sent = sio_schema_parse(receiver->schemas.start);
    receiver->wanted = sio_schema_parse(receiver->schemas.start + strlen(call->sent) + 1);
}

/* The new connection replaces any old one, whose break may not have been noticed here. What a spool drops depends on
 * timing, as do the watermarks of a live stream. */
static SioVerdict sio_receiver_welcome(SioInlet *inlet, const SioCall *call)
{
    SioReceiver *receiver = (SioReceiver *)inlet;
    const SioHello *hello = &call->hello;
    SioComponent *component = &inlet->input.component;
    if (component->node->is_stopping && component->input->has_ended && component->input->origin.cannot_end &&
        !component->is_needed)
        return SIO_STOPPING;
    SioVerdict verdict = sio_receiver_find_place(receiver, hello);
    if (verdict != SIO_WELCOME)
        return verdict;
    sio_receiver_hang_up(receiver);
    component->descriptor = call->from->descriptor;
    inlet->channel.session = *call->session;
    call->from->descriptor = -1;
    *call->session = NULL;
    sio_receiver_take_schemas(receiver, call);
    receiver->is_new_run |= receiver->run != hello->run;
    receiver->clock_may_restart = hello->flags & SIO_CLOCK_MAY_RESTART;
    receiver->run = hello->run;
    receiver->era_end = hello->end;
    receiver->may_drop = hello->flags & SIO_MAY_DROP;
    component->node->depends_on_timing |= receiver->may_drop || sio_origin_is_live(component->input->origin);
    receiver->received.size = 0;
    receiver->heard_at = component->node->now;
    sio_put_reply(&receiver->replies, SIO_WELCOME, sio_node_state(component->node) ? SIO_KEEPS_STATE : 0,
                  receiver->acknowledged_count = receiver->safe_count);
    sio_acknowledge(receiver);
    return SIO_WELCOME;
}

/* Checkpoints, and the rest */

static void sio_receiver_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioReceiver *receiver = (SioReceiver *)component;
    sio_keep_input(snapshot, component->input);
    SIO_KEEP(snapshot, receiver->run);
    SIO_KEEP(snapshot, receiver->event_count);
    SIO_KEEP(snapshot, receiver->dropped);
    SIO_KEEP(snapshot, receiver->has_heard_goodbye);
    if (sio_keeps_version(snapshot, 2)) {
        SIO_KEEP(snapshot, receiver->is_paused);
        if (snapshot->is_restoring)
            component->input->origin = sio_get_origin(&snapshot->reader);
        else
            sio_put_origin(&snapshot->writer, component->input->origin);
        component->node->depends_on_timing |= sio_origin_is_live(component->input->origin);
    }
    for (int index = 0; index < SIO_FORMER_RUNS && sio_keeps_version(snapshot, 3); index++) {
        SIO_KEEP(snapshot, receiver->former[index].run);
        SIO_KEEP(snapshot, receiver->former[index].event_count);
    }
    const SioInput *input = component->input;
    sio_keep_pending(snapshot,
                     !snapshot->is_restoring && input->count_waiting && input->count_waiting(input->context) > 0);
    receiver->saved_count = receiver->event_count;
    receiver->unacknowledged = 0;
    if (snapshot->is_restoring) {
        component->is_needed = !receiver->has_heard_goodbye;
        receiver->heard_at = component->node->now;
    }
}

static void sio_receiver_is_safe(SioComponent *component)
{
    ((SioReceiver *)component)->safe_count = ((SioReceiver *)component)->saved_count;
}

static void sio_receiver_measure(const SioComponent *component, int64_t *values)
{
    const SioReceiver *receiver = (const SioReceiver *)component;
    values[SIO_METRIC_EVENTS] = (int64_t)(receiver->event_count + receiver->recounted) - receiver->dropped;
    values[SIO_METRIC_DROPPED] = receiver->dropped;
    values[SIO_METRIC_UP] = component->descriptor >= 0 || component->input->has_ended;
}

static void sio_receiver_start(SioComponent *component)
{
    SioSecurity *security = ((SioInlet *)component)->channel.security;
    if (security)
        security->require(security, component->name);
}

static void sio_receiver_interrupt(SioComponent *component)
{
    SioReceiver *receiver = (SioReceiver *)component;
    receiver->linger = SIO_SHORT_LINGER;
    if (component->input->origin.cannot_end && !component->input->has_ended)
        receiver->end_at =
            component->node->now + (component->descriptor >= 0 && !receiver->is_paused ? SIO_LAST_CALL : 0);
}

static void sio_receiver_close(SioComponent *component)
{
    sio_receiver_hang_up((SioReceiver *)component);
    sio_writer_release(&((SioReceiver *)component)->received);
    sio_writer_release(&((SioReceiver *)component)->replies);
    sio_receiver_forget_schemas((SioReceiver *)component);
    sio_writer_release(&component->input->awaited);
}

static const SioComponentKind sio_receiver_kind = {.role = "receiver",
                                                   .steps = {[SIO_STEP_OPEN_OUTPUT] = sio_receiver_start,
                                                             [SIO_STEP_PREPARE] = sio_receiver_prepare,
                                                             [SIO_STEP_SAFE] = SIO_IF(STATE, sio_receiver_is_safe),
                                                             [SIO_STEP_INTERRUPT] = sio_receiver_interrupt,
                                                             [SIO_STEP_CLOSE] = sio_receiver_close},
                                                   .act = sio_receiver_act,
                                                   .keep = SIO_IF(STATE, sio_receiver_keep),
                                                   .measure = SIO_IF_MEASURED(sio_receiver_measure)};

static void sio_receiver_set_up(SioReceiver *receiver, SioOnValue *on_value)
{
    receiver->inlet.input.component.events = POLLIN;
    receiver->inlet.input.origin.is_unknown = true;
    receiver->inlet.input.row_in_hand = sio_receiver_row_in_hand;
    receiver->inlet.welcome = sio_receiver_welcome;
    receiver->on_value = on_value;
    receiver->linger = SIO_LINGER;
}

SIO_API SioReceiver *sio_receiver_create(SioListener *listener, const char *peer, int64_t type_hash,
                                         SioOnValue *on_value, SioOnTick *on_tick, void *context)
{
    SioReceiver *receiver =
        sio_node_add_input(((SioComponent *)listener)->node, sizeof *receiver, &sio_receiver_kind, peer, NULL, context);
    sio_receiver_set_up(receiver, on_value);
    receiver->inlet.input.component.shape = type_hash;
    receiver->on_tick = on_tick;
    sio_listener_add(listener, &receiver->inlet);
    return receiver;
}

SIO_API SioInlet *sio_receiver_create_apart(SioNode *node, const char *peer, SioOnValue *on_value, void *context)
{
    SioNode elsewhere = {0};
    SioReceiver *receiver = sio_node_add_input(&elsewhere, sizeof *receiver, &sio_receiver_kind, peer, NULL, context);
    receiver->inlet.input.component.node = node;
    receiver->inlet.is_fleet = true;
    sio_receiver_set_up(receiver, on_value);
    return &receiver->inlet;
}

SIO_API void sio_receiver_describe(SioReceiver *receiver, const char *stream, SioSecurity *security, bool is_exposed)
{
    receiver->inlet.input.component.stream = stream;
    receiver->inlet.channel.security = security;
    receiver->inlet.channel.is_exposed = is_exposed;
}
