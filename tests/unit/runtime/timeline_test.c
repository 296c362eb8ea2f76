/* Which times of a live stream are believed. A case is a script of rows and waits, with the verdicts that it gives. */
#include "runtime/core/arithmetic.h"
#include "runtime/event_time/timeline.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum { LOG_SIZE = 512 };

#define MINUTE (60 * SIO_SECOND)
#define MAY_2024 (INT64_C(1714550400) * SIO_SECOND)

/* Times are minutes from May 2024, so 1970 starts near -28575840. In a script, `+N` waits that many seconds. */
static const struct {
    int64_t time_of_day;
    const char *script, *verdicts;
} cases[] = {
    {0, "0 1 2 1", "0 1 2 late:1 "},
    {0, "0 999999 +9999 1 end", "0 misdated:999999 1 "},
    {0, "0 999999 999999 +600 1", "0 misdated:999999 misdated:999999 1 "},
    {0, "0 999999 end", "0 misdated:999999 "},
    {0, "0 +600 10", "0 10 "},
    {9000, "0 120 240 +1", "0 120 "},
    {9000, "0 120 240 +2", "0 120 240 "},
    {9000, "0 120 1 2", "0 120 1 2 "},
    {9000, "0 120 +5 1", "0 120 jump:1 1 "},
    {9000, "0 120 121 1", "0 120 121 late:1 "},
    {-28575840, "0 +2 1 999999 2 999999 999999 3", "0 1 misdated:999999 2 misdated:999999 misdated:999999 3 "},
    {-28575840, "0 1 999999 999999 2", "0 1 999999 999999 jump:2 2 "},
    {-28575840, "-28575840 0 1 -28575839", "-28575840 jump:0 0 1 late:-28575839 "},
    {-9000, "-9999 0 1 +59", "-9999 "},
    {-9000, "-9999 0 1 +60", "-9999 0 1 "},
    {0, "500 501 0", "500 501 jump:0 0 "},
    {9000, "60 0 +599 10 +1 10", "60 late:0 late:10 jump:10 10 "},
    {0, "0 +20 1", "0 "},
    {0, "0 +20 1 +2", "0 1 "},
    {0, "0 1 0 1 +9 1 +51 1 0", "0 1 0 1 1 1 late:0 "},
    {0, "0 1 +2 0 1 +58 1", "0 1 0 1 1 "},
};

static void append(char *log, const char *kind, int64_t time)
{
    snprintf(log + strlen(log), LOG_SIZE - strlen(log), "%s%lld ", kind, (long long)((time - MAY_2024) / MINUTE));
}

static void on_verdict(void *log, const SioHeldRow *row, SioRowVerdict verdict, int64_t latest)
{
    (void)latest;
    append(log, verdict == SIO_ROW_LATE ? "late:" : verdict == SIO_ROW_MISDATED ? "misdated:" : "", row->time);
}

static void on_jump(void *log, int64_t from, int64_t to)
{
    (void)from;
    append(log, "jump:", to);
}

START_TEST(rows_get_their_verdicts)
{
    char log[LOG_SIZE] = "";
    SioTimeline timeline = SIO_NEW_TIMELINE;
    SioJudge judge = {0, SIO_SECOND, MAY_2024 + cases[_i].time_of_day * MINUTE, false, on_verdict, on_jump, log};
    for (const char *word = cases[_i].script; *word; word += strcspn(word, " "), word += *word == ' ') {
        int64_t number = strtoll(word, NULL, 10);
        if (*word == 'e') {
            sio_timeline_end(&timeline, &judge);
        } else if (*word == '+') {
            judge.now += number * SIO_SECOND;
            judge.time_of_day += number * SIO_SECOND;
            sio_timeline_review(&timeline, &judge);
        } else {
            sio_timeline_take(&timeline, &judge, &(SioHeldRow){MAY_2024 + number * MINUTE, .arrived_at = judge.now});
        }
    }
    ck_assert_str_eq(log, cases[_i].verdicts);
    while (timeline.suspects.first)
        free(sio_row_queue_pop(&timeline.suspects));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, rows_get_their_verdicts, 0, SIO_COUNT(cases));
}
