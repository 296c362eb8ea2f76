/* The SIMD CSV parser, for runs of rows that have the same number of unquoted cells. Like scan_swar.h, it leaves any
 * row that it is not sure of to the next parser down. It borrows the text, and fills the reader's columns. */
#pragma once

#include "runtime/format/csv/numbers_simd.h"

/* As sio_scan_rows. It fills no row on a processor without the SIMD instructions. */
SIO_API size_t sio_scan_columns(const SioScan *scan, const char **start, size_t row, const char **starts);
