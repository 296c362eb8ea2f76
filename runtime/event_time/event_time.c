#include "runtime/event_time/event_time.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/event_time/timeline.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/lateness.h"
#include "runtime/node/log.h"
#include "runtime/node/origin.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <stdio.h>
#include <stdlib.h>

#define SIO_PULSE_INTERVAL (500 * SIO_MILLISECOND)
#define SIO_IDLE_PULSE_INTERVAL (20 * SIO_MILLISECOND)

/* Pulses take at most 1/SIO_PULSE_PACE of the node's time, however many keys there are. */
enum { SIO_PULSE_PACE = 50 };

enum { SIO_MOST_ROWS_AHEAD = 1 << 20 }; /* With more held, no partition is waited for. */

struct SioTiming {
    SioComponent component;
    SioFeeders feeders;
    SioOrigin origin;
    int64_t tolerance, traits;
    bool *is_in_charge;
    SioCallback *on_pulse;
    void *context;
    SioOnValue *on_value;
    SioOnWatermark *on_watermark, *on_silence;
    SioOnJump *on_jump;
    SioWriter value;
    bool is_timed;
    int64_t time;
    bool wants_pulse;
};

/* A moment by the feeders' silence clock, and by the node's. */
typedef struct {
    int64_t silence, now;
} SioHeard;

typedef struct {
    uint32_t number;
    SioHeard heard;
    SioTimeline timeline;
} SioPartition;

struct SioEventClock {
    SioTiming *timing;
    void *context;
    SioPartition *partitions;
    size_t partition_count;
    SioRowHeap waiting;
    int64_t turn;
    int64_t watermark; /* The last watermark that it has emitted. */
    int64_t start;     /* For `idle=`: the time of day from which a stream without rows goes on; or 0. */
    SioHeard heard;
};

static SioNode *sio_clock_node(const SioEventClock *clock)
{
    return clock->timing->component.node;
}

/* The input whose current row this operator's row derives from, or NULL. */
static SioInput *sio_timing_input(const SioTiming *timing)
{
    return timing->traits & SIO_TIMING_IS_DIRECT && timing->feeders.count == 1 ? timing->feeders.inputs[0] : NULL;
}

static SioHeard sio_timing_now(SioTiming *timing)
{
    return (SioHeard){sio_feeders_silence_clock(&timing->feeders), sio_stream_now(timing->component.node)};
}

/* Contact is confirmed after the event, so the silence clock may count some time from before the row. */
static int64_t sio_silence_since(SioTiming *timing, SioHeard then)
{
    SioHeard now = sio_timing_now(timing);
    return sio_int_least(now.silence - then.silence, now.now - then.now);
}

static SioPartition *sio_clock_partition(SioEventClock *clock, uint32_t number)
{
    for (size_t index = 0; index < clock->partition_count; index++)
        if (clock->partitions[index].number == number)
            return &clock->partitions[index];
    if (!(clock->partitions = reallocarray(clock->partitions, clock->partition_count + 1, sizeof(SioPartition))))
        sio_out_of_memory();
    SioPartition *added = &clock->partitions[clock->partition_count++];
    *added = (SioPartition){number, sio_timing_now(clock->timing), SIO_NEW_TIMELINE};
    return added;
}

/* Emitting */

static void sio_clock_give(const SioEventClock *clock, const SioHeldRow *row, bool is_wanted)
{
    const SioTiming *timing = clock->timing;
    SioReader value = {.next = row->value.start, .end = row->value.start + row->value.length, .is_repeat = !is_wanted};
    bool has_own_time = !(timing->traits & SIO_TIMING_KEEPS_LATE);
    timing->on_value(clock->context, &value, has_own_time || timing->is_timed, has_own_time ? row->time : timing->time);
}

/* A row that is behind moves the watermark back, so that the next watermarks close its window again. */
static void sio_clock_emit(SioEventClock *clock, const SioHeldRow *row)
{
    clock->watermark = sio_int_least(clock->watermark, row->time);
    sio_clock_give(clock, row, true);
}

/* Gives the time of the last row, or INT64_MIN. */
static int64_t sio_clock_release(SioEventClock *clock, int64_t limit)
{
    int64_t last = INT64_MIN;
    for (SioHeldRow *row; (row = sio_row_heap_pop(&clock->waiting, limit)); free(row)) {
        sio_clock_emit(clock, row);
        last = row->time;
    }
    return last;
}

static void sio_clock_watermark(SioEventClock *clock, int64_t watermark)
{
    if (watermark > clock->watermark)
        clock->timing->on_watermark(clock->context, clock->watermark = watermark);
}

static int64_t sio_clock_latest(const SioEventClock *clock)
{
    int64_t latest = INT64_MIN;
    for (size_t index = 0; index < clock->partition_count; index++)
        if (clock->partitions[index].timeline.latest > latest)
            latest = clock->partitions[index].timeline.latest;
    return latest;
}

/* The time that all the awaited partitions have reached. One whose rows are filtered out on the way is silent here. */
static int64_t sio_clock_reach(SioEventClock *clock)
{
    SioTiming *timing = clock->timing;
    const SioInput *input = timing->traits & SIO_TIMING_IS_KEYED ? NULL : sio_timing_input(timing);
    int64_t reach = sio_clock_latest(clock);
    if (!input || clock->waiting.count > SIO_MOST_ROWS_AHEAD)
        return reach;
    for (SioReader awaited = sio_reader_of(&input->awaited, 0); awaited.next < awaited.end;) {
        const SioPartition *partition = sio_clock_partition(clock, (uint32_t)sio_get_fixed(&awaited, sizeof(uint32_t)));
        if (sio_silence_since(timing, partition->heard) < SIO_SILENCE_GRACE)
            reach = sio_int_least(reach, partition->timeline.latest);
    }
    return reach;
}

static void sio_clock_advance(SioEventClock *clock, int64_t reach)
{
    int64_t watermark = sio_saturating_add(reach, -clock->timing->tolerance);
    sio_clock_release(clock, watermark);
    sio_clock_watermark(clock, watermark);
}

static void sio_clock_pass_silence(SioEventClock *clock, int64_t reach)
{
    const SioTiming *timing = clock->timing;
    int64_t silence = sio_silence_since(clock->timing, clock->heard);
    if (timing->origin.idle && silence >= timing->origin.idle) {
        if (!clock->start)
            clock->start = sio_arrival_time(sio_clock_node(clock)) - silence;
        sio_clock_advance(clock, sio_saturating_add(reach == INT64_MIN ? clock->start : reach, silence));
    } else if (silence > SIO_SILENCE_GRACE && reach != INT64_MIN && !(timing->traits & SIO_TIMING_MAY_HOLD) &&
               sio_origin_is_live(timing->origin)) {
        int64_t presumed =
            sio_saturating_add(sio_saturating_add(reach, silence - SIO_SILENCE_GRACE), -timing->tolerance);
        sio_clock_watermark(clock, sio_clock_release(clock, presumed));
        if (timing->traits & SIO_TIMING_HAS_TIMEOUT)
            timing->on_silence(clock->context, presumed);
    }
}

/* Verdicts */

static void sio_clock_reject(const SioEventClock *clock, const SioHeldRow *row, const char *problem)
{
    SioInput *input = sio_timing_input(clock->timing);
    SioNode *node = sio_clock_node(clock);
    if (input && input->reject) {
        input->reject(input, row->source, problem);
        return;
    }
    if (node->reading)
        node->reading->rejected++;
    char time[SIO_TIME_SIZE];
    *sio_print_time(time, row->time) = '\0';
    if (sio_tally(node, &node->rejected, "bad rows"))
        sio_node_warn(node, "skipped a row dated %s: %s", time, problem);
}

static void sio_clock_leave_out(const SioEventClock *clock, const SioHeldRow *row, const char *problem, int64_t latest)
{
    bool is_kept = clock->timing->traits & SIO_TIMING_KEEPS_LATE;
    if (!is_kept && problem)
        sio_clock_reject(clock, row, problem);
    else if (!is_kept)
        sio_report_late(sio_clock_node(clock), row->time, latest);
    sio_clock_give(clock, row, is_kept);
}

static void sio_clock_on_verdict(void *client, const SioHeldRow *row, SioRowVerdict verdict, int64_t latest)
{
    SioEventClock *clock = client;
    SioTiming *timing = clock->timing;
    bool may_be_on_time = timing->origin.has_partitions && !sio_timing_input(timing); /* In its own partition. */
    if (verdict == SIO_ROW_MISDATED || (verdict == SIO_ROW_LATE && !may_be_on_time)) {
        const char *problem = "its time is in the future, and far ahead of the rows around it";
        sio_clock_leave_out(clock, row, verdict == SIO_ROW_MISDATED ? problem : NULL, latest);
        return;
    }
    clock->heard = sio_timing_now(timing);
    if (timing->traits & SIO_TIMING_KEEPS_LATE)
        sio_clock_give(clock, row, false);
    else if (timing->tolerance == 0 && row->time == latest && clock->waiting.count == 0 && clock->partition_count == 1)
        sio_clock_emit(clock, row);
    else
        sio_row_heap_push(&clock->waiting, sio_held_row_copy(&(SioHeldRow){row->time, row->turn, .value = row->value}));
}

/* A jump in one partition applies to the stream only if the stream has reached that partition's time. */
static void sio_clock_on_jump(void *client, int64_t from, int64_t to)
{
    SioEventClock *clock = client;
    if (clock->timing->traits & SIO_TIMING_KEEPS_LATE || from < sio_clock_latest(clock))
        return;
    sio_clock_release(clock, INT64_MAX);
    clock->watermark = INT64_MIN;
    clock->timing->on_jump(clock->context, from, to);
}

static SioJudge sio_clock_judge(SioEventClock *clock)
{
    return (SioJudge){clock->timing->tolerance,
                      sio_stream_now(sio_clock_node(clock)),
                      sio_time_of_day(sio_clock_node(clock)),
                      !sio_origin_is_live(clock->timing->origin),
                      sio_clock_on_verdict,
                      sio_clock_on_jump,
                      clock};
}

/* Clocks */

SIO_API SioEventClock *sio_event_clock_create(SioTiming *timing, int64_t latest, void *context)
{
    SioEventClock *clock = sio_allocate_zeroed(sizeof *clock);
    *clock = (SioEventClock){timing, context, .watermark = INT64_MIN, .heard = sio_timing_now(timing)};
    sio_clock_partition(clock, 0)->timeline.latest = latest;
    return clock;
}

SIO_API void sio_event_clock_destroy(SioEventClock *clock)
{
    if (!clock)
        return;
    for (size_t index = 0; index < clock->partition_count; index++)
        for (SioHeldRow *row; (row = sio_row_queue_pop(&clock->partitions[index].timeline.suspects));)
            free(row);
    while (clock->waiting.count > 0)
        free(sio_row_heap_pop(&clock->waiting, INT64_MAX));
    free(clock->waiting.rows);
    free(clock->partitions);
    free(clock);
}

SIO_API void sio_event_clock_adopt(SioEventClock *clock, int64_t time)
{
    const SioWriter *value = &clock->timing->value;
    SioHeldRow row = {time, clock->turn++, .value = sio_slice_literal(value->start, (int64_t)value->size)};
    sio_row_heap_push(&clock->waiting, sio_held_row_copy(&row));
}

/* With partitions, the watermark is worked out once for all the rows of a turn of the loop. */
SIO_API void sio_event_clock_take(SioEventClock *clock, int64_t time)
{
    SioTiming *timing = clock->timing;
    SioNode *node = sio_clock_node(clock);
    const SioInput *input = sio_timing_input(timing);
    SioHeldRow row = {time, clock->turn++, sio_stream_now(node),
                      sio_slice_literal(timing->value.start, (int64_t)timing->value.size),
                      .source = input && input->row_in_hand ? input->row_in_hand(input) : (SioInputRow){0}};
    if (node->failure) {
        sio_clock_give(clock, &row, false);
        return;
    }
    if (timing->origin.max_ahead && time > sio_saturating_add(sio_arrival_time(node), timing->origin.max_ahead)) {
        sio_clock_leave_out(clock, &row, "its time is further ahead than max_ahead= allows", 0);
        return;
    }
    SioPartition *partition = sio_clock_partition(clock, input ? input->partition : 0);
    SioJudge judge = sio_clock_judge(clock);
    partition->heard = sio_timing_now(timing);
    sio_timeline_take(&partition->timeline, &judge, &row);
    if (clock->partition_count > 1 && !(timing->traits & SIO_TIMING_IS_KEYED))
        timing->component.deadline = 0;
    else if (!(timing->traits & SIO_TIMING_KEEPS_LATE))
        sio_clock_advance(clock, sio_clock_latest(clock));
    timing->wants_pulse = true;
}

SIO_API void sio_event_clock_pulse(SioEventClock *clock)
{
    SioTiming *timing = clock->timing;
    SioJudge judge = sio_clock_judge(clock);
    for (size_t index = 0; index < clock->partition_count; index++) {
        sio_timeline_review(&clock->partitions[index].timeline, &judge);
        timing->wants_pulse |= clock->partitions[index].timeline.suspects.count > 0;
    }
    if (timing->traits & SIO_TIMING_KEEPS_LATE)
        return;
    int64_t reach = sio_clock_reach(clock);
    sio_clock_advance(clock, reach);
    sio_clock_pass_silence(clock, reach);
    timing->wants_pulse |= timing->origin.idle || timing->traits & SIO_TIMING_HAS_TIMEOUT ||
                           (clock->partition_count > 1 && !(timing->traits & SIO_TIMING_IS_KEYED)) ||
                           (clock->waiting.count > 0 && !(timing->traits & SIO_TIMING_MAY_HOLD));
}

SIO_API int64_t sio_event_clock_end(SioEventClock *clock)
{
    SioJudge judge = sio_clock_judge(clock);
    for (size_t index = 0; index < clock->partition_count; index++)
        sio_timeline_end(&clock->partitions[index].timeline, &judge);
    sio_clock_release(clock, INT64_MAX);
    int64_t latest = sio_clock_latest(clock);
    return latest > clock->watermark ? latest : clock->watermark;
}

/* Checkpoints */

SIO_API void sio_event_clock_save(const SioEventClock *clock, SioWriter *writer)
{
    sio_put_count(writer, clock != NULL);
    if (!clock)
        return;
    sio_put_int(writer, clock->turn);
    sio_put_int(writer, clock->watermark);
    sio_put_count(writer, (int64_t)clock->partition_count);
    for (size_t index = 0; index < clock->partition_count; index++) {
        const SioTimeline *timeline = &clock->partitions[index].timeline;
        sio_put_count(writer, clock->partitions[index].number);
        sio_put_int(writer, timeline->latest);
        sio_put_int(writer, timeline->fallback);
        sio_put_count(writer, timeline->rests_on_one_row);
        sio_put_count(writer, (int64_t)timeline->suspects.count);
        for (const SioHeldRow *row = timeline->suspects.first; row; row = row->next)
            sio_put_held_row(writer, row);
    }
    sio_put_count(writer, (int64_t)clock->waiting.count);
    for (size_t index = 0; index < clock->waiting.count; index++)
        sio_put_held_row(writer, clock->waiting.rows[index]);
}

static SioRowQueue sio_timing_load_rows(const SioTiming *timing, SioReader *reader)
{
    SioRowQueue rows = {0};
    for (int64_t count = sio_get_count(reader, 1); count > 0 && !sio_get_failed(reader); count--)
        sio_row_queue_push(&rows, sio_get_held_row(reader, sio_stream_now(timing->component.node)));
    return rows;
}

/* Version 2 began with the count of partitions, and a hash of the rows' type. */
SIO_API SioEventClock *sio_event_clock_load(SioTiming *timing, SioReader *reader)
{
    int64_t count = sio_reads_version(reader, 2) ? sio_get_count(reader, 1) : 0;
    if (count == 0)
        return NULL;
    SioEventClock *clock = sio_event_clock_create(timing, INT64_MIN, timing->context);
    *timing->is_in_charge = true;
    if (!sio_reads_version(reader, 3))
        sio_get_int(reader);
    clock->turn = sio_get_int(reader) & INT64_MAX / 2;
    clock->watermark = sio_get_int(reader);
    count = sio_reads_version(reader, 3) ? sio_get_count(reader, 1) : count;
    for (; count > 0 && !sio_get_failed(reader); count--) {
        SioTimeline *timeline = &sio_clock_partition(clock, (uint32_t)sio_get_varint(reader))->timeline;
        timeline->latest = sio_get_int(reader);
        timeline->fallback = sio_get_int(reader);
        timeline->rests_on_one_row = sio_get_tag(reader, 2);
        SioRowQueue rows = sio_timing_load_rows(timing, reader);
        while (rows.first)
            sio_row_queue_push(&timeline->suspects, sio_row_queue_pop(&rows));
    }
    for (SioRowQueue rows = sio_timing_load_rows(timing, reader); rows.first;)
        sio_row_heap_push(&clock->waiting, sio_row_queue_pop(&rows));
    return clock;
}

/* The operator's component */

SIO_API SioWriter *sio_timing_writer(SioTiming *timing, bool is_timed, int64_t time)
{
    timing->is_timed = is_timed;
    timing->time = time;
    timing->value.size = 0;
    sio_writer_reserve(&timing->value, 0);
    return &timing->value;
}

static void sio_timing_prepare(SioComponent *component)
{
    SioTiming *timing = (SioTiming *)component;
    timing->origin = sio_feeders_origin(&timing->feeders);
    *timing->is_in_charge |= sio_origin_is_live(timing->origin) || timing->origin.idle || timing->origin.max_ahead;
    if (!*timing->is_in_charge || sio_feeders_have_ended(&timing->feeders))
        component->deadline = SIO_NEVER;
    else if (component->deadline == SIO_NEVER && timing->wants_pulse)
        component->deadline = sio_stream_now(component->node) + SIO_IDLE_PULSE_INTERVAL;
}

static void sio_timing_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioTiming *timing = (SioTiming *)component;
    int64_t start = sio_steady_time();
    timing->wants_pulse = false;
    if (!sio_feeders_have_ended(&timing->feeders))
        timing->on_pulse(timing->context);
    int64_t pause = timing->origin.idle ? SIO_IDLE_PULSE_INTERVAL : SIO_PULSE_INTERVAL;
    bool is_paced = timing->traits & SIO_TIMING_IS_KEYED && !component->node->replay.is_on;
    int64_t least = is_paced ? (sio_steady_time() - start) * SIO_PULSE_PACE : 0;
    component->deadline =
        timing->wants_pulse ? sio_stream_now(component->node) + (least > pause ? least : pause) : SIO_NEVER;
}

static void sio_timing_close(SioComponent *component)
{
    sio_feeders_release(&((SioTiming *)component)->feeders);
    sio_writer_release(&((SioTiming *)component)->value);
}

SIO_API SioTiming *sio_timing_create(SioNode *node, int64_t tolerance, int64_t traits, bool *is_in_charge,
                                     SioCallback *on_pulse, void *context)
{
    static const SioComponentKind kind = {.steps = {[SIO_STEP_START] = sio_timing_prepare,
                                                    [SIO_STEP_PREPARE] = sio_timing_prepare,
                                                    [SIO_STEP_CLOSE] = sio_timing_close},
                                          .act = sio_timing_act,
                                          .calls_program = true};
    SioTiming *timing = sio_node_add_component(node, sizeof *timing, &kind, NULL, NULL);
    timing->tolerance = tolerance;
    timing->traits = traits;
    timing->is_in_charge = is_in_charge;
    timing->on_pulse = on_pulse;
    timing->context = context;
    timing->wants_pulse = true;
    return timing;
}

SIO_API void sio_timing_connect(SioTiming *timing, SioOnValue *on_value, SioOnWatermark *on_watermark,
                                SioOnJump *on_jump, SioOnWatermark *on_silence)
{
    timing->on_value = on_value;
    timing->on_watermark = on_watermark;
    timing->on_jump = on_jump;
    timing->on_silence = on_silence;
}

SIO_API void sio_timing_fed_by(SioTiming *timing, SioInput *input)
{
    sio_feeders_add(&timing->feeders, input);
}
