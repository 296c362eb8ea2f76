/* The fast CSV parser, for rows of plain cells. It reads digits a word at a time, and leaves any row that it is
 * not sure of to the plain parser, so it never has to say what is wrong. */
#pragma once

#include "runtime/cell.h"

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
    size_t pause; /* How many calls are to pass before the vector code is tried again. */
} SioScan;

/* For a column of that kind. */
SIO_INLINE SioEpochs sio_whole_numbers(const SioSpelling *spelling, int64_t kind)
{
    if (kind == SIO_COLUMN_INT)
        return (SioEpochs){1, INT64_MIN, INT64_MAX};
    return kind == SIO_COLUMN_TIME && !spelling->time_format ? spelling->epochs : (SioEpochs){0};
}

/* Fills in each step by its column, and by what the dialect now knows. */
SIO_API void sio_scan_plan(SioScan *scan);

/* Fills rows of the batch from `row` on, each from one line, and notes where each starts. Advances `*start`, and
 * returns the first row that it did not fill. */
SIO_API size_t sio_scan_rows(SioScan *scan, const char **start, size_t row, const char **starts);
