/* The SWAR CSV parser, for rows of unquoted cells. It reads digits a 64-bit word at a time, and leaves any row that it
 * is not sure of to the general parser (cell.h), so it never reports an error. It borrows the text, and fills the
 * reader's columns. */
#pragma once

#include "runtime/format/csv/scan_plan.h"

/* Fills in each step by its column, and by what the dialect now knows. */
SIO_API void sio_scan_plan(SioScan *scan);

/* Fills rows of the batch from `row` on, each from one line, and notes where each starts. Advances `*start`, and
 * returns the first row that it did not fill. */
SIO_API size_t sio_scan_rows(SioScan *scan, const char **start, size_t row, const char **starts);
