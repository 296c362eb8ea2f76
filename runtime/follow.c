/* It looks for more by the clock, which works on every file system.
 *
 * The bookmark says what has been read. When the file in hand no longer fits it, that file has been cut short, or the
 * node has been down, and the bookmark is looked for among the rotated files. At the end of a file that is not the one
 * under the path, the files that were rotated after it come next, and then that one. */
#include "runtime/follow.h"

#include "runtime/device.h"
#include "runtime/output.h"
#include "runtime/report.h"
#include "runtime/rotation.h"
#include "runtime/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SIO_FOLLOW_SIZE = 64 * 1024 };

#define SIO_FOLLOW_INTERVAL (20 * SIO_MILLISECOND)

typedef struct {
    SioConnection connection;
    SioBookmark bookmark;
    SioWriter queue;      /* The descriptors of the files that come after the one in hand, as ints. */
    SioBookmark seen;     /* The start of what was under the path when it last looked for rotated files. */
    bool is_sure;         /* No rotated file comes before the one in hand. */
    bool has_lagged;      /* There may be rows that it has not seen. */
} SioFollow;

static SIO_COLD void sio_follow_report_loss(SioFollow *follow)
{
    SioPart *part = &follow->connection.part;
    sio_node_warn(part->node,
                  "%s was rotated before it had been read to its end, and an old file is gone or cannot be read, so "
                  "rows may be missing",
                  follow->connection.endpoint.label);
    sio_count_loss(part->input, 1);
}

static SIO_COLD void sio_follow_enqueue(SioFollow *follow, int descriptor)
{
    sio_put_fixed(&follow->queue, (uint64_t)descriptor, sizeof descriptor);
}

/* Goes on to the next file of the queue, or else to the start of the one in hand. */
static SIO_COLD void sio_follow_next(SioFollow *follow, bool is_whole)
{
    SioPart *part = &follow->connection.part;
    if (follow->bookmark.offset > 0)
        follow->connection.taker->restart(follow->connection.client, is_whole);
    if (follow->queue.size > 0) {
        sio_part_close_descriptor(part);
        memcpy(&part->descriptor, follow->queue.start, sizeof part->descriptor);
        sio_writer_drop_front(&follow->queue, sizeof part->descriptor);
    }
    follow->bookmark = sio_bookmark_start(part->descriptor);
    follow->is_sure = true;
}

static SIO_COLD void sio_follow_recover(SioFollow *follow)
{
    SioPart *part = &follow->connection.part;
    const char *path = follow->connection.endpoint.path;
    int found = sio_rotation_find(path, &follow->bookmark);
    if (found >= 0) {
        sio_part_close_descriptor(part);
        part->descriptor = found;
        return;
    }
    if (!sio_rotation_list_newer(path, &follow->bookmark, &follow->queue) ||
        (follow->has_lagged && follow->bookmark.offset > 0))
        sio_follow_report_loss(follow);
    sio_follow_next(follow, false);
}

/* The start of a file fits any other, so only its time shows that rows have been written to it and moved aside. */
static bool sio_follow_has_lost_place(const SioFollow *follow)
{
    int descriptor = follow->connection.part.descriptor;
    if (follow->bookmark.offset > 0)
        return !sio_bookmark_fits(&follow->bookmark, descriptor);
    return !follow->is_sure && sio_bookmark_start(descriptor).modified_at != follow->bookmark.modified_at;
}

/* The writer may add to the old file until it opens the new one, so that must hold something before it is taken. */
static void sio_follow_look_for_successor(SioFollow *follow)
{
    const char *path = follow->connection.endpoint.path;
    struct stat own, named;
    if (fstat(follow->connection.part.descriptor, &own) != 0 ||
        (stat(path, &named) == 0 && named.st_ino == own.st_ino && named.st_dev == own.st_dev))
        return;
    int present = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    SioBookmark start = sio_bookmark_start(present);
    bool has_rows = lseek(present, 0, SEEK_END) > 0, has_all = true;
    if (has_rows || start.inode != follow->seen.inode || start.modified_at != follow->seen.modified_at)
        has_all = sio_rotation_list_newer(path, &follow->bookmark, &follow->queue);
    follow->seen = start;
    if (has_rows && follow->queue.size == 0)
        sio_follow_enqueue(follow, present);
    else if (present >= 0)
        close(present);
    if (!has_all && follow->queue.size > 0)
        sio_follow_report_loss(follow);
}

/* Returns whether to read again at once. The old file gets one more read after its successor is found. */
static bool sio_follow_reach_end(SioFollow *follow)
{
    if (follow->queue.size > 0) {
        sio_follow_next(follow, true);
        return true;
    }
    sio_follow_look_for_successor(follow);
    if (follow->queue.size > 0)
        return true;
    follow->is_sure = follow->has_lagged = follow->connection.has_backlog = false;
    follow->connection.part.events = 0;
    follow->connection.part.deadline = follow->connection.part.node->now + SIO_FOLLOW_INTERVAL;
    return false;
}

/* Returns whether to read again at once. The place is checked after the read, which is then known to be of the right
 * file. */
static bool sio_follow_read(SioFollow *follow)
{
    SioPart *part = &follow->connection.part;
    char bytes[SIO_FOLLOW_SIZE];
    ssize_t size = pread(part->descriptor, bytes, sizeof bytes, (off_t)follow->bookmark.offset);
    if (size < 0) {
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot read %s: %m", follow->connection.endpoint.label);
        return false;
    }
    if (sio_follow_has_lost_place(follow)) {
        sio_follow_recover(follow);
        return true;
    }
    if (size == 0)
        return sio_follow_reach_end(follow);
    sio_bookmark_advance(&follow->bookmark, part->descriptor, sio_slice_literal(bytes, size));
    follow->has_lagged = follow->connection.has_backlog = size == sizeof bytes;
    sio_connection_take(&follow->connection, bytes, (size_t)size);
    return false;
}

/* A named pipe; or what was missing at the start, and turns out to be a device. */
static SIO_COLD void sio_follow_become_device(SioConnection *connection)
{
    connection->connector = sio_device_connector();
    connection->part.kind = &connection->connector->kind;
    connection->part.deadline = 0;
    connection->can_seek = false;
}

static SIO_COLD void sio_follow_open(SioFollow *follow)
{
    SioConnection *connection = &follow->connection;
    SioPart *part = &connection->part;
    struct stat status;
    if (stat(connection->endpoint.path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        sio_follow_become_device(connection);
        return;
    }
    part->descriptor = open(connection->endpoint.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    const char *problem = part->descriptor < 0 ? strerror(errno) : NULL;
    if (problem && connection->back_off == 0)
        part->descriptor = sio_rotation_find(connection->endpoint.path, &follow->bookmark);
    if (part->descriptor < 0) {
        sio_connection_rest(connection, problem);
        return;
    }
    sio_connection_is_up(connection);
    sio_part_claim_file(part, part->descriptor);
    sio_serial_set_up(&connection->endpoint, part->descriptor);
    connection->has_backlog = follow->has_lagged = true;
    part->deadline = 0;
}

/* A new start would read the same rows again only if none has been moved aside. */
static SIO_COLD void sio_follow_start(SioPart *part)
{
    SioFollow *follow = (SioFollow *)part;
    SioOrigin *origin = &part->input->origin;
    follow->connection.can_seek = true;
    sio_follow_open(follow);
    follow->bookmark = sio_bookmark_start(part->descriptor);
    follow->is_sure = part->descriptor >= 0;
    if (part->descriptor < 0)
        follow->bookmark.modified_at = sio_read_clock(CLOCK_REALTIME);
    follow->connection.back_off = 0;
    origin->cannot_wait = false;
    origin->cannot_replay = part->descriptor < 0 || lseek(part->descriptor, 0, SEEK_END) <= 0 ||
                            sio_has_been_rotated(follow->connection.endpoint.path);
    origin->begun_at = sio_file_birth(part->descriptor);
}

static void sio_follow_act(SioPart *part, bool is_ready)
{
    SioFollow *follow = (SioFollow *)part;
    if (part->descriptor < 0) {
        sio_follow_open(follow);
        return;
    }
    part->events = POLLIN;
    part->deadline = SIO_NEVER;
    follow->has_lagged |= sio_input_is_paused(part->input);
    while (is_ready && !part->node->failure && sio_follow_read(follow))
        continue;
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
    follow->is_sure = false;
}

static void sio_follow_close(SioPart *part)
{
    SioWriter *queue = &((SioFollow *)part)->queue;
    for (SioReader reader = sio_reader_of(queue, 0); reader.next < reader.end;)
        close((int)sio_get_fixed(&reader, sizeof(int)));
    sio_writer_release(queue);
    sio_connection_release((SioConnection *)part);
}

SIO_API const SioConnector *sio_follow_connector(void)
{
    static const SioConnector connector = {
        .size = sizeof(SioFollow),
        .is_one_table = true,
        .kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_follow_start, [SIO_STEP_CLOSE] = sio_follow_close},
                 .act = sio_follow_act},
        .save = sio_follow_save,
        .restore = sio_follow_restore};
    return &connector;
}
