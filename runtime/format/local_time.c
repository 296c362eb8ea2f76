#include "runtime/format/local_time.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/feature.h"
#include "runtime/core/text.h"

#include <stdlib.h>

enum { SIO_QUARTER_HOUR = 900, SIO_FIRM_TREND = 3 };

SIO_API bool sio_zone_set(SioZone *zone, const char *name)
{
    SioSlice text = sio_text_of(name);
    SioDate date = {0};
    if (sio_scan_date(sio_text_of("%z"), &text, &date) && text.length == 0) {
        *zone = (SioZone){.offsets = {date.offset, date.offset}};
        return true;
    }
    *zone = (SioZone){.rules = sio_zone_load(name), .cached_quarter = INT64_MIN};
    return zone->rules;
}

SIO_API void sio_zone_release(SioZone *zone)
{
    free(SIO_IF(SPELLINGS, zone->rules));
}

/* Only the offsets of the day before and the day after can hold. In a skipped hour neither does. */
static void sio_look_up_offsets(SioZone *zone, int64_t local)
{
    const SioZoneRules *rules = zone->rules;
    int before = sio_zone_offset(rules, local - SIO_DAY_SECONDS),
        after = sio_zone_offset(rules, local + SIO_DAY_SECONDS);
    bool after_holds = sio_zone_offset(rules, local - after) == after;
    zone->offsets[0] = after_holds && sio_zone_offset(rules, local - before) != before ? after : before;
    zone->offsets[1] = after_holds ? after : before;
}

/* Stamps that are an hour or more apart have the repeated one twice running, for each device that shares them. */
static bool sio_is_coarse(const SioLocalHistory *history)
{
    return history->earlier_rows > 0 && history->step >= 3600 * SIO_SECOND;
}

/* A step within the repeated hour says nothing of the trend, since the clocks may have gone back. */
static void sio_history_step(SioLocalHistory *history, int64_t local, bool is_repeated)
{
    int64_t sign = local > history->local ? 1 : -1;
    history->is_unsure |= history->is_repeated && sio_is_coarse(history) && history->rows > history->earlier_rows &&
                          history->rows != 2 * history->earlier_rows;
    if (history->rows > 0 && !(is_repeated && history->is_repeated) && history->trend * sign < SIO_FIRM_TREND)
        history->trend += sign;
    history->step = sign > 0 ? sio_saturating_add(local, ~history->local) : sio_saturating_add(history->local, ~local);
    history->step = sio_saturating_add(history->step, 1);
    history->earlier_rows = history->rows;
    history->rows = 0;
    history->local = local;
    history->is_repeated = is_repeated;
}

/* A time is the one of the two that the rows reach first, unless that would turn them back. */
static int64_t sio_choose_hour(SioLocalHistory *history, int64_t first, int64_t second)
{
    int64_t slack = (second - first) / 4;
    bool falls = history->trend < 0;
    history->is_unsure |= history->trend == 0;
    if (history->rows > 1 && !(sio_is_coarse(history) && history->rows > history->earlier_rows))
        return history->time;
    bool has_turned = history->rows > 1 || (falls ? history->time < second - slack : history->time > first + slack);
    return has_turned != falls ? second : first;
}

SIO_API int64_t sio_from_local(SioZone *zone, SioLocalHistory *history, int64_t local)
{
    int64_t seconds = local / SIO_SECOND, quarter = sio_div(seconds, SIO_QUARTER_HOUR);
    if (zone->rules && quarter != zone->cached_quarter) {
        zone->cached_quarter = quarter;
        sio_look_up_offsets(zone, seconds);
    }
    int64_t first = sio_saturating_add(local, zone->offsets[0] * -SIO_SECOND);
    int64_t second = sio_saturating_add(local, zone->offsets[1] * -SIO_SECOND);
    if (local != history->local || history->rows == 0)
        sio_history_step(history, local, first != second);
    history->rows++;
    return history->time = first == second ? first : sio_choose_hour(history, first, second);
}

SIO_API void sio_note_absolute(SioZone *zone, SioLocalHistory *history, int64_t time)
{
    bool was_unsure = history->is_unsure;
    sio_from_local(zone, history,
                   sio_saturating_add(time, sio_zone_offset(zone->rules, time / SIO_SECOND) * SIO_SECOND));
    history->time = time;
    history->is_unsure = was_unsure;
}
