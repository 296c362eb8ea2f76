#include "runtime/device.h"

#include "runtime/outbox.h"
#include "runtime/serial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { SIO_DEVICE_READ_SIZE = 64 * 1024 };
enum { SIO_MEMORY_DEVICES = 1, SIO_TERMINAL_ALIASES = 5 }; /* Linux's major numbers, of /dev/null and of /dev/tty. */

static SIO_COLD bool sio_is_standard_stream(dev_t device)
{
    struct stat status;
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == device)
            return true;
    return false;
}

static bool sio_path_is_under(const char *path, const char *folder)
{
    return strncmp(path, folder, strlen(folder)) == 0;
}

SIO_API SIO_COLD bool sio_is_device(const SioEndpoint *endpoint)
{
    const char *path = endpoint->path;
    struct stat status;
    if (endpoint->is_standard || endpoint->connector)
        return false;
    if (stat(path, &status) != 0)
        return sio_has_serial_options(endpoint) ||
               (sio_path_is_under(path, "/dev/") && !sio_path_is_under(path, "/dev/shm/") &&
                !sio_path_is_under(path, "/dev/fd/"));
    return S_ISCHR(status.st_mode) && major(status.st_rdev) != SIO_MEMORY_DEVICES &&
           major(status.st_rdev) != SIO_TERMINAL_ALIASES && !sio_is_standard_stream(status.st_rdev);
}

static SIO_COLD void sio_device_lose(SioConnection *connection, const char *reason)
{
    bool had_rows = connection->taker && connection->is_up;
    sio_connection_rest(connection, reason);
    sio_part_close_descriptor(&connection->part);
    sio_outbox_rewind(connection);
    if (had_rows)
        connection->taker->restart(connection->client, false);
}

/* A device that has just been opened has room for the header. */
static SIO_COLD void sio_device_open(SioPart *part)
{
    SioConnection *connection = (SioConnection *)part;
    const char *path = connection->endpoint.path;
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode); /* Being its writer too keeps it open. */
    int access = is_pipe ? O_RDWR : connection->taker ? O_RDONLY : O_WRONLY;
    part->descriptor = open(path, access | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (part->descriptor < 0 || !sio_serial_set_up(&connection->endpoint, part->descriptor) ||
        (connection->header.size > 0 &&
         write(part->descriptor, connection->header.start, connection->header.size) < 0)) {
        sio_device_lose(connection, strerror(errno));
        return;
    }
    connection->is_mid_row = connection->taker && sio_serial_is_mid_row(part->descriptor);
    sio_connection_is_up(connection);
    part->events = POLLIN * (connection->taker != NULL);
    part->deadline = SIO_NEVER;
}

static void sio_device_act(SioPart *part, bool is_ready)
{
    SioConnection *connection = (SioConnection *)part;
    if (part->descriptor < 0)
        sio_device_open(part);
    if (!is_ready || !connection->taker)
        return;
    char bytes[SIO_DEVICE_READ_SIZE];
    ssize_t size = read(part->descriptor, bytes, sizeof bytes);
    if (size > 0 && connection->is_mid_row)
        connection->taker->join(connection->client);
    connection->is_mid_row &= size <= 0;
    if (size > 0)
        sio_connection_take(connection, bytes, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        sio_device_lose(connection, size == 0 ? "it has been unplugged" : strerror(errno));
}

static void sio_device_prepare(SioPart *part)
{
    SioConnection *connection = (SioConnection *)part;
    if (connection->taker || part->descriptor < 0)
        return;
    bool is_drained = sio_outbox_drain(connection, part->descriptor, false);
    part->events = is_drained ? 0 : POLLOUT;
    if (!is_drained && errno != EAGAIN)
        sio_device_lose(connection, strerror(errno));
}

/* The options are checked at once, even if the device is not there. */
static SIO_COLD void sio_device_configure(SioPart *part)
{
    sio_serial_check_options(&((SioConnection *)part)->endpoint);
}

static void sio_device_close(SioPart *part)
{
    sio_outbox_close((SioConnection *)part);
    sio_connection_release((SioConnection *)part);
}

SIO_API const SioConnector *sio_device_connector(void)
{
    static const SioConnector connector = {.size = sizeof(SioConnection),
                                           .is_one_table = true,
                                           .loses_unread_input = true,
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_device_configure,
                                                              [SIO_STEP_START] = sio_device_open,
                                                              [SIO_STEP_PREPARE] = sio_device_prepare,
                                                              [SIO_STEP_CLOSE] = sio_device_close},
                                                    .act = sio_device_act},
                                           .write = sio_outbox_write};
    return &connector;
}
