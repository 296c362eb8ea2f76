/* Nothing marks where an item starts, so after one that is malformed or too long the rest cannot be trusted. That stops
 * the node for a batch. A live source rejects what it holds, and tries again with whatever comes next. */
#include "runtime/format/cbor/cbor_reader.h"

#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

typedef struct {
    SioOnCbor *on_row;
    bool is_array;
    SioCborScan item, member; /* The first goes on from one read to the next. */
    SioCbor cbor;
} SioCborReader;

static void sio_cbor_row(SioSource *source, SioCborReader *reader, SioSlice row)
{
    char problem[SIO_PROBLEM_SIZE];
    sio_cbor_reset(&reader->cbor, source->row = row);
    reader->on_row(source->input.context, &reader->cbor);
    if (sio_cbor_failed(&reader->cbor)) {
        sio_cbor_explain(&reader->cbor, problem, sizeof problem);
        sio_source_reject(source, source->line, row, problem);
    }
    source->line++;
}

static void sio_cbor_rows(SioSource *source, SioCborReader *reader, const char *start, const char *end)
{
    SioCborHead head = {0};
    const char *next = start;
    while ((next = sio_cbor_head(next, end, &head)) && head.major == SIO_CBOR_TAG)
        continue;
    if (head.major != SIO_CBOR_ARRAY || reader->is_array) {
        sio_cbor_row(source, reader, sio_text_between(start, end));
        return;
    }
    for (sio_cbor_scan_begin(&reader->member);
         !sio_source_has_failed(source) && sio_cbor_scan(&reader->member, next, end);
         sio_cbor_scan_begin(&reader->member)) {
        sio_cbor_row(source, reader, sio_slice_literal(next, (int64_t)reader->member.size));
        next += reader->member.size;
    }
}

static const char *sio_cbor_read(SioSource *source, void *state, const char *next, const char *end, bool is_last)
{
    SioCborReader *reader = state;
    SioCborScan *item = &reader->item;
    for (; !sio_source_has_failed(source) && sio_cbor_scan(item, next, end) && item->size <= source->longest_row;
         sio_cbor_scan_begin(item)) {
        sio_cbor_rows(source, reader, next, next + item->size);
        next += item->size;
    }
    bool is_too_long = item->size > source->longest_row || (size_t)(end - next) > source->longest_row;
    if (next == end || sio_source_has_failed(source) || !(item->problem || is_too_long || is_last))
        return next;
    source->stops_on_error |=
        (item->problem || is_too_long) && !sio_source_is_live(source) && !sio_source_has_messages(source);
    sio_source_reject(source, source->line, sio_text_between(next, end),
                      item->problem ? item->problem
                      : is_too_long ? SIO_ROW_IS_TOO_LONG
                                    : SIO_ROW_BROKE_OFF);
    sio_cbor_scan_begin(item);
    return end;
}

static void sio_cbor_configure(SioSource *source, void *state)
{
    (void)state;
    source->spelling.survey = NULL; /* It knows only CSV and JSON. */
}

static void sio_cbor_restart(void *state)
{
    sio_cbor_scan_begin(&((SioCborReader *)state)->item);
}

static void sio_cbor_destroy(void *state)
{
    sio_writer_release(&((SioCborReader *)state)->cbor.scratch);
    free(state);
}

SIO_API void sio_cbor_create(SioSource *source, SioOnCbor *on_row, bool is_array, SioCsv *batches)
{
    (void)batches;
    static const SioFormatKind kind = {.read = sio_cbor_read,
                                       .configure = sio_cbor_configure,
                                       .destroy = sio_cbor_destroy,
                                       .restart = sio_cbor_restart};
    SioCborReader *reader = sio_allocate_zeroed(sizeof *reader);
    reader->on_row = on_row;
    reader->is_array = is_array;
    reader->cbor.spelling = &source->spelling;
    sio_cbor_restart(reader);
    sio_source_add_reader(source, SIO_FORMAT_CBOR, &kind, reader);
}
