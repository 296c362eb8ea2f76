#include "runtime/endpoint/source_position.h"

#include "runtime/core/checksum.h"
#include "runtime/format/source_reader.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_SAMPLES = 256, SIO_SAMPLE_BYTES = 4096, SIO_NEW_INPUT_PATIENCE_MS = 1000 };

static void sio_source_refuse_resume(const SioSource *source, const char *problem)
{
    sio_node_fail(source->input.component.node, SIO_STATUS_ERROR,
                  "cannot resume `%s`: %s %s; to read it, start afresh with another --state",
                  source->input.component.name, source->endpoint.label, problem);
}

/* A checksum of a file's size and of a megabyte from all over it, and so of the whole of a small one. */
static int64_t sio_sample_file(int descriptor, int64_t size)
{
    uint64_t sum = (uint64_t)size;
    int64_t stride = size / SIO_SAMPLES > SIO_SAMPLE_BYTES ? size / SIO_SAMPLES : SIO_SAMPLE_BYTES;
    char bytes[SIO_SAMPLE_BYTES];
    for (int64_t offset = 0; offset < size; offset += stride) {
        ssize_t count =
            pread(descriptor, bytes, size - offset < SIO_SAMPLE_BYTES ? (size_t)(size - offset) : sizeof bytes, offset);
        sum = sio_checksum(sum, bytes, count < 0 ? 0 : (size_t)count);
    }
    return (int64_t)sum;
}

SIO_API void sio_source_note_end(SioSource *source)
{
    int descriptor = source->input.component.descriptor;
    if (!source->is_timed)
        source->final_sample =
            sio_sample_file(descriptor, source->compressed ? lseek(descriptor, 0, SEEK_END) : source->offset);
}

/* A compressed file is known by its first bytes, and is read again up to the offset. */
static bool sio_source_keep_compressed(SioSource *source, SioSnapshot *snapshot)
{
    int64_t sample = sio_sample_file(source->input.component.descriptor, SIO_SAMPLE_BYTES);
    bool is_same = sio_keep(snapshot, sample) == sample;
    char bytes[SIO_SAMPLE_BYTES];
    const char *problem;
    for (int64_t left = snapshot->is_restoring ? source->offset : 0, size; is_same && left > 0; left -= size) {
        size = source->gzip->read(source->compressed, bytes, (size_t)sio_int_least(left, sizeof bytes), &problem);
        is_same = size > 0;
    }
    return is_same;
}

static void sio_source_keep_offset(SioSource *source, SioSnapshot *snapshot)
{
    SioComponent *component = &source->input.component;
    SIO_KEEP(snapshot, source->offset);
    int64_t fingerprint = source->compressed ? 0 : sio_fingerprint(component->descriptor, source->offset);
    if (source->compressed ? !sio_source_keep_compressed(source, snapshot)
                           : sio_keep(snapshot, fingerprint) != fingerprint ||
                                 lseek(component->descriptor, source->offset, SEEK_SET) < 0)
        sio_source_refuse_resume(source, "is not what it was at the checkpoint");
}

/* Arrival times go on from the last, even if the machine has lost the time of day. */
static void sio_source_keep_live(SioSource *source, SioSnapshot *snapshot)
{
    SioNode *node = source->input.component.node;
    SioConnection *connection = source->connection;
    SIO_KEEP(snapshot, source->arrival);
    if (sio_keeps_version(snapshot, 2)) {
        SIO_KEEP(snapshot, source->serials.given);
        SIO_KEEP(snapshot, source->serials.written);
    } else {
        source->serials = (SioSerials){source->arrival, source->arrival};
    }
    if (snapshot->is_restoring && source->serials.given == source->serials.written)
        sio_arrival_recall(node, source->arrival);
    if (!snapshot->is_restoring && source->wal)
        sio_wal_save(source->wal, snapshot);
    source->position.size = 0;
    if (connection && connection->connector->save && !snapshot->is_restoring) {
        connection->is_last_save = snapshot->is_last;
        connection->connector->save(connection, &source->position);
    }
    sio_keep_bytes(snapshot, &source->position);
    SioReader position = sio_reader_of(&source->position, 0);
    position.version = snapshot->reader.version;
    if (connection && connection->connector->restore && snapshot->is_restoring)
        connection->connector->restore(connection, &position);
    if (sio_get_failed(&position))
        sio_get_fail(&snapshot->reader);
}

static void sio_keep_time_column(SioTimeColumn *column, SioSnapshot *snapshot)
{
    SioLocalHistory *history = &column->history;
    int64_t *numbers[] = {&history->local, &history->time,         &history->step,
                          &history->rows,  &history->earlier_rows, &history->trend};
    if (!SIO_KEEP(snapshot, column->is_used))
        return;
    SIO_KEEP(snapshot, column->id);
    SIO_KEEP(snapshot, history->is_repeated);
    for (size_t index = 0; index < SIO_COUNT(numbers); index++)
        SIO_KEEP(snapshot, *numbers[index]);
    if ((uint64_t)(history->rows | history->earlier_rows) > INT64_MAX / 4 || (int8_t)history->trend != history->trend)
        sio_get_fail(&snapshot->reader);
}

/* An option outranks what was learnt before it was given. */
static void sio_keep_spelling(SioSpelling *spelling, SioSnapshot *snapshot)
{
    int64_t unit = sio_keep(snapshot, spelling->epochs.unit);
    SIO_KEEP(snapshot, spelling->order.day);
    if (sio_keeps_version(snapshot, 3)) {
        SIO_KEEP(snapshot, spelling->order.year);
        SIO_KEEP(snapshot, spelling->order.short_date);
        SIO_KEEP(snapshot, spelling->has_digit_dates);
        SIO_KEEP(snapshot, spelling->has_late_epochs);
        for (size_t index = 0; index < SIO_TIME_COLUMNS; index++)
            sio_keep_time_column(&spelling->columns[index], snapshot);
    } else {
        SIO_KEEP(snapshot, spelling->columns->history.time);
    }
    if ((uint64_t)unit > SIO_SECOND)
        sio_get_fail(&snapshot->reader);
    else if (!spelling->has_given_unit)
        sio_spelling_set_unit(spelling, unit);
}

static void sio_source_keep_reading(SioSource *source, SioSnapshot *snapshot)
{
    SioDecoder *decoder = &source->decoder;
    sio_keep_bytes(snapshot, &source->text);
    SIO_KEEP(snapshot, source->line);
    SIO_KEEP(snapshot, source->is_discarding);
    SIO_KEEP(snapshot, source->rows_span_lines);
    sio_keep_spelling(&source->spelling, snapshot);
    int64_t encoding = sio_keep(snapshot, decoder->encoding); /* Only what a byte-order mark has shown is taken up. */
    if ((encoding == SIO_ENCODING_UTF16LE || encoding == SIO_ENCODING_UTF16BE) &&
        decoder->encoding != SIO_ENCODING_OTHER)
        decoder->encoding = (SioEncoding)encoding;
    SIO_KEEP(snapshot, decoder->has_started);
    SIO_KEEP(snapshot, decoder->knows_line_end);
    SIO_KEEP(snapshot, decoder->ends_lines_with_cr);
    SIO_KEEP(snapshot, decoder->held);
    if (decoder->held > source->text.size || (uint64_t)source->line > INT64_MAX / 2)
        sio_get_fail(&snapshot->reader);
    const SioFormatKind *kind = source->formats[source->endpoint.format].kind;
    if (kind->keep)
        kind->keep(source->formats[source->endpoint.format].reader, snapshot);
}

SIO_API void sio_source_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioSource *source = (SioSource *)component;
    sio_keep_input(snapshot, &source->input);
    sio_keep_pending(snapshot, source->input.spooled > 0);
    sio_output_keep(&source->rejects, snapshot);
    if (sio_keep(snapshot, source->is_timed) != source->is_timed)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot resume `%s`: it was %sa file", component->name,
                      source->is_timed ? "" : "not ");
    else if (source->is_timed)
        sio_source_keep_live(source, snapshot);
    else if (!source->input.has_ended)
        sio_source_keep_offset(source, snapshot);
    else if (sio_keeps_version(snapshot, 2))
        SIO_KEEP(snapshot, source->final_sample);
    sio_source_keep_reading(source, snapshot);
}

/* A pipe cannot be compared with the one before, so anything in it counts as new. */
static bool sio_source_may_have_new_input(const SioSource *source)
{
    int descriptor = source->input.component.descriptor;
    if (source->connection)
        return true;
    if (!source->is_timed)
        return source->final_sample &&
               source->final_sample != sio_sample_file(descriptor, lseek(descriptor, 0, SEEK_END));
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, SIO_NEW_INPUT_PATIENCE_MS) != 1 ||
           read(descriptor, &(char){0}, 1) != 0;
}

/* While the node has other work, a pipe that is given again is most likely the same command's. */
static void sio_source_check_ended(SioSource *source)
{
    SioComponent *component = &source->input.component;
    bool has_work = false;
    for (const SioComponent *other = component->node->components; other; other = other->next)
        has_work |= other->is_needed;
    if (has_work && source->is_timed)
        sio_node_warn(component->node, "`%s` had ended, so %s is not read again", component->name,
                      source->endpoint.label);
    else if (sio_source_may_have_new_input(source))
        sio_source_refuse_resume(source, source->is_timed ? "would not be read, since that source has ended"
                                                          : "is not the file that was read to its end");
    sio_component_close_descriptor(component);
    if (source->connection)
        sio_connection_stop(source->connection);
}

/* A pipe keeps what the node has not read, but a socket or a device loses it, so there a half row has broken off. */
static bool sio_source_broke_off(const SioSource *source)
{
    const SioConnection *connection = source->connection;
    struct stat status;
    return connection && !sio_connection_traits(connection)->has_messages && !connection->can_seek &&
           !(stat(connection->endpoint.path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool sio_source_stopped_mid_row(const SioSource *source)
{
    const SioWriter *text = &source->text;
    int last = source->wal ? sio_wal_last_byte(source->wal) : '\0';
    last = last || text->size == 0 ? last : (unsigned char)text->start[text->size - 1];
    return last && last != '\n' && last != '\r';
}

SIO_API void sio_source_resume(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    if (!component->resumes)
        return;
    sio_output_resume(&source->rejects);
    if (source->input.has_ended) {
        sio_source_check_ended(source);
        return;
    }
    if (source->wal)
        sio_wal_load(source->wal);
    if (!sio_source_broke_off(source) || component->node->failure)
        return;
    source->connection->is_mid_row |= sio_source_stopped_mid_row(source);
    if (sio_wal_note(source->wal, SIO_ENTRY_BROKE_OFF, component->node->arrival.last, &(SioMessage){0}))
        return;
    component->node->arrival.replayed = source->arrival;
    source->connection->handler->restart(source, false);
    component->node->arrival.replayed = 0;
}

SIO_API void sio_source_confirm(SioComponent *component)
{
    SioSource *source = (SioSource *)component;
    SioReader position = sio_reader_of(&source->position, 0);
    if (source->connection && source->connection->connector->confirm)
        source->connection->connector->confirm(source->connection, &position);
}
