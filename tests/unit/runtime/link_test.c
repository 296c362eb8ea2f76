/* Each node is a child process. The test itself relays between them over loopback, and cuts the connection. */
#include "runtime/core/text.h"
#include "runtime/endpoint/source.h"
#include "runtime/format/lines.h"
#include "runtime/link/link.h"
#include "runtime/link/receiver.h"
#include "runtime/link/sender.h"
#include "runtime/main/run.h"
#include "runtime/posix/host.h"
#include "tests/unit/unit.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENTS = 300000, WRONG = 99, PATIENCE_SECONDS = 60 };

#define MEANING "meaning=1\t"
#define OTHER_MEANING "meaning=2\t"

typedef struct {
    SioSender *sender;
    int64_t count, watermark;
    bool is_regular; /* Every event is a small value, 40 ms after the last. */
    bool is_wrong;
} Stream;

typedef struct {
    int descriptor;
    struct sockaddr_in address;
    char text[32];
} Port;

/* Until it listens, it refuses connections. */
static Port reserve_port(void)
{
    Port port = {socket(AF_INET, SOCK_STREAM, 0), {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}, ""};
    socklen_t size = sizeof port.address;
    ck_assert_int_eq(bind(port.descriptor, (struct sockaddr *)&port.address, size), 0);
    getsockname(port.descriptor, (struct sockaddr *)&port.address, &size);
    snprintf(port.text, sizeof port.text, "127.0.0.1:%d", ntohs(port.address.sin_port));
    return port;
}

static int dial(const Port *port)
{
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(descriptor, (const struct sockaddr *)&port->address, sizeof port->address), 0);
    return descriptor;
}

static int64_t time_of(const Stream *stream)
{
    static const int64_t oddities[] = {0, 1000, 1, INT64_MIN / 2 - 1, 0};
    return 1700000000000000000 + stream->count * 40000000 + (stream->is_regular ? 0 : oddities[stream->count % 5]);
}

static bool is_timed(const Stream *stream)
{
    return stream->is_regular || stream->count % 7 != 0;
}

static bool is_tick(const Stream *stream)
{
    return !stream->is_regular && stream->count % 11 == 0;
}

static void send_event(void *context, SioSlice line)
{
    Stream *stream = context;
    if (is_tick(stream)) {
        sio_send_tick(stream->sender, is_timed(stream), time_of(stream));
    } else {
        SioWriter *writer = sio_send_value(stream->sender, is_timed(stream), time_of(stream));
        sio_put_int(writer, stream->count % 4000);
        if (!stream->is_regular) {
            sio_put_float(writer, (double)stream->count / 3);
            sio_put_text(writer, line);
        }
    }
    sio_send_watermark(stream->sender, ++stream->count);
    sio_slice_release(sio_process_instance(), line);
}

static void send_end(void *context, bool has_clock, int64_t clock)
{
    sio_send_end(((Stream *)context)->sender, !has_clock, clock - 1);
}

static void receive_tick(void *context, bool has_time, int64_t time)
{
    Stream *stream = context;
    stream->is_wrong |= has_time != is_timed(stream) || (has_time && time != time_of(stream));
    stream->count++;
}

static void receive_value(void *context, SioReader *reader, bool has_time, int64_t time)
{
    Stream *stream = context;
    if (sio_get_unwanted(reader)) {
        sio_get_int(reader);
        if (!stream->is_regular) {
            sio_get_float(reader);
            sio_get_view(reader);
        }
        return;
    }
    stream->is_wrong |= is_tick(stream) || sio_get_int(reader) != stream->count % 4000;
    if (!stream->is_regular) {
        stream->is_wrong |= sio_get_float(reader) != (double)stream->count / 3;
        SioSlice text = sio_get_text(sio_process_instance(), reader);
        stream->is_wrong |= !sio_text_equal(text, sio_text_of("row"));
        sio_slice_release(sio_process_instance(), text);
    }
    receive_tick(context, has_time, time);
}

static void receive_watermark(void *context, int64_t time)
{
    Stream *stream = context;
    stream->is_wrong |= time <= stream->watermark || time > stream->count;
    stream->watermark = time;
}

static void receive_end(void *context, bool has_clock, int64_t clock)
{
    Stream *stream = context;
    stream->is_wrong |= !has_clock || clock != -1 || stream->watermark == 0;
}

static bool is_child(pid_t *child)
{
    if ((*child = fork()) != 0)
        return false;
    alarm(PATIENCE_SECONDS);
    return freopen("/dev/null", "w", stderr) != NULL;
}

static pid_t start_sender(const Port *port, const char *description, bool is_regular)
{
    pid_t child;
    if (!is_child(&child))
        return child;
    FILE *file = tmpfile();
    for (int line = 0; line < EVENTS; line++)
        fputs("row\n", file);
    fflush(file);
    char uri[64];
    snprintf(uri, sizeof uri, "/proc/self/fd/%d?format=lines", fileno(file));
    SioNode *node = sio_node_create(sio_process_instance(), "edge");
    Stream stream = {.sender = sio_sender_create(node, "cloud", port->text, 0, 0), .is_regular = is_regular};
    sio_describe(stream.sender, description);
    SioSource *source = sio_source_create(node, "rows", uri, &stream);
    sio_source_on_line(source, send_event);
    sio_input_on_end(sio_source_input(source), send_end);
    sio_sender_fed_by(stream.sender, sio_source_input(source), false);
    _exit((int)sio_node_run(node, 0, NULL));
}

static pid_t start_receiver(const Port *port, bool is_regular)
{
    pid_t child;
    ck_assert_int_eq(listen(port->descriptor, SOMAXCONN), 0);
    if (!is_child(&child))
        return child;
    char address[32];
    snprintf(address, sizeof address, "fd:%d", port->descriptor);
    SioNode *node = sio_node_create(sio_process_instance(), "cloud");
    Stream stream = {.is_regular = is_regular};
    SioListener *listener = sio_listener_create(node, address);
    SioInput *input =
        sio_receiver_input(sio_receiver_create(listener, "edge", 0, receive_value, receive_tick, &stream));
    sio_describe(input, MEANING);
    sio_input_on_watermark(input, receive_watermark);
    sio_input_on_end(input, receive_end);
    int status = (int)sio_node_run(node, 0, NULL);
    _exit(stream.is_wrong || stream.count != EVENTS ? WRONG : status);
}

static int status_of(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Relays one connection until it ends or has carried `limit` bytes, and returns how many it did. */
static size_t relay(const Port *front, const Port *back, size_t limit)
{
    struct pollfd ends[2] = {{accept(front->descriptor, NULL, NULL), POLLIN, 0}, {dial(back), POLLIN, 0}};
    size_t carried = 0;
    for (ssize_t size = 1; size > 0 && carried < limit && poll(ends, 2, PATIENCE_SECONDS * 1000) > 0;) {
        char bytes[10007];
        int from = ends[1].revents != 0;
        size = read(ends[from].fd, bytes, limit - carried < sizeof bytes ? limit - carried : sizeof bytes);
        if (size > 0)
            size = send(ends[!from].fd, bytes, (size_t)size, MSG_NOSIGNAL);
        carried += size > 0 ? (size_t)size : 0;
    }
    close(ends[0].fd);
    close(ends[1].fd);
    return carried;
}

START_TEST(a_link_resumes_with_nothing_lost_or_doubled)
{
    Port front = reserve_port(), back = reserve_port();
    pid_t sender = start_sender(&front, MEANING, false), receiver = start_receiver(&back, false);
    ck_assert_int_eq(listen(front.descriptor, 1), 0);
    static const size_t limits[] = {10,    SIO_HELLO_SIZE, SIO_HELLO_SIZE + sizeof MEANING + 5, 300011, 100, 700001,
                                    33000, 1000003};
    for (size_t cut = 0; cut < SIO_COUNT(limits); cut++)
        ck_assert_uint_eq(relay(&front, &back, limits[cut]), limits[cut]);
    relay(&front, &back, SIZE_MAX);
    ck_assert_int_eq(status_of(sender), 0);
    ck_assert_int_eq(status_of(receiver), 0);
}
END_TEST

START_TEST(a_timed_small_int_costs_about_four_bytes)
{
    Port front = reserve_port(), back = reserve_port();
    ck_assert_int_eq(listen(front.descriptor, 1), 0);
    pid_t receiver = start_receiver(&back, true), sender = start_sender(&front, MEANING, true);
    ck_assert_double_eq_tol((double)relay(&front, &back, SIZE_MAX) / EVENTS, 4, 0.1);
    ck_assert_int_eq(status_of(sender), 0);
    ck_assert_int_eq(status_of(receiver), 0);
}
END_TEST

START_TEST(strangers_and_other_streams_cost_only_a_connection)
{
    Port port = reserve_port();
    pid_t receiver = start_receiver(&port, true);
    char byte;
    int stranger = dial(&port);
    ck_assert_int_eq(write(stranger, "GET /", 5), 5);
    ck_assert_int_le(read(stranger, &byte, 1), 0);
    for (int silent = 0; silent < 10; silent++)
        dial(&port);
    ck_assert_int_eq(status_of(start_sender(&port, OTHER_MEANING, true)), 1);
    ck_assert_int_eq(status_of(start_sender(&port, MEANING, true)), 0);
    ck_assert_int_eq(status_of(receiver), 0);
}
END_TEST

START_TEST(a_restarted_sender_is_not_taken_for_the_old_one)
{
    Port front = reserve_port(), back = reserve_port();
    ck_assert_int_eq(listen(front.descriptor, 1), 0);
    pid_t receiver = start_receiver(&back, true), sender = start_sender(&front, MEANING, true);
    relay(&front, &back, 600000);
    kill(sender, SIGKILL);
    status_of(sender);
    ck_assert_int_eq(status_of(start_sender(&back, MEANING, true)), 1);
    kill(receiver, SIGKILL);
    ck_assert_int_eq(status_of(receiver), -1); /* It was still waiting: a lost link is not the end. */
}
END_TEST

START_TEST(gets_stay_within_their_bounds)
{
    const char bytes[] = {5, 'a', 'b', (char)0x80};
    SioReader reader = {.next = bytes, .end = bytes + sizeof bytes};
    ck_assert_int_eq(sio_get_text(sio_process_instance(), &reader).length, 0);
    ck_assert(sio_get_failed(&reader) && sio_get_int(&reader) == 0 && sio_get_float(&reader) == 0);
    reader = (SioReader){.next = bytes, .end = bytes + sizeof bytes};
    ck_assert(sio_get_tag(&reader, 5) == 0 && sio_get_failed(&reader));
    reader = (SioReader){.next = bytes + 3, .end = bytes + sizeof bytes};
    ck_assert(sio_get_int(&reader) == 0 && sio_get_failed(&reader));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_link_resumes_with_nothing_lost_or_doubled);
    tcase_add_test(tests, a_timed_small_int_costs_about_four_bytes);
    tcase_add_test(tests, strangers_and_other_streams_cost_only_a_connection);
    tcase_add_test(tests, a_restarted_sender_is_not_taken_for_the_old_one);
    tcase_add_test(tests, gets_stay_within_their_bounds);
}
