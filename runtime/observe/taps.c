/* A caller can never hold the node up, or make it work much. It has an allowance of bytes for each second, and once
 * that is spent or its socket is full, its operator's flag is off until the next second. */
#include "runtime/observe/taps.h"

#include "runtime/core/feature.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"
#include "runtime/observe/metrics.h"
#include "runtime/observe/tap_client.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_TAP_CALLERS = 4, SIO_TAP_ALLOWANCE = 64 * 1024, SIO_LONGEST_TAP_REQUEST = 1024 };

#define SIO_TAP_REQUEST_TIME (5 * SIO_SECOND)

typedef struct SioTap {
    const char *name;
    bool *is_on;
    bool is_printed;
    struct SioTap *next;
} SioTap;

typedef struct {
    SioComponent component;
    SioTaps *taps;
    const SioTap *tap; /* NULL unless it has asked for one that there is. */
    bool has_asked;
    SioWriter text; /* The request, and then what is still to be sent. */
    int64_t allowance;
} SioTapCaller;

struct SioTaps {
    SioComponent component; /* Its descriptor listens. */
    SioTap *first;
    SioTapCaller *callers[SIO_TAP_CALLERS];
    SioWriter path, value, printed;
};

typedef struct {
    SioComponent component;
    const SioTaps *taps;
} SioTapFlag;

static const char *sio_taps_node_name(const SioTaps *taps)
{
    const SioNode *node = taps->component.node;
    return node->device ? node->device : node->name;
}

static void sio_taps_set_flags(const SioTaps *taps)
{
    for (const SioTap *tap = taps->first; tap; tap = tap->next)
        *tap->is_on = false;
    for (const SioTap *tap = taps->first; tap; tap = tap->next)
        *tap->is_on |= tap->is_printed;
    for (SioTapCaller *const *caller = taps->callers; caller < taps->callers + SIO_TAP_CALLERS && *caller; caller++)
        if ((*caller)->tap && (*caller)->allowance > 0)
            *(*caller)->tap->is_on = true;
}

/* Values */

SIO_API SioWriter *sio_tap_begin(SioTaps *taps, bool is_timed, int64_t time)
{
    SioWriter *value = &taps->value;
    value->size = 0;
    if (is_timed) {
        sio_write_text(value, sio_text_of(",\"time\":"));
        sio_write_time(value, time);
    }
    sio_write_text(value, sio_text_of(",\"value\":"));
    return value;
}

static void sio_tap_write_line(SioWriter *line, const char *node, const SioTap *tap, SioSlice rest)
{
    sio_write_byte(line, '{');
    if (node) {
        sio_write_text(line, sio_text_of("\"node\":"));
        sio_write_string(line, sio_text_of(node));
        sio_write_byte(line, ',');
    }
    sio_write_text(line, sio_text_of("\"operator\":"));
    sio_write_string(line, sio_text_of(tap->name));
    sio_write_text(line, rest);
    sio_write_text(line, sio_text_of("}\n"));
}

static void sio_caller_take_value(SioTapCaller *caller)
{
    const SioTaps *taps = caller->taps;
    size_t before = caller->text.size;
    sio_tap_write_line(&caller->text, sio_taps_node_name(taps), caller->tap, sio_writer_text(&taps->value));
    caller->allowance -= (int64_t)(caller->text.size - before);
    caller->component.events = POLLIN | POLLOUT;
    if (caller->component.deadline == SIO_NEVER)
        caller->component.deadline = sio_next_second(caller->component.node->now);
    if (caller->allowance > 0)
        return;
    sio_tap_write_line(&caller->text, sio_taps_node_name(taps), caller->tap, sio_text_of(",\"paused\":true"));
    sio_taps_set_flags(taps);
}

SIO_API void sio_tap_end(SioTaps *taps, bool *is_on)
{
    taps->printed.size = 0;
    for (const SioTap *tap = taps->first; tap; tap = tap->next)
        if (tap->is_printed && tap->is_on == is_on)
            sio_tap_write_line(&taps->printed, NULL, tap, sio_writer_text(&taps->value));
    for (ssize_t size = 1; size > 0 && taps->printed.size > 0;)
        if ((size = write(STDERR_FILENO, taps->printed.start, taps->printed.size)) > 0)
            sio_writer_drop_front(&taps->printed, (size_t)size);
    for (SioTapCaller **caller = taps->callers; caller < taps->callers + SIO_TAP_CALLERS && *caller; caller++)
        if ((*caller)->tap && (*caller)->tap->is_on == is_on && (*caller)->allowance > 0)
            sio_caller_take_value(*caller);
}

/* Callers */

static void sio_caller_hang_up(SioComponent *component)
{
    SioTapCaller *caller = (SioTapCaller *)component;
    sio_component_close_descriptor(component);
    sio_writer_release(&caller->text);
    component->deadline = SIO_NEVER;
    caller->tap = NULL;
    caller->has_asked = false;
}

static void sio_caller_answer(SioTapCaller *caller, SioSlice request)
{
    const SioSlice verb = sio_text_of("tap ");
    bool wants_tap = sio_text_find(0, verb, request) == 0;
    for (const SioTap *tap = caller->taps->first; wants_tap && tap && !caller->tap; tap = tap->next)
        if (sio_text_equal(sio_text_between(request.start + verb.length, request.start + request.length),
                           sio_text_of(tap->name)))
            caller->tap = tap;
    caller->text.size = 0;
    if (wants_tap)
        sio_write_text(&caller->text, sio_text_of(caller->tap ? "ok\n" : "unknown\n"));
    else
        sio_metrics_list(caller->component.node, &caller->text);
    for (const SioTap *tap = caller->taps->first; wants_tap && tap && !caller->tap; tap = tap->next)
        sio_write_format(&caller->text, "%s\n", tap->name);
    caller->has_asked = true;
    caller->allowance = SIO_TAP_ALLOWANCE;
    caller->component.deadline = caller->tap ? SIO_NEVER : caller->component.deadline;
}

/* These two give whether the caller stays. After its request it has nothing more to say, so input means its end. */
static bool sio_caller_read(SioTapCaller *caller)
{
    char bytes[SIO_LONGEST_TAP_REQUEST];
    ssize_t size = read(caller->component.descriptor, bytes, sizeof bytes);
    if (size <= 0 || caller->has_asked)
        return size < 0 && errno == EAGAIN;
    sio_write_literal(&caller->text, bytes, (size_t)size);
    if (bytes[size - 1] == '\n')
        sio_caller_answer(caller, sio_slice_literal(caller->text.start, (int64_t)caller->text.size - 1));
    return caller->has_asked || caller->text.size < SIO_LONGEST_TAP_REQUEST;
}

static bool sio_caller_write(SioTapCaller *caller)
{
    SioWriter *text = &caller->text;
    ssize_t size = text->size > 0 ? send(caller->component.descriptor, text->start, text->size, MSG_NOSIGNAL) : 0;
    sio_writer_drop_front(text, size > 0 ? (size_t)size : 0);
    caller->component.events = text->size > 0 ? POLLIN | POLLOUT : POLLIN;
    return (size >= 0 || errno == EAGAIN) && (caller->tap || text->size > 0);
}

static void sio_caller_act(SioComponent *component, bool is_ready)
{
    SioTapCaller *caller = (SioTapCaller *)component;
    bool stays = (!is_ready || sio_caller_read(caller)) && (!caller->has_asked || sio_caller_write(caller));
    bool is_due = component->node->now >= component->deadline;
    if (!stays || (is_due && !caller->tap)) {
        sio_caller_hang_up(component);
    } else if (is_due) {
        bool is_behind = caller->allowance <= 0 && caller->text.size > 0;
        int64_t allowance = sio_int_least(caller->allowance, 0) + SIO_TAP_ALLOWANCE - (int64_t)caller->text.size;
        caller->allowance = is_behind ? caller->allowance : allowance;
        component->deadline = caller->allowance > 0 ? SIO_NEVER : sio_next_second(component->node->now);
    }
    sio_taps_set_flags(caller->taps);
}

static void sio_caller_finish(SioComponent *component)
{
    if (((SioTapCaller *)component)->tap)
        sio_caller_write((SioTapCaller *)component);
}

/* The socket */

/* The socket's mode says the same, but a folder may be on a file system that takes no notice of modes. */
static bool sio_caller_is_owner(int descriptor)
{
    struct ucred caller;
    return getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &caller, &(socklen_t){sizeof caller}) == 0 &&
           (caller.uid == geteuid() || caller.uid == 0);
}

static void sio_taps_accept(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioTapCaller **caller = ((SioTaps *)component)->callers, **end = caller + SIO_TAP_CALLERS;
    int descriptor = accept4(component->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor < 0)
        return;
    while (caller < end && (*caller)->component.descriptor >= 0)
        caller++;
    if (caller == end || !sio_caller_is_owner(descriptor)) {
        close(descriptor);
        return;
    }
    (*caller)->component.descriptor = descriptor;
    (*caller)->component.events = POLLIN;
    (*caller)->component.deadline = component->node->now + SIO_TAP_REQUEST_TIME;
}

static void sio_taps_configure(SioComponent *component)
{
    static const SioComponentKind kind = {
        .steps = {[SIO_STEP_FINISH] = sio_caller_finish, [SIO_STEP_CLOSE] = sio_caller_hang_up}, .act = sio_caller_act};
    SioTaps *taps = (SioTaps *)component;
    if (!*component->binding)
        return;
    component->node->may_be_tapped = true;
    for (size_t index = 0; index < SIO_TAP_CALLERS; index++) {
        taps->callers[index] = sio_node_add_component(component->node, sizeof(SioTapCaller), &kind, NULL, NULL);
        taps->callers[index]->taps = taps;
    }
}

/* A socket that a killed node has left behind refuses calls. */
static bool sio_taps_listen(SioComponent *component, const char *path)
{
    struct sockaddr_un address;
    struct stat status;
    int other = sio_tap_connect(path);
    if (other >= 0)
        close(other);
    else if (errno == ECONNREFUSED && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        unlink(path);
    mkdir(component->binding, S_IRWXU);
    return sio_tap_address(&address, path) &&
           (component->descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) >= 0 &&
           fchmod(component->descriptor, S_IRUSR | S_IWUSR) == 0 &&
           bind(component->descriptor, (struct sockaddr *)&address, sizeof address) == 0 &&
           listen(component->descriptor, SIO_TAP_CALLERS) == 0;
}

static void sio_taps_open(SioComponent *component)
{
    SioTaps *taps = (SioTaps *)component;
    if (!*component->binding)
        return;
    sio_write_format(&taps->path, "%s/%s" SIO_TAP_EXTENSION, component->binding, sio_taps_node_name(taps));
    component->events = POLLIN;
    if (sio_taps_listen(component, taps->path.start))
        return;
    sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot listen on %s: %m", taps->path.start);
    sio_writer_release(&taps->path);
}

static void sio_taps_close(SioComponent *component)
{
    SioTaps *taps = (SioTaps *)component;
    if (taps->path.start)
        unlink(taps->path.start);
    for (SioTap *tap; (tap = taps->first); free(tap))
        taps->first = tap->next;
    sio_writer_release(&taps->path);
    sio_writer_release(&taps->value);
    sio_writer_release(&taps->printed);
}

/* A board has no sio, so with --tap its node's program is the caller. */
static void sio_tap_flag_configure(SioComponent *component)
{
    const char *folder = ((SioTapFlag *)component)->taps->component.binding;
    if (*component->binding)
        _exit(sio_tap_follow(*folder ? folder : NULL, component->node->name, component->binding));
}

SIO_API SioTaps *sio_taps_create(SioNode *node)
{
    static const SioComponentKind flag = {.flag = "tap", .steps = {[SIO_STEP_CONFIGURE] = sio_tap_flag_configure}};
    static const SioComponentKind kind = {.flag = "socket",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_taps_configure,
                                                    [SIO_STEP_OPEN_OUTPUT] = sio_taps_open,
                                                    [SIO_STEP_CLOSE] = sio_taps_close},
                                          .act = sio_taps_accept};
    SioTapFlag *asked = sio_node_add_component(node, sizeof *asked, &flag, NULL, "");
    SioTaps *taps = sio_node_add_component(node, sizeof *taps, &kind, NULL, "");
    asked->taps = taps;
    return taps;
}

SIO_API void sio_taps_add(SioTaps *taps, const char *name, bool *is_on, bool is_printed)
{
    SioTap **last = &taps->first;
    while (*last)
        last = &(*last)->next;
    *last = sio_allocate_zeroed(sizeof **last);
    **last = (SioTap){name, is_on, is_printed, NULL};
    *is_on |= is_printed;
    taps->component.node->may_be_tapped |= is_printed;
}
