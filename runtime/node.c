#include "runtime/node.h"

#include "runtime/arithmetic.h"
#include "runtime/calendar.h"
#include "runtime/flags.h"
#include "runtime/loop.h"
#include "runtime/memory.h"
#include "runtime/origin.h"
#include "runtime/report.h"
#include "runtime/stack.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIO_FALLS_OF_A_REVERSED_INPUT = 2 };

SIO_API SioNode *sio_node_create(const char *name)
{
    SioNode *node = sio_allocate_zeroed(sizeof *node);
    node->name = name;
    node->folder = -1;
    return node;
}

SIO_API void sio_node_set_program(SioNode *node, const char *program)
{
    node->program = program;
}

SIO_API void sio_node_around(SioNode *node, SioCallback *start, SioCallback *finish, void *context)
{
    node->start = start;
    node->finish = finish;
    node->context = context;
}

SIO_API void sio_input_on_mark(SioInput *input, SioOnMark *on_mark)
{
    input->on_mark = on_mark;
}

SIO_API void sio_input_on_jump(SioInput *input, SioOnJump *on_jump)
{
    input->on_jump = on_jump;
}

SIO_API void sio_input_on_silence(SioInput *input, SioOnMark *on_silence)
{
    input->on_silence = on_silence;
}

SIO_API void sio_input_has_event_times(SioInput *input)
{
    input->has_event_times = true;
}

SIO_API void sio_input_on_end(SioInput *input, SioOnEnd *on_end)
{
    input->on_end = on_end;
}

SIO_API void sio_input_on_waiting(SioInput *input, SioCountWaiting *count, bool may_pause)
{
    input->count_waiting = count;
    input->may_pause = may_pause;
}

SIO_API void sio_node_stop(SioNode *node, const char *message)
{
    sio_node_fail(node, SIO_STATUS_ERROR, "%s", message);
}

static SIO_COLD bool sio_runs_backwards(const SioLateness *lateness)
{
    return lateness->falls >= SIO_FALLS_OF_A_REVERSED_INPUT;
}

static SIO_COLD void sio_note_lateness(SioLateness *lateness, int64_t time, int64_t latest, int64_t delay)
{
    bool goes_on = latest == lateness->latest && time <= lateness->time;
    lateness->falls = goes_on ? lateness->falls + (time < lateness->time) : 0;
    lateness->time = time;
    lateness->latest = latest;
    lateness->greatest = delay > lateness->greatest ? delay : lateness->greatest;
}

/* max_ahead= compares a row with its arrival, so it is no use against one that is misdated within the past. */
static SIO_COLD void sio_explain_lateness(SioNode *node, const SioInput *input, SioSlice topic, char *cause)
{
    long long mover = input && !sio_origin_is_live(input->origin) ? input->clock_line(input) : 0;
    bool is_ahead = input && !input->origin.max_ahead && node->lateness.latest > sio_read_clock(CLOCK_REALTIME);
    if (sio_runs_backwards(&node->lateness))
        snprintf(cause, SIO_QUOTE_SIZE, "; the input seems to run backwards");
    else if (mover > 0)
        snprintf(cause, SIO_QUOTE_SIZE, "; line %lld moved the clock, and if it is misdated, %s", mover,
                 is_ahead ? "max_ahead= would reject it" : "leave it out by a streamFilter before the streamTimed");
    else if (topic.length > 0)
        snprintf(cause, SIO_QUOTE_SIZE, "; it is of the topic `%.150s`", sio_quote((char[SIO_QUOTE_SIZE]){0}, topic));
}

SIO_API SIO_COLD void sio_report_late(SioNode *node, int64_t time, int64_t latest)
{
    int64_t lag = sio_saturating_add(latest, time == INT64_MIN ? INT64_MAX : -time);
    sio_note_lateness(&node->lateness, time, latest, lag);
    if (node->reading)
        node->reading->late++;
    if (!sio_tally(node, &node->late, "late values"))
        return;
    const SioInput *input = node->reading && node->reading->clock_line ? node->reading : NULL;
    SioInputRow row = input ? input->row_in_hand(input) : (SioInputRow){0};
    char own[SIO_TIME_SIZE], other[SIO_TIME_SIZE], delay[SIO_TIME_SIZE], cause[SIO_QUOTE_SIZE] = "";
    *sio_print_time(own, time) = *sio_print_time(other, latest) = *sio_print_duration(delay, lag) = '\0';
    sio_explain_lateness(node, input, row.topic, cause);
    char message[2 * SIO_QUOTE_SIZE];
    snprintf(message, sizeof message,
             "late value left out: its time, %s, is %s before the latest seen, %s; "
             "`streamTimedWithin %s` would keep it",
             own, delay, other, delay);
    if (row.line > 0)
        sio_log("%s:%lld: warning: %s%s", input->path, (long long)row.line, message, cause);
    else
        sio_node_warn(node, "%s", message);
}

/* The count may include earlier runs, whose delays are not known. */
static SIO_COLD void sio_sum_up_lateness(SioNode *node)
{
    const SioLateness *lateness = &node->lateness;
    long long count = node->late.count;
    char delay[SIO_TIME_SIZE], advice[SIO_QUOTE_SIZE] = "";
    *sio_print_duration(delay, lateness->greatest) = '\0';
    if (count > 1 && lateness->greatest > 0)
        snprintf(advice, sizeof advice, "; %s`streamTimedWithin %s` would keep all those of this run",
                 sio_runs_backwards(lateness) ? "the newest row seems to come first, so reverse the input, or else "
                                              : "",
                 delay);
    sio_node_warn(node, "%lld %s late%s", count, count == 1 ? "value was" : "values were", advice);
}

SIO_API SIO_COLD void sio_report_gap(SioNode *node, int64_t windows)
{
    if (sio_tally(node, &node->gaps, "gaps"))
        sio_node_warn(node, "skipped a gap of %lld empty windows", (long long)windows);
}

static SIO_COLD void sio_node_serve(void *context)
{
    SioNode *node = context;
    for (SioStep step = SIO_STEP_CONFIGURE; step <= SIO_STEP_START; step++)
        sio_take_step(node, step);
    node->now = sio_steady_time();
    if (!node->failure)
        sio_run_loop(node);
}

static void sio_node_free(SioNode *node)
{
    for (SioPart *part; (part = node->parts); free(part)) {
        node->parts = part->next;
        sio_part_close_descriptor(part);
        sio_writer_release(&part->traits);
        sio_writer_release(&part->kept_as);
        if ((SioPart *)part->input == part)
            sio_writer_release(&part->input->awaited);
    }
    sio_writer_release(&node->fatal_rows);
    for (SioOpenFile *file; (file = node->files); free(file))
        node->files = file->next;
    free(node);
}

SIO_API SIO_COLD int64_t sio_node_run(SioNode *node, int64_t argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* A failed write is reported where it happens. */
    signal(SIGXFSZ, SIG_IGN);
    if (sio_read_flags(node, (int)argc, argv))
        sio_call_on_large_stack(sio_node_serve, node);
    sio_take_step(node, SIO_STEP_CLOSE);
    long long rejected = node->rejected.count, late = node->late.count, dropped = node->dropped.count;
    if (rejected > 0)
        sio_node_warn(node, "%lld %s rejected", rejected, rejected == 1 ? "row was" : "rows were");
    if (late > 0)
        sio_sum_up_lateness(node);
    if (dropped > 0)
        sio_node_warn(node, "%lld of the events were dropped before delivery", dropped);
    if (node->losses > 0)
        sio_node_warn(node, "some input was lost before it could be read");
    int status = node->failure ? node->failure : rejected || late || dropped || node->losses ? SIO_STATUS_REJECTED : 0;
    sio_node_free(node);
    return status;
}
