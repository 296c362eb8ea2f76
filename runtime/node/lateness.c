#include "runtime/node/lateness.h"

#include "runtime/core/calendar.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/node/origin.h"
#include "runtime/posix/system.h"

#include <stdio.h>
#include <time.h>

enum { SIO_FALLS_OF_A_REVERSED_INPUT = 2 };

static bool sio_runs_backwards(const SioLateness *lateness)
{
    return lateness->falls >= SIO_FALLS_OF_A_REVERSED_INPUT;
}

static void sio_note_lateness(SioLateness *lateness, int64_t time, int64_t latest, int64_t delay)
{
    bool goes_on = latest == lateness->latest && time <= lateness->time;
    lateness->falls = goes_on ? lateness->falls + (time < lateness->time) : 0;
    lateness->time = time;
    lateness->latest = latest;
    lateness->greatest = delay > lateness->greatest ? delay : lateness->greatest;
}

/* max_ahead= compares a row with its arrival, so it is no use against one that is misdated within the past. */
static void sio_explain_lateness(SioNode *node, const SioInput *input, SioSlice topic, char *cause)
{
    long long mover = input && !sio_origin_is_live(input->origin) ? input->clock_line(input) : 0;
    bool is_ahead = input && !input->origin.max_ahead && node->lateness.latest > sio_time_of_day(node);
    if (sio_runs_backwards(&node->lateness))
        snprintf(cause, SIO_QUOTE_SIZE, "; the input seems to run backwards");
    else if (mover > 0)
        snprintf(cause, SIO_QUOTE_SIZE, "; line %lld moved the clock, and if it is misdated, %s", mover,
                 is_ahead ? "max_ahead= would reject it" : "leave it out by a streamFilter before the streamTimed");
    else if (topic.length > 0)
        snprintf(cause, SIO_QUOTE_SIZE, "; it is of the topic `%.150s`", sio_quote((char[SIO_QUOTE_SIZE]){0}, topic));
}

SIO_API void sio_report_late(SioNode *node, int64_t time, int64_t latest)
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
        sio_log(node, "%s:%lld: warning: %s%s", input->path, (long long)row.line, message, cause);
    else
        sio_node_warn(node, "%s", message);
}

/* The count may include earlier runs, whose delays are not known. */
SIO_API void sio_sum_up_lateness(SioNode *node)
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

SIO_API void sio_report_gap(SioNode *node, int64_t windows)
{
    if (sio_tally(node, &node->gaps, "gaps"))
        sio_node_warn(node, "skipped a gap of %lld empty windows", (long long)windows);
}
