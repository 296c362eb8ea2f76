/* Decides which times of a live stream to believe. Neither a row's time nor the machine's own clock can be trusted, so
 * it goes by how well each agrees with the rows around it.
 *
 * A row that leaps ahead of the latest time by more than the time that has passed is a suspect, and waits. The next
 * rows confirm the leap, or show that the row is misdated. If the latest time turns out to be wrong all the same, the
 * timeline goes back. A timeline owns its suspects. */
#pragma once

#include "runtime/event_time/held_rows.h"

typedef struct {
    int64_t latest;   /* INT64_MIN until a row is accepted. */
    int64_t moved_at; /* By the node's `now`; 0 if that was before the node started. */
    int64_t fallback; /* The latest time before a leap that is still in doubt; otherwise INT64_MAX. */
    int64_t refuted;  /* The time of a misdated row that lies ahead; otherwise INT64_MAX. */
    int64_t late_since;
    int64_t wary_until; /* Some device's clock has been seen to be fast, and another's to be right. */
    bool rests_on_one_row, agrees_with_clock;
    SioRowQueue suspects;
} SioTimeline;

#define SIO_NEW_TIMELINE ((SioTimeline){.latest = INT64_MIN, .fallback = INT64_MAX, .refuted = INT64_MAX})

typedef enum {
    SIO_ROW_ACCEPTED, /* It is on time; or it is ahead, but not in the future, and may wait for its time to come. */
    SIO_ROW_LATE,
    SIO_ROW_MISDATED,
} SioRowVerdict;

/* The clocks and the callbacks that a timeline works with. The callbacks borrow the row. */
typedef struct {
    int64_t tolerance, now, time_of_day;
    bool believes_all; /* As for a file. */
    void (*on_verdict)(void *client, const SioHeldRow *row, SioRowVerdict verdict, int64_t latest);
    void (*on_jump)(void *client, int64_t from, int64_t to); /* The clock that stamps the rows has been set. */
    void *client;
} SioJudge;

/* It borrows the row. */
SIO_API void sio_timeline_take(SioTimeline *timeline, const SioJudge *judge, const SioHeldRow *row);

/* Accepts the suspects that have waited long enough; and at the end of the stream, settles all of them. */
SIO_API void sio_timeline_review(SioTimeline *timeline, const SioJudge *judge);
SIO_API void sio_timeline_end(SioTimeline *timeline, const SioJudge *judge);
