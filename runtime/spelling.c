#include "runtime/spelling.h"

#include "runtime/arithmetic.h"
#include "runtime/calendar.h"
#include "runtime/digits.h"
#include "runtime/feature.h"
#include "runtime/text.h"

#include <stdlib.h>

enum { SIO_NANOSECONDS = 1000000000, SIO_QUARTER_HOUR = 900 };

#define SIO_YEAR_2000 INT64_C(946684800000000000)
#define SIO_YEAR_2041 INT64_C(2240611200000000000)

SIO_API SIO_COLD void sio_spelling_set_null(SioSpelling *spelling, const char *text)
{
    const char *end = text + strlen(text);
    SioDecimal number;
    spelling->null_text = text;
    spelling->has_null_number = sio_scan_decimal(text, end, strchr(text, ',') ? ',' : '.', &number) &&
                                number.end == end && sio_decimal_to_float(&number, &spelling->null_number);
}

SIO_API bool sio_is_null_text(const SioSpelling *spelling, SioSlice text)
{
    return spelling->null_text && sio_text_equal(sio_text_of(spelling->null_text), text);
}

SIO_API bool sio_is_null_number(const SioSpelling *spelling, const SioDecimal *number)
{
    double value;
    return spelling->has_null_number && sio_decimal_to_float(number, &value) && value == spelling->null_number;
}

SIO_API SIO_COLD bool sio_spelling_set_zone(SioSpelling *spelling, const char *zone)
{
    SioSlice text = sio_text_of(zone);
    SioDate date = {0};
    if (sio_scan_date(sio_text_of("%z"), &text, &date) && text.length == 0) {
        spelling->zone = (SioZone){.offsets = {date.offset, date.offset}};
        return true;
    }
    spelling->zone = (SioZone){.rules = sio_zone_load(zone), .cached_quarter = INT64_MIN};
    return spelling->zone.rules;
}

SIO_API void sio_spelling_release(SioSpelling *spelling)
{
    free(SIO_IF(SPELLINGS, spelling->zone.rules));
}

/* Only the offsets of the day before and the day after can hold. In a skipped hour neither does. */
static SIO_COLD void sio_look_up_offsets(SioZone *zone, int64_t local)
{
    const SioZoneRules *rules = zone->rules;
    int before = sio_zone_offset(rules, local - SIO_DAY_SECONDS),
        after = sio_zone_offset(rules, local + SIO_DAY_SECONDS);
    bool after_holds = sio_zone_offset(rules, local - after) == after;
    zone->offsets[0] = after_holds && sio_zone_offset(rules, local - before) != before ? after : before;
    zone->offsets[1] = after_holds ? after : before;
}

/* In the hour that happens twice, a time is the first of the two unless that would turn the clock back. */
static SIO_COLD int64_t sio_from_local(SioZone *zone, int64_t local)
{
    int64_t seconds = local / SIO_NANOSECONDS, quarter = sio_div(seconds, SIO_QUARTER_HOUR);
    if (zone->rules && quarter != zone->cached_quarter) {
        zone->cached_quarter = quarter;
        sio_look_up_offsets(zone, seconds);
    }
    int64_t first = sio_saturating_add(local, (int64_t)zone->offsets[0] * -SIO_NANOSECONDS);
    int64_t second = sio_saturating_add(local, (int64_t)zone->offsets[1] * -SIO_NANOSECONDS);
    return zone->last_time = zone->last_time > first + (second - first) / 4 ? second : first;
}

static inline bool sio_has_zone(const SioSpelling *spelling)
{
    return SIO_HAS(SPELLINGS) && (spelling->zone.rules || spelling->zone.offsets[0]);
}

static SIO_COLD const char *sio_ask(SioSpelling *spelling, const char *question)
{
    spelling->needs_option = true;
    return question;
}

SIO_API SIO_NOINLINE const char *sio_read_epoch(SioSpelling *spelling, const SioDecimal *number, int64_t *time)
{
    int scale = 0;
    for (int64_t unit = 1; unit <= SIO_NANOSECONDS; unit *= 1000, scale += 3) {
        if (unit == spelling->time_unit)
            return sio_decimal_to_scaled(number, scale, time) ? NULL : "the time is out of range";
        if (!spelling->time_unit && sio_decimal_to_scaled(number, scale, time) && *time >= SIO_YEAR_2000 &&
            *time < SIO_YEAR_2041) {
            spelling->time_unit = unit;
            return NULL;
        }
    }
    return sio_ask(spelling, "no unit puts this time between 2000 and 2040; set time_unit= to s, ms, us or ns");
}

/* Tries formats, each followed by `|`, until one fits the front of the text. */
static SIO_COLD bool sio_scan_any(const char *formats, SioSlice *text, SioDate *date)
{
    for (const char *end; (end = strchr(formats, '|')); formats = end + 1)
        if (sio_scan_date(sio_text_between(formats, end), text, date))
            return true;
    return false;
}

static SIO_COLD const char *sio_order_day_and_month(SioSpelling *spelling, SioDate *date)
{
    if (!spelling->day_order)
        spelling->day_order = (date->day > 12) - (date->month > 12);
    if (!spelling->day_order && date->day != date->month)
        return sio_ask(spelling, "is the day first, or the month? Say so by time_format=, as in %d/%m/%Y or %m/%d/%Y");
    if (spelling->day_order < 0) {
        int day = date->month;
        date->month = date->day;
        date->day = day;
    }
    return NULL;
}

static SIO_COLD const char *sio_scan_usual_date(SioSpelling *spelling, SioSlice text, SioDate *date)
{
    sio_scan_any("%a, |%a |", &text, date);
    bool is_plain = sio_scan_any("%F|%Y/%m/%d|%Y.%m.%d|%d.%m.%Y|%d %b %Y|%d-%b-%Y|%d/%b/%Y|%b %d, %Y|%b %d %Y|%Y%m%d|",
                                 &text, date);
    if (!is_plain && !sio_scan_any("%d/%m/%Y|%d-%m-%Y|", &text, date))
        return "expected a time, such as 2024-01-31T12:00:00Z; for another spelling, set time_format=";
    if (sio_scan_any("T|, | |_|:|", &text, date) && sio_scan_any("%T|%H:%M|%H.%M.%S|%H%M%S|", &text, date)) {
        sio_scan_any(" %p|%p|", &text, date);
        sio_scan_any(" %z|%z|", &text, date);
    }
    if (text.length > 0)
        return "expected a time of day and a zone after the date; for another spelling, set time_format=";
    return is_plain ? NULL : sio_order_day_and_month(spelling, date);
}

/* The three numbers of eight bytes such as 12:00:00, in bytes 0, 3 and 6. False if they are not of that shape. */
static inline bool sio_read_three_pairs(const char *text, uint64_t separator, uint64_t *pairs)
{
    const uint64_t between = UINT64_C(0x0000010000010000);
    uint64_t digits = sio_load_word(text) ^ SIO_EACH_BYTE('0') ^ between * (separator ^ '0');
    *pairs = digits * 10 + (digits >> 8);
    return !(sio_flag_non_digits(digits) | (digits & between * 0xFF));
}

static SIO_NOINLINE bool sio_learn_day(SioSpelling *spelling, const char *text)
{
    uint64_t pairs;
    int64_t midnight;
    if (!sio_is_digit(text[0]) || !sio_is_digit(text[1]) || !sio_read_three_pairs(text + 2, '-', &pairs))
        return false;
    SioDate date = {.year = (text[0] - '0') * 1000 + (text[1] - '0') * 100 + (uint8_t)pairs,
                    .month = (uint8_t)(pairs >> 24),
                    .day = (uint8_t)(pairs >> 48)};
    if (!sio_date_to_time(&date, &midnight))
        return false;
    memcpy(spelling->day, text, sizeof spelling->day);
    spelling->midnight = midnight;
    return true;
}

SIO_API SIO_NOINLINE bool sio_read_standard_time(SioSpelling *spelling, SioSlice text, int64_t *time)
{
    const char *start = text.start;
    int64_t index = sizeof "2024-01-31 12:00:00" - 1;
    uint64_t pairs;
    if (text.length < index || (start[10] != ' ' && start[10] != 'T') || !sio_read_three_pairs(start + 11, ':', &pairs))
        return false;
    bool is_same_day = *start && memcmp(start, spelling->day, sizeof spelling->day) == 0;
    int64_t hour = (uint8_t)pairs, minute = (uint8_t)(pairs >> 24), second = (uint8_t)(pairs >> 48);
    if (hour > 23 || minute > 59 || second > 60 || !(is_same_day || sio_learn_day(spelling, start)))
        return false;
    int64_t in_day = ((hour * 60 + minute) * 60 + second) * SIO_NANOSECONDS;
    if (index + 1 < text.length && start[index] == '.' && sio_is_digit(start[index + 1]))
        for (int place = SIO_NANOSECONDS; ++index < text.length && sio_is_digit(start[index]);)
            in_day += (int64_t)(start[index] - '0') * (place /= 10);
    bool is_utc = index < text.length && start[index] == 'Z';
    if (index + is_utc < text.length || __builtin_add_overflow(spelling->midnight, in_day, time))
        return false;
    if (!is_utc && sio_has_zone(spelling))
        *time = sio_from_local(&spelling->zone, *time);
    return true;
}

SIO_API SIO_NOINLINE const char *sio_read_time(SioSpelling *spelling, SioSlice text, int64_t *time)
{
    SioDate date = SIO_EPOCH_DATE;
    SioSlice rest = text;
    bool is_formatted = SIO_IF(SPELLINGS, spelling->time_format) &&
                        sio_scan_date(sio_text_of(spelling->time_format), &rest, &date) && rest.length == 0;
    if (!is_formatted) {
        if (sio_read_standard_time(spelling, text, time))
            return NULL;
        SioDecimal number;
        const char *end = text.start + text.length;
        if (spelling->time_format && !spelling->time_unit)
            return "expected a time as time_format= describes";
        if (sio_scan_decimal(text.start, end, '.', &number) && number.end == end)
            return sio_read_epoch(spelling, &number, time);
        date = SIO_EPOCH_DATE;
        const char *problem = sio_scan_usual_date(spelling, text, &date);
        if (problem)
            return problem;
    }
    if (!sio_date_to_time(&date, time))
        return "there is no such time between the years 1678 and 2261";
    if (!date.has_offset && sio_has_zone(spelling))
        *time = sio_from_local(&spelling->zone, *time);
    return NULL;
}
