#include "runtime/observe/metrics.h"

#include "runtime/core/feature.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/core/writer.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/node/missing_feature.h"
#include "runtime/posix/system.h"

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
static const struct {
    const char *name, *help;
} sio_metrics[SIO_METRIC_COUNT] = {
    [SIO_METRIC_EVENTS] = {"events_total", "Values emitted, or events carried."},
    [SIO_METRIC_BYTES] = {"bytes_total", "Bytes read or written."},
    [SIO_METRIC_REJECTED] = {"rejected_total", "Rows or connections refused."},
    [SIO_METRIC_LATE] = {"late_total", "Late values left out."},
    [SIO_METRIC_DROPPED] = {"dropped_total", "Events dropped by a full spool, or lost before they were read."},
    [SIO_METRIC_QUEUE] = {"queue_events", "Events waiting or unacknowledged."},
    [SIO_METRIC_SPOOL] = {"spool_bytes", "Bytes waiting on disk."},
    [SIO_METRIC_LAG] = {"lag_seconds", "Age of the clock, or of what is unacknowledged."},
    [SIO_METRIC_UP] = {"link_up", "Whether it is connected or done."},
    [SIO_METRIC_CONNECTED] = {"connection_up", "Whether its server, broker or device answers."},
    [SIO_METRIC_CHECKPOINTS] = {"checkpoints_total", "Checkpoints taken."},
    [SIO_METRIC_CHECKPOINT_BYTES] = {"checkpoint_bytes", "Size of the last."},
    [SIO_METRIC_CPU] = {"cpu_seconds_total", "Processor time used."},
};

typedef struct {
    SioComponent component; /* Its descriptor is the caller's while there is one, and else the listening socket. */
    int listener;           /* While there is a caller; else -1. */
    SioWriter text;         /* The request, and then what is left of the reply. */
} SioMetrics;

static SIO_PRINTF(2) void sio_metrics_print(SioWriter *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): va_start has set it. */
    int size = vsnprintf(sio_writer_reserve(text, SIO_LINE_SIZE), SIO_LINE_SIZE, format, arguments);
    va_end(arguments);
    text->size += size < SIO_LINE_SIZE ? (size_t)size : 0;
}

static int64_t sio_measure(const SioComponent *component, SioMetric metric)
{
    SioNode *node = component->node;
    int64_t values[SIO_METRIC_COUNT];
    for (int index = 0; index < SIO_METRIC_COUNT; index++)
        values[index] = SIO_UNMEASURED;
    const SioInput *input = component->input;
    if (input) {
        values[SIO_METRIC_REJECTED] = input->rejected;
        values[SIO_METRIC_LATE] = input->late;
        values[SIO_METRIC_DROPPED] = input->lost;
        values[SIO_METRIC_QUEUE] = input->waiting;
        if (input->defers_jump)
            values[SIO_METRIC_SPOOL] = input->spooled;
        if (input->watermark > 0 && !input->has_ended)
            values[SIO_METRIC_LAG] = sio_arrival_time(node) - input->watermark;
    }
    if (component->name)
        values[SIO_METRIC_BYTES] = component->binding || input ? component->bytes : SIO_UNMEASURED;
    if (component->kind->measure)
        component->kind->measure(component, values);
    return component->kind->role ? values[metric] : SIO_UNMEASURED;
}

static void sio_metrics_label(SioWriter *text, const char *label, const char *value)
{
    if (!value)
        return;
    sio_metrics_print(text, ",%s=", label);
    sio_write_string(text, sio_text_of(value));
}

SIO_API void sio_metrics_list(const SioNode *node, SioWriter *text)
{
    for (SioMetric metric = 0; metric < SIO_METRIC_COUNT; metric++) {
        const char *name = sio_metrics[metric].name, *help = sio_metrics[metric].help;
        sio_metrics_print(text, "# HELP sio_%s %s\n# TYPE sio_%s %s\n", name, help, name,
                          strstr(name, "_total") ? "counter" : "gauge");
        for (const SioComponent *component = node->components; component; component = component->next) {
            long long value = sio_measure(component, metric);
            if (value == SIO_UNMEASURED)
                continue;
            sio_metrics_print(text, "sio_%s{kind=\"%s\"", name, component->kind->role);
            sio_metrics_label(text, "name", component->name ? component->name : node->name);
            sio_metrics_label(text, "stream", component->stream);
            sio_metrics_print(text, "} %lld%s\n", value, strstr(name, "_seconds") ? "e-9" : "");
        }
    }
}

static void sio_metrics_answer(SioMetrics *metrics)
{
    SioWriter *text = &metrics->text;
    const char *path = text->start + strcspn(text->start, "/");
    int page = sio_text_among(sio_slice_literal(path, (int64_t)strcspn(path, " ?")), "/metrics /health /ready ");
    const char *status = page < 0 ? "404 Not Found" : "200 OK";
    for (const SioComponent *component = metrics->component.node->components; component && page == 2;
         component = component->next)
        if (sio_measure(component, SIO_METRIC_UP) == 0)
            status = "503 A link is down";
    text->size = 0;
    sio_metrics_print(text, "HTTP/1.0 %s\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n", status);
    if (page == 0)
        sio_metrics_list(metrics->component.node, text);
    else
        sio_metrics_print(text, "%s\n", status + strlen("200 "));
    metrics->component.events = POLLOUT;
}

/* Returns whether there is more to do for the caller. */
static bool sio_metrics_serve(SioMetrics *metrics)
{
    SioWriter *text = &metrics->text;
    if (metrics->component.events == POLLOUT) {
        ssize_t size = write(metrics->component.descriptor, text->start, text->size);
        sio_writer_drop_front(text, size > 0 ? (size_t)size : text->size);
        return text->size > 0;
    }
    ssize_t size = read(metrics->component.descriptor, sio_writer_reserve(text, SIO_LINE_SIZE + 1), SIO_LINE_SIZE);
    if (size <= 0 || (text->size += (size_t)size) > SIO_LONGEST_REQUEST)
        return false;
    text->start[text->size] = '\0';
    if (strstr(text->start, "\n\r\n") || strstr(text->start, "\n\n"))
        sio_metrics_answer(metrics);
    return true;
}

static void sio_metrics_act(SioComponent *component, bool is_ready)
{
    SioMetrics *metrics = (SioMetrics *)component;
    if (metrics->listener < 0) {
        int dialer = accept4(component->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (dialer < 0)
            return;
        metrics->listener = component->descriptor;
        metrics->text.size = 0;
        component->descriptor = dialer;
        component->deadline = component->node->now + SIO_CALLER_TIME;
    } else if (!is_ready || !sio_metrics_serve(metrics)) {
        close(component->descriptor);
        component->descriptor = metrics->listener;
        metrics->listener = -1;
        component->events = POLLIN;
        component->deadline = SIO_NEVER;
    }
}

/* Host names are not looked up, since that would add the resolver to every node. */
static void sio_metrics_open(SioComponent *component)
{
    const char *colon = strrchr(component->binding, ':');
    char host[INET_ADDRSTRLEN + 1];
    int64_t port;
    if (!*component->binding)
        return;
    snprintf(host, sizeof host, "%.*s", colon ? (int)(colon - component->binding) : 0, component->binding);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (!colon || !sio_text_to_int(sio_text_of(colon + 1), &port) || port < 1 || port > UINT16_MAX ||
        (*host && strcmp(host, "localhost") != 0 && inet_pton(AF_INET, host, &address.sin_addr) != 1)) {
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "give --metrics :PORT, or an IPv4 address such as 0.0.0.0:PORT");
        return;
    }
    address.sin_port = htons((uint16_t)port);
    component->events = POLLIN;
    if ((component->descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0 ||
        setsockopt(component->descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(component->descriptor, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(component->descriptor, SOMAXCONN) != 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot listen on %s: %m", component->binding);
}

static void sio_metrics_close(SioComponent *component)
{
    SioMetrics *metrics = (SioMetrics *)component;
    if (metrics->listener >= 0)
        close(metrics->listener);
    sio_writer_release(&metrics->text);
}

/* If the node has a component for --state, that one reports the node's own metrics. */
static void sio_metrics_measure(const SioComponent *component, int64_t *values)
{
    (void)component;
    if (!SIO_HAS(STATE))
        values[SIO_METRIC_CPU] = sio_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

SIO_API void sio_metrics_create(SioNode *node)
{
    static const SioComponentKind kind = {
        .flag = "metrics",
        .role = "node",
        .measure = sio_metrics_measure,
        .steps = {[SIO_STEP_OPEN_INPUT] = sio_metrics_open, [SIO_STEP_CLOSE] = sio_metrics_close},
        .act = sio_metrics_act};
    if (!SIO_HAS(METRICS))
        sio_refuse_flag(node, SIO_FEATURE_METRICS);
    else
        ((SioMetrics *)sio_node_add_component(node, sizeof(SioMetrics), &kind, NULL, ""))->listener = -1;
}
