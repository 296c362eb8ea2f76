/* A span is the stretch of time for which one word of the table holds. `local` is always what the zone's clocks show,
 * as seconds since they showed 1970. */
#include "runtime/core/zone_table.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/ascii.h"
#include "runtime/core/calendar.h"

static int64_t sio_span_start(SioSlice zone, int64_t span)
{
    if (span == 0 || span == zone.length / 8)
        return span == 0 ? INT64_MIN : INT64_MAX;
    return sio_shift_right((int64_t)sio_load_word(zone.start + 8 * span), SIO_ZONE_OFFSET_BITS);
}

static int sio_span_offset(SioSlice zone, int64_t span)
{
    return (int)(sio_load_word(zone.start + 8 * span) % (1 << SIO_ZONE_OFFSET_BITS)) - SIO_ZONE_OFFSET_BIAS;
}

static int64_t sio_span_at(SioSlice zone, int64_t seconds)
{
    int64_t span = 0;
    for (int64_t count = zone.length / 8; count > 1; count -= count / 2)
        span += sio_span_start(zone, span + count / 2) <= seconds ? count / 2 : 0;
    return span;
}

/* The first span in which the clocks show that time or a later one. No zone is two days ahead of UTC. */
static int64_t sio_span_reaching(SioSlice zone, int64_t local)
{
    int64_t span = sio_span_at(zone, local - INT64_C(2) * SIO_DAY_SECONDS);
    while (local - sio_span_offset(zone, span) >= sio_span_start(zone, span + 1))
        span++;
    return span;
}

SIO_API int64_t sio_time_offset_in(SioSlice zone, int64_t time)
{
    return sio_span_offset(zone, sio_span_at(zone, sio_div(time, SIO_SECOND)));
}

SIO_API bool sio_time_parse_in(SioSlice zone, SioSlice format, SioSlice text, int64_t *result)
{
    SioDate date = SIO_EPOCH_DATE;
    if (!sio_scan_date(format, &text, &date) || text.length > 0 || !sio_date_to_time(&date, result))
        return false;
    if (date.has_offset)
        return true;
    int64_t local = sio_div(*result, SIO_SECOND), span = sio_span_reaching(zone, local);
    bool is_skipped = local - sio_span_offset(zone, span) < sio_span_start(zone, span);
    date.offset = sio_span_offset(zone, span - is_skipped);
    return sio_date_to_time(&date, result);
}

SIO_API SioSlice sio_time_format_in(SioInstance *instance, SioSlice zone, SioSlice format, int64_t time)
{
    return sio_time_format_at(instance, format, time, (int)sio_time_offset_in(zone, time));
}

/* The first day of the period that comes so many after the one that holds a date, in days since 1970. */
static int64_t sio_period_first_day(const SioDate *date, int64_t period, int later)
{
    int day = sio_days_from_civil(date->year, date->month, date->day), month = date->month - 1 + later;
    switch (period) {
    case SIO_PERIOD_DAY:
        return day + later;
    case SIO_PERIOD_WEEK:
        return day + 7 * later - sio_mod(day + 3, 7); /* 1970 began three days after a Monday. */
    case SIO_PERIOD_MONTH:
        return sio_days_from_civil(date->year + month / 12, month % 12 + 1, 1);
    default:
        return sio_days_from_civil(date->year + later, 1, 1);
    }
}

/* In seconds since 1970. */
static int64_t sio_day_start(SioSlice zone, int64_t day)
{
    int64_t local = day * SIO_DAY_SECONDS, span = sio_span_reaching(zone, local);
    int64_t midnight = local - sio_span_offset(zone, span), change = sio_span_start(zone, span);
    return midnight > change ? midnight : change;
}

/* Clocks that have gone back over midnight show a date whose period has already ended, so this looks further. */
static int64_t sio_period_bound(SioSlice zone, int64_t period, int64_t time, bool is_end)
{
    SioDate date = sio_date_at(time, (int)sio_time_offset_in(zone, time));
    int later = 1;
    while (sio_day_start(zone, sio_period_first_day(&date, period, later)) <= sio_div(time, SIO_SECOND))
        later++;
    int64_t day = sio_period_first_day(&date, period, is_end ? later : later - 1);
    return sio_saturating_multiply(sio_day_start(zone, day), SIO_SECOND);
}

/* A machine asks about the earliest time whenever it makes its first state. The C compiler can fold that case away. */
SIO_API int64_t sio_period_start(SioSlice zone, int64_t period, int64_t time)
{
    return time == INT64_MIN ? INT64_MIN : sio_period_bound(zone, period, time, false);
}

SIO_API int64_t sio_period_end(SioSlice zone, int64_t period, int64_t time)
{
    return sio_period_bound(zone, period, time, true);
}
