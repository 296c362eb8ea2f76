/* Typed rows, which a sink gives to a database or to a format that has columns. A row has a cell for each column that
 * csv.h describes: a byte that says whether it is present, and then its value in the wire format. Checkpoints hold rows
 * in this form. The sink owns its columns, and a cell's text is borrowed from its row. */
#pragma once

#include "runtime/core/wire.h"
#include "runtime/io/endpoint.h"

enum {
    SIO_COLUMN_INT,
    SIO_COLUMN_FLOAT,
    SIO_COLUMN_BOOL,
    SIO_COLUMN_TIME,
    SIO_COLUMN_STRING,
    SIO_COLUMN_BYTES,
    SIO_COLUMN_JSON,
};

/* The name of a constructor without arguments counts as a String, if the type has no other kind of constructor. */
typedef struct {
    const char *name;
    int64_t kind;
    bool is_optional;
} SioRowColumn;

typedef struct {
    SioRowColumn *items;
    size_t count;
} SioRowColumns;

typedef struct {
    bool is_present;
    int64_t integer; /* An Int, a Bool or a Time. */
    double real;
    SioSlice text;
} SioCell;

SIO_INLINE SioReader sio_row_reader(SioSlice row)
{
    return (SioReader){.next = row.start, .end = row.start + row.length};
}

SIO_INLINE SioCell sio_row_get(SioReader *row, int64_t kind)
{
    SioCell cell = {.is_present = sio_get_tag(row, 2), .text = sio_slice_literal("", 0)};
    if (cell.is_present && kind == SIO_COLUMN_FLOAT)
        cell.real = sio_get_float(row);
    else if (cell.is_present && kind < SIO_COLUMN_STRING)
        cell.integer = sio_get_int(row);
    else if (cell.is_present)
        cell.text = sio_get_view(row);
    return cell;
}

/* Appends a cell that is present, with no quotes or escapes. Bytes are base64. */
SIO_API void sio_row_write_cell(SioWriter *writer, int64_t kind, SioCell cell);

/* Appends a row, for a message. */
SIO_API void sio_row_show(SioWriter *writer, const SioRowColumns *columns, SioSlice row);

/* The place of the column with that name. For an unknown name it refuses the option, and gives the count. */
SIO_API size_t sio_row_find_column(const SioRowColumns *columns, SioSlice name, const SioEndpoint *endpoint,
                                   const char *option);

/* A format that writes typed rows. */
typedef struct {
    /* Checks the endpoint's options, and gives a state that is to be given to free(). The arguments outlive it. */
    void *(*configure)(const SioEndpoint *endpoint, const SioRowColumns *columns, const char *sink);
    /* Appends a row, without its line end. Returns NULL, or why it cannot be written. */
    const char *(*write)(void *state, SioWriter *writer, SioSlice row);
} SioRowFormat;
