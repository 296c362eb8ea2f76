/* Times: as numbers, as dates that people write, and in the standard way. */
#include "runtime/format/time_syntax.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/checksum.h"
#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/digits.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"

#include <time.h>

#define SIO_YEAR_1973 INT64_C(100000000000000000)
#define SIO_YEAR_2000 INT64_C(946684800000000000)
#define SIO_YEAR_2041 INT64_C(2240611200000000000)

/* From here on, ten digits may be seconds or a date and an hour. */
enum { SIO_FIRST_DIGIT_HOUR = 1970000000 };

/* A spreadsheet counts days from the end of 1899. Those of a likely date lie between the other two. */
enum { SIO_SPREADSHEET_1970 = 25569, SIO_LEAST_LIKELY_DAY = 30000, SIO_GREATEST_LIKELY_DAY = 60000 };

enum { SIO_NUMBERS_IN_SURVEY = 1000, SIO_YEARS_SURELY_PAST = 26, SIO_SECONDS_IN_YEAR = 31556952 };

static const char *sio_ask(SioSpelling *spelling, const char *question)
{
    spelling->needs_option = true;
    return question;
}

/* Columns. With more than there is room for, the last ones share a place. */

static SioTimeColumn *sio_time_column(SioSpelling *spelling)
{
    uint64_t id = sio_checksum(spelling->place, spelling->key.start, (size_t)spelling->key.length);
    SioTimeColumn *column = spelling->columns;
    while (column->is_used && column->id != id && column + 1 < spelling->columns + SIO_TIME_COLUMNS)
        column++;
    column->id = id;
    column->is_used = true;
    return column;
}

static const SioTimeColumn *sio_surveyed_column(SioSpelling *spelling)
{
    SioTimeColumn *column = sio_time_column(spelling);
    if (SIO_HAS(SPELLINGS) && spelling->survey && !column->is_surveyed) {
        column->is_surveyed = true;
        spelling->survey(spelling, spelling->source);
    }
    return column;
}

/* The last date that the current column held; or 0. */
static int64_t *sio_last_date(SioSpelling *spelling)
{
    return &spelling->last_times[sio_last_minute(spelling) - spelling->minutes];
}

static inline bool sio_has_zone(const SioSpelling *spelling)
{
    return SIO_HAS(SPELLINGS) && (spelling->zone.rules || spelling->zone.offsets[0]);
}

static int64_t sio_localise(SioSpelling *spelling, int64_t local)
{
    if (!spelling->zone.rules)
        return sio_saturating_add(local, spelling->zone.offsets[0] * -SIO_SECOND);
    return sio_from_local(&spelling->zone, &sio_time_column(spelling)->history, local);
}

/* For a time that needs no zone. It gives NULL, as a reader does when all is well. */
static const char *sio_finish_absolute(SioSpelling *spelling, int64_t time)
{
    if (SIO_IF(SPELLINGS, spelling->zone.rules))
        sio_note_absolute(&spelling->zone, &sio_time_column(spelling)->history, time);
    return NULL;
}

static const char *sio_finish_date(SioSpelling *spelling, const SioDate *date, int64_t *time)
{
    if (!sio_date_to_time(date, time))
        return "there is no such time between the years 1678 and 2261";
    *sio_last_date(spelling) = *time;
    if (date->has_offset)
        return sio_finish_absolute(spelling, *time);
    if (sio_has_zone(spelling))
        *time = sio_localise(spelling, *time);
    return NULL;
}

/* Numbers */

/* Outside 2000 to 2040, a number needs a closer look unless its unit is given. */
SIO_API void sio_spelling_set_unit(SioSpelling *spelling, int64_t unit)
{
    spelling->epochs = (SioEpochs){0};
    if (unit && spelling->has_given_unit)
        spelling->epochs = (SioEpochs){unit, INT64_MIN / unit, INT64_MAX / unit};
    else if (unit)
        spelling->epochs = (SioEpochs){unit, SIO_YEAR_2000 / unit, (SIO_YEAR_2041 - 1) / unit};
    if (unit == SIO_SECOND && !spelling->has_given_unit && !spelling->has_late_epochs)
        spelling->epochs.most = SIO_FIRST_DIGIT_HOUR - 1;
}

/* 20240131, and then perhaps the hour, the minute, the second and the millisecond. */
static bool sio_scan_digit_date(SioSlice text, SioDate *date)
{
    int64_t length = text.length, time;
    *date = SIO_EPOCH_DATE;
    for (int64_t index = 0; index < length; index++)
        if (!sio_is_digit(text.start[index]))
            return false;
    return ((length >= 8 && length <= 14 && length % 2 == 0) || length == 17) &&
           sio_scan_date(sio_slice_literal("%Y%m%d%H%M%S%f", length == 17 ? 14 : length - 2), &text, date) &&
           date->year >= 1970 && sio_date_to_time(date, &time);
}

static const char *sio_read_spreadsheet_day(SioSpelling *spelling, const SioDecimal *number, int64_t *time)
{
    int64_t parts; /* Of a day, in 1e-10, which is 8.64 microseconds. */
    if (!sio_decimal_to_scaled(number, 10, &parts) || parts < 0 || parts > INT64_C(1300000000000000))
        return "the time is out of range";
    *time = sio_div((parts - SIO_SPREADSHEET_1970 * INT64_C(10000000000)) * 864 + 50000, 100000) * SIO_MILLISECOND;
    *time = sio_has_zone(spelling) ? sio_localise(spelling, *time) : *time;
    return NULL;
}

static const char *sio_ask_for_unit(SioSpelling *spelling, const SioDecimal *number)
{
    int64_t days;
    if (*sio_last_date(spelling))
        return "expected a date, as in the rows before";
    if (sio_decimal_to_scaled(number, 0, &days) && days >= SIO_LEAST_LIKELY_DAY && days < SIO_GREATEST_LIKELY_DAY)
        return sio_ask(spelling, "this looks like a spreadsheet's count of days; if it is, set time_unit=spreadsheet, "
                                 "and if not, s, ms, us or ns");
    return sio_ask(spelling, "no unit puts this time between 2000 and 2040; set time_unit= to s, ms, us or ns, or "
                             "time_format= if it is a date");
}

/* A number's size says its unit. It is trusted if that puts it between 2000 and 2040, or is the unit of the one before.
 * A small one is from a clock that was never set, in any unit. */
static const char *sio_read_by_size(SioSpelling *spelling, const SioDecimal *number, int64_t *time)
{
    int64_t last = spelling->has_digit_dates ? 0 : spelling->epochs.unit, unit = SIO_SECOND;
    int scale = 9;
    while (unit > 1 && !sio_decimal_to_scaled(number, scale, time)) {
        unit /= 1000;
        scale -= 3;
    }
    bool fits = sio_decimal_to_scaled(number, scale, time);
    if (fits && last && unit == SIO_SECOND && *time < SIO_YEAR_1973) {
        *time /= SIO_SECOND / last;
        return NULL;
    }
    if (!fits || (unit != last && (*time < SIO_YEAR_2000 || *time >= SIO_YEAR_2041)))
        return sio_ask_for_unit(spelling, number);
    spelling->has_late_epochs |= unit == SIO_SECOND && *time >= SIO_FIRST_DIGIT_HOUR * SIO_SECOND;
    sio_spelling_set_unit(spelling, unit);
    return sio_finish_absolute(spelling, *time);
}

/* One number proves little, so the column decides: by all of a file, or else by the rows so far. */
static const char *sio_read_unknown_number(SioSpelling *spelling, const SioDecimal *number, int64_t *time)
{
    SioDate date;
    SioSlice text = sio_text_between(number->start, number->end);
    if (!sio_scan_digit_date(text, &date))
        return sio_read_by_size(spelling, number, time);
    const SioTimeColumn *column = sio_surveyed_column(spelling);
    if (column->digit_dates + column->other_numbers > 0 ? column->other_numbers > column->digit_dates
                                                        : text.length == 10 && spelling->has_late_epochs)
        return sio_read_by_size(spelling, number, time);
    if (text.length == 10)
        return sio_ask(spelling, "is this a date and an hour, or seconds since 1970? Say so by time_format=%Y%m%d%H or "
                                 "time_unit=s");
    spelling->has_digit_dates = true;
    return sio_finish_date(spelling, &date, time);
}

SIO_API SIO_NOINLINE const char *sio_read_epoch(SioSpelling *spelling, const SioDecimal *number, int64_t *time)
{
    SioEpochs epochs = spelling->epochs;
    int scale = epochs.unit == SIO_SECOND ? 9 : epochs.unit == SIO_MILLISECOND ? 6 : epochs.unit == 1000 ? 3 : 0;
    if (epochs.unit && sio_decimal_to_scaled(number, scale, time) &&
        (spelling->has_given_unit || (*time >= epochs.least * epochs.unit && *time <= epochs.most * epochs.unit)))
        return sio_finish_absolute(spelling, *time);
    if (SIO_HAS(SPELLINGS) && spelling->counts_spreadsheet_days)
        return sio_read_spreadsheet_day(spelling, number, time);
    return spelling->has_given_unit ? "the time is out of range" : sio_read_unknown_number(spelling, number, time);
}

/* Dates */

/* Tries formats, each followed by `|`, until one fits the front of the text. Gives its place from 1, or 0. */
static int sio_scan_any(const char *formats, SioSlice *text, SioDate *date)
{
    int place = 1;
    for (const char *end; (end = strchr(formats, '|')); formats = end + 1, place++)
        if (sio_scan_date(sio_text_between(formats, end), text, date))
            return place;
    return 0;
}

/* What a date's spelling leaves open. */
typedef struct {
    bool has_open_day, has_short_year, has_dashes;
} SioDoubts;

static bool sio_scan_day(SioSlice *text, SioDate *date, SioDoubts *doubts)
{
    sio_scan_any("%a, |%a |", text, date);
    if (sio_scan_any("%F|%Y/%m/%d|%Y.%m.%d|%d.%m.%Y|%d %b %Y|%d-%b-%Y|%d/%b/%Y|%b %d, %Y|%b %d %Y|%Y%m%d|", text, date))
        return true;
    int form = sio_scan_any("%d/%m/%Y|%d-%m-%Y|%d/%m/%y|%d-%m-%y|%d.%m.%y|%d-%b-%y|%d %b %y|%d/%b/%y|", text, date);
    *doubts = (SioDoubts){form <= 4, form > 2, form == 4};
    return form > 0;
}

/* After an offset, the zone's name says no more: `+0200 CEST`, `+0200 (Central European Time)`, `+02:00[Europe/Oslo]`.
 */
static bool sio_is_zone_name(SioSlice text)
{
    text = sio_text_trim(text);
    const char *last = text.length > 1 ? text.start + text.length - 1 : "";
    if (*last && ((*text.start == '(' && *last == ')') || (*text.start == '[' && *last == ']')))
        return true;
    for (int64_t index = 0; index < text.length; index++)
        if (!sio_is_letter(text.start[index]))
            return false;
    return text.length >= 3 || text.length == 0;
}

static const char *sio_scan_usual_date(SioSlice text, SioDate *date, SioDoubts *doubts)
{
    *date = SIO_EPOCH_DATE;
    *doubts = (SioDoubts){0};
    if (!sio_scan_day(&text, date, doubts))
        return "expected a time, such as 2024-01-31T12:00:00Z; for another spelling, set time_format=";
    if (sio_scan_any("T|, | |_|:|,|", &text, date) && sio_scan_any("%T|%H:%M|%H.%M.%S|%H%M%S|", &text, date)) {
        sio_scan_any(" %p|%p|", &text, date);
        if (sio_scan_any(" %z|%z|", &text, date) && sio_is_zone_name(text))
            text.length = 0;
    }
    return text.length > 0 ? "expected a time of day and a zone after the date; for another spelling, set time_format="
                           : NULL;
}

/* From one day to the next it is the day that changes, and that shows at which end it is. */
static void sio_learn_order(SioDateOrder *order, const SioDate *date, SioDoubts doubts)
{
    if (doubts.has_open_day && !order->day)
        order->day = (date->day > 12) - (date->month > 12);
    if (!doubts.has_short_year || order->year)
        return;
    int year = date->year % 100, own = date->day * 10000 + date->month * 100 + year, last = order->short_date;
    if (date->month > 12 || year > 31 || year == 0 || (last && last % 100 == year && last / 10000 != date->day))
        order->year = 1;
    else if (last != own && last / 100 == own / 100)
        order->year = -1;
    order->short_date = own;
}

static bool sio_is_order_open(SioDateOrder order, const SioDate *date, SioDoubts doubts)
{
    return (doubts.has_open_day && !order.day && date->day != date->month) || (doubts.has_short_year && !order.year);
}

/* With all rows on one day, the year is taken to come last only if the other reading is the less likely. */
static bool sio_is_year_likely_last(const SioDate *date, SioDoubts doubts)
{
    int64_t now = sio_read_clock(CLOCK_REALTIME) / SIO_SECOND / SIO_SECONDS_IN_YEAR - 30, year = date->year % 100;
    now = now > SIO_YEARS_SURELY_PAST ? now : SIO_YEARS_SURELY_PAST;
    return year <= now && (date->day > now || (date->day <= year && !doubts.has_dashes));
}

static const char *sio_order_date(SioSpelling *spelling, SioDate *date, SioDoubts doubts)
{
    SioDateOrder *order = &spelling->order;
    sio_learn_order(order, date, doubts);
    if (sio_is_order_open(*order, date, doubts))
        sio_surveyed_column(spelling);
    if (doubts.has_short_year && (order->year ? order->year < 0 : !sio_is_year_likely_last(date, doubts)))
        return sio_ask(spelling, "is the year first, or last? Spell out the whole time by time_format=, such as "
                                 "%y-%m-%d%20%H:%M or %d/%m/%y");
    if (doubts.has_open_day && !order->day && date->day != date->month)
        return sio_ask(spelling, "is the day first, or the month? Spell out the whole time by time_format=, such as "
                                 "%d/%m/%Y%20%H:%M or %m/%d/%y");
    if (doubts.has_short_year && !order->year && spelling->path && !spelling->has_noted_year) {
        sio_log(spelling->node,
                "%s: note: its dates are taken to end with the year; if they start with it, set time_format=",
                spelling->path);
        spelling->has_noted_year = true;
    }
    if (doubts.has_open_day && order->day < 0) {
        int day = date->month;
        date->month = date->day;
        date->day = day;
    }
    return doubts.has_open_day && date->month > 12 ? "its day and month are not in the order that other rows have shown"
                                                   : NULL;
}

SIO_API bool sio_spelling_learn(SioSpelling *spelling, SioSlice cell)
{
    SioTimeColumn *column = sio_time_column(spelling);
    SioDecimal number;
    SioDate date;
    SioDoubts doubts;
    const char *end = cell.start + cell.length;
    if (sio_scan_decimal(cell.start, end, '.', &number) && number.end == end) {
        *(sio_scan_digit_date(cell, &date) ? &column->digit_dates : &column->other_numbers) += cell.length >= 8;
        return column->digit_dates + column->other_numbers < SIO_NUMBERS_IN_SURVEY;
    }
    if (sio_scan_usual_date(cell, &date, &doubts))
        return true;
    sio_learn_order(&spelling->order, &date, doubts);
    return !(doubts.has_open_day || doubts.has_short_year) || (doubts.has_open_day && !spelling->order.day) ||
           (doubts.has_short_year && !spelling->order.year);
}

/* The standard spelling */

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

/* Z, +02:00, +0200 or nothing, after the time of day. `sio_scan_date` reads the other spellings, at several times the
 * cost. */
static bool sio_read_offset(SioSlice text, SioDate *date)
{
    const char *start = text.start;
    date->has_offset = text.length > 0;
    if (text.length <= 1)
        return text.length == 0 || *start == 'Z';
    if ((text.length != 5 && (text.length != 6 || start[3] != ':')) || (*start != '+' && *start != '-'))
        return false;
    const char *last = start + text.length - 2;
    int hours = (start[1] - '0') * 10 + start[2] - '0', minutes = (last[0] - '0') * 10 + last[1] - '0';
    date->offset = (hours * 3600 + minutes * 60) * (*start == '-' ? -1 : 1);
    return sio_is_digit(start[1]) && sio_is_digit(start[2]) && sio_is_digit(last[0]) && sio_is_digit(last[1]) &&
           hours < 24 && minutes < 60;
}

/* The rules of a zone go by the times before, so none may pass unseen. */
static void sio_remember(SioSpelling *spelling, const SioDate *date, SioSlice text, int64_t time)
{
    if (SIO_HAS(SPEED) && !spelling->zone.rules)
        sio_date_remember(sio_last_minute(spelling), date, text, time);
}

static SIO_NOINLINE bool sio_read_standard_time(SioSpelling *spelling, SioSlice text, int64_t *time)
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
    int64_t in_day = ((hour * 60 + minute) * 60 + second) * SIO_SECOND;
    SioDate date = {.seconds = sio_slice_literal(start + index - 2, 2),
                    .fraction = sio_slice_literal(start + index + 1, 0)};
    if (index + 1 < text.length && start[index] == '.' && sio_is_digit(start[index + 1]))
        for (int place = (int)SIO_SECOND; ++index < text.length && sio_is_digit(start[index]);
             date.fraction.length += place > 0)
            in_day += (int64_t)(start[index] - '0') * (place /= 10);
    if (!sio_read_offset(sio_text_between(start + index, start + text.length), &date) ||
        __builtin_add_overflow(spelling->midnight, in_day - date.offset * SIO_SECOND, time))
        return false;
    if (date.has_offset)
        sio_finish_absolute(spelling, *time);
    else if (sio_has_zone(spelling))
        *time = sio_localise(spelling, *time);
    /* Where rows are minutes apart, remembering would only cost time. */
    int64_t *last = sio_last_date(spelling);
    if ((uint64_t)*time - (uint64_t)*last + 20 * SIO_SECOND < 40 * SIO_SECOND)
        sio_remember(spelling, &date, text, *time);
    *last = *time;
    return true;
}

SIO_API bool sio_read_plain_time(SioSpelling *spelling, SioSlice text, int64_t *time)
{
    return (SIO_HAS(SPEED) && sio_minute_recall(sio_last_minute(spelling), text, time)) ||
           (!spelling->time_format && sio_read_standard_time(spelling, text, time));
}

static const char *sio_finish_text(SioSpelling *spelling, const SioDate *date, SioSlice text, int64_t *time)
{
    const char *problem = sio_finish_date(spelling, date, time);
    if (!problem)
        sio_remember(spelling, date, text, *time);
    return problem;
}

SIO_API SIO_NOINLINE const char *sio_read_time(SioSpelling *spelling, SioSlice text, int64_t *time)
{
    if (sio_read_plain_time(spelling, text, time))
        return NULL;
    SioDate date = SIO_EPOCH_DATE;
    SioSlice rest = text;
    if (SIO_IF(SPELLINGS, spelling->time_format) && sio_scan_date(sio_text_of(spelling->time_format), &rest, &date) &&
        rest.length == 0)
        return sio_finish_text(spelling, &date, text, time);
    if (spelling->time_format && sio_read_standard_time(spelling, text, time))
        return NULL;
    if (spelling->time_format && !spelling->has_given_unit)
        return "expected a time as time_format= describes";
    SioDecimal number;
    const char *end = text.start + text.length;
    if (sio_scan_decimal(text.start, end, '.', &number) && number.end == end)
        return sio_read_epoch(spelling, &number, time);
    SioDoubts doubts;
    const char *problem = sio_scan_usual_date(text, &date, &doubts);
    if (!problem && (doubts.has_open_day || doubts.has_short_year))
        problem = sio_order_date(spelling, &date, doubts);
    return problem ? problem : sio_finish_text(spelling, &date, text, time);
}
