#include "runtime/posix/zone.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DATABASE "/usr/share/zoneinfo/"
#define YEAR INT64_C(31556952)

enum { LARGEST_FILE = 8192 };

static int zone_count;

static int library_offset(int64_t seconds)
{
    struct tm local;
    return (int)localtime_r(&(time_t){(time_t)seconds}, &local)->tm_gmtoff;
}

static void assert_offset(const SioZoneRules *rules, int64_t seconds)
{
    if (sio_zone_offset(rules, seconds) != library_offset(seconds))
        ck_abort_msg("%s at %lld: %d, not %d", getenv("TZ"), (long long)seconds, sio_zone_offset(rules, seconds),
                     library_offset(seconds));
}

/* At each step, and at the very second of a change between two steps. */
static void compare_with_library(SioZoneRules *rules, const char *variable, int64_t from, int64_t until)
{
    ck_assert_msg(rules, "%s is refused", variable);
    setenv("TZ", variable, 1);
    tzset();
    for (int64_t step = YEAR * 5 / 7; from < until; from += step) {
        int64_t before = from, after = from + step;
        while (after - before > 1 && library_offset(before) != library_offset(after)) {
            int64_t middle = before + (after - before) / 2;
            *(library_offset(middle) == library_offset(before) ? &before : &after) = middle;
        }
        assert_offset(rules, before);
        assert_offset(rules, after);
    }
    free(rules);
}

/* Links lead to the same files. Those under right/ count leap seconds, which a Time does not. */
static int compare_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)place;
    const char *name = path + strlen(DATABASE);
    if (kind == FTW_F && *name >= 'A' && *name <= 'Z' && strchr(name, '/') && zone_count++ % (5 / UNIT_SEEDS(5)) == 0)
        compare_with_library(sio_zone_load(name), name, -100 * YEAR, 90 * YEAR);
    return 0;
}

START_TEST(every_zone_agrees_with_the_c_library)
{
    unsetenv("TZDIR");
    nftw(DATABASE, compare_file, 8, FTW_PHYS);
    ck_assert_int_gt(zone_count, 300);
    compare_with_library(sio_zone_load("Australia/Sydney"), "Australia/Sydney", -292 * YEAR, 291 * YEAR);
}
END_TEST

static SioZoneRules *load_bytes(const char *bytes, size_t size)
{
    char scratch[] = "/tmp/sio-zone-XXXXXX";
    int descriptor = mkstemp(scratch);
    ck_assert_int_eq(write(descriptor, bytes, size), (ssize_t)size);
    close(descriptor);
    setenv("TZDIR", "/", 1);
    SioZoneRules *rules = sio_zone_load(scratch);
    unlink(scratch);
    return rules;
}

/* A file with no changes in its tables, as `zic -b slim` comes near to writing. */
static SioZoneRules *load_rule(const char *rule)
{
    enum { TABLE = 44 + 6 };
    char bytes[LARGEST_FILE] = {'T', 'Z', 'i', 'f', '3', [39] = 1};
    memcpy(bytes + TABLE, bytes, TABLE);
    size_t size = 2 * (size_t)TABLE;
    return load_bytes(bytes, size + (size_t)snprintf(bytes + size, sizeof bytes - size, "\n%s\n", rule));
}

START_TEST(each_form_of_a_rule_is_read)
{
    static const char *const rules[] = {"<+0545>-5:45",
                                        "CET-1CEST,M3.5.0,M10.5.0/3",
                                        "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
                                        "IST-1GMT0,M10.5.0,M3.5.0/1",
                                        "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
                                        "EET-2EEST,M3.4.4/50,M12.5.6/+1:30:15",
                                        "<+0330>-3:30<+0430>,J59/24,J263/24",
                                        "AAA+3BBB,59,300"};
    for (size_t index = 0; index < SIO_COUNT(rules); index++)
        compare_with_library(load_rule(rules[index]), rules[index], YEAR, 200 * YEAR);
}
END_TEST

START_TEST(summer_may_last_all_year)
{
    SioZoneRules *rules = load_rule("EST5EDT,0/0,J365/25");
    for (int64_t seconds = 54 * YEAR - 200000; seconds < 55 * YEAR + 200000; seconds += 1800)
        ck_assert(sio_zone_offset(rules, seconds) == -4 * 3600);
    free(rules);
}
END_TEST

START_TEST(a_damaged_file_is_refused_or_harmless)
{
    static const char *const rules[] = {"A1B", "A1B,M13.1.0,M1.1.0", "A1B,M3.6.0,M1.1.0", "A1B,M3.1.7,M1.1.0", "A1B,1",
                                        "<A1"};
    for (size_t index = 0; index < SIO_COUNT(rules); index++)
        ck_assert_msg(!load_rule(rules[index]), "%s is accepted", rules[index]);
    char bytes[LARGEST_FILE];
    FILE *file = fopen(DATABASE "Europe/Rome", "re");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t place = 0; place < size; place++) {
        ck_assert_msg(!load_bytes(bytes, place), "%zu of %zu bytes are accepted", place, size);
        bytes[place] = (char)~bytes[place];
        SioZoneRules *flipped = load_bytes(bytes, size);
        for (int year = -290; flipped && year < 290; year += 10)
            sio_zone_offset(flipped, year * YEAR); /* For the sanitizers. */
        free(flipped);
        bytes[place] = (char)~bytes[place];
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_zone_agrees_with_the_c_library);
    tcase_add_test(tests, each_form_of_a_rule_is_read);
    tcase_add_test(tests, summer_may_last_all_year);
    tcase_add_test(tests, a_damaged_file_is_refused_or_harmless);
}
