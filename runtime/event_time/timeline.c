/* Each row is compared with `latest`, the latest accepted time:
 *
 * - Behind by more than the tolerance: it is late, unless it shows that `latest` is wrong, which then moves back.
 * - Plausible, given the time that has passed or the machine's clock: it is accepted.
 * - Otherwise it is queued as a suspect, until later rows or a timeout confirm the leap, or a row contradicts it.
 *
 * While there are suspects, rows that are not late queue behind them, unless they are only from a slightly fast clock.
 * Each row gets exactly one verdict. After a confirmed leap, `fallback` keeps the time before it, so that the leap can
 * be undone. No clock is read here: all times come from the SioJudge. */
#include "runtime/event_time/timeline.h"

#include "runtime/core/arithmetic.h"
#include "runtime/node/arrival_clock.h"

#include <stdlib.h>

#define SIO_MINUTE (60 * SIO_SECOND)

/* How far two clocks may differ, beyond the tolerance, and still agree. */
#define SIO_CLOCK_SLACK SIO_MINUTE

/* A clock that is further ahead than this is fast. Its rows are good, but must not make those of others late. */
#define SIO_CLOCK_JITTER (2 * SIO_SECOND)
#define SIO_WARY_TIME (10 * SIO_MINUTE)

/* How long a leap waits for a row that contradicts it. The wait is longer for a leap into the future, and longest if
 * the machine's clock has shown itself to be right. */
#define SIO_SHORT_DOUBT (2 * SIO_SECOND)
#define SIO_LONG_DOUBT SIO_MINUTE
#define SIO_LONGEST_DOUBT (60 * SIO_MINUTE)

/* If every row has been late for so long, their clock has been put back. */
#define SIO_LONGEST_LATENESS (10 * SIO_MINUTE)

/* A leap as long as this stays in doubt, however many rows confirm it. */
#define SIO_VAST_LEAP (INT64_C(30) * 24 * 60 * SIO_MINUTE)

enum { SIO_MOST_SUSPECTS = 10000 };

static bool sio_is_far_after(const SioJudge *judge, int64_t time, int64_t other)
{
    return time > sio_saturating_add(sio_saturating_add(other, judge->tolerance), SIO_CLOCK_SLACK);
}

static bool sio_is_in_future(const SioJudge *judge, int64_t time)
{
    return sio_is_far_after(judge, time, judge->time_of_day);
}

static bool sio_agrees_with_clock(const SioJudge *judge, int64_t time)
{
    return !sio_is_in_future(judge, time) && !sio_is_far_after(judge, judge->time_of_day, time);
}

static int64_t sio_time_since_moved(const SioTimeline *timeline, const SioJudge *judge)
{
    return timeline->moved_at ? judge->now - timeline->moved_at : 0;
}

static bool sio_is_fast(const SioJudge *judge, int64_t time)
{
    return time > judge->time_of_day + SIO_CLOCK_JITTER;
}

static bool sio_is_punctual(const SioJudge *judge, int64_t time)
{
    return !sio_is_fast(judge, time) &&
           sio_saturating_add(time, judge->tolerance) >= judge->time_of_day - SIO_CLOCK_JITTER;
}

/* Whether the latest time was ahead of the machine's clock when it was accepted. */
static bool sio_timeline_is_fast(const SioTimeline *timeline, const SioJudge *judge)
{
    return sio_is_fast(judge, sio_saturating_add(timeline->latest, sio_time_since_moved(timeline, judge)));
}

/* Whether it is from a clock that is a little fast, in a stream that is not. */
static bool sio_is_early(const SioTimeline *timeline, const SioJudge *judge, int64_t time)
{
    return !judge->believes_all && timeline->latest != INT64_MIN && !sio_timeline_is_fast(timeline, judge) &&
           sio_is_fast(judge, time) && !sio_is_in_future(judge, time);
}

static bool sio_is_plausible(const SioTimeline *timeline, const SioJudge *judge, int64_t time)
{
    if (timeline->latest == INT64_MIN)
        return !sio_is_in_future(judge, time);
    int64_t expected = sio_saturating_add(timeline->latest, sio_time_since_moved(timeline, judge));
    return (!sio_is_far_after(judge, time, expected) || sio_agrees_with_clock(judge, time)) &&
           !sio_is_early(timeline, judge, time);
}

/* Whether the leap is from the past into the future, or to where a misdated row has been. */
static bool sio_is_unlikely(const SioTimeline *timeline, const SioJudge *judge, int64_t time)
{
    bool leaves_past = judge->time_of_day >= SIO_CLOCK_IS_SET && timeline->latest != INT64_MIN &&
                       !sio_is_in_future(judge, timeline->latest);
    return sio_is_in_future(judge, time) && (leaves_past || !sio_is_far_after(judge, timeline->refuted, time));
}

static bool sio_is_vast_leap(int64_t from, int64_t to)
{
    return from >= SIO_CLOCK_IS_SET && to > sio_saturating_add(from, SIO_VAST_LEAP);
}

/* For a row that is far behind the latest time: whether it is that time which is wrong. */
static bool sio_shows_latest_wrong(const SioTimeline *timeline, const SioJudge *judge, int64_t time)
{
    bool is_set = time >= SIO_CLOCK_IS_SET;
    bool goes_on_from_before =
        timeline->fallback != INT64_MAX && time >= sio_saturating_add(timeline->fallback, -judge->tolerance);
    if (goes_on_from_before && (timeline->rests_on_one_row || !sio_is_vast_leap(timeline->fallback, time)))
        return is_set || timeline->fallback != INT64_MIN;
    return is_set && ((sio_is_in_future(judge, timeline->latest) && sio_agrees_with_clock(judge, time)) ||
                      (timeline->late_since && judge->now - timeline->late_since >= SIO_LONGEST_LATENESS));
}

static void sio_timeline_accept(SioTimeline *timeline, const SioJudge *judge, const SioHeldRow *row)
{
    bool has_been_set = timeline->latest != INT64_MIN && timeline->latest < SIO_CLOCK_IS_SET &&
                        row->time >= SIO_CLOCK_IS_SET && sio_is_far_after(judge, row->time, timeline->latest);
    if (has_been_set && !judge->believes_all)
        judge->on_jump(judge->client, timeline->latest, row->time);
    if (row->time > timeline->latest) {
        timeline->latest = row->time;
        timeline->moved_at = row->arrived_at;
        timeline->agrees_with_clock = sio_agrees_with_clock(judge, row->time);
    }
    timeline->fallback = sio_is_vast_leap(timeline->fallback, timeline->latest) ? timeline->fallback : INT64_MAX;
    timeline->rests_on_one_row = false;
    timeline->late_since = 0;
    timeline->refuted = timeline->refuted > timeline->latest ? timeline->refuted : INT64_MAX;
    judge->on_verdict(judge->client, row, SIO_ROW_ACCEPTED, timeline->latest);
}

static void sio_timeline_refute(SioTimeline *timeline, const SioJudge *judge)
{
    SioHeldRow *row = sio_row_queue_pop(&timeline->suspects);
    bool is_misdated = sio_is_in_future(judge, row->time);
    if (is_misdated)
        timeline->refuted = sio_int_least(timeline->refuted, row->time);
    else if (sio_is_fast(judge, row->time))
        timeline->wary_until = judge->now + SIO_WARY_TIME;
    judge->on_verdict(judge->client, row, is_misdated ? SIO_ROW_MISDATED : SIO_ROW_ACCEPTED, timeline->latest);
    free(row);
}

/* Makes the leap to the first suspect, and judges the others again from there. */
static void sio_timeline_confirm(SioTimeline *timeline, const SioJudge *judge)
{
    SioRowQueue rows = timeline->suspects;
    timeline->suspects = (SioRowQueue){0};
    SioHeldRow *row = sio_row_queue_pop(&rows);
    int64_t before = timeline->latest;
    sio_timeline_accept(timeline, judge, row);
    timeline->rests_on_one_row = timeline->fallback == INT64_MAX;
    timeline->fallback = sio_int_least(timeline->fallback, before);
    for (free(row); (row = sio_row_queue_pop(&rows)); free(row))
        sio_timeline_take(timeline, judge, row);
}

static bool sio_is_confirmed(const SioTimeline *timeline, const SioJudge *judge)
{
    const SioRowQueue *suspects = &timeline->suspects;
    int64_t time = suspects->first->time, waited = judge->now - suspects->first->arrived_at;
    if (!sio_is_unlikely(timeline, judge, time))
        return suspects->count > 1 || waited >= SIO_SHORT_DOUBT;
    return suspects->count >= SIO_MOST_SUSPECTS ||
           (suspects->count > 1 && waited >= (timeline->agrees_with_clock ? SIO_LONGEST_DOUBT : SIO_LONG_DOUBT));
}

SIO_API void sio_timeline_review(SioTimeline *timeline, const SioJudge *judge)
{
    while (timeline->suspects.first && sio_is_confirmed(timeline, judge))
        sio_timeline_confirm(timeline, judge);
}

/* Returns false if the row is late. */
static bool sio_timeline_reach_back(SioTimeline *timeline, const SioJudge *judge, const SioHeldRow *row)
{
    if (!judge->believes_all && sio_is_far_after(judge, timeline->latest, row->time) &&
        sio_shows_latest_wrong(timeline, judge, row->time)) {
        judge->on_jump(judge->client, timeline->latest, row->time);
        timeline->latest = INT64_MIN;
        sio_timeline_accept(timeline, judge, row);
        return true;
    }
    if (!judge->believes_all && sio_timeline_is_fast(timeline, judge) && sio_is_punctual(judge, row->time)) {
        timeline->wary_until = judge->now + SIO_WARY_TIME;
        timeline->latest = row->time - 1;
        sio_timeline_accept(timeline, judge, row);
        return true;
    }
    timeline->late_since = timeline->late_since ? timeline->late_since : judge->now;
    return false;
}

static bool sio_contradicts(const SioJudge *judge, int64_t time, int64_t suspect)
{
    return sio_is_far_after(judge, suspect, time) || (sio_is_fast(judge, suspect) && sio_is_punctual(judge, time));
}

/* The row waits for its time, and the stream gets only as far as the machine's clock. */
static void sio_timeline_accept_early(SioTimeline *timeline, const SioJudge *judge, const SioHeldRow *row)
{
    if (judge->time_of_day > timeline->latest) {
        timeline->latest = judge->time_of_day;
        timeline->moved_at = judge->now;
    }
    judge->on_verdict(judge->client, row, SIO_ROW_ACCEPTED, timeline->latest);
}

SIO_API void sio_timeline_take(SioTimeline *timeline, const SioJudge *judge, const SioHeldRow *row)
{
    if (row->time < sio_saturating_add(timeline->latest, -judge->tolerance)) {
        if (!sio_timeline_reach_back(timeline, judge, row))
            judge->on_verdict(judge->client, row, SIO_ROW_LATE, timeline->latest);
        return;
    }
    while (timeline->suspects.first && sio_contradicts(judge, row->time, timeline->suspects.first->time))
        sio_timeline_refute(timeline, judge);
    if (judge->now < timeline->wary_until) {
        timeline->wary_until = sio_is_punctual(judge, row->time) ? judge->now + SIO_WARY_TIME : timeline->wary_until;
        if (sio_is_early(timeline, judge, row->time)) {
            sio_timeline_accept_early(timeline, judge, row);
            return;
        }
    }
    if (!timeline->suspects.first && (judge->believes_all || sio_is_plausible(timeline, judge, row->time))) {
        sio_timeline_accept(timeline, judge, row);
        return;
    }
    sio_row_queue_push(&timeline->suspects, sio_held_row_copy(row));
    sio_timeline_review(timeline, judge);
}

SIO_API void sio_timeline_end(SioTimeline *timeline, const SioJudge *judge)
{
    while (timeline->suspects.first) {
        bool has_support = timeline->suspects.count > 1 && !timeline->agrees_with_clock;
        if (has_support || !sio_is_unlikely(timeline, judge, timeline->suspects.first->time))
            sio_timeline_confirm(timeline, judge);
        else
            sio_timeline_refute(timeline, judge);
    }
}
