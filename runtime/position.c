#include "runtime/position.h"

#include "runtime/format.h"
#include "runtime/report.h"

#include <unistd.h>

enum { SIO_FINGERPRINT_SIZE = 256 };

/* The bytes just before the offset show whether it is still the same file. */
static SIO_COLD void sio_source_keep_offset(SioSource *source, SioStore *store)
{
    SioPart *part = &source->input.part;
    char bytes[SIO_FINGERPRINT_SIZE];
    SIO_KEEP(store, source->offset);
    size_t wanted = (uint64_t)source->offset < sizeof bytes ? (size_t)source->offset : sizeof bytes;
    ssize_t size = source->offset < 0 ? 0 : pread(part->descriptor, bytes, wanted, source->offset - (off_t)wanted);
    int64_t fingerprint = (int64_t)sio_checksum(0, bytes, size < 0 ? 0 : (size_t)size);
    if (sio_keep(store, fingerprint) != fingerprint || lseek(part->descriptor, source->offset, SEEK_SET) < 0)
        sio_node_fail(part->node, SIO_STATUS_ERROR,
                      "cannot resume `%s`: %s is not what it was at the checkpoint; put it back, or start afresh with "
                      "another --state",
                      part->name, source->endpoint.label);
}

/* Arrival times go on from the last, even if the machine has lost the time of day. */
static SIO_COLD void sio_source_keep_live(SioSource *source, SioStore *store)
{
    SioNode *node = source->input.part.node;
    SioConnection *connection = source->connection;
    SIO_KEEP(store, source->arrival);
    node->arrival = source->arrival > node->arrival ? source->arrival : node->arrival;
    source->position.size = 0;
    source->unsaved_count = 0;
    if (connection && connection->connector->save && !store->is_restoring)
        connection->connector->save(connection, &source->position);
    sio_keep_bytes(store, &source->position);
    SioReader position = sio_reader_of(&source->position, 0);
    if (connection && connection->connector->restore && store->is_restoring)
        connection->connector->restore(connection, &position);
    if (sio_get_failed(&position))
        sio_get_fail(&store->reader);
}

static SIO_COLD void sio_source_keep_reading(SioSource *source, SioStore *store)
{
    SioDecoder *decoder = &source->decoder;
    sio_keep_bytes(store, &source->text);
    SIO_KEEP(store, source->line);
    SIO_KEEP(store, source->is_discarding);
    SIO_KEEP(store, source->rows_span_lines);
    SIO_KEEP(store, source->spelling.time_unit);
    SIO_KEEP(store, source->spelling.day_order);
    SIO_KEEP(store, source->spelling.zone.last_time);
    SIO_KEEP(store, decoder->encoding);
    SIO_KEEP(store, decoder->has_started);
    SIO_KEEP(store, decoder->knows_line_end);
    SIO_KEEP(store, decoder->ends_lines_with_cr);
    SIO_KEEP(store, decoder->held);
    if (decoder->held > source->text.size || (uint64_t)source->line > INT64_MAX / 2 ||
        (uint64_t)source->spelling.time_unit > SIO_SECOND)
        sio_get_fail(&store->reader);
    const SioFormatKind *kind = source->formats[source->endpoint.format].kind;
    if (kind->keep)
        kind->keep(source->formats[source->endpoint.format].reader, store);
}

SIO_API SIO_COLD void sio_source_keep(SioPart *part, SioStore *store)
{
    SioSource *source = (SioSource *)part;
    sio_keep_input(store, &source->input);
    sio_output_keep(&source->rejects, store);
    if (source->input.has_ended) {
        sio_part_close_descriptor(part);
        if (source->connection)
            sio_connection_stop(source->connection);
    }
    if (sio_keep(store, source->is_timed) != source->is_timed)
        sio_node_fail(part->node, SIO_STATUS_ERROR, "cannot resume `%s`: it was %sa file", part->name,
                      source->is_timed ? "" : "not ");
    else if (source->is_timed)
        sio_source_keep_live(source, store);
    else if (!source->input.has_ended)
        sio_source_keep_offset(source, store);
    sio_source_keep_reading(source, store);
}

SIO_API SIO_COLD void sio_source_confirm(SioPart *part)
{
    SioSource *source = (SioSource *)part;
    SioReader position = sio_reader_of(&source->position, 0);
    if (source->connection && source->connection->connector->confirm)
        source->connection->connector->confirm(source->connection, &position);
}
