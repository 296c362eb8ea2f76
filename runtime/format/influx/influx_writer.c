/* InfluxDB keeps one point for each measurement, set of tags and time. So by default all text is tags, lest the rows of
 * two devices replace each other, and rows that go to a server always have a timestamp, lest those of one request do.
 */
#include "runtime/format/influx/influx_writer.h"

#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/posix/host.h"

#include <math.h>

typedef enum { SIO_INFLUX_FIELD, SIO_INFLUX_TAG, SIO_INFLUX_TIME, SIO_INFLUX_MEASUREMENT } SioInfluxRole;

typedef struct {
    SioInfluxRole role;
    SioCell cell; /* Of the current row. */
} SioInfluxColumn;

typedef struct {
    SioRowColumns columns;
    SioSlice measurement;
    SioNode *clock; /* That stamps rows without a time; or NULL. */
    SioInfluxColumn items[];
} SioInfluxWriter;

/* Options */

static size_t sio_influx_count(const SioInfluxWriter *influx, SioInfluxRole role)
{
    size_t count = 0;
    for (size_t index = 0; index < influx->columns.count; index++)
        count += influx->items[index].role == role;
    return count;
}

static void sio_influx_choose_time(SioInfluxWriter *influx, const SioEndpoint *endpoint)
{
    const SioRowColumns *columns = &influx->columns;
    const char *name = sio_option(endpoint, "time");
    size_t index = name ? sio_row_find_column(columns, sio_text_of(name), endpoint, "time") : 0;
    while (!name && index < columns->count && columns->items[index].kind != SIO_COLUMN_TIME)
        index++;
    if (index < columns->count && columns->items[index].kind != SIO_COLUMN_TIME)
        sio_option_refuse(endpoint, "time", "that field is not a Time");
    if (index < columns->count)
        influx->items[index].role = SIO_INFLUX_TIME;
}

static void sio_influx_choose_tags(SioInfluxWriter *influx, const SioEndpoint *endpoint)
{
    const SioRowColumns *columns = &influx->columns;
    const char *list = sio_option(endpoint, "tags");
    for (size_t index = 0; !list && index < columns->count; index++)
        if (columns->items[index].kind == SIO_COLUMN_STRING && influx->items[index].role == SIO_INFLUX_FIELD &&
            sio_influx_count(influx, SIO_INFLUX_FIELD) > 1)
            influx->items[index].role = SIO_INFLUX_TAG;
    for (SioSlice name; sio_list_next(&list, &name);) {
        size_t index = sio_row_find_column(columns, name, endpoint, "tags");
        if (index < columns->count)
            influx->items[index].role = SIO_INFLUX_TAG;
    }
    if (sio_influx_count(influx, SIO_INFLUX_FIELD) == 0)
        sio_option_refuse(endpoint, "tags", "a line needs a field beside its tags and its time");
}

SIO_API void *sio_influx_configure_writer(const SioEndpoint *endpoint, const SioRowColumns *columns, const char *sink)
{
    SioInfluxWriter *influx = sio_allocate_zeroed(sizeof *influx + columns->count * sizeof *influx->items);
    const char *measurement = sio_option(endpoint, "measurement");
    influx->columns = *columns;
    influx->measurement = sio_text_of(measurement ? measurement : sink);
    influx->clock = endpoint->scheme == SIO_CONNECTOR_file ? NULL : endpoint->node;
    for (size_t index = 0; !measurement && index < columns->count; index++)
        if (strcmp(columns->items[index].name, "measurement") == 0 && columns->items[index].kind == SIO_COLUMN_STRING)
            influx->items[index].role = SIO_INFLUX_MEASUREMENT;
    sio_influx_choose_time(influx, endpoint);
    sio_influx_choose_tags(influx, endpoint);
    return influx;
}

/* Lines */

/* Escapes, in place, what has been written from `start` on. The protocol has no way to write a line end. */
static void sio_influx_escape(SioWriter *writer, size_t start, const char *special)
{
    size_t count = 0;
    for (size_t index = start; index < writer->size; index++)
        count += writer->start[index] && strchr(special, writer->start[index]);
    char *from = sio_writer_reserve(writer, count), *to = from + count;
    sio_writer_commit(writer, to);
    while (to > from) {
        char byte = *--from;
        *--to = (char)(byte == '\n' ? 'n' : byte);
        if (byte && strchr(special, byte))
            *--to = '\\';
    }
}

/* False if it ends with a backslash, which would escape the mark after it. */
static bool sio_influx_write_name(SioWriter *writer, int64_t kind, SioCell cell, const char *special)
{
    size_t start = writer->size;
    sio_row_write_cell(writer, kind, cell);
    sio_influx_escape(writer, start, special);
    return writer->size == start || writer->start[writer->size - 1] != '\\';
}

static void sio_influx_write_field(SioWriter *writer, int64_t kind, SioCell cell)
{
    bool is_quoted = kind >= SIO_COLUMN_TIME;
    sio_write_literal(writer, "\"", is_quoted);
    size_t start = writer->size;
    sio_row_write_cell(writer, kind, cell);
    if (is_quoted)
        sio_influx_escape(writer, start, "\"\\\n");
    sio_write_literal(writer, is_quoted ? "\"" : "i", is_quoted || kind == SIO_COLUMN_INT);
}

/* The protocol has no empty tag, no NaN and no null, so those are left out. Returns NULL, or what is wrong. */
static const char *sio_influx_write_pairs(const SioInfluxWriter *influx, SioWriter *writer, SioInfluxRole role)
{
    char mark = role == SIO_INFLUX_TAG ? ',' : ' ';
    for (size_t index = 0; index < influx->columns.count; index++) {
        const SioRowColumn *column = &influx->columns.items[index];
        SioCell cell = influx->items[index].cell;
        if (influx->items[index].role != role || !cell.is_present || !isfinite(cell.real) ||
            (role == SIO_INFLUX_TAG && column->kind >= SIO_COLUMN_STRING && cell.text.length == 0))
            continue;
        sio_write_format(writer, "%c%s=", mark, column->name);
        mark = ',';
        if (role == SIO_INFLUX_FIELD)
            sio_influx_write_field(writer, column->kind, cell);
        else if (!sio_influx_write_name(writer, column->kind, cell, ",= \n"))
            return "a tag cannot end with a backslash";
    }
    return mark == ' ' ? "a line needs a field that has a value" : NULL;
}

SIO_API const char *sio_influx_write(void *state, SioWriter *writer, SioSlice row)
{
    SioInfluxWriter *influx = state;
    SioReader cells = sio_row_reader(row);
    SioCell measurement = {.text = influx->measurement}, time = {0};
    for (size_t index = 0; index < influx->columns.count; index++) {
        SioCell cell = influx->items[index].cell = sio_row_get(&cells, influx->columns.items[index].kind);
        measurement = influx->items[index].role == SIO_INFLUX_MEASUREMENT && cell.is_present ? cell : measurement;
        time = influx->items[index].role == SIO_INFLUX_TIME ? cell : time;
    }
    if (measurement.text.length == 0 || *measurement.text.start == '#' ||
        !sio_influx_write_name(writer, SIO_COLUMN_STRING, measurement, ", \n"))
        return "a measurement cannot be empty, start with `#` or end with a backslash";
    const char *problem = sio_influx_write_pairs(influx, writer, SIO_INFLUX_TAG);
    problem = problem ? problem : sio_influx_write_pairs(influx, writer, SIO_INFLUX_FIELD);
    if (time.is_present || influx->clock) {
        sio_write_byte(writer, ' ');
        sio_write_int(writer, time.is_present ? time.integer : sio_arrival_now(influx->clock));
    }
    return problem;
}
