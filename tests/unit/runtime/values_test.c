#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/json_text.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"
#include "runtime/core/writer.h"
#include "runtime/format/time_syntax.h"
#include "runtime/posix/host.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TRIALS = 100000 };

static uint64_t random_bits(void)
{
    return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
}

static void assert_text(SioSlice text, const char *expected)
{
    ck_assert_msg(sio_text_equal(text, sio_text_of(expected)), "%.*s is not %s", (int)text.length, text.start,
                  expected);
    sio_slice_release(sio_process_instance(), text);
}

START_TEST(ints_answer_for_every_argument)
{
    const int64_t cases[][2] = {{sio_div(-7, 2), -4},
                                {sio_mod(-7, 2), 1},
                                {sio_mod(7, -2), -1},
                                {sio_div(5, 0), 0},
                                {sio_mod(5, 0), 0},
                                {sio_div(INT64_MIN, -1), INT64_MIN},
                                {sio_abs(INT64_MIN), INT64_MIN},
                                {sio_power(3, 4), 81},
                                {sio_power(2, 64), 0},
                                {sio_power(2, -1), 0},
                                {sio_power(-1, -3), -1},
                                {sio_shift_left(1, 64), 0},
                                {sio_shift_right(-8, -1), -1},
                                {sio_saturating_add(INT64_MAX, 1), INT64_MAX},
                                {sio_saturating_multiply(INT64_MAX, -2), INT64_MIN}};
    for (size_t index = 0; index < SIO_COUNT(cases); index++)
        ck_assert_msg(cases[index][0] == cases[index][1], "case %zu", index);
}
END_TEST

START_TEST(floats_convert_as_the_language_says)
{
    const int64_t cases[][2] = {{sio_round(2.5), 2},
                                {sio_round(-3.5), -4},
                                {sio_round(0.49999999999999994), 0},
                                {sio_round(4503599627370495.5), 4503599627370496},
                                {sio_round(NAN), 0},
                                {sio_floor(-0.5), -1},
                                {sio_floor(-1e30), INT64_MIN},
                                {sio_ceiling(0.5), 1},
                                {sio_ceiling(INFINITY), INT64_MAX},
                                {sio_truncate(-1.9), -1},
                                {sio_nanoseconds(0.00001), 10},
                                {sio_nanoseconds(9000000000001.0), 9000000000001000000},
                                {sio_nanoseconds(-INFINITY), INT64_MIN},
                                {sio_nanoseconds(NAN), 0},
                                {sio_float_order(NAN, INFINITY), 1},
                                {sio_float_order(NAN, NAN), 0},
                                {sio_float_power(2, -2) == 0.25, true},
                                {sio_time_diff(0, 1500000) == -1.5, true},
                                {sio_float_from_bits(4, 0x3FC00000) == 1.5, true}};
    for (size_t index = 0; index < SIO_COUNT(cases); index++)
        ck_assert_msg(cases[index][0] == cases[index][1], "case %zu", index);
}
END_TEST

START_TEST(floats_print_in_their_shortest_form)
{
    static const char *const texts[] = {"0.0",
                                        "-0.0",
                                        "1.0",
                                        "0.1",
                                        "100.0",
                                        "0.0001",
                                        "1e-05",
                                        "1e+16",
                                        "1e+22",
                                        "1e+23",
                                        "5e-324",
                                        "0.30000000000000004",
                                        "1.5e+300",
                                        "1000000000000000.0",
                                        "5.684341886080802e-14",
                                        "1.7976931348623157e+308",
                                        "2.2250738585072014e-308",
                                        "123456.789"};
    char text[SIO_NUMBER_SIZE];
    for (size_t index = 0; index < SIO_COUNT(texts); index++)
        assert_text(sio_text_between(text, sio_print_float(text, strtod(texts[index], NULL))), texts[index]);
    assert_text(sio_text_between(text, sio_print_float(text, NAN)), "null");
    assert_text(sio_text_between(text, sio_print_int(text, INT64_MIN)), "-9223372036854775808");
}
END_TEST

static double random_float(void)
{
    double value = ldexp((double)(random_bits() >> 11), (int)(random() % 80) - 74);
    return random() % 2 ? value : (double)(random() % 10000000) / pow(10, (double)(random() % 12));
}

static uint64_t significant_digits(const char *text)
{
    SioDecimal decimal;
    sio_scan_decimal(text, text + strlen(text), '.', &decimal);
    while (decimal.digits && decimal.digits % 10 == 0)
        decimal.digits /= 10;
    return decimal.digits;
}

START_TEST(printing_agrees_with_the_c_library)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        double value = random_float();
        char own[SIO_NUMBER_SIZE], expected[SIO_NUMBER_SIZE];
        *sio_print_float(own, value) = '\0';
        int decimals = 14;
        do
            snprintf(expected, sizeof expected, "%.*e", decimals++, value);
        while (strtod(expected, NULL) != value);
        if (strtod(own, NULL) != value || significant_digits(own) != significant_digits(expected))
            ck_abort_msg("%s is not %s", own, expected);
    }
}
END_TEST

START_TEST(parsing_agrees_with_the_c_library)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[80];
        double value = random_float(), own;
        long double halfway = ((long double)value + nextafter(value, INFINITY)) / 2;
        snprintf(text, sizeof text, "%.*Lg", trial % 8 ? 15 + trial % 5 : 60, halfway);
        if (!sio_text_to_float(sio_text_of(text), &own) || own != strtod(text, NULL))
            ck_abort_msg("misread %s", text);
    }
}
END_TEST

START_TEST(only_whole_texts_are_numbers)
{
    int64_t whole;
    double value;
    ck_assert(sio_text_to_int(sio_text_of("-9223372036854775808"), &whole) && whole == INT64_MIN);
    static const char *const not_ints[] = {"", "-", "1.0", "1e3", " 1", "9223372036854775808", "99999999999999999999"};
    for (size_t index = 0; index < SIO_COUNT(not_ints); index++)
        ck_assert(!sio_text_to_int(sio_text_of(not_ints[index]), &whole));
    static const char *const not_floats[] = {"", ".", "1e", "nan", "1e999", "0x10", "1,5"};
    for (size_t index = 0; index < SIO_COUNT(not_floats); index++)
        ck_assert(!sio_text_to_float(sio_text_of(not_floats[index]), &value));
}
END_TEST

START_TEST(times_agree_with_the_c_library)
{
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        int64_t time = trial < 2 ? (trial ? INT64_MAX : INT64_MIN) : (int64_t)random_bits(), again;
        time_t seconds = (time_t)sio_div(time, 1000000000);
        static const char format[] = "%F %T %j %a %B %e %I%p %y, %Y/%m/%d %H.%M.%S, %A %F %T, %A %F %T, %b %F %T";
        char text[200];
        struct tm parts;
        strftime(text, sizeof text, format, gmtime_r(&seconds, &parts));
        if (seconds == sio_div(time, 1000000000))
            assert_text(sio_time_format(sio_process_instance(), sio_text_of(format), time), text);
        SioSlice printed = sio_text_between(text, sio_print_time(text, time));
        ck_assert(!sio_read_time(&(SioSpelling){0}, printed, &again) && again == time);
    }
}
END_TEST

static void assert_time(SioSpelling *spelling, const char *text, const char *expected)
{
    int64_t time;
    char printed[SIO_TIME_SIZE];
    const char *problem = sio_read_time(spelling, sio_text_of(text), &time);
    ck_assert_msg(!problem == (expected != NULL), "%s: %s", text, problem ? problem : "accepted");
    if (expected)
        assert_text(sio_text_between(printed, sio_print_time(printed, time)), expected);
}

START_TEST(the_usual_spellings_of_a_time_are_read)
{
    static const char *const texts[] = {
        "2024-02-29T13:05:00Z", "2024-02-29 14:05:00+01:00", "2024/2/29 13:05",     "29.02.2024 13:05",
        "2/29/2024 1:05 PM",    "29-Feb-2024 13:05:00 UTC",  "20240229T130500Z",    "Thu, 29 Feb 2024 08:05:00 -0500",
        "1709211900",           "1709211900000.0",           "1709211900000000000", "February 29, 2024 1:05pm"};
    for (size_t index = 0; index < SIO_COUNT(texts); index++)
        assert_time(&(SioSpelling){0}, texts[index], "2024-02-29T13:05:00.000Z");
    assert_time(&(SioSpelling){0}, "1709211900.000250", "2024-02-29T13:05:00.000250Z");
    static const char *const bad[] = {"2023-02-29", "2024-13-01", "2024-01-01 24:00:01",
                                      "2300-01-01", "01/02/2024", "12"};
    for (size_t index = 0; index < SIO_COUNT(bad); index++)
        assert_time(&(SioSpelling){0}, bad[index], NULL);
}
END_TEST

/* Each text is the one before with one byte changed, so most are compared with a remembered minute. */
static void assert_read_as_afresh(const char *format, const char *sample)
{
    SioSpelling warm = {.time_format = format};
    char text[64];
    int accepted = 0;
    for (int trial = 0; trial < TRIALS / 20; trial++) {
        int64_t time = 0, expected = 0;
        for (int turn = 0; turn < 2; turn++)
            ck_assert(!sio_read_time(&warm, sio_text_of(sample), &time));
        snprintf(text, sizeof text, "%s", sample);
        text[(size_t)random() % strlen(text)] = "0123456789569/:.Z+- \xB0"[random() % 21];
        SioSpelling cold = {.time_format = format, .order = warm.order};
        bool is_time = !sio_read_time(&cold, sio_text_of(text), &expected);
        if (is_time != !sio_read_time(&warm, sio_text_of(text), &time) || (is_time && time != expected))
            ck_abort_msg("%s after %s", text, sample);
        accepted += is_time;
    }
    ck_assert_int_gt(accepted, TRIALS / 200);
}

START_TEST(a_time_is_read_the_same_whatever_came_before_it)
{
    static const char *const samples[] = {"2024-02-29T13:05:07Z",           "2024-02-29 13:05:07.25+01:00",
                                          "2024-02-29T13:05:07.12345678",   "2024-02-29T13:05:07.123456789-0330",
                                          "2024-02-29T13:05:07.1234567891", "29.02.2024 13:05:07,5",
                                          "Thu, 29 Feb 2024 08:05:59 -0500"};
    for (size_t index = 0; index < SIO_COUNT(samples); index++)
        assert_read_as_afresh(NULL, samples[index]);
    assert_read_as_afresh("%d/%b/%Y:%T", "29/Feb/2024:24:00:00");
    assert_read_as_afresh("%S,%H %f %F", "07,00 250 2024-02-29");
}
END_TEST

START_TEST(an_offset_is_taken_off)
{
    assert_time(&(SioSpelling){0}, "2024-02-29T23:35:07.5-0330", "2024-03-01T03:05:07.500Z");
    assert_time(&(SioSpelling){0}, "2024-02-29T13:05:07+24:00", NULL);
}
END_TEST

START_TEST(a_zone_follows_summer_time)
{
    SioSpelling spelling = {0};
    ck_assert(!sio_zone_set(&spelling.zone, "Nowhere/Town"));
    ck_assert(sio_zone_set(&spelling.zone, "-03:30"));
    assert_time(&spelling, "2024-01-01 00:00", "2024-01-01T03:30:00.000Z");
    ck_assert(sio_zone_set(&spelling.zone, "Europe/Rome"));
    assert_time(&spelling, "2024-10-27 02:10", "2024-10-27T00:10:00.000Z");
    assert_time(&spelling, "2024-10-27 02:50", "2024-10-27T00:50:00.000Z");
    assert_time(&spelling, "2024-10-27 02:10", "2024-10-27T01:10:00.000Z");
    assert_time(&spelling, "2024-10-27 03:00", "2024-10-27T02:00:00.000Z");
    sio_zone_release(&spelling.zone);
}
END_TEST

START_TEST(a_format_reads_only_what_it_describes)
{
    int64_t time;
    ck_assert(sio_time_parse(sio_process_instance(), sio_text_of("%Y%j %H.%M.%S.%f"), sio_text_of("1970032 00.00.01.5"),
                             &time));
    ck_assert_int_eq(time, 2678401500000000);
    SioSlice text = sio_text_of("1970-01-01 00:02:03");
    ck_assert(sio_time_parse(sio_process_instance(), sio_text_of("%F %H:%M:%S"), text, &time));
    ck_assert(sio_time_parse(sio_process_instance(), sio_text_of("%F %H:%S:%M"), text, &time));
    ck_assert_int_eq(time, 182000000000);
    ck_assert(!sio_time_parse(sio_process_instance(), sio_text_of("%d/%m/%Y"), sio_text_of("31/04/2024"), &time));
    ck_assert(!sio_time_parse(sio_process_instance(), sio_text_of("%d/%m/%Y"), sio_text_of("30/04/2024 "), &time));
    ck_assert(!sio_time_parse(sio_process_instance(), sio_text_of("%Y %j"), sio_text_of("2023 366"), &time));
}
END_TEST

START_TEST(strings_and_bytes_are_written_as_json)
{
    SioWriter *writer = sio_writer_create(sio_process_instance());
    SioSlice bytes;
    sio_write_string(writer, sio_text_of("a\"\\\n\x01é"));
    ck_assert(sio_bytes_from_base64(sio_process_instance(), sio_text_of("_-8Aeg"), &bytes));
    sio_write_bytes(writer, bytes);
    sio_slice_release(sio_process_instance(), bytes);
    assert_text(sio_writer_finish(writer), "\"a\\\"\\\\\\n\\u0001é\"\"/+8Aeg==\"");
    ck_assert(!sio_bytes_from_base64(sio_process_instance(), sio_text_of("AAAAA"), &bytes));
    ck_assert(!sio_utf8_is_valid(sio_text_of("\xED\xA0\x80")));
    ck_assert_int_eq(sio_text_find(2, sio_text_of("ab"), sio_text_of("abcab")), 3);
    ck_assert_int_eq(sio_text_compare(sio_text_of("z"), sio_text_of("é")), -1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, ints_answer_for_every_argument);
    tcase_add_test(tests, floats_convert_as_the_language_says);
    tcase_add_test(tests, floats_print_in_their_shortest_form);
    tcase_add_test(tests, printing_agrees_with_the_c_library);
    tcase_add_test(tests, parsing_agrees_with_the_c_library);
    tcase_add_test(tests, only_whole_texts_are_numbers);
    tcase_add_test(tests, times_agree_with_the_c_library);
    tcase_add_test(tests, the_usual_spellings_of_a_time_are_read);
    tcase_add_test(tests, a_time_is_read_the_same_whatever_came_before_it);
    tcase_add_test(tests, an_offset_is_taken_off);
    tcase_add_test(tests, a_zone_follows_summer_time);
    tcase_add_test(tests, a_format_reads_only_what_it_describes);
    tcase_add_test(tests, strings_and_bytes_are_written_as_json);
}
