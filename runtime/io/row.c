#include "runtime/io/row.h"

#include "runtime/core/calendar.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"

#include <math.h>
#include <stdio.h>

SIO_API void sio_row_write_cell(SioWriter *writer, int64_t kind, SioCell cell)
{
    size_t start = writer->size;
    if (kind == SIO_COLUMN_INT) {
        sio_write_int(writer, cell.integer);
    } else if (kind == SIO_COLUMN_FLOAT && isfinite(cell.real)) {
        sio_write_float(writer, cell.real);
    } else if (kind == SIO_COLUMN_FLOAT) {
        sio_write_text(writer, sio_text_of(isnan(cell.real) ? "NaN" : cell.real < 0 ? "-Infinity" : "Infinity"));
    } else if (kind == SIO_COLUMN_BOOL) {
        sio_write_bool(writer, cell.integer);
    } else if (kind == SIO_COLUMN_TIME) {
        sio_writer_commit(writer, sio_print_time(sio_writer_reserve(writer, SIO_TIME_SIZE), cell.integer));
    } else if (kind == SIO_COLUMN_BYTES) {
        sio_write_bytes(writer, cell.text);
        writer->size -= 2;
        memmove(writer->start + start, writer->start + start + 1, writer->size - start);
    } else {
        sio_write_text(writer, cell.text);
    }
}

SIO_API void sio_row_show(SioWriter *writer, const SioRowColumns *columns, SioSlice row)
{
    SioReader reader = sio_row_reader(row);
    for (size_t index = 0; index < columns->count; index++) {
        SioCell cell = sio_row_get(&reader, columns->items[index].kind);
        sio_write_literal(writer, ",", index > 0);
        if (cell.is_present)
            sio_row_write_cell(writer, columns->items[index].kind, cell);
    }
}

SIO_API size_t sio_row_find_column(const SioRowColumns *columns, SioSlice name, const SioEndpoint *endpoint,
                                   const char *option)
{
    for (size_t index = 0; index < columns->count; index++)
        if (sio_text_equal(name, sio_text_of(columns->items[index].name)))
            return index;
    SioWriter names = {0};
    char quoted[SIO_QUOTE_SIZE], hint[SIO_QUOTE_SIZE], reason[3 * SIO_QUOTE_SIZE];
    for (size_t index = 0; index < columns->count; index++)
        sio_write_format(&names, "%s ", columns->items[index].name);
    snprintf(reason, sizeof reason, "the rows have no field `%s`; %s", sio_quote(quoted, name),
             sio_suggest(hint, name, names.start ? names.start : ""));
    sio_option_refuse(endpoint, option, reason);
    sio_writer_release(&names);
    return columns->count;
}
