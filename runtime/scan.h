/* The fast CSV parser, for rows of plain cells. It reads digits a word at a time, and leaves any row that it is
 * not sure of to the plain parser, so it never has to say what is wrong. */
#pragma once

#include "runtime/cell.h"

typedef enum {
    SIO_SCAN_INT,
    SIO_SCAN_EPOCH, /* A Time that is a whole number of a known unit. */
    SIO_SCAN_FLOAT,
    SIO_SCAN_CELL, /* Finds its end, and converts it as the plain parser does. */
    SIO_SCAN_SKIP,
} SioScanKind;

typedef struct {
    SioScanKind kind;
    SioColumn *column;
} SioScanStep;

/* A step for each cell, up to the last that feeds a column. The reader owns them. */
typedef struct {
    SioScanStep *steps;
    size_t count;
    SioDialect *dialect;
    SioWriter *scratch;
} SioScan;

/* Chooses each step's kind by its column, and by what the dialect now knows. */
SIO_API void sio_scan_plan(SioScan *scan);

/* Fills rows of the batch from `row` on, each from one line, and notes where each starts. `end` follows a line end,
 * and is followed by padding. Advances `*next`, and returns the first row that it did not fill. */
SIO_API size_t sio_scan_rows(const SioScan *scan, const char **next, const char *end, size_t row, const char **starts);
