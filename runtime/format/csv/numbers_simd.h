/* A block is a run of rows whose cells have been located. This module converts one of its columns of numbers by SIMD.
 * The text is borrowed, and SIO_BLOCK_MARGIN bytes before it may be loaded. Only for a processor that
 * SIO_HAS_SIMD(). */
#pragma once

#include "runtime/core/text.h"
#include "runtime/format/avx512.h"
#include "runtime/format/csv/scan_plan.h"
#include "runtime/format/digits.h"

enum { SIO_BLOCK_CELLS = 4096, SIO_BLOCK_TEXT = 60000, SIO_BLOCK_MARGIN = 16 };

enum { SIO_FETCH_AHEAD = 512 }; /* The prefetch distance of a scan through the text, in bytes. */

/* With less text than this, building a block is not worth while. */
enum { SIO_BLOCK_LEAST_TEXT = 256 };

/* Cell n lies between places n and n + 1. All of a column's cells follow the same byte, and none holds it but within
 * quotes. */
typedef struct {
    const char *text;
    size_t width, rows;
    bool is_text;                          /* All of its rows are known to be UTF-8. Only the CSV reader sets it. */
    uint16_t places[SIO_BLOCK_CELLS + 72]; /* With room for one more SIMD store. */
} SioRowBlock;

SIO_INLINE SioSlice sio_block_cell(const SioRowBlock *block, size_t row, size_t cell)
{
    const uint16_t *place = block->places + row * block->width + cell;
    return sio_text_between(block->text + place[0] + 1, block->text + place[1]);
}

/* One cell that the SIMD code has left, up to `end`. False unless it is plainly a number of the step's kind. */
SIO_INLINE bool sio_block_read_number(const SioScanStep *step, char point, size_t row, const char *start,
                                      const char *end)
{
    int64_t value = 0;
    if (step->is_float && end - start > 16 && sio_scan_long_float(start, point, &step->column->floats[row]) == end)
        return true;
    if (step->is_float)
        return sio_scan_float(start, end, point, &step->column->floats[row]) == end;
    return step->whole.unit && sio_scan_int(start, &value) == end &&
           sio_epochs_scale(&step->whole, value, &step->column->ints[row]);
}

#ifdef SIO_LANES

/* Converts the cells to the step's column, from its row `first` on. Gives how many of the first rows it has done. */
SIO_API size_t sio_block_read_numbers(const SioRowBlock *block, size_t cell, SioScanStep *step, char point,
                                      size_t first);

/* For cell 0: true if all are whole numbers with the sign and length of the first, which it has then converted. It
 * overwrites the places of up to a SIMD register's worth of rows after the last. */
SIO_API bool sio_block_read_even_numbers(SioRowBlock *block, const SioScanStep *step);

#endif
