/* It looks for more by the clock, which works on every file system. */
#include "runtime/follow.h"

#include "runtime/report.h"
#include "runtime/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_FOLLOW_SIZE = 64 * 1024, SIO_FOLLOW_TAIL = 64 };

#define SIO_FOLLOW_INTERVAL (20 * SIO_MILLISECOND)

/* The last bytes read show whether a file was cut short and has since grown past them. */
typedef struct {
    uint64_t inode, offset;
    char tail[SIO_FOLLOW_TAIL];
} SioFollowPlace;

typedef struct {
    SioConnection connection;
    SioFollowPlace place;
    bool is_regular;
} SioFollow;

/* Gives 0, unless the file is now too short. */
static size_t sio_follow_tail(const SioFollow *follow, char tail[SIO_FOLLOW_TAIL])
{
    uint64_t offset = follow->place.offset, size = offset < SIO_FOLLOW_TAIL ? offset : SIO_FOLLOW_TAIL;
    memset(tail, 0, SIO_FOLLOW_TAIL);
    return size - (size_t)pread(follow->connection.part.descriptor, tail, (size_t)size, (off_t)(offset - size));
}

static SIO_COLD void sio_follow_restart(SioFollow *follow, bool is_whole)
{
    if (follow->place.offset > 0)
        follow->connection.taker->restart(follow->connection.client, is_whole);
    follow->place = (SioFollowPlace){.inode = follow->place.inode};
}

static SIO_COLD void sio_follow_open(SioPart *part)
{
    SioFollow *follow = (SioFollow *)part;
    const SioEndpoint *endpoint = &follow->connection.endpoint;
    struct stat status;
    bool is_pipe = stat(endpoint->path, &status) == 0 && S_ISFIFO(status.st_mode); /* Its own writer keeps it open. */
    part->descriptor = open(endpoint->path, (is_pipe ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (part->descriptor < 0 || fstat(part->descriptor, &status) != 0) {
        sio_connection_rest(&follow->connection, strerror(errno));
        return;
    }
    sio_connection_is_up(&follow->connection);
    sio_part_claim_file(part, part->descriptor);
    sio_serial_set_up(endpoint, part->descriptor);
    follow->connection.is_replayable = follow->is_regular = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    if (follow->place.offset > 0 && follow->place.inode != status.st_ino) {
        sio_node_warn(part->node, "%s was replaced while the node was stopped, so the end of the old file is not read",
                      endpoint->label);
        sio_follow_restart(follow, false);
    }
    follow->place.inode = status.st_ino;
    part->events = POLLIN;
    part->deadline = SIO_NEVER;
}

/* Its writer may add to the old file until it opens the new one, so that must hold something first. */
static bool sio_follow_is_replaced(const SioFollow *follow)
{
    struct stat status;
    return stat(follow->connection.endpoint.path, &status) == 0 && status.st_ino != follow->place.inode &&
           status.st_size > 0;
}

static ssize_t sio_follow_read(SioFollow *follow, char bytes[SIO_FOLLOW_SIZE])
{
    int descriptor = follow->connection.part.descriptor;
    if (!follow->is_regular)
        return read(descriptor, bytes, SIO_FOLLOW_SIZE);
    if (sio_follow_tail(follow, bytes) != 0 || memcmp(bytes, follow->place.tail, SIO_FOLLOW_TAIL) != 0)
        sio_follow_restart(follow, false);
    return pread(descriptor, bytes, SIO_FOLLOW_SIZE, (off_t)follow->place.offset);
}

static SIO_COLD void sio_follow_act(SioPart *part, bool is_ready)
{
    SioFollow *follow = (SioFollow *)part;
    if (part->descriptor < 0) {
        sio_follow_open(part);
        return;
    }
    part->events = POLLIN;
    part->deadline = SIO_NEVER;
    if (!is_ready)
        return;
    char bytes[SIO_FOLLOW_SIZE];
    bool is_replaced = follow->is_regular && sio_follow_is_replaced(follow);
    ssize_t size = sio_follow_read(follow, bytes);
    if (size > 0) {
        follow->place.offset += (uint64_t)size;
        if (follow->is_regular)
            sio_follow_tail(follow, follow->place.tail);
        sio_connection_take(&follow->connection, bytes, (size_t)size);
    } else if (size < 0 && follow->is_regular) {
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot read %s: %m", follow->connection.endpoint.label);
    } else if (size == 0 || errno != EAGAIN) {
        part->events = 0;
        part->deadline = part->node->now + SIO_FOLLOW_INTERVAL;
        if (follow->is_regular && !is_replaced)
            return;
        sio_follow_restart(follow, follow->is_regular);
        sio_part_close_descriptor(part);
    }
}

static void sio_follow_save(SioConnection *connection, SioWriter *position)
{
    sio_write_literal(position, (const char *)&((SioFollow *)connection)->place, sizeof(SioFollowPlace));
}

static void sio_follow_restore(SioConnection *connection, SioReader *position)
{
    if ((size_t)(position->end - position->next) != sizeof(SioFollowPlace)) {
        sio_get_fail(position);
        return;
    }
    memcpy(&((SioFollow *)connection)->place, position->next, sizeof(SioFollowPlace));
    sio_part_close_descriptor(&connection->part); /* Opening it again shows whether it is the same file. */
    connection->part.deadline = 0;
}

static void sio_follow_close(SioPart *part)
{
    sio_connection_release((SioConnection *)part);
}

SIO_API const SioConnector *sio_follow_connector(void)
{
    static const SioConnector connector = {
        .size = sizeof(SioFollow),
        .kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_follow_open, [SIO_STEP_CLOSE] = sio_follow_close},
                 .act = sio_follow_act},
        .save = sio_follow_save,
        .restore = sio_follow_restore};
    return &connector;
}
