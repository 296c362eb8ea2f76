/* Follows a file by polling, which works on every file system. A watch lets it poll seldom while the file is still.
 *
 * A bookmark (rotation.h) records what has been read. If the open file no longer fits the bookmark, it was truncated or
 * the node has been down, and the bookmark is sought among the rotated files. At the end of a file that is no longer
 * the one under the path, the files that were rotated after it come next, and then the one under the path.
 *
 * A rotation may come at any moment, so bytes are always read first and their position is checked afterwards. */
#include "runtime/file/follow.h"

#include "runtime/file/device.h"
#include "runtime/file/file_watch.h"
#include "runtime/file/rotation.h"
#include "runtime/file/serial.h"
#include "runtime/io/output_file.h"
#include "runtime/node/log.h"
#include "runtime/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SIO_FOLLOW_SIZE = 64 * 1024, SIO_LEAST_PADDING = 4 };

#define SIO_FOLLOW_INTERVAL (20 * SIO_MILLISECOND)

typedef struct {
    SioConnection connection;
    SioFileWatch *watch;
    SioBookmark bookmark;
    SioWriter queue;  /* The descriptors of the files that come after the current one, as ints. */
    SioBookmark seen; /* The start of what was under the path when it last looked for rotated files. */
    int former;       /* The file before the current one, while it has a name; or -1. */
    uint64_t former_offset;
    bool has_lagged; /* There may be rows that it has not seen. */
} SioFollow;

static void sio_follow_report_loss(SioFollow *follow)
{
    SioComponent *component = &follow->connection.component;
    sio_node_warn(component->node,
                  "%s was rotated before it had been read to its end, and an old file is gone or cannot be read, so "
                  "rows may be missing",
                  follow->connection.endpoint.label);
    sio_count_loss(component->input, 1);
}

/* The size without any trailing NULs. */
static size_t sio_size_before_nuls(const char *bytes, size_t size)
{
    while (size > 0 && !bytes[size - 1])
        size--;
    return size;
}

/* Some loggers fill a file with NULs ahead of time, and then write over them. Such padding is not yet text. It goes on
 * to the end of the file, which a hole after a power cut does not. Gives the size of the bytes without it. */
static size_t sio_size_before_padding(int descriptor, uint64_t offset, const char *bytes, size_t size)
{
    char more[SIO_FOLLOW_SIZE];
    off_t places[] = {(off_t)(offset + size), lseek(descriptor, 0, SEEK_END) - SIO_LEAST_PADDING};
    for (size_t index = 0; index < SIO_COUNT(places); index++) {
        ssize_t found = pread(descriptor, more, sizeof more, places[index]);
        if (found < 0 || sio_size_before_nuls(more, (size_t)found) > 0)
            return size;
    }
    size = sio_size_before_nuls(bytes, size);
    return size + (size > 1 && !bytes[size - 2] && (offset + size) % 2); /* UTF-16 may end in a zero byte of its own. */
}

static SioSlice sio_follow_peek(const SioFollow *follow, int descriptor, uint64_t offset, char *buffer)
{
    ssize_t size = descriptor < 0 ? 0 : pread(descriptor, buffer, SIO_FOLLOW_SIZE, (off_t)offset);
    if (size < 0)
        sio_node_fail(follow->connection.component.node, SIO_STATUS_ERROR, "cannot read %s: %m",
                      follow->connection.endpoint.label);
    if (size >= SIO_LEAST_PADDING && sio_endpoint_format(&follow->connection.endpoint)->has_lines &&
        sio_size_before_nuls(buffer + size - SIO_LEAST_PADDING, SIO_LEAST_PADDING) == 0)
        size = (ssize_t)sio_size_before_padding(descriptor, offset, buffer, (size_t)size);
    return sio_slice_literal(buffer, size < 0 ? 0 : size);
}

static void sio_follow_take(SioFollow *follow, SioSlice bytes)
{
    sio_bookmark_advance(&follow->bookmark, follow->connection.component.descriptor, bytes);
    follow->has_lagged = follow->connection.has_backlog = bytes.length == SIO_FOLLOW_SIZE;
    sio_connection_take(&follow->connection, bytes.start, (size_t)bytes.length);
}

typedef struct {
    int descriptor;
    SioBookmark start;
    SioSlice bytes;
} SioOpening;

static SioOpening sio_follow_read_opening(const SioFollow *follow, int descriptor, char *buffer)
{
    SioBookmark start = sio_bookmark_start(descriptor);
    return (SioOpening){descriptor, start, sio_follow_peek(follow, descriptor, 0, buffer)};
}

static void sio_follow_forget_former(SioFollow *follow)
{
    if (follow->former >= 0)
        close(follow->former);
    follow->former = -1;
}

/* With several writers, some may be slow to open the new file. Their lines are inserted between lines of the new
 * one. */
static bool sio_follow_read_former(SioFollow *follow, char *buffer)
{
    struct stat status;
    if (follow->former < 0 || !sio_bookmark_is_after_line(&follow->bookmark))
        return false;
    SioSlice bytes = sio_follow_peek(follow, follow->former, follow->former_offset, buffer);
    const char *newline = memrchr(bytes.start, '\n', (size_t)bytes.length);
    if (newline) {
        follow->former_offset += (uint64_t)(newline + 1 - bytes.start);
        sio_connection_take(&follow->connection, bytes.start, (size_t)(newline + 1 - bytes.start));
    } else if (fstat(follow->former, &status) != 0 || status.st_nlink == 0) {
        sio_follow_forget_former(follow);
    }
    return newline;
}

static void sio_follow_begin(SioFollow *follow, SioOpening opening, bool is_last_whole)
{
    SioComponent *component = &follow->connection.component;
    if (follow->bookmark.offset > 0)
        follow->connection.handler->restart(follow->connection.client, is_last_whole);
    sio_follow_forget_former(follow);
    if (is_last_whole) {
        follow->former = component->descriptor;
        follow->former_offset = follow->bookmark.offset;
    } else if (component->descriptor != opening.descriptor) {
        sio_component_close_descriptor(component);
    }
    component->descriptor = opening.descriptor;
    follow->bookmark = opening.start;
    if (opening.bytes.length > 0)
        sio_follow_take(follow, opening.bytes);
}

static SioOpening sio_follow_dequeue(SioFollow *follow, char *buffer)
{
    int descriptor;
    memcpy(&descriptor, follow->queue.start, sizeof descriptor);
    sio_writer_drop_front(&follow->queue, sizeof descriptor);
    return sio_follow_read_opening(follow, descriptor, buffer);
}

/* Carries on from the bookmark in another file, unless that is -1. */
static bool sio_follow_move_to(SioFollow *follow, int descriptor)
{
    if (descriptor < 0)
        return false;
    sio_component_close_descriptor(&follow->connection.component);
    follow->connection.component.descriptor = descriptor;
    return true;
}

static void sio_follow_recover(SioFollow *follow, char *buffer)
{
    SioComponent *component = &follow->connection.component;
    const char *path = follow->connection.endpoint.path;
    if (sio_follow_move_to(follow, sio_rotation_find(path, &follow->bookmark)))
        return;
    SioOpening again = sio_follow_read_opening(follow, component->descriptor, buffer);
    if (!sio_rotation_list_newer(path, &follow->bookmark, &follow->queue) ||
        (follow->has_lagged && follow->bookmark.offset > 0))
        sio_follow_report_loss(follow);
    sio_follow_begin(follow, follow->queue.size > 0 ? sio_follow_dequeue(follow, buffer) : again, false);
}

/* A bookmark at offset 0 fits any file, so only the modification time shows that rows were written and rotated away. */
static bool sio_follow_has_lost_place(const SioFollow *follow)
{
    int descriptor = follow->connection.component.descriptor;
    if (follow->bookmark.offset > 0)
        return !sio_bookmark_fits(&follow->bookmark, descriptor);
    return sio_bookmark_start(descriptor).modified_at != follow->bookmark.modified_at;
}

/* Returns whether there is more to read. The writer may add to the old file until it opens the new one, so that must
 * hold something before it is taken, and the old one must still be at its end then. */
static bool sio_follow_look_for_successor(SioFollow *follow, char *buffer)
{
    const char *path = follow->connection.endpoint.path;
    int descriptor = follow->connection.component.descriptor;
    struct stat own, named;
    if (fstat(descriptor, &own) != 0 ||
        (stat(path, &named) == 0 && named.st_ino == own.st_ino && named.st_dev == own.st_dev))
        return false;
    SioOpening present = sio_follow_read_opening(follow, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), buffer);
    bool has_rows = present.bytes.length > 0;
    if ((has_rows || present.start.inode != follow->seen.inode ||
         present.start.modified_at != follow->seen.modified_at) &&
        !sio_rotation_list_newer(path, &follow->bookmark, &follow->queue) && (has_rows || follow->queue.size > 0))
        sio_follow_report_loss(follow);
    follow->seen = present.start;
    char rest[SIO_FOLLOW_SIZE];
    if (has_rows && follow->queue.size == 0 &&
        sio_follow_peek(follow, descriptor, follow->bookmark.offset, rest).length == 0)
        sio_follow_begin(follow, present, true);
    else if (present.descriptor >= 0)
        close(present.descriptor);
    return has_rows || follow->queue.size > 0;
}

static void sio_follow_read(SioFollow *follow)
{
    SioComponent *component = &follow->connection.component;
    char buffer[SIO_FOLLOW_SIZE];
    SioSlice bytes = sio_follow_peek(follow, component->descriptor, follow->bookmark.offset, buffer);
    const char *path = follow->connection.endpoint.path;
    if (component->node->failure ||
        (follow->bookmark.offset > 0 &&
         sio_follow_move_to(follow, sio_rotation_find_original(path, &follow->bookmark, component->descriptor))))
        return;
    if (sio_follow_has_lost_place(follow)) {
        sio_follow_recover(follow, buffer);
    } else if (bytes.length > 0) {
        sio_follow_take(follow, bytes);
    } else if (follow->queue.size > 0) {
        sio_follow_begin(follow, sio_follow_dequeue(follow, buffer), true);
    } else if (!sio_follow_read_former(follow, buffer) && !sio_follow_look_for_successor(follow, buffer)) {
        follow->has_lagged = follow->connection.has_backlog = false;
        component->events = 0;
        component->deadline = sio_file_watch_await(follow->watch, follow->bookmark.offset)
                                  ? sio_next_second(component->node->now)
                                  : component->node->now + SIO_FOLLOW_INTERVAL;
    }
}

/* A named pipe; or what was missing at the start, and turns out to be a device. */
static void sio_follow_become_device(SioConnection *connection)
{
    connection->connector = sio_device_connector();
    connection->component.kind = &connection->connector->kind;
    connection->component.deadline = 0;
    connection->can_seek = false;
}

static void sio_follow_open(SioFollow *follow)
{
    SioConnection *connection = &follow->connection;
    SioComponent *component = &connection->component;
    struct stat status;
    if (stat(connection->endpoint.path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        sio_follow_become_device(connection);
        return;
    }
    component->descriptor = open(connection->endpoint.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    const char *problem = component->descriptor < 0 ? strerror(errno) : NULL;
    if (problem && connection->back_off == 0)
        component->descriptor = sio_rotation_find(connection->endpoint.path, &follow->bookmark);
    if (component->descriptor < 0) {
        sio_connection_rest(connection, problem);
        return;
    }
    sio_connection_is_up(connection);
    sio_component_claim_file(component, component->descriptor);
    sio_serial_set_up(&connection->endpoint, component->descriptor);
    connection->has_backlog = follow->has_lagged = true;
    component->deadline = 0;
}

static void sio_follow_configure(SioComponent *component)
{
    SioFollow *follow = (SioFollow *)component;
    follow->former = -1;
    follow->watch = sio_file_watch_create(&follow->connection);
}

/* A new start would read the same rows again only if none has been moved aside. */
static void sio_follow_start(SioComponent *component)
{
    SioFollow *follow = (SioFollow *)component;
    SioOrigin *origin = &component->input->origin;
    follow->connection.can_seek = true;
    sio_follow_open(follow);
    follow->bookmark = sio_bookmark_start(component->descriptor);
    if (component->descriptor < 0)
        follow->bookmark.modified_at = sio_read_clock(CLOCK_REALTIME);
    follow->connection.back_off = 0;
    origin->cannot_wait = false;
    origin->cannot_replay = component->descriptor < 0 || lseek(component->descriptor, 0, SEEK_END) <= 0 ||
                            sio_has_been_rotated(follow->connection.endpoint.path);
    origin->begun_at = sio_file_birth(component->descriptor);
}

static void sio_follow_act(SioComponent *component, bool is_ready)
{
    SioFollow *follow = (SioFollow *)component;
    if (component->descriptor < 0) {
        sio_follow_open(follow);
        return;
    }
    component->events = POLLIN;
    component->deadline = SIO_NEVER;
    follow->has_lagged |= sio_input_is_paused(component->input);
    if (is_ready)
        sio_follow_read(follow);
}

static void sio_follow_save(SioConnection *connection, SioWriter *position)
{
    sio_write_literal(position, (const char *)&((SioFollow *)connection)->bookmark, sizeof(SioBookmark));
}

/* Version 1 ended after the tail. A source that was a device has no position. */
static void sio_follow_restore(SioConnection *connection, SioReader *position)
{
    size_t size = (size_t)(position->end - position->next);
    if (size != sizeof(SioBookmark) && size != offsetof(SioBookmark, head)) {
        position->has_failed = size > 0;
        return;
    }
    SioFollow *follow = (SioFollow *)connection;
    follow->bookmark = (SioBookmark){0};
    memcpy(&follow->bookmark, position->next, size);
}

static void sio_follow_close(SioComponent *component)
{
    sio_follow_forget_former((SioFollow *)component);
    sio_rotation_close_all(&((SioFollow *)component)->queue);
    sio_connection_release((SioConnection *)component);
}

SIO_API const SioConnector *sio_follow_connector(void)
{
    static const SioConnector connector = {.size = sizeof(SioFollow),
                                           .id = SIO_CONNECTOR_file,
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_follow_configure,
                                                              [SIO_STEP_OPEN_INPUT] = sio_follow_start,
                                                              [SIO_STEP_CLOSE] = sio_follow_close},
                                                    .act = sio_follow_act},
                                           .save = sio_follow_save,
                                           .restore = sio_follow_restore};
    return &connector;
}
