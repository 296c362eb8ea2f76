/* Writes the cells of a row, one call for each column: as CSV, or as a typed row (runtime/io/row.h). Its user owns it,
 * and slices are borrowed. */
#pragma once

#include "runtime/core/calendar.h"
#include "runtime/io/row.h"

typedef struct SioCellWriter {
    SioWriter *writer;
    const SioRowColumns *typed; /* NULL for CSV. */
    size_t start, count;        /* Where the last cell starts, and how many the row has. */
    char delimiter, point;
    int guards_formulas;         /* The option; or -1, to guard only what is plainly one. */
    SioPrintedSecond seconds[4]; /* Of the last time in each column. Those that share one only miss more often. */
} SioCellWriter;

SIO_API void sio_cell_empty(SioCellWriter *cells);
SIO_API void sio_cell_int(SioCellWriter *cells, int64_t value);
SIO_API void sio_cell_float(SioCellWriter *cells, double value);
SIO_API void sio_cell_bool(SioCellWriter *cells, bool value);
SIO_API void sio_cell_time(SioCellWriter *cells, int64_t time);
SIO_API void sio_cell_string(SioCellWriter *cells, SioSlice text);
SIO_API void sio_cell_bytes(SioCellWriter *cells, SioSlice bytes);

/* Between these, write the value as JSON. A string, such as a constructor without arguments, loses its quotes if it
 * can be read back without them. */
SIO_API SioWriter *sio_cell_begin_json(SioCellWriter *cells);
SIO_API void sio_cell_end_json(SioCellWriter *cells);

/* It writes no line end. */
SIO_API void sio_cells_end_row(SioCellWriter *cells);
