#include "runtime/outbox.h"

#include "runtime/report.h"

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
    sio_outbox_weigh(connection);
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
