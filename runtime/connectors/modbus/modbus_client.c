/* Sources with one address share a bus, and take turns on it: a serial line has one master, and many devices take only
 * one connection. After a timeout the bus is opened anew, so that a late answer is not taken for the next one. */
#include "runtime/connectors/modbus/modbus_client.h"

#include "runtime/connectors/blocking/blocking.h"
#include "runtime/connectors/modbus/register_map.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/node/dynamic_library.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef SIO_LACKS_LIBRARY
#include <modbus/modbus.h>

/* clang-format off */
#define SIO_LIBMODBUS(X) \
    X(modbus_new_tcp_pi) X(modbus_new_rtu) X(modbus_free) X(modbus_connect) X(modbus_close) X(modbus_flush) \
    X(modbus_set_slave) X(modbus_set_response_timeout) X(modbus_strerror) X(modbus_read_bits) \
    X(modbus_read_input_bits) X(modbus_read_registers) X(modbus_read_input_registers)
/* clang-format on */

static struct {
    SIO_LIBMODBUS(SIO_LIBRARY_MEMBER)
} sio_libmodbus = {SIO_LIBMODBUS(SIO_LIBRARY_ADDRESS)};

enum { SIO_LAST_UNIT = 247, SIO_TCP_UNIT = 255, SIO_USUAL_BAUD = 9600, SIO_MICROSECONDS = 1000000 };
enum { SIO_FRAME_GAP_BITS = 39, SIO_LEAST_FRAME_GAP_US = 1750 }; /* 3.5 characters, by the specification. */

/* Zeroed for TCP. */
typedef struct {
    int baud, stop_bits;
    char parity;
} SioModbusLine;

typedef struct {
    pthread_mutex_t lock; /* Over the next two. */
    modbus_t *context;
    bool is_open;
    SioModbusLine line;
    int users;
} SioModbusBus;

typedef struct {
    SioBlocking client;
    SioModbusBus *bus;
    SioRegisterMap map;
    SioWriter units; /* A byte for each. */
    SioWriter message;
    int64_t timeout;
} SioModbus;

/* Polling */

static void sio_modbus_close_bus(SioModbusBus *bus)
{
    if (bus->is_open)
        sio_libmodbus.modbus_close(bus->context);
    bus->is_open = false;
}

/* False with `errno` set. */
static bool sio_modbus_request(SioModbusBus *bus, const SioRegister *first, int width, uint16_t *words)
{
    uint8_t bits[SIO_MOST_REGISTERS_READ] = {0};
    if (bus->line.baud) {
        int gap = SIO_FRAME_GAP_BITS * SIO_MICROSECONDS / bus->line.baud;
        usleep((useconds_t)(gap > SIO_LEAST_FRAME_GAP_US ? gap : SIO_LEAST_FRAME_GAP_US));
        sio_libmodbus.modbus_flush(bus->context);
    }
    errno = EMBBADDATA;
    if (first->table < SIO_COILS)
        return (first->table == SIO_HOLDING_REGISTERS
                    ? sio_libmodbus.modbus_read_registers
                    : sio_libmodbus.modbus_read_input_registers)(bus->context, first->address, width, words) == width;
    int count = (first->table == SIO_COILS ? sio_libmodbus.modbus_read_bits : sio_libmodbus.modbus_read_input_bits)(
        bus->context, first->address, width, bits);
    for (int index = 0; index < width; index++)
        words[index] = bits[index];
    return count == width;
}

static SioOutcome sio_modbus_fail(SioModbus *modbus, int unit, const SioRegister *first, int width)
{
    int error = errno;
    SioWorker *worker = &modbus->client.worker;
    if (error == EMBXILFUN || error == EMBXILADD || error == EMBXILVAL)
        return sio_call_fail(worker, SIO_CALL_MISFIT,
                             "unit %d refuses the addresses %d to %d, from `%.*s` on: %s; addresses count from 0, so a "
                             "manual's 40001 is 0",
                             unit, first->address, first->address + width - 1, (int)first->name.length,
                             first->name.start, sio_libmodbus.modbus_strerror(error));
    if (error < EMBXILFUN || error > EMBXGTAR)
        sio_modbus_close_bus(modbus->bus);
    sio_call_fail(worker, SIO_CALL_DOWN, "unit %d: %s", unit, sio_libmodbus.modbus_strerror(error));
    errno = error;
    return SIO_CALL_DOWN;
}

static SioOutcome sio_modbus_read_unit(SioModbus *modbus, int unit)
{
    SioWriter *message = &modbus->message;
    uint16_t words[SIO_MOST_REGISTERS_READ];
    char topic[SIO_NUMBER_SIZE];
    int width;
    message->size = 0;
    sio_write_format(message, "{\"unit\":%d", unit);
    sio_libmodbus.modbus_set_slave(modbus->bus->context, unit);
    for (size_t done = 0, count; done < modbus->map.count; done += count) {
        const SioRegister *first = &modbus->map.items[done];
        count = sio_register_map_span(&modbus->map, done, &width);
        if (!sio_modbus_request(modbus->bus, first, width, words))
            return sio_modbus_fail(modbus, unit, first, width);
        for (const SioRegister *entry = first; entry < first + count; entry++)
            sio_register_write(message, entry, words + (entry->address - first->address));
    }
    sio_write_byte(message, '}');
    sio_poller_add(&modbus->client.poller, sio_text_between(topic, sio_print_int(topic, unit)),
                   sio_writer_text(message));
    return SIO_CALL_DONE;
}

/* Many devices close a connection that has been idle, so one that was open gets a second try. */
static SioOutcome sio_modbus_poll_unit(SioModbus *modbus, int unit)
{
    SioModbusBus *bus = modbus->bus;
    bool was_open = bus->is_open;
    sio_libmodbus.modbus_set_response_timeout(bus->context, (uint32_t)(modbus->timeout / SIO_SECOND),
                                              (uint32_t)(modbus->timeout % SIO_SECOND / 1000));
    if (!was_open && !(bus->is_open = sio_libmodbus.modbus_connect(bus->context) == 0))
        return sio_call_fail(&modbus->client.worker, SIO_CALL_DOWN, "%s", sio_libmodbus.modbus_strerror(errno));
    SioOutcome outcome = sio_modbus_read_unit(modbus, unit);
    bool was_closed = outcome == SIO_CALL_DOWN && was_open && (errno == ECONNRESET || errno == EPIPE);
    return was_closed ? sio_modbus_poll_unit(modbus, unit) : outcome;
}

/* A unit that fails does not keep the others from being read. */
static SioOutcome sio_modbus_fetch(SioWorker *worker)
{
    SioModbus *modbus = (SioModbus *)worker;
    SioOutcome worst = SIO_CALL_DONE;
    char reason[SIO_REASON_SIZE] = "";
    for (size_t index = 0; index < modbus->units.size; index++) {
        pthread_mutex_lock(&modbus->bus->lock);
        SioOutcome outcome = sio_modbus_poll_unit(modbus, (unsigned char)modbus->units.start[index]);
        pthread_mutex_unlock(&modbus->bus->lock);
        if (outcome > worst)
            memcpy(reason, worker->reason, sizeof reason);
        worst = outcome > worst ? outcome : worst;
    }
    return sio_call_fail(worker, worst, "%s", reason);
}

/* Options */

static SioModbusLine sio_modbus_read_line(const SioEndpoint *endpoint)
{
    static const char speeds[] = "300 600 1200 2400 4800 9600 19200 38400 57600 115200 230400 460800 921600 ";
    int64_t baud =
        sio_option_among(endpoint, "baud", speeds) < 0 ? -1 : sio_option_integer(endpoint, "baud", 1, INT32_MAX);
    int parity = sio_option_choice(endpoint, "parity"), stop_bits = sio_option_choice(endpoint, "stop_bits");
    if (*endpoint->path == '/')
        return (SioModbusLine){baud < 0 ? SIO_USUAL_BAUD : (int)baud, stop_bits > 0 ? 2 : 1, "NNEO"[parity + 1]};
    if (baud >= 0 || parity >= 0 || stop_bits >= 0)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: for a serial line, write modbus:///dev/PORT",
                      endpoint->label);
    return (SioModbusLine){0};
}

/* Unit 0 is a broadcast on a serial line, which nothing answers. */
static void sio_modbus_read_units(SioModbus *modbus, bool is_serial)
{
    const SioEndpoint *endpoint = &modbus->client.connection.endpoint;
    const char *list = sio_option(endpoint, "units");
    list = list && *list ? list : "1";
    for (SioSlice item; sio_list_next(&list, &item);) {
        int64_t unit = 0;
        if (!sio_text_to_int(item, &unit) || unit < is_serial ||
            (unit > SIO_LAST_UNIT && (is_serial || unit != SIO_TCP_UNIT)))
            sio_option_refuse(endpoint, "units", "give numbers from 1 to 247; or over TCP also 0 or 255");
        sio_write_byte(&modbus->units, (char)unit);
    }
}

static modbus_t *sio_modbus_new_tcp(const char *address)
{
    const char *bracket = *address == '[' ? strchr(address, ']') : NULL,
               *colon = strchr(bracket ? bracket : address, ':');
    const char *start = address + (bracket != NULL), *end = bracket ? bracket : colon ? colon : strchr(address, '\0');
    int64_t port;
    if (strchr(address, '/') ||
        (colon && (!sio_text_to_int(sio_text_of(colon + 1), &port) || port < 1 || port > UINT16_MAX)))
        return NULL;
    SioWriter host = {0};
    sio_write_format(&host, "%.*s", (int)(end - start), start);
    modbus_t *context = host.size > 0 ? sio_libmodbus.modbus_new_tcp_pi(host.start, colon ? colon + 1 : "502") : NULL;
    sio_writer_release(&host);
    return context;
}

static SioModbusBus *sio_modbus_find_bus(const SioModbus *modbus, SioModbusLine line)
{
    const SioConnection *own = &modbus->client.connection;
    for (const SioComponent *other = own->component.node->components; other != &own->component; other = other->next)
        if (other->kind == own->component.kind &&
            strcmp(((const SioConnection *)other)->endpoint.path, own->endpoint.path) == 0)
            return ((const SioModbus *)other)->bus;
    SioModbusBus *bus = sio_allocate_zeroed(sizeof *bus);
    pthread_mutex_init(&bus->lock, NULL);
    bus->line = line;
    bus->context = line.baud
                       ? sio_libmodbus.modbus_new_rtu(own->endpoint.path, line.baud, line.parity, 8, line.stop_bits)
                       : sio_modbus_new_tcp(own->endpoint.path);
    return bus;
}

static void sio_modbus_configure(SioBlocking *client)
{
    SioModbus *modbus = (SioModbus *)client;
    const SioEndpoint *endpoint = &client->connection.endpoint;
    SioModbusLine line = sio_modbus_read_line(endpoint);
    int64_t timeout = sio_option_duration(endpoint, "timeout");
    client->poller.interval = client->poller.interval < 0 ? SIO_SECOND : client->poller.interval;
    modbus->timeout = timeout < 0 ? SIO_SECOND : timeout > SIO_MILLISECOND ? timeout : SIO_MILLISECOND;
    modbus->map = sio_register_map_read(endpoint);
    sio_modbus_read_units(modbus, line.baud);
    if (endpoint->format != SIO_FORMAT_JSONL)
        sio_option_refuse(endpoint, "format", "the registers give the fields");
    if (!sio_library_load(endpoint->node, "libmodbus.so.5", "libmodbus5", SIO_LIBMODBUS(SIO_LIBRARY_NAME),
                          &sio_libmodbus))
        return;
    SioModbusBus *bus = modbus->bus = sio_modbus_find_bus(modbus, line);
    bus->users++;
    if (!bus->context)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: write modbus://HOST[:PORT], or modbus:///dev/PORT",
                      endpoint->label);
    else if (line.baud != bus->line.baud || line.parity != bus->line.parity || line.stop_bits != bus->line.stop_bits)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE,
                      "%s: its sources must agree on baud=, parity= and stop_bits=", endpoint->label);
}

static void sio_modbus_release(SioBlocking *client)
{
    SioModbus *modbus = (SioModbus *)client;
    if (modbus->bus && --modbus->bus->users == 0) {
        sio_modbus_close_bus(modbus->bus);
        sio_libmodbus.modbus_free(modbus->bus->context);
        pthread_mutex_destroy(&modbus->bus->lock);
        free(modbus->bus);
    }
    free(modbus->map.items);
    sio_writer_release(&modbus->units);
    sio_writer_release(&modbus->message);
}

static const SioBlockingConnector sio_modbus_connector = {
    SIO_BLOCKING_CONNECTOR(modbus, SioModbus), sio_modbus_configure, sio_modbus_fetch, NULL, sio_modbus_release};
#else
static const SioBlockingConnector sio_modbus_connector = {
    .connector = {.id = SIO_CONNECTOR_modbus, SIO_LIBRARY_IS_MISSING}};
#endif

SIO_API void sio_add_modbus(SioNode *node)
{
    sio_connector_add(node, &sio_modbus_connector.connector, sizeof(SioRegistration), NULL);
}
