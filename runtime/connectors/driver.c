#include "runtime/connectors/driver.h"

#include "runtime/core/text.h"
#include "runtime/io/connector.h"
#include "runtime/io/connector_registry.h"
#include "runtime/node/log.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

enum { SIO_DRIVER_ROOM = 64 * 1024 };

typedef struct {
    SioRegistration registration;
    SioDriverOpen *open;
    SioDriverRead *read;
    SioDriverWrite *write;
    SioDriverClose *close;
} SioDriver;

typedef struct {
    SioConnection connection;
    const SioDriver *driver;
    void *state;
    int64_t interval, due;
    SioWriter message;
} SioDriven;

static void sio_driver_fail(const SioDriven *driven, const char *verb)
{
    sio_node_fail(driven->connection.component.node, SIO_STATUS_ERROR, "cannot %s %s: %s", verb,
                  driven->connection.endpoint.label, errno ? strerror(errno) : "the driver gave no reason");
}

/* A source whose device has gone, once it has been open, is closed, and opened again until that is back. */
static void sio_driver_lose(SioDriven *driven, const char *verb)
{
    SioConnection *connection = &driven->connection;
    bool is_unplugged = driven->state ? errno == EIO || errno == ENODEV || errno == ENXIO : connection->back_off > 0;
    if (!is_unplugged) {
        sio_driver_fail(driven, verb);
        return;
    }
    sio_connection_rest(connection, strerror(errno));
    if (driven->state)
        driven->driver->close(driven->state);
    driven->state = NULL;
    connection->component.descriptor = -1;
}

static void sio_driver_configure(SioComponent *component)
{
    SioDriven *driven = (SioDriven *)component;
    const SioEndpoint *endpoint = &driven->connection.endpoint;
    char name[SIO_QUOTE_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(endpoint->path, "/"), endpoint->path);
    const SioDriver *driver = (const SioDriver *)sio_connector_find(component->node, SIO_CONNECTOR_driver, name);
    if (!driver || !(driven->connection.handler ? driver->read != NULL : driver->write != NULL))
        sio_node_fail(component->node, SIO_STATUS_USAGE,
                      "`%s`: this node was built without the driver `%s`; build it again with that URI",
                      component->name, name);
    driven->driver = driver;
    if (component->input)
        component->input->origin.cannot_end = false;
    driven->interval = sio_option_duration(endpoint, "every");
}

static void sio_driver_open(SioComponent *component)
{
    SioDriven *driven = (SioDriven *)component;
    const char *slash = strchr(driven->connection.endpoint.path, '/');
    errno = 0;
    driven->state = driven->driver->open(slash ? slash + 1 : "", &component->descriptor);
    if (!driven->state) {
        sio_driver_lose(driven, "open");
        return;
    }
    sio_connection_is_up(&driven->connection);
    if (driven->connection.handler && component->descriptor < 0 && driven->interval < 0)
        driven->interval = SIO_SECOND;
    component->events = driven->connection.handler && driven->interval < 0 ? POLLIN : 0;
    component->deadline = driven->connection.handler && driven->interval >= 0 ? 0 : SIO_NEVER;
}

/* Samples keep to a fixed schedule. Those that fall due under backpressure or a stall are skipped. */
static bool sio_driver_is_due(SioDriven *driven)
{
    SioComponent *component = &driven->connection.component;
    int64_t now = component->node->now;
    driven->due = now - driven->due < driven->interval ? driven->due + driven->interval : now + driven->interval;
    bool is_paused = sio_input_is_paused(component->input);
    component->deadline = is_paused && driven->interval < SIO_MILLISECOND ? now + SIO_MILLISECOND : driven->due;
    return !is_paused;
}

static void sio_driver_act(SioComponent *component, bool is_ready)
{
    SioDriven *driven = (SioDriven *)component;
    SioConnection *connection = &driven->connection;
    if (!driven->state) {
        sio_driver_open(component);
        return;
    }
    if (!is_ready && !sio_driver_is_due(driven))
        return;
    char *message = sio_writer_reserve(&driven->message, SIO_DRIVER_ROOM);
    errno = 0;
    int size = driven->driver->read(driven->state, message, SIO_DRIVER_ROOM);
    if (size > SIO_DRIVER_ROOM)
        errno = EMSGSIZE;
    if (size > 0 && size <= SIO_DRIVER_ROOM)
        sio_connection_take(connection, message, (size_t)size);
    else if (size < 0 && errno == 0)
        connection->handler->end(connection->client);
    else if (size != 0 && errno != EAGAIN && errno != EINTR)
        sio_driver_lose(driven, "read");
}

static void sio_driver_write(SioConnection *connection, SioSlice row)
{
    SioDriven *driven = (SioDriven *)connection;
    driven->message.size = 0;
    sio_write_text(&driven->message, row);
    sio_write_byte(&driven->message, '\0');
    errno = 0;
    if (!connection->component.node->failure &&
        driven->driver->write(driven->state, driven->message.start, (size_t)row.length) < 0)
        sio_driver_fail(driven, "write to");
}

static void sio_driver_close(SioComponent *component)
{
    SioDriven *driven = (SioDriven *)component;
    if (driven->state)
        driven->driver->close(driven->state);
    component->descriptor = -1; /* It is the driver's. */
    sio_writer_release(&driven->message);
    sio_connection_release(&driven->connection);
}

SIO_API void sio_add_driver(SioNode *node, const char *name, bool reads, SioAnyFunction *open, SioAnyFunction *move,
                            SioAnyFunction *close)
{
    static const SioConnector connector = {.id = SIO_CONNECTOR_driver,
                                           .size = sizeof(SioDriven),
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_driver_configure,
                                                              [SIO_STEP_OPEN_INPUT] = sio_driver_open,
                                                              [SIO_STEP_CLOSE] = sio_driver_close},
                                                    .act = sio_driver_act},
                                           .write = sio_driver_write};
    SioDriver *driver = (SioDriver *)sio_connector_find(node, SIO_CONNECTOR_driver, name);
    driver = driver ? driver : sio_connector_add(node, &connector, sizeof *driver, name);
    driver->open = (SioDriverOpen *)open;
    driver->read = reads ? (SioDriverRead *)move : driver->read;
    driver->write = reads ? driver->write : (SioDriverWrite *)move;
    driver->close = (SioDriverClose *)close;
}
