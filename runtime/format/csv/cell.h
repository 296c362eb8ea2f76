/* The general CSV parser, which accepts every spelling and reports errors. It splits rows into cells, and converts
 * cells to values. The text is borrowed. */
#pragma once

#include "runtime/core/writer.h"
#include "runtime/format/csv/column.h"
#include "runtime/format/time_syntax.h"

typedef struct {
    SioSpelling *spelling;
    char delimiter;        /* A run of spaces counts as one. */
    char point;            /* The decimal mark; 0 until it is known. */
    char given_point;      /* By an option; or 0. */
    const char *thousands; /* The thousands separator; NULL for any of the usual ones. */
    bool trims_strings;
    bool has_presumed_point; /* It has read a number such as 1.234, whose point could separate thousands. */
    int point_votes;         /* How many more numbers have shown a decimal point than a decimal comma. */
} SioDialect;

/* It owns its cells, which are views of the text, or of `scratch` where quotes had to be undoubled. */
typedef struct {
    SioSlice text; /* Without its line end. */
    SioSlice *cells;
    size_t count, capacity;
    const char *problem; /* If there is one, the row is only its first line. */
    bool is_blank;
} SioRow;

/* Returns the start of the next row, or NULL if this one is not yet whole. `scratch`, here and below, must already
 * have room for as much as the text holds. */
SIO_API const char *sio_split_row(SioRow *row, char delimiter, const char *next, const char *end, bool is_last,
                                  SioWriter *scratch);

/* Stores a cell in a row of its column. Returns NULL, or what is wrong with it. */
SIO_API const char *sio_read_cell(SioDialect *dialect, SioColumn *column, size_t row, SioSlice text,
                                  SioWriter *scratch);
