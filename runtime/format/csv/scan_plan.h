/* The plan that the fast CSV parsers follow: what to do with each cell of a row. */
#pragma once

#include "runtime/format/csv/cell.h"

typedef struct {
    SioColumn *column; /* NULL for a cell to pass over. */
    SioEpochs whole;   /* The whole numbers that it takes: none unless the cell is an Int or an epoch Time. */
    bool is_float;
    bool is_wide;   /* Some whole number here has had more than seven characters. */
    char separator; /* What usually follows the cell. */
} SioScanStep;

/* A step for each cell, up to the last that feeds a column. The reader owns them. */
typedef struct {
    SioScanStep *steps;
    size_t count;
    size_t width; /* How many cells a row may have that are not empty. */
    SioDialect *dialect;
    SioWriter *scratch;
    const char *begin, *end; /* Of the text, and of its last whole line. Padding follows the text. */
    bool needs_number;
    bool reads_all; /* Even the columns that are not used. */
    size_t pause;   /* How many calls are to pass before the SIMD code is tried again. */
} SioScan;

/* For a column of that kind. */
SIO_INLINE SioEpochs sio_whole_numbers(const SioSpelling *spelling, int64_t kind)
{
    if (kind == SIO_COLUMN_INT)
        return (SioEpochs){1, INT64_MIN, INT64_MAX};
    return kind == SIO_COLUMN_TIME ? sio_plain_epochs(spelling) : (SioEpochs){0};
}
