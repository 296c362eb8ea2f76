#include "runtime/file/device.h"

#include "runtime/file/serial.h"
#include "runtime/io/outbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { SIO_DEVICE_READ_SIZE = 64 * 1024 };
enum { SIO_MEMORY_DEVICES = 1, SIO_TERMINAL_ALIASES = 5 }; /* Linux's major numbers, of /dev/null and of /dev/tty. */

static bool sio_is_standard_stream(dev_t device)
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

SIO_API bool sio_is_device(const SioEndpoint *endpoint)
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

static void sio_device_lose(SioConnection *connection, const char *reason)
{
    bool had_rows = connection->handler && connection->is_up;
    sio_connection_rest(connection, reason);
    sio_component_close_descriptor(&connection->component);
    sio_outbox_rewind(connection);
    if (had_rows)
        connection->handler->restart(connection->client, false);
}

/* A device that has just been opened has room for the header. */
static void sio_device_open(SioComponent *component)
{
    SioConnection *connection = (SioConnection *)component;
    const char *path = connection->endpoint.path;
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode); /* As a writer too, it sees no EOF. */
    int access = is_pipe ? O_RDWR : connection->handler ? O_RDONLY : O_WRONLY;
    component->descriptor = open(path, access | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (component->descriptor < 0 || !sio_serial_set_up(&connection->endpoint, component->descriptor) ||
        (connection->header.size > 0 &&
         write(component->descriptor, connection->header.start, connection->header.size) < 0)) {
        sio_device_lose(connection, strerror(errno));
        return;
    }
    connection->is_mid_row = connection->handler && sio_serial_is_mid_row(component->descriptor);
    sio_connection_is_up(connection);
    component->events = POLLIN * (connection->handler != NULL);
    component->deadline = SIO_NEVER;
}

static void sio_device_act(SioComponent *component, bool is_ready)
{
    SioConnection *connection = (SioConnection *)component;
    if (component->descriptor < 0)
        sio_device_open(component);
    if (!is_ready || !connection->handler)
        return;
    char bytes[SIO_DEVICE_READ_SIZE];
    ssize_t size = read(component->descriptor, bytes, sizeof bytes);
    if (size > 0 && connection->is_mid_row)
        connection->handler->join(connection->client);
    connection->is_mid_row &= size <= 0;
    if (size > 0)
        sio_connection_take(connection, bytes, (size_t)size);
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        sio_device_lose(connection, size == 0 ? "it has been unplugged" : strerror(errno));
}

static void sio_device_prepare(SioComponent *component)
{
    SioConnection *connection = (SioConnection *)component;
    if (connection->handler || component->descriptor < 0)
        return;
    bool is_drained = sio_outbox_drain(connection, component->descriptor, false);
    component->events = is_drained ? 0 : POLLOUT;
    if (!is_drained && errno != EAGAIN)
        sio_device_lose(connection, strerror(errno));
}

/* The options are checked at once, even if the device is not there. */
static void sio_device_configure(SioComponent *component)
{
    sio_serial_check_options(&((SioConnection *)component)->endpoint);
}

static void sio_device_close(SioComponent *component)
{
    sio_outbox_close((SioConnection *)component);
    sio_connection_release((SioConnection *)component);
}

SIO_API const SioConnector *sio_device_connector(void)
{
    static const SioConnector connector = {.size = sizeof(SioConnection),
                                           .id = SIO_CONNECTOR_device,
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_device_configure,
                                                              [SIO_STEP_START] = sio_device_open,
                                                              [SIO_STEP_PREPARE] = sio_device_prepare,
                                                              [SIO_STEP_CLOSE] = sio_device_close},
                                                    .act = sio_device_act},
                                           .write = sio_outbox_write};
    return &connector;
}
