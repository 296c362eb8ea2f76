#include "runtime/core/calendar.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"

enum { SIO_BILLION = 1000000000, SIO_DAYS_BEFORE_EPOCH = 719468 };

static const char sio_month_names[] =
    "January February March April May June July August September October November December ";
static const char sio_day_names[] = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday "; /* From 1970. */

/* Years are counted from March, so that the leap day comes last. */
SIO_API SIO_NOINLINE int sio_days_from_civil(int year, int month, int day)
{
    year -= month <= 2;
    int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - SIO_DAYS_BEFORE_EPOCH;
}

/* The inverse, through centuries of 146,097 quarter days and years of 1,461. */
SIO_FUSED SioDate sio_split_time(int64_t time, int offset)
{
    uint64_t seconds =
        (uint64_t)(sio_div(time, SIO_BILLION) + offset + (int64_t)SIO_DAYS_BEFORE_EPOCH * SIO_DAY_SECONDS);
    uint32_t quarters = 4 * (uint32_t)(seconds / SIO_DAY_SECONDS) + 3, in_day = (uint32_t)(seconds % SIO_DAY_SECONDS);
    uint32_t in_century = quarters % 146097 | 3, year = quarters / 146097 * 100 + in_century / 1461;
    uint32_t from_march = in_century % 1461 / 4, month = (5 * from_march + 2) / 153;
    return (SioDate){.year = (int)(year + (month >= 10)),
                     .month = (int)(month >= 10 ? month - 9 : month + 3),
                     .day = (int)(from_march - (153 * month + 2) / 5 + 1),
                     .hour = (int)(in_day / 3600),
                     .minute = (int)(in_day / 60 % 60),
                     .second = (int)(in_day % 60),
                     .nanosecond = (int)sio_mod(time, SIO_BILLION),
                     .offset = offset};
}

SIO_API SIO_NOINLINE SioDate sio_date_at(int64_t time, int offset)
{
    return sio_split_time(time, offset);
}

SIO_API bool sio_date_to_time(const SioDate *date, int64_t *time)
{
    int last_hour = date->half_day ? 12 : date->minute || date->second || date->nanosecond ? 23 : 24;
    if (date->month < 1 || date->month > 12 || date->day < 1 || date->hour > last_hour || date->minute > 59 ||
        date->second > 60)
        return false;
    int days = date->day_of_year ? sio_days_from_civil(date->year, 1, date->day_of_year)
                                 : sio_days_from_civil(date->year, date->month, date->day);
    if ((date->day > 28 || date->day_of_year) &&
        days >= sio_days_from_civil(date->year, date->day_of_year ? 13 : date->month + 1, 1))
        return false;
    int hour = date->half_day ? date->hour % 12 + 12 * (date->half_day - 1) : date->hour;
    int64_t seconds = (int64_t)days * SIO_DAY_SECONDS + (hour * 3600 + date->minute * 60 + date->second - date->offset);
    bool borrows = seconds < 0; /* Otherwise the earliest times would overflow. */
    return !__builtin_mul_overflow(seconds + borrows, (int64_t)SIO_BILLION, time) &&
           !__builtin_add_overflow(*time, (int64_t)date->nanosecond - (borrows ? SIO_BILLION : 0), time);
}

static void sio_advance(SioSlice *text, int64_t count)
{
    text->start += count;
    text->length -= count;
}

static SIO_NOINLINE bool sio_take_byte(SioSlice *text, char byte)
{
    if (text->length == 0 || sio_to_lower(*text->start) != sio_to_lower(byte))
        return false;
    sio_advance(text, 1);
    return true;
}

static SIO_NOINLINE bool sio_take_number(SioSlice *text, int fewest, int most, int *value)
{
    int count = 0;
    for (*value = 0; count < most && count < text->length && sio_is_digit(text->start[count]); count++)
        *value = *value * 10 + (text->start[count] - '0');
    if (count == 0 || count < fewest)
        return false;
    sio_advance(text, count);
    return true;
}

static bool sio_take_fraction(SioSlice *text, SioDate *date)
{
    const char *start = text->start;
    if (!sio_take_number(text, 1, 9, &date->nanosecond))
        return false;
    date->fraction = sio_text_between(start, text->start);
    for (int64_t count = date->fraction.length; count < 9; count++)
        date->nanosecond *= 10;
    for (int beyond; sio_take_number(text, 1, 9, &beyond);)
        continue;
    return true;
}

static SioSlice sio_name_at(const char *names, int place, bool is_short)
{
    for (; place > 0; place--)
        names = strchr(names, ' ') + 1;
    return sio_slice_literal(names, is_short ? 3 : strchr(names, ' ') - names);
}

/* Takes a name, or its first three letters or more, and gives its place from 1; or 0. */
static SIO_COLD int sio_take_name(SioSlice *text, const char *names)
{
    for (int place = 1; *names; place++, names = strchr(names, ' ') + 1) {
        SioSlice rest = *text;
        int same = 0;
        while (names[same] != ' ' && sio_take_byte(&rest, names[same]))
            same++;
        if (same >= 3 || names[same] == ' ') {
            *text = rest;
            return place;
        }
    }
    return 0;
}

/* As in CEST+0200. With fewer digits, as in CET-1, the sign may be the reverse. */
static SIO_COLD void sio_pass_zone_name(SioSlice *text)
{
    int64_t size = 0;
    while (size < text->length && sio_is_letter(text->start[size]))
        size++;
    if (size >= 3 && text->length - size >= (int64_t)strlen("+0200") &&
        (text->start[size] == '+' || text->start[size] == '-'))
        sio_advance(text, size);
}

static SIO_COLD bool sio_take_offset(SioSlice *text, SioDate *date)
{
    date->has_offset = true;
    sio_pass_zone_name(text);
    bool is_named = sio_take_name(text, "Z UTC GMT "), is_behind = sio_take_byte(text, '-');
    if (!is_behind && !sio_take_byte(text, '+'))
        return is_named;
    int hours, minutes = 0;
    if (!sio_take_number(text, 1, 2, &hours))
        return false;
    bool has_colon = sio_take_byte(text, ':'), has_minutes = sio_take_number(text, 2, 2, &minutes);
    date->offset = (hours * 3600 + minutes * 60) * (is_behind ? -1 : 1);
    return hours < 24 && minutes < 60 && (has_minutes || !has_colon);
}

static bool sio_take_epoch(SioSlice *text, SioDate *date)
{
    SioDecimal seconds;
    int64_t time;
    if (text->length == 0 || !sio_scan_decimal(text->start, text->start + text->length, '.', &seconds) ||
        !sio_decimal_to_scaled(&seconds, 9, &time))
        return false;
    sio_advance(text, seconds.end - text->start);
    *date = sio_date_at(time, 0);
    date->has_offset = true;
    return true;
}

/* Seconds take their decimals with them, unless the format goes on to spell those out. */
static bool sio_take_seconds(SioSlice *text, char following, SioDate *date)
{
    const char *start = text->start;
    if (!sio_take_number(text, 1, 2, &date->second))
        return false;
    date->seconds = sio_text_between(start, text->start);
    SioSlice rest = *text;
    if (rest.length > 0 && *rest.start != following && (sio_take_byte(&rest, '.') || sio_take_byte(&rest, ',')) &&
        sio_take_fraction(&rest, date))
        *text = rest;
    return true;
}

static SIO_COLD bool sio_take_field(SioSlice *text, char letter, char following, SioDate *date)
{
    switch (letter) {
    case 'Y':
        return sio_take_number(text, 4, 4, &date->year);
    case 'y':
        return sio_take_number(text, 2, 2, &date->year) && (date->year += date->year < 69 ? 2000 : 1900);
    case 'm':
        return sio_take_number(text, 1, 2, &date->month);
    case 'e':
        sio_take_byte(text, ' ');
        return sio_take_number(text, 1, 2, &date->day);
    case 'd':
        return sio_take_number(text, 1, 2, &date->day);
    case 'j':
        return sio_take_number(text, 1, 3, &date->day_of_year) && date->day_of_year > 0;
    case 'H':
    case 'I':
        return sio_take_number(text, 1, 2, &date->hour);
    case 'M':
        return sio_take_number(text, 1, 2, &date->minute);
    case 'S':
        return sio_take_seconds(text, following, date);
    case 'f':
        return sio_take_fraction(text, date);
    case 'p':
        return (date->half_day = sio_take_name(text, "AM PM ")) > 0;
    case 'b':
    case 'B':
        return (date->month = sio_take_name(text, sio_month_names)) > 0;
    case 'a':
    case 'A':
        return sio_take_name(text, sio_day_names) > 0;
    case 's':
        return sio_take_epoch(text, date);
    case 'z':
    case 'Z':
        return sio_take_offset(text, date);
    case 'F':
        return sio_scan_date(sio_text_of("%Y-%m-%d"), text, date);
    case 'T':
        return sio_scan_date(sio_text_of("%H:%M:"), text, date) && sio_take_seconds(text, following, date);
    default:
        return sio_take_byte(text, '%') && (letter == '%' || sio_take_byte(text, letter));
    }
}

SIO_API SIO_COLD bool sio_scan_date(SioSlice format, SioSlice *text, SioDate *date)
{
    SioSlice rest = *text;
    SioDate found = *date;
    for (int64_t index = 0; index < format.length; index++) {
        if (format.start[index] != '%' || index + 1 == format.length) {
            if (!sio_take_byte(&rest, format.start[index]))
                return false;
            continue;
        }
        char letter = format.start[++index];
        if (letter == 'Z' && format.length - index > 2 && memcmp(format.start + index + 1, "%z", 2) == 0)
            continue; /* The offset takes the name before it. */
        if (!sio_take_field(&rest, letter, (char)(index + 1 < format.length ? format.start[index + 1] : 0), &found))
            return false;
    }
    *text = rest;
    *date = found;
    return true;
}

typedef struct SioParsedTime {
    char format[SIO_MINUTE_TEXT];
    int64_t format_length;
    SioMinute minute;
} SioParsedTime;

SIO_API bool sio_time_parse(SioInstance *instance, SioSlice format, SioSlice text, int64_t *result)
{
    if (SIO_UNLIKELY(!instance->parsed_time))
        instance->parsed_time = sio_allocate_lasting(instance, sizeof(SioParsedTime));
    SioParsedTime *last = instance->parsed_time;
    if (sio_text_equal(format, sio_slice_literal(last->format, last->format_length)) &&
        sio_minute_recall(&last->minute, text, result))
        return true;
    SioDate date = SIO_EPOCH_DATE;
    SioSlice rest = text;
    if (!sio_scan_date(format, &rest, &date) || rest.length > 0 || !sio_date_to_time(&date, result))
        return false;
    if (format.length > 0 && format.length <= SIO_MINUTE_TEXT) {
        memcpy(last->format, format.start, (size_t)(last->format_length = format.length));
        sio_date_remember(&last->minute, &date, text, *result);
    }
    return true;
}

SIO_API void sio_date_remember(SioMinute *minute, const SioDate *date, SioSlice text, int64_t time)
{
    sio_minute_remember(minute, text, date->hour < 24 ? date->seconds : (SioSlice){0}, date->fraction, time);
}

/* With the Z after it. */
static inline char *sio_print_fraction(char *out, uint32_t nanoseconds)
{
    *out = (char)('0' + nanoseconds / 100000000);
    sio_store_word(out + 1, sio_split_digits(nanoseconds % 100000000) | SIO_EACH_BYTE('0'));
    out += 3 + 3 * (nanoseconds % 1000000 != 0) + 3 * (nanoseconds % 1000 != 0);
    *out = 'Z';
    return out + 1;
}

/* For numbers under 100, whose digits it works out side by side in one word. */
static char *sio_print_three(char *out, int first, int second, int third, unsigned char separator)
{
    const uint64_t between = UINT64_C(0x0000010000010000);
    uint64_t numbers = (uint64_t)first | (uint64_t)second << 24 | (uint64_t)third << 48;
    uint64_t tens = (numbers * 103 >> 10) & UINT64_C(0x000F00000F00000F);
    sio_store_word(out, (tens | (numbers - 10 * tens) << 8) ^ SIO_EACH_BYTE('0') ^ between * (separator ^ '0'));
    return out + 8;
}

static char *sio_print_pair(char *out, int number)
{
    out[0] = (char)('0' + (unsigned)number / 10);
    out[1] = (char)('0' + (unsigned)number % 10);
    return out + 2;
}

static inline char *sio_print_day(char *out, const SioDate *date)
{
    return sio_print_three(sio_print_pair(out, date->year / 100), date->year % 100, date->month, date->day, '-');
}

/* Up to its decimal point. */
static SIO_NOINLINE char *sio_print_second(char *out, int64_t time)
{
    SioDate date = sio_split_time(time, 0);
    out = sio_print_day(out, &date);
    *out++ = 'T';
    out = sio_print_three(out, date.hour, date.minute, date.second, ':');
    *out++ = '.';
    return out;
}

SIO_API char *sio_print_time(char *out, int64_t time)
{
    return sio_print_fraction(sio_print_second(out, time), (uint32_t)sio_mod(time, SIO_BILLION));
}

SIO_API char *sio_print_next_time(char *out, int64_t time, SioPrintedSecond *last)
{
    int64_t second = sio_div(time, SIO_BILLION);
    if (SIO_UNLIKELY(second != last->second || !*last->text)) {
        last->second = second;
        sio_print_second(last->text, time);
    }
    return sio_print_fraction(mempcpy(out, last->text, sizeof last->text),
                              (uint32_t)((uint64_t)time - (uint64_t)second * SIO_BILLION));
}

static const char sio_duration_units[] = "d h min s ms us ns ";
static const int64_t sio_unit_lengths[] = {86400000000000, 3600000000000, 60000000000, SIO_BILLION, 1000000, 1000, 1};

static char *sio_print_name(char *out, SioSlice name)
{
    return mempcpy(out, name.start, (size_t)name.length);
}

/* Only the local mean times of old have seconds in their offsets. */
static char *sio_print_offset(char *out, int offset, const char *separator)
{
    uint32_t size = (uint32_t)(offset < 0 ? -offset : offset);
    *out++ = offset < 0 ? '-' : '+';
    out = sio_print_digits(stpcpy(sio_print_digits(out, size / 3600, 2), separator), size / 60 % 60, 2);
    return size % 60 ? sio_print_digits(stpcpy(out, separator), size % 60, 2) : out;
}

/* A letter that means nothing stays as it was written. */
static char *sio_print_field(char *out, char letter, int64_t time, const SioDate *date)
{
    switch (letter) {
    case 'Y':
        return sio_print_pair(sio_print_pair(out, date->year / 100), date->year % 100);
    case 'y':
        return sio_print_pair(out, date->year % 100);
    case 'm':
        return sio_print_pair(out, date->month);
    case 'd':
        return sio_print_pair(out, date->day);
    case 'H':
        return sio_print_pair(out, date->hour);
    case 'I':
        return sio_print_pair(out, (date->hour + 11) % 12 + 1);
    case 'M':
        return sio_print_pair(out, date->minute);
    case 'S':
        return sio_print_pair(out, date->second);
    case 'j':
        return sio_print_digits(
            out,
            (uint64_t)(sio_days_from_civil(date->year, date->month, date->day) - sio_days_from_civil(date->year, 1, 0)),
            3);
    case 'e':
        *out = ' ';
        return sio_print_int(out + (date->day < 10), date->day);
    case 'f':
        return sio_print_digits(out, (uint64_t)date->nanosecond / 1000, 6);
    case 'p':
        return stpcpy(out, date->hour < 12 ? "AM" : "PM");
    case 'b':
    case 'B':
        return sio_print_name(out, sio_name_at(sio_month_names, date->month - 1, letter == 'b'));
    case 'a':
    case 'A':
        return sio_print_name(out, sio_name_at(sio_day_names,
                                               (int)sio_mod(sio_days_from_civil(date->year, date->month, date->day), 7),
                                               letter == 'a'));
    case 's':
        return sio_print_int(out, sio_div(time, SIO_BILLION));
    case 'z':
        return sio_print_offset(out, date->offset, "");
    case 'Z':
        out = stpcpy(out, "UTC");
        return date->offset ? sio_print_offset(out, date->offset, ":") : out;
    case 'F':
        return sio_print_day(out, date);
    case 'T':
        return sio_print_three(out, date->hour, date->minute, date->second, ':');
    default:
        out[0] = '%';
        out[1] = letter;
        return out + 1 + (letter != '%');
    }
}

static SIO_NOINLINE SioSlice sio_format_afresh(SioInstance *instance, SioSlice format, int64_t time, int offset)
{
    SioDate date = sio_split_time(time, offset);
    SioSlice text = {0};
    char piece[4 * SIO_TIME_SIZE];
    for (int64_t index = 0; index < format.length;) {
        char *out = piece;
        for (; index < format.length && out + SIO_TIME_SIZE <= piece + sizeof piece; index++) {
            if (format.start[index] == '%' && index + 1 < format.length)
                out = sio_print_field(out, format.start[++index], time, &date);
            else
                *out++ = format.start[index];
        }
        SioSlice more = sio_slice_from_bytes(instance, piece, (size_t)(out - piece));
        text = text.length ? sio_slice_append(instance, text, more, sio_byte_items()) : more;
    }
    return text;
}

/* A format's last result, which holds for all the times from `first` to `last`. */
typedef struct SioFormattedTime {
    char format[SIO_MINUTE_TEXT], text[SIO_MINUTE_TEXT];
    int64_t format_length, length, first, last;
    int offset;
} SioFormattedTime;

enum { SIO_FORMATTED_TIMES = 4 };

/* In nanoseconds: the shortest unit of time that a format shows. */
static int64_t sio_format_resolution(SioSlice format)
{
    int64_t least = SIO_DAY_SECONDS * SIO_SECOND;
    for (int64_t index = 0; index + 1 < format.length; index++) {
        if (format.start[index] != '%')
            continue;
        char letter = format.start[++index];
        least = sio_int_least(least, letter == 'f'            ? 1
                                     : strchr("STs", letter)  ? SIO_SECOND
                                     : strchr("HIMp", letter) ? 60 * SIO_SECOND
                                                              : least);
    }
    return least;
}

static void sio_remember_format(SioFormattedTime *known, SioSlice format, int64_t time, int offset, SioSlice text)
{
    int64_t unit = sio_format_resolution(format),
            within = (sio_mod(time, unit) + sio_mod(offset * SIO_SECOND, unit)) % unit;
    known->first = sio_saturating_add(time, -within);
    known->last = sio_saturating_add(time, unit - 1 - within);
    known->offset = offset;
    memcpy(known->format, format.start, (size_t)(known->format_length = format.length));
    memcpy(known->text, text.start, (size_t)(known->length = text.length));
}

/* Rows in a run mostly have the same day or minute. Each format has one of a few places for its last result. */
SIO_API SioSlice sio_time_format_at(SioInstance *instance, SioSlice format, int64_t time, int offset)
{
    if (format.length == 0 || format.length > SIO_MINUTE_TEXT)
        return sio_format_afresh(instance, format, time, offset);
    if (SIO_UNLIKELY(!instance->formatted_times))
        instance->formatted_times = sio_allocate_lasting(instance, SIO_FORMATTED_TIMES * sizeof(SioFormattedTime));
    size_t place = (size_t)format.length + (unsigned char)format.start[format.length - 1] / 2;
    SioFormattedTime *known = &instance->formatted_times[place % SIO_FORMATTED_TIMES];
    if (time >= known->first && time <= known->last && offset == known->offset &&
        sio_text_equal(format, sio_slice_literal(known->format, known->format_length)))
        return sio_slice_from_bytes(instance, known->text, (size_t)known->length);
    SioSlice text = sio_format_afresh(instance, format, time, offset);
    if (text.start && text.length <= SIO_MINUTE_TEXT)
        sio_remember_format(known, format, time, offset, text);
    return text;
}

SIO_API SioSlice sio_time_format(SioInstance *instance, SioSlice format, int64_t time)
{
    return sio_time_format_at(instance, format, time, 0);
}

SIO_API char *sio_print_duration(char *out, int64_t nanoseconds)
{
    int unit = 0;
    while (nanoseconds % sio_unit_lengths[unit] != 0)
        unit++;
    return sio_print_name(sio_print_int(out, nanoseconds / sio_unit_lengths[unit]),
                          sio_name_at(sio_duration_units, unit, false));
}

SIO_API SIO_COLD bool sio_parse_duration(SioSlice text, int64_t *nanoseconds)
{
    SioDecimal number;
    double count;
    const char *end = text.start + text.length;
    if (!sio_scan_decimal(text.start, end, '.', &number) || number.is_negative ||
        !sio_decimal_to_float(&number, &count))
        return false;
    int unit = sio_text_among(sio_text_trim(sio_text_between(number.end, end)), sio_duration_units);
    *nanoseconds = unit < 0 ? 0 : sio_truncate(count * (double)sio_unit_lengths[unit] + 0.5);
    return unit >= 0;
}
