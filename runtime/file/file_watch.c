#include "runtime/file/file_watch.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { SIO_EVENTS_SIZE = 4096 };

struct SioFileWatch {
    SioComponent component;
    SioConnection *connection;
    int current, former; /* Watch descriptors, or -1. */
    uint64_t offset;
    bool was_quiet; /* No event was taken last time. The bytes of one that was may be read only after it. */
    bool is_deaf;   /* The file grew with no event, as it does when another machine writes it. */
};

static bool sio_file_watch_drain(const SioFileWatch *watch)
{
    char events[SIO_EVENTS_SIZE];
    bool has_some = false;
    while (read(watch->component.descriptor, events, sizeof events) > 0)
        has_some = true;
    return has_some;
}

SIO_API bool sio_file_watch_await(SioFileWatch *watch, uint64_t offset)
{
    int descriptor = watch->component.descriptor;
    int found = inotify_add_watch(descriptor, watch->connection->endpoint.path, IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF);
    bool is_new = found >= 0 && found != watch->current, has_changed = sio_file_watch_drain(watch) || is_new;
    if (is_new) {
        if (found != watch->former)
            inotify_rm_watch(descriptor, watch->former);
        watch->former = watch->current;
        watch->current = found;
    }
    watch->is_deaf = !has_changed && (watch->is_deaf || (watch->was_quiet && offset != watch->offset));
    watch->was_quiet = !has_changed;
    watch->offset = offset;
    bool may_sleep = found >= 0 && !has_changed && !watch->is_deaf;
    watch->component.events = may_sleep ? POLLIN : 0;
    return may_sleep;
}

static void sio_file_watch_act(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioConnection *connection = ((SioFileWatch *)component)->connection;
    component->events = 0;
    if (!connection->has_stopped)
        connection->component.deadline = 0;
}

SIO_API SioFileWatch *sio_file_watch_create(SioConnection *connection)
{
    static const SioComponentKind kind = {.act = sio_file_watch_act};
    SioFileWatch *watch = sio_node_add_component(connection->component.node, sizeof *watch, &kind, NULL, NULL);
    watch->component.descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watch->connection = connection;
    watch->current = watch->former = -1;
    return watch;
}
