/* A position is the connection's own, or the offset in a file; then the pending text, and what has been learnt. */
#include "runtime/position.h"

#include "runtime/format.h"

#include <sys/stat.h>
#include <unistd.h>

SIO_API bool sio_source_is_replayable(const SioSource *source)
{
    return source->connection ? source->connection->is_replayable : !source->is_timed;
}

static void sio_source_visit(SioSource *source, SioVisit *visit, void *context)
{
    visit(context, &source->line, sizeof source->line);
    visit(context, &source->decoder, sizeof source->decoder);
    visit(context, &source->is_discarding, sizeof source->is_discarding);
    visit(context, &source->rows_span_lines, sizeof source->rows_span_lines);
    visit(context, &source->spelling.time_unit, sizeof source->spelling.time_unit);
    visit(context, &source->spelling.day_order, sizeof source->spelling.day_order);
    visit(context, &source->spelling.zone.last_time, sizeof source->spelling.zone.last_time);
    const SioFormatKind *kind = source->formats[source->endpoint.format].kind;
    if (kind->visit)
        kind->visit(source->formats[source->endpoint.format].reader, visit, context);
}

static void sio_save_bytes(void *writer, void *bytes, size_t size)
{
    sio_write_literal(writer, bytes, size);
}

static void sio_restore_bytes(void *context, void *bytes, size_t size)
{
    SioReader *reader = context;
    if ((size_t)(reader->end - reader->next) < size) {
        sio_get_fail(reader);
        return;
    }
    memcpy(bytes, reader->next, size);
    reader->next += size;
}

/* The next text, as a reader of its own. */
static SioReader sio_get_inner(SioReader *reader)
{
    int64_t size = sio_get_count(reader, 1);
    reader->next += size;
    return (SioReader){reader->next - size, reader->next, reader->has_failed};
}

SIO_API void sio_source_save(SioSource *source, SioWriter *position)
{
    SioWriter own = {0};
    if (source->connection && source->connection->connector->save)
        source->connection->connector->save(source->connection, &own);
    else if (!source->is_timed)
        sio_put_count(&own, source->offset);
    sio_put_text(position, sio_slice_literal(own.start, (int64_t)own.size));
    sio_put_text(position, sio_slice_literal(source->text.start, (int64_t)source->text.size));
    sio_put_count(position, source->endpoint.format);
    sio_source_visit(source, sio_save_bytes, position);
    sio_writer_release(&own);
}

static bool sio_source_seek(SioSource *source, int64_t offset)
{
    int descriptor = source->input.part.descriptor;
    struct stat status;
    source->offset = offset;
    return fstat(descriptor, &status) == 0 && offset <= status.st_size && lseek(descriptor, offset, SEEK_SET) >= 0;
}

SIO_API bool sio_source_restore(SioSource *source, SioSlice position)
{
    SioReader reader = {position.start, position.start + position.length, false};
    SioReader own = sio_get_inner(&reader), text = sio_get_inner(&reader);
    if (sio_get_tag(&reader, SIO_FORMAT_COUNT) != source->endpoint.format || sio_get_failed(&reader))
        return false;
    sio_write_literal(&source->text, text.next, (size_t)(text.end - text.next));
    sio_source_visit(source, sio_restore_bytes, &reader);
    if (source->connection && source->connection->connector->restore)
        source->connection->connector->restore(source->connection, &own);
    else if (!source->is_timed && !sio_source_seek(source, (int64_t)sio_get_varint(&own)))
        return false;
    return !sio_get_failed(&own) && !sio_get_failed(&reader) && reader.next == reader.end &&
           source->decoder.held <= source->text.size;
}

SIO_API void sio_source_hold(SioSource *source)
{
    if (source->connection)
        source->connection->is_held = true;
}

SIO_API void sio_source_confirm(SioSource *source, SioSlice position)
{
    SioReader reader = {position.start, position.start + position.length, false}, own = sio_get_inner(&reader);
    if (source->connection && source->connection->connector->confirm)
        source->connection->connector->confirm(source->connection, &own);
}
