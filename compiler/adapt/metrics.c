#include "compiler/adapt/metrics.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/text.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/link/link.h"
#include "runtime/observe/tap_client.h"
#include "runtime/posix/system.h"

/* A node answers between batches, which take long on one that is overloaded. */
enum { PATIENCE_SECONDS = 60, LONGEST_PAGE = 16 << 20 };

double steady_seconds(void)
{
    return (double)sio_steady_time() / SIO_SECOND;
}

static bool await(int descriptor, short events, double give_up)
{
    int count;
    do
        count = poll(&(struct pollfd){.fd = descriptor, .events = events}, 1,
                     (int)(1000 * fmax(give_up - steady_seconds(), 0)));
    while (count < 0 && errno == EINTR);
    errno = count == 0 ? ETIMEDOUT : errno;
    return count > 0;
}

/* False, with errno set, if it fails. */
static bool exchange(int descriptor, const char *request, Text *reply)
{
    double give_up = steady_seconds() + PATIENCE_SECONDS;
    if (!await(descriptor, POLLOUT, give_up) || send(descriptor, request, strlen(request), MSG_NOSIGNAL) < 0)
        return false;
    char bytes[BUFSIZ];
    while (reply->size < LONGEST_PAGE) {
        ssize_t size = await(descriptor, POLLIN, give_up) ? read(descriptor, bytes, sizeof bytes) : -1;
        if (size <= 0)
            return size == 0;
        text_append_bytes(reply, bytes, (size_t)size);
    }
    errno = EMSGSIZE;
    return false;
}

/* It closes the descriptor. */
static const char *fetch(Arena *arena, int descriptor, const char *request, const char **problem)
{
    Text reply = {.arena = arena};
    *problem = NULL;
    if (!exchange(descriptor, request, &reply))
        *problem = strerror(errno);
    else if (!strstr(text_string(&reply), "\n# TYPE sio_events_total"))
        *problem = "what answers is not a node's --metrics";
    close(descriptor);
    return *problem ? NULL : text_string(&reply);
}

const char *metrics_fetch(Arena *arena, const char *address, const char **problem)
{
    int descriptor;
    SioAddress peer;
    if ((*problem = sio_resolve(address, 0, &peer)) || (*problem = sio_dial_address(&peer, &descriptor)))
        return NULL;
    return fetch(arena, descriptor, "GET /metrics HTTP/1.0\r\n\r\n", problem);
}

const char *metrics_fetch_by_socket(Arena *arena, const char *path, const char **problem)
{
    int descriptor = sio_tap_connect(path);
    *problem = strerror(errno);
    return descriptor < 0 ? NULL : fetch(arena, descriptor, "metrics\n", problem);
}

/* Quoted as the node does it. */
static void add_label(Text *line, const char *label, const char *value)
{
    SioWriter quoted = {0};
    sio_write_string(&quoted, sio_text_of(value));
    text_format(line, ",%s=%.*s", label, (int)quoted.size, quoted.start);
    sio_writer_release(&quoted);
}

typedef struct {
    const char *kind, *name, *stream;
} Labels;

/* NaN if the page has no such line. */
static double find(Arena *arena, const char *page, const char *metric, Labels labels)
{
    Text line = {.arena = arena};
    text_format(&line, "\nsio_%s{kind=\"%s\"", metric, labels.kind);
    add_label(&line, "name", labels.name);
    if (labels.stream)
        add_label(&line, "stream", labels.stream);
    text_append(&line, "} ");
    const char *found = strstr(page, text_string(&line));
    double value = found ? strtod(found + line.size, NULL) : NAN;
    return value >= 0 && isfinite(value) ? value : NAN;
}

/* False if `*stranger` is an end that does not know of it. */
static bool read_channel(Arena *arena, const RunningPlan *running_plan, const char *const *pages,
                         const Channel *channel, Sample *sample, size_t *stranger)
{
    const DeployedNode *nodes = running_plan->deployment->nodes.items;
    const char *stream = running_plan->outline.vertices[channel->vertex].label;
    Labels sender = {"sender", nodes[channel->to].name, stream};
    Labels receiver = {"receiver", nodes[channel->from].name, stream};
    double sent = find(arena, pages[channel->from], "events_total", sender);
    double received = find(arena, pages[channel->to], "events_total", receiver) +
                      find(arena, pages[channel->to], "dropped_total", receiver);
    sample->sent += sent;
    sample->received += received;
    sample->is_linked &= find(arena, pages[channel->from], "link_up", sender) > 0;
    if (sent != received)
        sample->undelivered = channel;
    *stranger = isnan(sent) ? channel->from : channel->to;
    return !isnan(sent + received);
}

bool sample_read(Arena *arena, const RunningPlan *running_plan, const char *const *pages, Sample *sample,
                 size_t *stranger)
{
    const Deployment *deployment = running_plan->deployment;
    *sample = (Sample){NULL, arena_array(arena, double, running_plan_size(running_plan)),
                       arena_array(arena, double, deployment->nodes.count), .is_linked = true};
    for (size_t node = 0; node < deployment->nodes.count; node++) {
        *stranger = node;
        sample->cpu[node] =
            find(arena, pages[node], "cpu_seconds_total", (Labels){"node", .name = deployment->nodes.items[node].name});
        if (isnan(sample->cpu[node]))
            return false;
    }
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++) {
        *stranger = deployment->node_of[vertex];
        if (running_plan_operator(running_plan, vertex)->kind != OPERATOR_SINK)
            sample->events[vertex] = find(arena, pages[*stranger], "events_total",
                                          (Labels){"operator", .name = running_plan->outline.vertices[vertex].label});
        if (isnan(sample->events[vertex]))
            return false;
    }
    vector_each (channel, running_plan->outline.channels)
        if (!read_channel(arena, running_plan, pages, channel, sample, stranger))
            return false;
    return true;
}

/* NULL if any has fallen. */
static double *differences(Arena *arena, const double *earlier, const double *later, size_t count)
{
    double *changes = arena_array(arena, double, count);
    for (size_t index = 0; index < count; index++)
        if ((changes[index] = later[index] - earlier[index]) < 0)
            return NULL;
    return changes;
}

bool sample_between(Arena *arena, const RunningPlan *running_plan, const Sample *earlier, const Sample *later,
                    Sample *change)
{
    *change = (Sample){differences(arena, earlier->seconds, later->seconds, running_plan->deployment->nodes.count),
                       differences(arena, earlier->events, later->events, running_plan_size(running_plan)),
                       .cpu = differences(arena, earlier->cpu, later->cpu, running_plan->deployment->nodes.count)};
    return change->events && change->cpu;
}

const char *sample_fetch(Arena *arena, const RunningPlan *running_plan, const char *const *addresses, Sample *sample)
{
    const DeployedNode *nodes = running_plan->deployment->nodes.items;
    const char **pages = arena_array(arena, const char *, running_plan->deployment->nodes.count), *problem;
    double *seconds = arena_array(arena, double, running_plan->deployment->nodes.count);
    for (size_t node = 0; node < running_plan->deployment->nodes.count; node++) {
        if (!(pages[node] = metrics_fetch(arena, addresses[node], &problem)))
            return arena_format(arena, "cannot read the metrics of `%s` at %s: %s", nodes[node].name, addresses[node],
                                problem);
        seconds[node] = steady_seconds();
    }
    size_t node;
    bool is_known = sample_read(arena, running_plan, pages, sample, &node);
    sample->seconds = seconds;
    if (is_known)
        return NULL;
    return arena_format(arena, "the node at %s is not `%s` of this plan; give the options that it was built with",
                        addresses[node], nodes[node].name);
}
