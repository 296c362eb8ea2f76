#include "runtime/format/csv/scan_swar.h"

#include "runtime/core/feature.h"
#include "runtime/format/csv/scan_simd.h"
#include "runtime/format/digits.h"

SIO_API void sio_scan_plan(SioScan *scan)
{
    const SioSpelling *spelling = scan->dialect->spelling;
    char delimiter = scan->dialect->delimiter;
    bool has_plain_numbers = !spelling->nulls.count && !sio_is_letter(delimiter) && !strchr("+-.", delimiter);
    for (SioScanStep *step = scan->steps; step < scan->steps + scan->count; step++) {
        int64_t kind = step->column && has_plain_numbers ? step->column->kind : -1;
        step->whole = sio_whole_numbers(spelling, kind);
        step->is_float = kind == SIO_COLUMN_FLOAT && scan->dialect->point && scan->dialect->point != delimiter;
        scan->needs_number |= step->whole.unit && !step->column->is_optional;
        step->separator = (char)(step + 1 < scan->steps + scan->count ? delimiter : '\n');
    }
}

/* Any cell without quotes. Returns its end. */
static const char *sio_scan_cell(const SioScan *scan, SioColumn *column, size_t row, const char *start)
{
    char delimiter = scan->dialect->delimiter;
    const char *next = start;
    uint64_t flags = 0;
    for (; !flags; next += flags ? sio_first_flag(flags) : 8) {
        uint64_t word = sio_load_word(next);
        flags = sio_flag_equal(word, delimiter) | sio_flag_equal(word, '\n') | sio_flag_equal(word, '"');
    }
    if (*next == '"')
        return NULL;
    next -= *next == '\n' && next > start && next[-1] == '\r';
    if (next == start && delimiter == ' ')
        return NULL;
    return column && sio_read_cell(scan->dialect, column, row, sio_text_between(start, next), scan->scratch) ? NULL
                                                                                                             : next;
}

/* From the end of the last cell that is needed to the end of its row; or NULL. */
static const char *sio_scan_rest(const SioScan *scan, const char *next, const char *end)
{
    if (*next == '\n' || (next[0] == '\r' && next[1] == '\n'))
        return next + (*next == '\r');
    if (*next != scan->dialect->delimiter)
        return NULL;
    const char *newline = memchr(next, '\n', (size_t)(end - next)), *last = newline - (newline[-1] == '\r');
    size_t width = scan->count;
    while (last > next && last[-1] == scan->dialect->delimiter)
        last--;
    for (const char *byte = next; byte < last; byte++)
        width += *byte == scan->dialect->delimiter;
    return width > scan->width || memchr(next, '"', (size_t)(newline - next)) ? NULL : newline;
}

/* All but a whole number followed by its usual separator. `stop` is where such a number ended, if there was one. */
static SIO_NOINLINE const char *sio_scan_other(const SioScan *scan, const SioScanStep *step, size_t row,
                                               const char *start, const char *stop)
{
    if (step->is_float)
        stop = sio_scan_float(start, scan->end, scan->dialect->point, &step->column->floats[row]);
    if (stop && (*stop == scan->dialect->delimiter || *stop == '\n' || (stop[0] == '\r' && stop[1] == '\n')))
        step->column->is_present[row] = true;
    else if (!(stop = sio_scan_cell(scan, step->column, row, start)))
        return NULL;
    if (*stop == step->separator)
        return stop;
    return step->separator == '\n' ? sio_scan_rest(scan, stop, scan->end) : NULL;
}

/* Returns the start of the next row, or NULL. */
static inline const char *sio_scan_row(const SioScan *scan, const SioScanStep *last, size_t row, const char *next)
{
    for (const SioScanStep *step = scan->steps; step <= last; step++, next++) {
        int64_t value;
        const char *stop = step->whole.unit ? sio_scan_int(next, &value) : NULL;
        if (SIO_LIKELY(stop) && SIO_UNLIKELY(!sio_epochs_scale(&step->whole, value, &step->column->ints[row])))
            stop = NULL;
        if (SIO_LIKELY(stop && *stop == step->separator)) {
            step->column->is_present[row] = true;
            next = stop;
        } else if (!(next = sio_scan_other(scan, step, row, next, stop))) {
            return NULL;
        }
    }
    return next;
}

static SIO_NOINLINE size_t sio_scan_singly(const SioScan *scan, const char **start, size_t row, size_t limit,
                                           const char **starts)
{
    const char delimiter = scan->dialect->delimiter, *line = *start, *end = scan->end, *next;
    const SioScanStep *last = scan->steps + scan->count - 1;
    /* A row that starts with a space or an empty cell may be blank. */
    while (row < limit && line < end && (unsigned char)*line > ' ' && *line != delimiter &&
           (next = sio_scan_row(scan, last, row, line))) {
        starts[row++] = line;
        line = next;
    }
    *start = line;
    return row;
}

/* Reading a time in a named zone updates the column's history, so that is undone for a row that is left to the general
 * parser. */
static SIO_COLD size_t sio_scan_with_zone(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    SioTimeColumn *columns = scan->dialect->spelling->columns, before[SIO_TIME_COLUMNS];
    for (; row < SIO_BATCH_ROWS; row++) {
        memcpy(before, columns, sizeof before);
        if (sio_scan_singly(scan, start, row, row + 1, starts) == row) {
            memcpy(columns, before, sizeof before);
            break;
        }
    }
    return row;
}

/* The first rows are read singly, so that the SIMD code has a margin to load before its rows. If it then manages few
 * rows, it is not tried again for a while. */
SIO_API size_t sio_scan_rows(SioScan *scan, const char **start, size_t row, const char **starts)
{
    enum { FEW_ROWS = 16, PAUSE = 16 };
    if (SIO_HAS(SPELLINGS) && scan->dialect->spelling->zone.rules)
        return sio_scan_with_zone(scan, start, row, starts);
    for (size_t before = SIZE_MAX; row != before && *start - scan->begin < SIO_BLOCK_MARGIN && row < SIO_BATCH_ROWS;)
        row = sio_scan_singly(scan, start, before = row, row + 1, starts);
    if (scan->pause > 0) {
        scan->pause--;
    } else if (*start - scan->begin >= SIO_BLOCK_MARGIN && row + FEW_ROWS < SIO_BATCH_ROWS &&
               scan->end - *start > SIO_BLOCK_LEAST_TEXT) {
        size_t first = row, before;
        do
            row = sio_scan_columns(scan, start, before = row, starts);
        while (row > before + FEW_ROWS && row + FEW_ROWS < SIO_BATCH_ROWS);
        scan->pause = row < first + FEW_ROWS && scan->end - *start > SIO_BLOCK_LEAST_TEXT ? PAUSE : 0;
    }
    return sio_scan_singly(scan, start, row, SIO_BATCH_ROWS, starts);
}
