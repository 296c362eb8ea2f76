#include "runtime/format/csv/cell.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/source_reader.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

enum { SIO_MOST_CELLS = 1 << 16, SIO_LONGEST_NUMBER = 128 };

static const char sio_missing[] = "the value is missing, and the field is not a Maybe";

static void sio_row_add(SioRow *row, SioSlice cell)
{
    row->is_blank &= sio_text_trim(cell).length == 0;
    if (row->count == SIO_MOST_CELLS)
        return;
    if (row->count == row->capacity) {
        row->capacity = 2 * row->capacity + 16;
        SioSlice *cells = realloc(row->cells, row->capacity * sizeof *cells);
        if (!cells)
            sio_out_of_memory();
        row->cells = cells;
    }
    row->cells[row->count++] = cell;
}

static SIO_NOINLINE const char *sio_pass_blanks(const char *next, const char *end, char delimiter)
{
    while (next < end && (*next == ' ' || *next == '\t' || *next == '\r') && *next != delimiter)
        next++;
    return next;
}

/* `next` is just after the opening quote. Returns the closing one, or NULL. */
static const char *sio_take_quoted(const char *next, const char *end, SioSlice *cell, SioWriter *scratch)
{
    const char *close = next;
    bool has_doubled = false;
    for (; (close = memchr(close, '"', (size_t)(end - close))) && close + 1 < end && close[1] == '"'; close += 2)
        has_doubled = true;
    *cell = sio_text_between(next, close ? close : next);
    if (close && has_doubled) {
        char *start = scratch->start + scratch->size, *out = start;
        for (; next < close; next += *next == '"' ? 2 : 1)
            *out++ = *next;
        *cell = sio_text_between(start, out);
        sio_writer_commit(scratch, out);
    }
    return close;
}

/* Returns the delimiter or line end after the cell; NULL if its quote is not closed. */
static const char *sio_take_cell(SioRow *row, char delimiter, const char *next, const char *end, SioWriter *scratch)
{
    const char *first = sio_pass_blanks(next, end, delimiter), *stop = next;
    SioSlice cell;
    if (first < end && *first == '"') {
        if (!(stop = sio_take_quoted(first + 1, end, &cell, scratch)))
            return NULL;
        stop = sio_pass_blanks(stop + 1, end, delimiter);
        if (stop < end && *stop != delimiter && *stop != '\n')
            row->problem = "text follows a closing quote";
    } else {
        while (stop < end && *stop != delimiter && *stop != '\n')
            stop++;
        cell = sio_text_between(next, stop - (stop > next && stop[-1] == '\r' && (stop == end || *stop == '\n')));
        if (delimiter == ' ' && cell.length == 0)
            return stop;
    }
    sio_row_add(row, cell);
    return stop;
}

SIO_API SIO_NOINLINE const char *sio_split_row(SioRow *row, char delimiter, const char *next, const char *end,
                                               bool is_last, SioWriter *scratch)
{
    *row = (SioRow){.cells = row->cells, .capacity = row->capacity, .is_blank = true};
    size_t scratch_size = scratch->size;
    const char *stop = sio_take_cell(row, delimiter, next, end, scratch);
    while (stop && stop < end && *stop != '\n' && !row->problem)
        stop = sio_take_cell(row, delimiter, stop + 1, end, scratch);
    if (!is_last && (!stop || stop == end))
        return NULL;
    if (!stop || row->problem) {
        *row = (SioRow){
            .cells = row->cells, .capacity = row->capacity, .problem = stop ? row->problem : "a quote is not closed"};
        scratch->size = scratch_size;
        return sio_next_line(next, end, is_last, &row->text);
    }
    row->text = sio_text_between(next, stop - (stop > next && stop[-1] == '\r'));
    row->is_blank &= !(row->count == 1 && *next == '"'); /* That is how a lone empty cell is written. */
    return stop + (stop < end);
}

/* The decimal mark that a number's spelling proves: '.' or ','; else 0, or '?' for one such as 1,234. */
static char sio_evident_point(SioSlice text)
{
    const char *end = text.start + text.length, *first = text.start + (*text.start == '-' || *text.start == '+');
    const char *last = NULL, *previous = NULL;
    for (const char *next = first; next < end; next++) {
        if (*next == '.' || *next == ',') {
            previous = last;
            last = next;
        }
    }
    if (!last)
        return '\0';
    if (previous && *previous == *last)
        return *last == '.' ? ',' : '.';
    bool could_group = !previous && end - last == 4 && last > first && last - first <= 3 && *first != '0' &&
                       sio_is_digit(last[1]) && sio_is_digit(last[2]) && sio_is_digit(last[3]);
    return (char)(could_group ? '?' : *last);
}

/* The size of the thousands separator that starts at `next`, or 0. */
static size_t sio_group_mark(const SioDialect *dialect, char point, const char *next, const char *end)
{
    static const char *const usual[] = {".", ",", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
    for (size_t index = 0; index < SIO_COUNT(usual); index++) {
        const char *mark = dialect->thousands ? dialect->thousands : usual[index];
        size_t size = strlen(mark);
        if (*mark != point && (size_t)(end - next) >= size && memcmp(next, mark, size) == 0)
            return size;
    }
    return 0;
}

/* Copies a number without its thousands separators. NULL if they do not stand before groups of three digits. */
static char *sio_ungroup(const SioDialect *dialect, char point, const char *next, const char *end, char *out)
{
    bool has_mark = false;
    for (int digits = 0; next < end; digits = 0) {
        if (!has_mark && (*next == '-' || *next == '+'))
            *out++ = *next++;
        bool starts_with_zero = next < end && *next == '0';
        for (; next < end && sio_is_digit(*next); digits++)
            *out++ = *next++;
        size_t mark = sio_group_mark(dialect, point, next, end);
        if (has_mark ? digits != 3 : mark > 0 && (digits < 1 || digits > 3 || starts_with_zero))
            return NULL;
        if (mark == 0)
            return mempcpy(out, next, (size_t)(end - next));
        has_mark = true;
        next += mark;
    }
    return NULL;
}

/* Until the source has shown its decimal mark, 1.234 has a decimal point, unless semicolons suggest a decimal comma. */
static char sio_likely_point(const SioDialect *dialect, SioSlice text, bool is_whole)
{
    bool has_comma = memchr(text.start, ',', (size_t)text.length);
    return dialect->delimiter == ';' || (has_comma && !is_whole) ? '?' : '.';
}

/* The fallback for an unknown decimal mark, in a node that was built without the feature SPELLINGS. */
static bool sio_scan_with_point(SioDialect *dialect, SioSlice text, SioDecimal *number)
{
    const char *end = text.start + text.length;
    bool fits = !dialect->point && dialect->delimiter != ';' && sio_scan_decimal(text.start, end, '.', number) &&
                number->end == end;
    dialect->point_votes += fits;
    return fits;
}

static const char *sio_ask_for_point(const SioDialect *dialect)
{
    dialect->spelling->needs_option = true;
    return "is that a decimal mark, or one of thousands? Say so by decimal=. or decimal=,";
}

/* `buffer` holds the text that the number then points into. */
static const char *sio_scan_local_number(SioDialect *dialect, SioSlice text, bool is_whole, char *buffer,
                                         SioDecimal *number)
{
    const char *problem = is_whole ? "expected a whole number" : "expected a number";
    if (!SIO_HAS(SPELLINGS))
        return sio_scan_with_point(dialect, text, number) ? NULL : problem;
    if (text.length >= SIO_LONGEST_NUMBER)
        return problem;
    if (text.length > 3 && memcmp(text.start, "\u2212", 3) == 0) {
        *buffer++ = '-';
        text = sio_text_between(text.start + 3, text.start + text.length);
        if (!sio_is_digit(*text.start))
            return problem;
    }
    char evident = sio_evident_point(text), point = dialect->point;
    if (point && !dialect->given_point && dialect->point_votes == 0 && memchr(text.start, ',', (size_t)text.length))
        point =
            (char)(evident == ',' || (evident == '?' && !is_whole) ? '?' : point); /* Only the delimiter chose it. */
    if (!point)
        point = (char)(evident == '?' ? sio_likely_point(dialect, text, is_whole) : evident ? evident : '.');
    char *start = buffer - (buffer[-1] == '-');
    char mark = (char)(point != '?' ? point : evident == ',' ? ',' : '.');
    char *end = sio_ungroup(dialect, mark, text.start, text.start + text.length, buffer);
    if (!end || !sio_scan_decimal(start, end, mark, number) || number->end != end)
        return problem;
    dialect->point_votes += (evident == '.') - (evident == ',' && point != '?');
    if (point == '?' || (evident == ',' && dialect->has_presumed_point))
        return sio_ask_for_point(dialect);
    dialect->has_presumed_point |= evident == '?' && !dialect->point;
    return NULL;
}

static const char *sio_read_number(SioDialect *dialect, SioColumn *column, size_t row, SioSlice text)
{
    char buffer[SIO_LONGEST_NUMBER + 2];
    SioDecimal number;
    const char *end = text.start + text.length;
    if (!sio_scan_decimal(text.start, end, (char)(dialect->point ? dialect->point : '\n'), &number) ||
        number.end != end) {
        buffer[0] = '\0';
        const char *problem = sio_scan_local_number(dialect, text, column->kind == SIO_COLUMN_INT, buffer + 1, &number);
        if (problem)
            return problem;
    }
    if (sio_is_null_number(&dialect->spelling->nulls, &number))
        return sio_missing;
    if (column->kind == SIO_COLUMN_FLOAT)
        return sio_decimal_to_float(&number, &column->floats[row]) ? NULL : "the number is too large";
    if (sio_decimal_to_int(&number, &column->ints[row]))
        return NULL;
    bool may_be_grouped =
        SIO_HAS(SPELLINGS) && !dialect->given_point && dialect->point_votes == 0 && sio_evident_point(text) == '?';
    return may_be_grouped ? sio_ask_for_point(dialect) : "expected a whole number that fits an Int";
}

static const char *sio_read_time_cell(SioDialect *dialect, int64_t *time, SioSlice text)
{
    SioDecimal number;
    const char *end = text.start + text.length;
    if (dialect->point != '.' && !dialect->spelling->time_format && sio_scan_decimal(text.start, end, ',', &number) &&
        number.end == end)
        return sio_read_epoch(dialect->spelling, &number, time);
    return sio_read_time(dialect->spelling, text, time);
}

static const char *sio_read_text(SioColumn *column, size_t row, SioSlice text, SioWriter *scratch)
{
    if (column->kind == SIO_COLUMN_BYTES) {
        SioSlice bytes = {.start = scratch->start + scratch->size};
        if (!sio_base64_decode(text, bytes.start, &bytes.length))
            return "expected base64";
        scratch->size += (size_t)bytes.length;
        text = bytes;
    } else if (!sio_utf8_is_valid(text)) {
        return SIO_TEXT_IS_NOT_UTF8;
    }
    column->starts[row] = text.start;
    column->lengths[row] = (uint32_t)text.length;
    return NULL;
}

static const char *sio_read_value(SioDialect *dialect, SioColumn *column, size_t row, SioSlice text, SioWriter *scratch)
{
    switch (column->kind) {
    case SIO_COLUMN_INT:
    case SIO_COLUMN_FLOAT:
        return sio_read_number(dialect, column, row, text);
    case SIO_COLUMN_TIME:
        dialect->spelling->place = column->place;
        return sio_read_time_cell(dialect, &column->ints[row], text);
    case SIO_COLUMN_BOOL:
        return (column->ints[row] = sio_read_truth(text)) < 0 ? "expected true or false" : NULL;
    default:
        return sio_read_text(column, row, text, scratch);
    }
}

SIO_API SIO_NOINLINE const char *sio_read_cell(SioDialect *dialect, SioColumn *column, size_t row, SioSlice text,
                                               SioWriter *scratch)
{
    bool is_text = column->kind == SIO_COLUMN_STRING || column->kind == SIO_COLUMN_BYTES;
    if (column->kind != SIO_COLUMN_STRING || dialect->trims_strings)
        text = sio_text_trim(text);
    bool is_missing =
        (column->is_optional || !is_text) && (text.length == 0 || sio_is_null_text(&dialect->spelling->nulls, text));
    const char *problem = is_missing ? sio_missing : sio_read_value(dialect, column, row, text, scratch);
    if (problem && !is_text && sio_is_usual_null(text))
        problem = sio_missing;
    column->is_present[row] = !problem;
    return problem == sio_missing && column->is_optional ? NULL : problem;
}
