#include "runtime/scan.h"

#include "runtime/text.h"

SIO_API void sio_scan_plan(SioScan *scan)
{
    const SioSpelling *spelling = scan->dialect->spelling;
    char delimiter = scan->dialect->delimiter;
    bool has_plain_numbers = !spelling->null_text && !sio_is_letter(delimiter) && !strchr("+-.", delimiter);
    for (SioScanStep *step = scan->steps; step < scan->steps + scan->count; step++) {
        int64_t kind = step->column && has_plain_numbers ? step->column->kind : -1;
        bool is_epoch = kind == SIO_COLUMN_TIME && !spelling->time_format;
        step->unit = is_epoch ? spelling->time_unit : kind == SIO_COLUMN_INT;
        step->is_float = kind == SIO_COLUMN_FLOAT && scan->dialect->point && scan->dialect->point != delimiter;
        step->separator = (char)(step + 1 < scan->steps + scan->count ? delimiter : '\n');
    }
}

/* For a word with '0' taken from each byte. */
static inline uint64_t sio_flag_non_digits(uint64_t digits)
{
    return ((digits + SIO_EACH_BYTE(0x76)) | digits) & SIO_EACH_BYTE(0x80);
}

/* The value of eight digits: pairs are combined, then fours, then the two halves. */
static inline uint64_t sio_combine_digits(uint64_t digits)
{
    digits = (digits * (10 * 0x100 + 1) >> 8) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * (100 * 0x10000 + 1) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return digits * (10000 * UINT64_C(0x100000000) + 1) >> 32;
}

/* Goes on from the first eight bytes of a number, for up to eleven more digits. */
static inline const char *sio_scan_more_digits(const char *next, uint64_t *value)
{
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint64_t digits = sio_load_word(next) ^ SIO_EACH_BYTE('0'), flags = sio_flag_non_digits(digits);
    if (!flags) {
        *value = *value * 100000000 + sio_combine_digits(digits);
        digits = sio_load_word(next += 8) ^ SIO_EACH_BYTE('0');
        flags = sio_flag_non_digits(digits);
        if (!(uint32_t)flags)
            return NULL;
    }
    unsigned count = sio_first_flag(flags);
    *value = *value * powers[count] + sio_combine_digits(digits << (63 - 8 * count) << 1);
    return *value <= INT64_MAX ? next + count : NULL;
}

/* The end of the number is found without waiting for its sign, which keeps the chain from cell to cell short. */
static inline const char *sio_scan_int(const char *next, int64_t *result)
{
    uint64_t digits = sio_load_word(next) ^ SIO_EACH_BYTE('0');
    uint64_t flags = sio_flag_non_digits(digits) & ~UINT64_C(0xFF), value;
    uint64_t sign = 0 - (uint64_t)(*next == '-');
    digits ^= sign & ('-' ^ '0');
    if (SIO_UNLIKELY((uint8_t)digits > 9 || (flags & sign & 0x8000)))
        return NULL;
    if (flags) {
        unsigned flag = (unsigned)__builtin_ctzll(flags);
        value = sio_combine_digits(digits << (71 - flag));
        next += flag / 8;
    } else {
        value = sio_combine_digits(digits);
        next = sio_scan_more_digits(next + 8, &value);
    }
    *result = (int64_t)((value ^ sign) - sign);
    return next;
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
    const char *newline = memchr(next, '\n', (size_t)(end - next));
    return memchr(next, '"', (size_t)(newline - next)) ? NULL : newline;
}

/* All but a whole number followed by its usual separator. `stop` is where such a number ended, if there was one. */
static SIO_NOINLINE const char *sio_scan_other(const SioScan *scan, const SioScanStep *step, size_t row,
                                               const char *start, const char *stop)
{
    SioDecimal number;
    if (step->is_float && sio_scan_decimal(start, scan->end, scan->dialect->point, &number) &&
        sio_decimal_to_float(&number, &step->column->floats[row]))
        stop = number.end;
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
        const char *stop = step->unit ? sio_scan_int(next, &value) : NULL;
        if (SIO_LIKELY(stop) && SIO_UNLIKELY(__builtin_mul_overflow(value, step->unit, &step->column->ints[row])))
            return NULL;
        if (SIO_LIKELY(stop && *stop == step->separator)) {
            step->column->is_present[row] = true;
            next = stop;
        } else if (!(next = sio_scan_other(scan, step, row, next, stop))) {
            return NULL;
        }
    }
    return next;
}

SIO_API SIO_NOINLINE size_t sio_scan_rows(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    const char delimiter = scan->dialect->delimiter, *line = *start, *end = scan->end, *next;
    const SioScanStep *last = scan->steps + scan->count - 1;
    /* A row that starts with a space or an empty cell may be blank. */
    while (row < SIO_BATCH_ROWS && line < end && (unsigned char)*line > ' ' && *line != delimiter &&
           (next = sio_scan_row(scan, last, row, line))) {
        starts[row++] = line;
        line = next;
    }
    *start = line;
    return row;
}
