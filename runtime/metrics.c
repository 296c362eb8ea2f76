#include "runtime/metrics.h"

#include "runtime/arrival.h"
#include "runtime/feature.h"
#include "runtime/report.h"
#include "runtime/text.h"
#include "runtime/writer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { SIO_LINE_SIZE = 1024, SIO_LONGEST_REQUEST = 8192 };

#define SIO_CALLER_TIME SIO_SECOND
#define SIO_UNMEASURED INT64_MIN

/* The name and help of each SioMetric. Those in seconds are measured in nanoseconds. */
static const char sio_metric_texts[] = "events_total\0Values emitted, or events carried.\0"
                                       "bytes_total\0Bytes read or written.\0"
                                       "rejected_total\0Rows or connections refused.\0"
                                       "late_total\0Late values left out.\0"
                                       "dropped_total\0Events dropped by a full spool, or lost before they were read.\0"
                                       "queue_events\0Events waiting or unacknowledged.\0"
                                       "spool_bytes\0Bytes waiting on disk.\0"
                                       "lag_seconds\0Age of the clock, or of what is unacknowledged.\0"
                                       "link_up\0Whether it is connected or done.\0"
                                       "checkpoints_total\0Checkpoints taken.\0"
                                       "checkpoint_bytes\0Size of the last.\0"
                                       "cpu_seconds_total\0Processor time used.\0";

typedef struct {
    SioPart part;   /* Its descriptor is the caller's while there is one, and else the listening socket. */
    int listener;   /* While there is a caller; else -1. */
    SioWriter text; /* The request, and then what is left of the reply. */
} SioMetrics;

static SIO_COLD SIO_PRINTF(2) void sio_metrics_print(SioWriter *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start has set it. */
    int size = vsnprintf(sio_writer_reserve(text, SIO_LINE_SIZE), SIO_LINE_SIZE, format, arguments);
    va_end(arguments);
    text->size += size < SIO_LINE_SIZE ? (size_t)size : 0;
}

static SIO_COLD int64_t sio_measure(const SioPart *part, SioMetric metric)
{
    SioNode *node = part->node;
    int64_t values[SIO_METRIC_COUNT];
    for (int index = 0; index < SIO_METRIC_COUNT; index++)
        values[index] = SIO_UNMEASURED;
    const SioInput *input = part->input;
    if (input) {
        values[SIO_METRIC_REJECTED] = input->rejected;
        values[SIO_METRIC_LATE] = input->late;
        values[SIO_METRIC_DROPPED] = input->lost;
        values[SIO_METRIC_QUEUE] = input->waiting;
        if (input->defers_jump)
            values[SIO_METRIC_SPOOL] = input->spooled;
        if (input->mark > 0 && !input->has_ended)
            values[SIO_METRIC_LAG] = sio_arrival_time(node) - input->mark;
    }
    if (part->name)
        values[SIO_METRIC_BYTES] = part->binding || input ? part->bytes : SIO_UNMEASURED;
    if (part->kind->measure)
        part->kind->measure(part, values);
    return part->kind->role ? values[metric] : SIO_UNMEASURED;
}

static SIO_COLD void sio_metrics_label(SioWriter *text, const char *label, const char *value)
{
    if (!value)
        return;
    sio_metrics_print(text, ",%s=", label);
    sio_write_string(text, sio_text_of(value));
}

SIO_API SIO_COLD void sio_metrics_list(const SioNode *node, SioWriter *text)
{
    const char *name = sio_metric_texts;
    for (SioMetric metric = 0; metric < SIO_METRIC_COUNT; metric++) {
        const char *help = name + strlen(name) + 1;
        sio_metrics_print(text, "# HELP sio_%s %s\n# TYPE sio_%s %s\n", name, help, name,
                          strstr(name, "_total") ? "counter" : "gauge");
        for (const SioPart *part = node->parts; part; part = part->next) {
            long long value = sio_measure(part, metric);
            if (value == SIO_UNMEASURED)
                continue;
            sio_metrics_print(text, "sio_%s{kind=\"%s\"", name, part->kind->role);
            sio_metrics_label(text, "name", part->name ? part->name : node->name);
            sio_metrics_label(text, "stream", part->stream);
            sio_metrics_print(text, "} %lld%s\n", value, strstr(name, "_seconds") ? "e-9" : "");
        }
        name = help + strlen(help) + 1;
    }
}

static SIO_COLD void sio_metrics_answer(SioMetrics *metrics)
{
    SioWriter *text = &metrics->text;
    const char *path = text->start + strcspn(text->start, "/");
    int page = sio_text_among(sio_slice_literal(path, (int64_t)strcspn(path, " ?")), "/metrics /health /ready ");
    const char *status = page < 0 ? "404 Not Found" : "200 OK";
    for (const SioPart *part = metrics->part.node->parts; part && page == 2; part = part->next)
        if (sio_measure(part, SIO_METRIC_UP) == 0)
            status = "503 A link is down";
    text->size = 0;
    sio_metrics_print(text, "HTTP/1.0 %s\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n", status);
    if (page == 0)
        sio_metrics_list(metrics->part.node, text);
    else
        sio_metrics_print(text, "%s\n", status + strlen("200 "));
    metrics->part.events = POLLOUT;
}

/* Returns whether there is more to do for the caller. */
static SIO_COLD bool sio_metrics_serve(SioMetrics *metrics)
{
    SioWriter *text = &metrics->text;
    if (metrics->part.events == POLLOUT) {
        ssize_t size = write(metrics->part.descriptor, text->start, text->size);
        sio_writer_drop_front(text, size > 0 ? (size_t)size : text->size);
        return text->size > 0;
    }
    ssize_t size = read(metrics->part.descriptor, sio_writer_reserve(text, SIO_LINE_SIZE + 1), SIO_LINE_SIZE);
    if (size <= 0 || (text->size += (size_t)size) > SIO_LONGEST_REQUEST)
        return false;
    text->start[text->size] = '\0';
    if (strstr(text->start, "\n\r\n") || strstr(text->start, "\n\n"))
        sio_metrics_answer(metrics);
    return true;
}

static SIO_COLD void sio_metrics_act(SioPart *part, bool is_ready)
{
    SioMetrics *metrics = (SioMetrics *)part;
    if (metrics->listener < 0) {
        int caller = accept4(part->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (caller < 0)
            return;
        metrics->listener = part->descriptor;
        metrics->text.size = 0;
        part->descriptor = caller;
        part->deadline = part->node->now + SIO_CALLER_TIME;
    } else if (!is_ready || !sio_metrics_serve(metrics)) {
        close(part->descriptor);
        part->descriptor = metrics->listener;
        metrics->listener = -1;
        part->events = POLLIN;
        part->deadline = SIO_NEVER;
    }
}

/* Host names are not looked up, since that would add the resolver to every node. */
static SIO_COLD void sio_metrics_open(SioPart *part)
{
    const char *colon = strrchr(part->binding, ':');
    char host[INET_ADDRSTRLEN + 1];
    int64_t port;
    if (!*part->binding)
        return;
    snprintf(host, sizeof host, "%.*s", colon ? (int)(colon - part->binding) : 0, part->binding);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (!colon || !sio_text_to_int(sio_text_of(colon + 1), &port) || port < 1 || port > UINT16_MAX ||
        (*host && strcmp(host, "localhost") != 0 && inet_pton(AF_INET, host, &address.sin_addr) != 1)) {
        sio_node_fail(part->node, SIO_STATUS_USAGE, "give --metrics :PORT, or an IPv4 address such as 0.0.0.0:PORT");
        return;
    }
    address.sin_port = htons((uint16_t)port);
    part->events = POLLIN;
    if ((part->descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0 ||
        setsockopt(part->descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(part->descriptor, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(part->descriptor, SOMAXCONN) != 0)
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot listen on %s: %m", part->binding);
}

static SIO_COLD void sio_metrics_close(SioPart *part)
{
    SioMetrics *metrics = (SioMetrics *)part;
    if (metrics->listener >= 0)
        close(metrics->listener);
    sio_writer_release(&metrics->text);
}

/* Where the node has a part for its state, that speaks for the node. */
static SIO_COLD void sio_metrics_measure(const SioPart *part, int64_t *values)
{
    (void)part;
    if (!SIO_HAS(STATE))
        values[SIO_METRIC_CPU] = sio_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

SIO_API SIO_COLD void sio_metrics_create(SioNode *node)
{
    static const SioPartKind kind = {
        .flag = "metrics",
        .role = "node",
        .measure = sio_metrics_measure,
        .steps = {[SIO_STEP_OPEN_INPUT] = sio_metrics_open, [SIO_STEP_CLOSE] = sio_metrics_close},
        .act = sio_metrics_act};
    if (!SIO_HAS(METRICS))
        sio_refuse_flag(node, SIO_FEATURE_METRICS);
    else
        ((SioMetrics *)sio_node_add_part(node, sizeof(SioMetrics), &kind, NULL, ""))->listener = -1;
}
