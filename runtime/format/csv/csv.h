/* Reads a source as CSV, a batch of rows at a time, into an array for each declared column. A batch holds only rows
 * that passed; the others have been reported. The node owns the reader and its columns.
 *
 * Clients flatten a type into columns, in declared order, the same way for sources and sinks: a record's fields by
 * name and a tuple's parts by number from 1, nested ones joined by dots ("pos.lat", "2.mean"). A type that is neither
 * is one column, named "". `Maybe a` is one optional column. What has no kind of its own is a JSON column: lists,
 * Maps, Sets, `data`, `()`, and a record, tuple or Maybe inside a Maybe.
 *
 *     SioCsv *csv = sio_csv_create(source, on_batch);
 *     state->x = sio_csv_add_column(csv, "x", SIO_COLUMN_INT, false, true);
 *     ...
 *     static void on_batch(void *context, SioCsv *csv, size_t rows)
 *     {
 *         for (size_t row = 0; row < rows; row++)
 *             emit(sio_column_int(x, row));
 *     }
 */
#pragma once

#include "runtime/format/csv/column.h"
#include "runtime/format/json/json.h"
#include "runtime/format/source_reader.h"

typedef struct SioCsv SioCsv;

typedef void SioOnBatch(void *context, SioCsv *csv, size_t rows);

SIO_API SioCsv *sio_csv_create(SioSource *source, SioOnBatch *on_batch);

/* A column that is not used is still checked, but may not be read unless the node saves state. The client checks JSON
 * columns, by reading them. */
SIO_API SioColumn *sio_csv_add_column(SioCsv *csv, const char *name, int64_t kind, bool is_optional, bool is_used);

/* A cursor on a cell of a JSON column; it takes a constructor's bare name too. After reading the value, close the
 * cell. If that gives false, the row has been rejected: release what was read, and do not emit it. */
SIO_API SioJson *sio_csv_open_cell(SioCsv *csv, const SioColumn *column, size_t row);
SIO_API bool sio_csv_close_cell(SioCsv *csv);

/* For another format's reader, which fills the same columns: each of them and then NULL; and the callback. */
SIO_API SioColumn *sio_csv_column(const SioCsv *csv, size_t index);
SIO_API void sio_csv_call_back(SioCsv *csv, size_t rows);
