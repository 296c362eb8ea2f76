#include "runtime/posix/zone.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/posix/host.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIO_LARGEST_ZONE = 64 * 1024, SIO_ZONE_HEADER_SIZE = 44, SIO_ZONE_TYPE_SIZE = 6 };
enum { SIO_ZONE_HOUR = 3600, SIO_MEAN_YEAR = 31556952, SIO_THURSDAY = 4 };

/* The places of the counts in a header. */
enum { SIO_UTC_FLAGS = 20, SIO_STANDARD_FLAGS = 24, SIO_LEAPS = 28, SIO_CHANGES = 32, SIO_TYPES = 36, SIO_NAMES = 40 };

/* A change of the clocks that comes each year: on a day of a month, or on the first such weekday from then. */
typedef struct {
    int month, day;
    int weekday; /* From Sunday; or -1. */
    int time;    /* Seconds after midnight, by the clocks before it. */
    int offset;  /* That of those clocks. */
} SioYearlyChange;

struct SioZoneRules {
    const char *times, *choices, *types; /* Each change has a time, and a choice among the types. */
    int change_count, time_size;
    bool has_rule, has_summer; /* For after the last change. */
    SioYearlyChange spring, autumn;
    char bytes[SIO_LARGEST_ZONE + 1];
};

static int64_t sio_big_endian(const char *bytes, int size)
{
    uint64_t value = *bytes & 0x80 ? UINT64_MAX : 0;
    while (size-- > 0)
        value = value << 8 | (unsigned char)*bytes++;
    return (int64_t)value;
}

/* The table */

static int sio_zone_count(const char *header, int place)
{
    uint32_t count = (uint32_t)sio_big_endian(header + place, 4);
    return count < SIO_LARGEST_ZONE ? (int)count : SIO_LARGEST_ZONE;
}

static int sio_type_offset(const SioZoneRules *rules, size_t type)
{
    return (int)sio_big_endian(rules->types + type * SIO_ZONE_TYPE_SIZE, 4);
}

/* Returns the end of the table, or NULL if it is damaged. */
static const char *sio_take_table(SioZoneRules *rules, const char *header, const char *end, int time_size)
{
    if (end - header < SIO_ZONE_HEADER_SIZE || memcmp(header, "TZif", 4) != 0)
        return NULL;
    int changes = sio_zone_count(header, SIO_CHANGES), types = sio_zone_count(header, SIO_TYPES);
    int size = SIO_ZONE_HEADER_SIZE + changes * (time_size + 1) + types * SIO_ZONE_TYPE_SIZE +
               sio_zone_count(header, SIO_NAMES) + sio_zone_count(header, SIO_LEAPS) * (time_size + 4) +
               sio_zone_count(header, SIO_STANDARD_FLAGS) + sio_zone_count(header, SIO_UTC_FLAGS);
    if (types == 0 || size > end - header)
        return NULL;
    rules->change_count = changes;
    rules->time_size = time_size;
    rules->times = header + SIO_ZONE_HEADER_SIZE;
    rules->choices = rules->times + (ptrdiff_t)changes * time_size;
    rules->types = rules->choices + changes;
    for (const char *choice = rules->choices; choice < rules->types; choice++)
        if ((unsigned char)*choice >= types)
            return NULL;
    return header + size;
}

/* The rule, such as CET-1CEST,M3.5.0,M10.5.0/3 */

static bool sio_rule_takes(const char **next, char character)
{
    bool is_there = **next == character;
    *next += is_there;
    return is_there;
}

static int sio_rule_number(const char **next)
{
    int value = 0;
    while (sio_is_digit(**next) && value < 100)
        value = value * 10 + (*(*next)++ - '0');
    return value;
}

static int sio_rule_seconds(const char **next)
{
    int sign = !sio_rule_takes(next, '+') && sio_rule_takes(next, '-') ? -1 : 1, unit = SIO_ZONE_HOUR, seconds = 0;
    do {
        seconds += sio_rule_number(next) * unit;
        unit /= 60;
    } while (sio_rule_takes(next, ':'));
    return sign * seconds;
}

/* A name, and how far behind UTC it is. `usual` is how far ahead, if it does not say. */
static int sio_rule_offset(const char **next, int usual)
{
    const char *ends = sio_rule_takes(next, '<') ? ">" : "+-0123456789,\n";
    *next += strcspn(*next, ends);
    sio_rule_takes(next, '>');
    return **next == ',' ? usual : -sio_rule_seconds(next);
}

/* Mm.w.d has a week from 1, where 5 is the last. Jn never counts a leap day. A bare n does, and starts from 0. */
static bool sio_rule_change(const char **next, SioYearlyChange *change)
{
    bool has_comma = sio_rule_takes(next, ','), is_julian = sio_rule_takes(next, 'J');
    change->weekday = -1;
    if (sio_rule_takes(next, 'M')) {
        int month = sio_rule_number(next), week = sio_rule_takes(next, '.') ? sio_rule_number(next) : 0;
        if (month < 1 || month > 12 || week < 1 || week > 5 || !sio_rule_takes(next, '.'))
            return false;
        change->month = month + (week == 5);
        change->day = week == 5 ? -6 : 7 * week - 6;
        change->weekday = sio_rule_number(next);
    } else {
        int day = sio_rule_number(next);
        change->month = is_julian && day > 59 ? 3 : 1;
        change->day = !is_julian ? day + 1 : day > 59 ? day - 59 : day;
    }
    change->time = sio_rule_takes(next, '/') ? sio_rule_seconds(next) : 2 * SIO_ZONE_HOUR;
    return has_comma && change->weekday < 7;
}

static bool sio_take_rule(SioZoneRules *rules, const char *next)
{
    if (!sio_rule_takes(&next, '\n'))
        return false;
    rules->has_rule = *next != '\n';
    rules->spring.offset = sio_rule_offset(&next, 0);
    rules->has_summer = *next != '\n';
    rules->autumn.offset = sio_rule_offset(&next, rules->spring.offset + SIO_ZONE_HOUR);
    return !rules->has_summer ||
           (sio_rule_change(&next, &rules->spring) && sio_rule_change(&next, &rules->autumn) && *next == '\n');
}

SIO_API const char *sio_zone_folder(void)
{
    const char *folder = getenv("TZDIR");
    return folder ? folder : "/usr/share/zoneinfo";
}

/* After version 1, the table is given again with wider times, and then comes the rule. */
SIO_API SioZoneRules *sio_zone_load(const char *name)
{
    SioZoneRules *rules = sio_allocate_zeroed(sizeof *rules);
    char path[512];
    snprintf(path, sizeof path, "%s/%s", sio_zone_folder(), name);
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    ssize_t size = descriptor < 0 ? -1 : read(descriptor, rules->bytes, SIO_LARGEST_ZONE);
    if (descriptor >= 0)
        close(descriptor);
    const char *end = rules->bytes + (size > 0 ? size : 0), *next = sio_take_table(rules, rules->bytes, end, 4);
    if (next && (!rules->bytes[4] || ((next = sio_take_table(rules, next, end, 8)) && sio_take_rule(rules, next))))
        return rules;
    free(rules);
    return NULL;
}

/* Looking up */

static int64_t sio_change_in(const SioYearlyChange *change, int year)
{
    int days = sio_days_from_civil(year, change->month, change->day);
    if (change->weekday >= 0)
        days += (int)sio_mod(change->weekday - SIO_THURSDAY - days, 7);
    return (int64_t)days * SIO_DAY_SECONDS + change->time - change->offset;
}

/* The next change says what the clocks are before it. Where summer ends as the next begins, it never does. */
static int sio_offset_by_rule(const SioZoneRules *rules, int64_t seconds, int64_t *soonest)
{
    int near = 1970 + (int)(seconds / SIO_MEAN_YEAR), offset = rules->spring.offset;
    *soonest = INT64_MAX;
    for (int turn = 0; rules->has_summer && turn < 8; turn++) {
        const SioYearlyChange *change = turn % 2 ? &rules->autumn : &rules->spring;
        int64_t time = sio_change_in(change, near - 1 + turn / 2);
        if (time > seconds && time < *soonest) {
            *soonest = time;
            offset = change->offset;
        }
    }
    return offset;
}

static int64_t sio_change_time(const SioZoneRules *rules, int index)
{
    return sio_big_endian(rules->times + (ptrdiff_t)index * rules->time_size, rules->time_size);
}

static int sio_changes_passed(const SioZoneRules *rules, int64_t seconds)
{
    int passed = 0;
    for (int beyond = rules->change_count; passed < beyond;) {
        int middle = (passed + beyond) / 2;
        if (sio_change_time(rules, middle) <= seconds)
            passed = middle + 1;
        else
            beyond = middle;
    }
    return passed;
}

SIO_API int sio_zone_offset(const SioZoneRules *rules, int64_t seconds)
{
    int passed = sio_changes_passed(rules, seconds);
    int64_t next;
    if (passed == rules->change_count && rules->has_rule)
        return sio_offset_by_rule(rules, seconds, &next);
    return sio_type_offset(rules, passed > 0 ? (unsigned char)rules->choices[passed - 1] : 0);
}

SIO_API int64_t sio_zone_next_change(const SioZoneRules *rules, int64_t seconds)
{
    int passed = sio_changes_passed(rules, seconds);
    if (passed < rules->change_count)
        return sio_change_time(rules, passed);
    int64_t next;
    sio_offset_by_rule(rules, seconds, &next);
    return next;
}
