#include "runtime/outbox.h"

#include "runtime/report.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SIO_FULL_OUTBOX = 1 << 20 };

static void sio_outbox_weigh(SioConnection *connection)
{
    SioOutbox *outbox = &connection->outbox;
    if (connection->link_topic) /* A link has its own flow control, and knows when it is done. */
        return;
    bool is_full = outbox->waiting.size > SIO_FULL_OUTBOX;
    for (SioPart *part = connection->part.node->parts; part && is_full != outbox->is_full; part = part->next)
        if (part->input)
            part->input->full_channels += is_full ? 1 : -1;
    outbox->is_full = is_full;
    connection->part.is_needed = connection->part.delivered < connection->part.written;
}

SIO_API void sio_outbox_add(SioConnection *connection, const SioMessage *message)
{
    const SioSlice slices[] = {message->topic, message->key, message->payload};
    for (size_t index = 0; index < SIO_COUNT(slices); index++) {
        sio_put_text(&connection->outbox.waiting, slices[index]);
        sio_write_byte(&connection->outbox.waiting, '\0');
    }
    connection->part.written++;
    sio_outbox_weigh(connection);
}

static SioSlice sio_outbox_slice(SioReader *reader)
{
    int64_t length = (int64_t)sio_get_varint(reader);
    reader->next += length + 1;
    return sio_slice_literal(reader->next - length - 1, length);
}

SIO_API bool sio_outbox_next(SioConnection *connection, SioMessage *message)
{
    SioOutbox *outbox = &connection->outbox;
    if (outbox->sent == outbox->flight.size && outbox->in_air == 0) {
        SioWriter spare = outbox->flight;
        spare.size = outbox->sent = 0;
        outbox->flight = outbox->waiting;
        outbox->waiting = spare;
        outbox->flight_count = connection->part.written;
        sio_outbox_weigh(connection);
    }
    if (outbox->sent == outbox->flight.size)
        return false;
    SioReader reader = sio_reader_of(&outbox->flight, outbox->sent);
    message->topic = sio_outbox_slice(&reader);
    message->key = sio_outbox_slice(&reader);
    message->payload = sio_outbox_slice(&reader);
    return true;
}

SIO_API void sio_outbox_sent(SioConnection *connection, const SioMessage *message)
{
    SioOutbox *outbox = &connection->outbox;
    outbox->sent = (size_t)(message->payload.start + message->payload.length + 1 - outbox->flight.start);
    outbox->in_air++;
}

SIO_API void sio_outbox_landed(SioConnection *connection)
{
    SioOutbox *outbox = &connection->outbox;
    if (outbox->in_air == 0 || --outbox->in_air > 0 || outbox->sent < outbox->flight.size)
        return;
    connection->part.delivered = outbox->flight_count;
    connection->part.node->has_changed |= !connection->link_topic;
    sio_outbox_weigh(connection);
}

SIO_API void sio_outbox_write(SioConnection *connection, SioSlice rows)
{
    sio_outbox_add(connection, &(SioMessage){.payload = rows});
}

SIO_API void sio_outbox_rewind(SioConnection *connection)
{
    SioOutbox *outbox = &connection->outbox;
    if (connection->part.delivered < outbox->flight_count)
        outbox->sent = 0;
    outbox->in_air = outbox->written_of_next = 0;
}

static bool sio_outbox_write_flight(SioConnection *connection, int descriptor)
{
    size_t *done = &connection->outbox.written_of_next;
    for (SioMessage message; sio_outbox_next(connection, &message);) {
        ssize_t size = write(descriptor, message.payload.start + *done, (size_t)message.payload.length - *done);
        if (size < 0)
            return false;
        if ((*done += (size_t)size) < (size_t)message.payload.length)
            continue;
        *done = 0;
        sio_outbox_sent(connection, &message);
    }
    return true;
}

SIO_API bool sio_outbox_drain(SioConnection *connection, int descriptor, bool awaits_receipt)
{
    while (sio_outbox_write_flight(connection, descriptor)) {
        int unreceived = 0;
        if (connection->outbox.in_air == 0)
            return true;
        if (awaits_receipt && ioctl(descriptor, TIOCOUTQ, &unreceived) == 0 && unreceived > 0) {
            errno = EINPROGRESS;
            return false;
        }
        while (connection->outbox.in_air > 0)
            sio_outbox_landed(connection);
    }
    return false;
}

SIO_API SIO_COLD void sio_outbox_reject(SioConnection *connection, SioSlice row, const char *problem)
{
    SioNode *node = connection->part.node;
    char text[SIO_QUOTE_SIZE];
    if (sio_tally(node, &node->rejected, "bad rows"))
        sio_log("%s: error: %s; skipped the row `%s`", connection->endpoint.label, problem, sio_quote(text, row));
}

SIO_API SIO_COLD void sio_outbox_close(const SioConnection *connection)
{
    if (connection->part.is_needed && !connection->part.node->state)
        sio_node_warn(connection->part.node, "some rows were not delivered to %s", connection->endpoint.label);
}
