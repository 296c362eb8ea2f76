/* A message is its topic, key and payload, each as a text and a NUL. Once it is settled, that last byte is 1.
 * Checkpoints hold messages in this form. */
#include "runtime/io/outbox.h"

#include "runtime/node/log.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SIO_FULL_OUTBOX = 1 << 20, SIO_SETTLED = 1, SIO_SMALL_PIECE = 1024 };

SIO_API void sio_outbox_set_full(SioConnection *connection, bool is_full)
{
    SioOutbox *outbox = &connection->outbox;
    for (SioComponent *component = connection->component.node->components; component && is_full != outbox->is_full;
         component = component->next)
        if (component->input)
            component->input->full_channels += is_full ? 1 : -1;
    outbox->is_full = is_full;
    connection->component.is_needed = connection->component.delivered < connection->component.written;
}

static void sio_outbox_weigh(SioConnection *connection)
{
    if (!connection->link_topic) /* A link has its own flow control, and knows when it is done. */
        sio_outbox_set_full(connection, connection->outbox.waiting.size > SIO_FULL_OUTBOX);
}

SIO_API void sio_outbox_add(SioConnection *connection, const SioMessage *message)
{
    const SioSlice slices[] = {message->topic, message->key, message->payload};
    for (size_t index = 0; index < SIO_COUNT(slices); index++) {
        sio_put_text(&connection->outbox.waiting, slices[index]);
        sio_write_byte(&connection->outbox.waiting, '\0');
    }
    connection->component.written++;
    sio_outbox_weigh(connection);
}

static SioSlice sio_outbox_slice(SioReader *reader)
{
    int64_t length = (int64_t)sio_get_varint(reader);
    reader->next += length + 1;
    return sio_slice_literal(reader->next - length - 1, length);
}

static bool sio_outbox_flight_is_over(const SioOutbox *outbox)
{
    return outbox->sent == outbox->flight.size && outbox->in_air == 0;
}

static void sio_outbox_count_delivery(SioConnection *connection)
{
    if (!sio_outbox_flight_is_over(&connection->outbox))
        return;
    connection->component.delivered = connection->outbox.flight_count;
    connection->component.node->has_changed |= !connection->link_topic;
    sio_outbox_weigh(connection);
}

static void sio_outbox_begin_flight(SioConnection *connection)
{
    SioOutbox *outbox = &connection->outbox;
    SioWriter spare = outbox->flight;
    spare.size = outbox->sent = 0;
    outbox->flight = outbox->waiting;
    outbox->waiting = spare;
    outbox->flight_count = connection->component.written;
    sio_outbox_weigh(connection);
}

static void sio_outbox_pass(SioOutbox *outbox, const SioMessage *message)
{
    outbox->sent = (size_t)(message->payload.start + message->payload.length + 1 - outbox->flight.start);
}

SIO_API bool sio_outbox_next(SioConnection *connection, SioMessage *message)
{
    SioOutbox *outbox = &connection->outbox;
    for (;;) {
        if (sio_outbox_flight_is_over(outbox))
            sio_outbox_begin_flight(connection);
        if (outbox->sent == outbox->flight.size)
            return false;
        SioReader reader = sio_reader_of(&outbox->flight, outbox->sent);
        message->topic = sio_outbox_slice(&reader);
        message->key = sio_outbox_slice(&reader);
        message->payload = sio_outbox_slice(&reader);
        if (reader.next[-1] != SIO_SETTLED)
            return true;
        sio_outbox_pass(outbox, message);
        sio_outbox_count_delivery(connection);
    }
}

SIO_API void sio_outbox_sent(SioConnection *connection, const SioMessage *message)
{
    sio_outbox_pass(&connection->outbox, message);
    connection->outbox.in_air++;
}

SIO_API void sio_outbox_landed(SioConnection *connection)
{
    if (connection->outbox.in_air == 0)
        return;
    connection->outbox.in_air--;
    sio_outbox_count_delivery(connection);
}

SIO_API void sio_outbox_settle(SioConnection *connection, SioSlice payload)
{
    ((char *)payload.start)[payload.length] = SIO_SETTLED;
    sio_outbox_landed(connection);
}

SIO_API void sio_outbox_write(SioConnection *connection, SioSlice rows)
{
    sio_outbox_add(connection, &(SioMessage){.payload = rows});
}

SIO_API void sio_outbox_rewind(SioConnection *connection)
{
    SioOutbox *outbox = &connection->outbox;
    if (connection->component.delivered < outbox->flight_count)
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

/* A link resends the bytes by itself. The broker may have refused them for their size, so it tries smaller pieces. */
static void sio_outbox_reject_piece(SioConnection *connection, size_t size, const char *problem)
{
    if (size <= SIO_SMALL_PIECE)
        sio_connection_complain(connection, problem);
    else if (size / 2 < connection->longest_row)
        connection->longest_row = size / 2;
}

SIO_API void sio_outbox_reject(SioConnection *connection, const SioMessage *message, const char *problem)
{
    SioNode *node = connection->component.node;
    char text[SIO_QUOTE_SIZE], topic[SIO_QUOTE_SIZE];
    bool has_topic = *sio_quote(topic, message->topic);
    node->has_changed |= !connection->link_topic;
    connection->rejected++;
    if (connection->link_topic)
        sio_outbox_reject_piece(connection, (size_t)message->payload.length, problem);
    else if (sio_tally(node, &node->rejected, "bad rows"))
        sio_log(connection->component.node, "%s: error: %s; skipped the row `%s`%s%s%s", connection->endpoint.label,
                problem, sio_quote(text, message->payload), has_topic ? " for the topic `" : "", topic,
                has_topic ? "`" : "");
}

SIO_API void sio_outbox_keep(SioConnection *connection, SioSnapshot *snapshot)
{
    SioOutbox *outbox = &connection->outbox;
    SioWriter unsafe = {0};
    if (connection->component.delivered < outbox->flight_count)
        sio_write_literal(&unsafe, outbox->flight.start, outbox->flight.size);
    sio_write_literal(&unsafe, outbox->waiting.start, outbox->waiting.size);
    sio_keep_bytes(snapshot, snapshot->is_restoring ? &outbox->waiting : &unsafe);
    sio_keep_pending(snapshot, unsafe.size > 0);
    sio_writer_release(&unsafe);
    for (SioReader saved = sio_reader_of(&outbox->waiting, 0); snapshot->is_restoring && saved.next < saved.end;) {
        for (int slice = 0; slice < 3; slice++) {
            sio_get_view(&saved);
            sio_get_fixed(&saved, 1);
        }
        if (sio_get_failed(&saved))
            sio_get_fail(&snapshot->reader);
        connection->component.written++;
    }
    if (snapshot->is_restoring)
        sio_outbox_weigh(connection);
}

SIO_API void sio_outbox_close(const SioConnection *connection)
{
    if (connection->component.is_needed && !connection->component.node->state)
        sio_node_warn(connection->component.node, "some rows were not delivered to %s", connection->endpoint.label);
}
