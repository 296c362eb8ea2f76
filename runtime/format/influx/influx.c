/* The reader. Values are converted as the cells of CSV are, one line at a time. */
#include "runtime/format/influx/influx.h"

#include "runtime/core/text.h"
#include "runtime/format/csv/cell.h"
#include "runtime/format/influx/influx_line.h"
#include "runtime/format/influx/influx_writer.h"
#include "runtime/format/rejection.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    SioSource *source;
    SioCsv *batches;
    SioDialect dialect;
    const char *measurement, *tags; /* The options, or NULL. */
    const SioColumn *time;          /* That takes the timestamp, or NULL. */
    SioInfluxLine line;
    SioWriter scratch; /* For the values of the columns of Bytes. */
    size_t bytes_columns;
    bool has_warned_of_unit;
} SioInfluxReader;

static const char sio_influx_absent[] = "it is missing";

/* A key with the very name wins over one that is like it. */
static const SioInfluxPair *sio_influx_find(const SioInfluxLine *line, const char *name)
{
    const SioInfluxPair *like = NULL;
    for (const SioInfluxPair *pair = line->pairs; pair < line->pairs + line->count; pair++) {
        if (sio_text_equal(pair->key, sio_text_of(name)))
            return pair;
        like = !like && sio_names_alike(pair->key, name) ? pair : like;
    }
    return like;
}

static bool sio_influx_is_tag(const SioInfluxReader *reader, const char *name)
{
    const char *list = reader->tags;
    for (SioSlice tag; sio_list_next(&list, &tag);)
        if (sio_text_equal(tag, sio_text_of(name)))
            return true;
    return false;
}

/* It is of nanoseconds unless time_unit= says otherwise. A live line without one has its arrival time. */
static const char *sio_influx_read_timestamp(SioInfluxReader *reader, SioColumn *column)
{
    SioSource *source = reader->source;
    int64_t unit = source->spelling.has_given_unit ? source->spelling.epochs.unit : 1, count = source->arrival;
    bool has_own = reader->line.timestamp.length > 0;
    if (has_own && !sio_text_to_int(reader->line.timestamp, &count))
        return "the timestamp is not a whole number";
    if (__builtin_mul_overflow(count, has_own ? unit : 1, &column->ints[0]))
        return "the time is out of range";
    if (has_own && !source->spelling.has_given_unit && count > SIO_CLOCK_IS_SET / SIO_SECOND &&
        count < SIO_CLOCK_IS_SET / 100 && !reader->has_warned_of_unit) {
        sio_log(source->endpoint.node,
                "%s:%lld: warning: as nanoseconds, this timestamp is in 1970; time_unit= gives another unit",
                source->input.path, (long long)source->line);
        reader->has_warned_of_unit = true;
    }
    column->is_present[0] = has_own || sio_source_is_live(source);
    return column->is_present[0] || column->is_optional ? NULL : sio_influx_absent;
}

static const char *sio_influx_read_column(SioInfluxReader *reader, SioColumn *column, SioSlice *value)
{
    const char *name = *column->name ? column->name : "value";
    const SioInfluxPair *pair = sio_influx_find(&reader->line, name);
    bool is_text = column->kind == SIO_COLUMN_STRING;
    *value = pair                                          ? pair->value
             : is_text && strcmp(name, "measurement") == 0 ? reader->line.measurement
                                                           : sio_text_of("");
    if (column == reader->time && !pair)
        return sio_influx_read_timestamp(reader, column);
    if (!pair && value->length == 0 && (column->is_optional || !is_text || !sio_influx_is_tag(reader, name))) {
        column->is_present[0] = false;
        return column->is_optional ? NULL : sio_influx_absent;
    }
    bool is_optional = column->is_optional;
    column->is_optional &= value->length > 0 || column->kind < SIO_COLUMN_STRING; /* Here, empty text is there. */
    const char *problem = sio_read_cell(&reader->dialect, column, 0, *value, &reader->scratch);
    column->is_optional = is_optional;
    return problem;
}

static void sio_influx_read_line(SioInfluxReader *reader, SioSlice text)
{
    SioSource *source = reader->source;
    const char *problem = sio_influx_split(&reader->line, source->row = text);
    if (problem) {
        sio_source_reject(source, source->line, text, problem);
        return;
    }
    if (reader->measurement && !sio_text_equal(reader->line.measurement, sio_text_of(reader->measurement)))
        return;
    reader->scratch.size = 0;
    sio_writer_reserve(&reader->scratch, reader->bytes_columns * (size_t)text.length);
    SioColumn *column;
    SioSlice value;
    for (size_t index = 0; (column = sio_csv_column(reader->batches, index)); index++) {
        if (!(problem = sio_influx_read_column(reader, column, &value)))
            continue;
        char message[SIO_PROBLEM_SIZE], found[SIO_QUOTE_SIZE];
        snprintf(message, sizeof message, "field `%s`: %s%s%s%s", *column->name ? column->name : "value", problem,
                 value.length ? " (found `" : "", sio_quote(found, value), value.length ? "`)" : "");
        sio_source_reject(source, source->line, text, message);
        return;
    }
    sio_csv_call_back(reader->batches, 1);
}

static const char *sio_influx_read(SioSource *source, void *state, const char *next, const char *end, bool is_last)
{
    SioInfluxReader *reader = state;
    SioSlice line;
    for (const char *after;
         next < end && !sio_source_has_failed(source) && (after = sio_next_line(next, end, is_last, &line));
         next = after, source->line++) {
        line = sio_text_trim(line);
        if (line.length > 0 && *line.start != '#' && !sio_source_is_comment(source, line.start))
            sio_influx_read_line(reader, line);
    }
    return next;
}

static SioInputRow sio_influx_row_at(const void *state, size_t place)
{
    (void)place;
    const SioSource *source = ((const SioInfluxReader *)state)->source;
    return (SioInputRow){source->line, .text = source->row};
}

static void sio_influx_configure_reader(SioSource *source, void *state)
{
    SioInfluxReader *reader = state;
    const char *time = sio_option(&source->endpoint, "time");
    reader->measurement = sio_option(&source->endpoint, "measurement");
    reader->tags = sio_option(&source->endpoint, "tags");
    const SioColumn *column;
    for (size_t index = 0; (column = sio_csv_column(reader->batches, index)); index++) {
        if (!reader->time && column->kind == SIO_COLUMN_TIME && (!time || strcmp(time, column->name) == 0))
            reader->time = column;
        reader->bytes_columns += column->kind == SIO_COLUMN_BYTES;
    }
    if (time && !reader->time)
        sio_option_refuse(&source->endpoint, "time", "the rows have no such field that is a Time");
    if (source->spelling.counts_spreadsheet_days)
        sio_option_refuse(&source->endpoint, "time_unit", "give s, ms, us or ns");
    source->spelling.survey = NULL; /* It knows only CSV and JSON. */
}

static void sio_influx_destroy(void *state)
{
    SioInfluxReader *reader = state;
    sio_influx_line_release(&reader->line);
    sio_writer_release(&reader->scratch);
    free(reader);
}

SIO_API void sio_influx_create(SioSource *source, SioCsv *batches)
{
    static const SioFormatKind kind = {.read = sio_influx_read,
                                       .configure = sio_influx_configure_reader,
                                       .destroy = sio_influx_destroy,
                                       .row = sio_influx_row_at};
    SioInfluxReader *reader = sio_allocate_zeroed(sizeof *reader);
    *reader = (SioInfluxReader){source, batches, .dialect = {&source->spelling, ',', '.', '.', .thousands = "\n"}};
    sio_source_add_reader(source, SIO_FORMAT_INFLUX, &kind, reader);
}

SIO_API const SioRowFormat *sio_influx_writer(void)
{
    static const SioRowFormat format = {sio_influx_configure_writer, sio_influx_write};
    return &format;
}
