/* What the two hand-written DEBS queries share: a reader that checks every cell, and the ranking of examples/taxi.
 * A query defines Standing, with an integer `key`, before it includes this, and the functions declared below after. */
#pragma once

#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 65536, NAME_SIZE = 32, TIME_SIZE = 19, RING = 1 << 16, TOP = 10, KEPT = 50, MOST_LEADERS = 100 };

typedef struct {
    const char *taxi, *pickup_text, *dropoff_text;
    int64_t dropoff; /* In seconds. */
    double from[2], to[2], fare, tip;
} Trip;

static void take_trip(const Trip *trip);
static bool is_better(const Standing *a, const Standing *b);
static void offer_all(void);
static void print_standing(const Standing *standing);

static void fail(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(1);
}

/* Reading. Each function takes a cell and its separator, and gives NULL if they are wrong or it was given NULL. */

static inline const char *read_digits(const char *p, uint64_t *value)
{
    for (unsigned digit; (digit = (unsigned char)*p - '0') < 10; p++)
        *value = *value * 10 + digit;
    return p;
}

/* With at most 15 digits, one division rounds correctly. */
static inline const char *read_number(const char *p, char separator, double *out)
{
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (!p)
        return NULL;
    bool is_negative = *p == '-';
    uint64_t digits = 0;
    const char *first = p + is_negative, *point = read_digits(first, &digits);
    p = *point == '.' ? read_digits(point + 1, &digits) : point;
    if (point == first || p - first > 15 || *p != separator)
        return NULL;
    if (out)
        *out = (double)(is_negative ? -(int64_t)digits : (int64_t)digits) / tens[p > point ? p - point - 1 : 0];
    return p + 1;
}

static inline const char *read_text(const char *p, const char *end, ptrdiff_t size)
{
    const char *comma = p ? memchr(p, ',', (size_t)(end - p)) : NULL;
    return comma && (!size || comma - p == size) ? comma + 1 : NULL;
}

static inline int two_digits(const char *p)
{
    unsigned high = (unsigned char)p[0] - '0', low = (unsigned char)p[1] - '0';
    return high < 10 && low < 10 ? (int)(high * 10 + low) : -10000;
}

static inline const char *read_time(const char *p, const char *end, int64_t *seconds)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (!p || end - p <= TIME_SIZE || p[4] != '-' || p[7] != '-' || p[10] != ' ' || p[13] != ':' || p[16] != ':' ||
        p[TIME_SIZE] != ',')
        return NULL;
    int year = two_digits(p) * 100 + two_digits(p + 2), month = two_digits(p + 5), day = two_digits(p + 8);
    int hour = two_digits(p + 11), minute = two_digits(p + 14), second = two_digits(p + 17), leap = year % 4 == 0;
    if (year < 1970 || year > 2099 || month < 1 || month > 12 || day < 1 || (hour | minute | second) < 0 ||
        day > before[month] - before[month - 1] + (leap && month == 2) || hour > 23 || minute > 59 || second > 59)
        return NULL;
    int64_t days = (year - 1970) * 365 + (year - 1969) / 4 + before[month - 1] + (leap && month > 2) + day - 1;
    *seconds = ((days * 24 + hour) * 60 + minute) * 60 + second;
    return p + TIME_SIZE + 1;
}

static inline bool read_trip(const char *p, const char *end, Trip *trip)
{
    int64_t pickup;
    p = read_text(read_text(trip->taxi = p, end, NAME_SIZE), end, 0);
    p = read_time(trip->pickup_text = p, end, &pickup);
    p = read_time(trip->dropoff_text = p, end, &trip->dropoff);
    p = read_number(read_number(p, ',', NULL), ',', NULL);
    p = read_number(read_number(p, ',', &trip->from[0]), ',', &trip->from[1]);
    p = read_number(read_number(p, ',', &trip->to[0]), ',', &trip->to[1]);
    p = read_number(read_text(p, end, 0), ',', &trip->fare);
    p = read_number(read_number(read_number(p, ',', NULL), ',', NULL), ',', &trip->tip);
    return read_number(read_number(p, ',', NULL), '\n', NULL);
}

/* Rows that are wrong or late are skipped, and make the status 4. */
static int read_trips(int argc, char **argv)
{
    static char buffer[BLOCK];
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0)
        fail("expected the path of a file of trips");
    int64_t clock = 0, skipped = 0;
    size_t kept = 0;
    for (ssize_t got; (got = read(fd, buffer + kept, BLOCK - kept)) > 0;) {
        const char *row = buffer, *limit = buffer + kept + got;
        for (const char *end; (end = memchr(row, '\n', (size_t)(limit - row))); row = end + 1) {
            Trip trip;
            if (read_trip(row, end, &trip) && trip.dropoff >= clock) {
                clock = trip.dropoff;
                take_trip(&trip);
            } else {
                skipped++;
            }
        }
        kept = (size_t)(limit - row);
        memmove(buffer, row, kept);
    }
    return skipped || kept ? 4 : 0;
}

/* Counts from 0 on a grid of 300k by 300k; -1 is off it. */
static inline int cell_at(const double place[2], int k)
{
    double x = (place[0] + 74.913585 + 0.005986 / 2) / (0.005986 / k);
    double y = (41.474937 + 0.004491556 / 2 - place[1]) / (0.004491556 / k);
    return x >= 0 && x < 300 * k && y >= 0 && y < 300 * k ? (int)x * 300 * k + (int)y : -1;
}

/* Writing */

static void print_text(const char *text)
{
    fputs_unlocked(text, stdout);
}

static void print_int(int number)
{
    if (number >= 10)
        print_int(number / 10);
    putchar_unlocked('0' + number % 10);
}

static void print_cell(int cell, int k)
{
    putchar_unlocked('[');
    print_int(cell / (300 * k) + 1);
    putchar_unlocked(',');
    print_int(cell % (300 * k) + 1);
    putchar_unlocked(']');
}

/* Ranking. The leaders are all the standings no worse than the bar, if there is one, best first. */

static Standing leaders[MOST_LEADERS + 1], bar;
static int leader_count;
static bool has_bar, is_touched = true;

static inline bool leads(const Standing *standing)
{
    return !has_bar || !is_better(&bar, standing);
}

static int place_of(const Standing *standing)
{
    int low = 0;
    for (int high = leader_count; low < high;) {
        int middle = (low + high) / 2;
        if (is_better(&leaders[middle], standing))
            low = middle + 1;
        else
            high = middle;
    }
    is_touched |= low < TOP;
    return low;
}

static inline void withdraw(const Standing *standing)
{
    if (!leads(standing))
        return;
    int place = place_of(standing);
    memmove(leaders + place, leaders + place + 1, (size_t)(--leader_count - place) * sizeof *leaders);
}

static inline void offer(const Standing *standing)
{
    if (!leads(standing))
        return;
    int place = place_of(standing);
    if (place < leader_count && leaders[place].key == standing->key)
        return;
    memmove(leaders + place + 1, leaders + place, (size_t)(leader_count++ - place) * sizeof *leaders);
    leaders[place] = *standing;
    if (leader_count > MOST_LEADERS) {
        leader_count = KEPT;
        bar = leaders[KEPT - 1];
        has_bar = true;
    }
}

static bool top_has_changed(void)
{
    static int64_t shown[TOP];
    static int shown_count = -1;
    int count = leader_count < TOP ? leader_count : TOP;
    bool has_changed = count != shown_count;
    for (int place = 0; place < count; place++) {
        has_changed |= shown[place] != leaders[place].key;
        shown[place] = leaders[place].key;
    }
    shown_count = count;
    return has_changed;
}

static void report(const Trip *trip)
{
    if (leader_count < TOP && has_bar) {
        has_bar = false;
        offer_all();
    }
    bool has_changed = is_touched && top_has_changed();
    is_touched = false;
    if (!has_changed)
        return;
    printf("{\"pickup\":\"%.10sT%.8s.000Z\",\"dropoff\":\"%.10sT%.8s.000Z\",\"top\":[", trip->pickup_text,
           trip->pickup_text + 11, trip->dropoff_text, trip->dropoff_text + 11);
    for (int place = 0; place < leader_count && place < TOP; place++) {
        if (place)
            putchar_unlocked(',');
        print_standing(&leaders[place]);
    }
    print_text("]}\n");
}
