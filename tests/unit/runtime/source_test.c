/* What a source offers to streamTimed, and how the loop chooses among inputs. */
#include "runtime/core/text.h"
#include "runtime/endpoint/source.h"
#include "runtime/format/csv/csv.h"
#include "runtime/format/lines.h"
#include "runtime/main/run.h"
#include "runtime/node/lateness.h"
#include "runtime/posix/host.h"
#include "runtime/posix/stack.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { URI_SIZE = 128, MANY_LINES = 400000 };

typedef struct Client {
    SioNode *node;
    SioSource *source;
    const SioColumn *times;
    const struct Client *other;
    int64_t latest, count, greatest_lead;
    char uri[URI_SIZE];
} Client;

static void create_source(Client *client, int descriptor, const char *options)
{
    snprintf(client->uri, sizeof client->uri, "/proc/self/fd/%d?%s", descriptor, options);
    client->source = sio_source_create(client->node, "rows", client->uri, client);
}

static int file_of(const char *text, int repeats)
{
    FILE *file = tmpfile();
    while (repeats-- > 0)
        fputs(text, file);
    int descriptor = dup(fileno(file));
    fclose(file);
    return descriptor;
}

static void take_times(void *context, SioCsv *csv, size_t rows)
{
    (void)csv;
    Client *client = context;
    for (size_t row = 0; row < rows; row++) {
        int64_t time = sio_column_int(client->times, row);
        sio_source_at_row(client->source, row);
        if (time < client->latest) {
            sio_report_late(client->node, time, client->latest);
            continue;
        }
        client->latest = time;
        client->count++;
        sio_source_moved_clock(client->source);
    }
}

static void offer_times(Client *client)
{
    client->times = sio_csv_add_column(sio_csv_create(client->source, take_times), "t", SIO_COLUMN_TIME, false, true);
}

START_TEST(reports_name_the_rows_and_the_cure)
{
    int log = file_of("", 0);
    dup2(log, STDERR_FILENO);
    Client client = {.node = sio_node_create(sio_process_instance(), "main")};
    create_source(&client, file_of("t\n2020-01-01 01:00\n\n2020-01-01 02:00\nbad\n2020-01-01 01:05", 1), "format=csv");
    offer_times(&client);
    ck_assert_int_eq(sio_node_run(client.node, 0, NULL), 4);
    ck_assert_int_eq(client.count, 2);

    char text[2048] = "";
    ck_assert_int_gt(pread(log, text, sizeof text - 1, 0), 0);
    static const char *const parts[] = {":5: error: field", ":6: warning: late", "`streamTimedWithin 55min`",
                                        "line 4 moved the clock"};
    for (size_t index = 0; index < SIO_COUNT(parts); index++)
        ck_assert_msg(strstr(text, parts[index]), "%s", text);
}
END_TEST

START_TEST(idle_needs_times_to_advance)
{
    dup2(file_of("", 0), STDERR_FILENO);
    Client client = {.node = sio_node_create(sio_process_instance(), "main")};
    create_source(&client, file_of("", 0), "format=csv&idle=1s");
    offer_times(&client);
    ck_assert_int_eq(sio_node_run(client.node, 0, NULL), 2);
}
END_TEST

static int64_t count_lead(void *context)
{
    const Client *client = context;
    return client->count > client->other->count ? client->count - client->other->count : 0;
}

static void count_line(void *context, SioSlice line)
{
    Client *client = context;
    client->count++;
    if (count_lead(client) > client->greatest_lead)
        client->greatest_lead = count_lead(client);
    sio_slice_release(sio_process_instance(), line);
}

/* As in a join of a file of short lines with one of long lines. */
START_TEST(an_input_that_is_ahead_waits_for_the_other)
{
    SioNode *node = sio_node_create(sio_process_instance(), "main");
    Client clients[2] = {{.node = node, .other = &clients[1]}, {.node = node, .other = &clients[0]}};
    for (int side = 0; side < 2; side++) {
        create_source(&clients[side], file_of(side ? "a line that is a good deal longer\n" : "short\n", MANY_LINES),
                      "format=lines");
        sio_source_on_line(clients[side].source, count_line);
        sio_input_on_waiting(sio_source_input(clients[side].source), count_lead, _i);
    }
    ck_assert_int_eq(sio_node_run(node, 0, NULL), 0);
    ck_assert_int_eq(clients[0].count + clients[1].count, 2L * MANY_LINES);
    ck_assert_int_lt(clients[0].greatest_lead, MANY_LINES / 10);
}
END_TEST

static void recurse(void *context)
{
    volatile char frame[1 << 16];
    int64_t *left = context;
    frame[0] = 0;
    if (--*left != 0)
        recurse(left);
    *left += frame[0];
}

START_TEST(overflowing_the_large_stack_ends_with_status_1)
{
    int64_t depth = 400; /* Three times an ordinary stack. */
    sio_call_on_large_stack(recurse, &depth);
    ck_assert_int_eq(depth, 0);
    dup2(file_of("", 0), STDERR_FILENO);
    sio_call_on_large_stack(recurse, &depth);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, reports_name_the_rows_and_the_cure);
    tcase_add_test(tests, idle_needs_times_to_advance);
    tcase_add_loop_test(tests, an_input_that_is_ahead_waits_for_the_other, 0, 2);
    tcase_add_exit_test(tests, overflowing_the_large_stack_ends_with_status_1, 1);
}
