#include "runtime/format/cell_writer.h"

#include "runtime/core/feature.h"
#include "runtime/core/json_text.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"

/* Typed rows */

static SioWriter *sio_typed_begin(SioCellWriter *cells, bool is_present)
{
    cells->count++;
    sio_put_count(cells->writer, is_present);
    cells->start = cells->writer->size;
    return cells->writer;
}

/* The text is there already, and its length has to go before it. */
static SIO_NOINLINE void sio_typed_end_json(SioCellWriter *cells)
{
    SioWriter *writer = cells->writer;
    size_t quote = cells->typed->items[cells->count - 1].kind == SIO_COLUMN_STRING;
    size_t size = writer->size - cells->start - 2 * quote, end = writer->size;
    char length[SIO_VARINT_SIZE];
    sio_put_count(writer, (int64_t)size);
    size_t width = writer->size - end;
    memcpy(length, writer->start + end, width);
    memmove(writer->start + cells->start + width, writer->start + cells->start + quote, size);
    memcpy(writer->start + cells->start, length, width);
    writer->size = cells->start + width + size;
}

/* CSV */

/* Starts a cell with that much room. The caller commits the writer. */
SIO_FUSED char *sio_cell_reserve(SioCellWriter *cells, size_t room)
{
    char *out = sio_writer_reserve(cells->writer, room + 1);
    bool has_delimiter = cells->count++ > 0;
    cells->start = cells->writer->size + has_delimiter;
    *out = cells->delimiter;
    return out + has_delimiter;
}

static SioWriter *sio_cell_begin(SioCellWriter *cells)
{
    sio_writer_commit(cells->writer, sio_cell_reserve(cells, 0));
    return cells->writer;
}

/* Quotes the cell just written, in place, if it needs that. */
static SIO_NOINLINE void sio_cell_end(SioCellWriter *cells)
{
    SioWriter *writer = cells->writer;
    size_t quotes = 0;
    bool is_plain = true;
    for (size_t index = cells->start; index < writer->size; index++) {
        char byte = writer->start[index];
        quotes += byte == '"';
        is_plain &= byte != cells->delimiter && byte != '\n' && byte != '\r';
    }
    if (is_plain && quotes == 0)
        return;
    char *from = sio_writer_reserve(writer, quotes + 2), *to = from + quotes + 2;
    sio_writer_commit(writer, to);
    *--to = '"';
    while (from > writer->start + cells->start)
        if ((*--to = *--from) == '"')
            *--to = '"';
    *--to = '"';
}

/* For a number, a time or a Bool, which no usual delimiter is part of. */
static inline void sio_cell_end_bare(SioCellWriter *cells)
{
    char delimiter = cells->delimiter;
    if (SIO_UNLIKELY(delimiter == cells->point || (delimiter != ',' && delimiter != ';' && delimiter != '\t')))
        sio_cell_end(cells);
}

typedef char SioSixteenBytes __attribute__((vector_size(16)));
typedef uint64_t SioTwoWords __attribute__((vector_size(16)));

SIO_FUSED SioTwoWords sio_flag_quotable(SioSixteenBytes bytes, char delimiter)
{
    return (SioTwoWords)((bytes == delimiter) | (bytes == '"') | (bytes == '\n') | (bytes == '\r'));
}

/* Copies text to where there is room for sixteen bytes more. Returns false only if it needs no quotes. */
SIO_FUSED bool sio_copy_cell(char *out, SioSlice text, char delimiter)
{
    SioSixteenBytes bytes;
    SioTwoWords flags = {0};
    if (!SIO_HAS(SPEED) || text.length < 4) {
        for (int64_t index = 0; index < text.length; index++) {
            char byte = out[index] = text.start[index];
            flags[0] |= byte == delimiter || byte == '"' || byte == '\n' || byte == '\r';
        }
        return flags[0];
    }
    if (text.length < 16) {
        SioShortText few = sio_short_text(text);
        sio_store_word(out, few.words[0]);
        sio_store_word(out + 8, few.words[1]);
        bytes = (SioSixteenBytes)(SioTwoWords){few.covers[0], few.covers[1]};
    } else {
        for (int64_t index = 0; index + 16 < text.length; index += 16) {
            memcpy(&bytes, text.start + index, sizeof bytes);
            memcpy(out + index, &bytes, sizeof bytes);
            flags |= sio_flag_quotable(bytes, delimiter);
        }
        memcpy(&bytes, text.start + text.length - 16, sizeof bytes);
        memcpy(out + text.length - 16, &bytes, sizeof bytes);
    }
    flags |= sio_flag_quotable(bytes, delimiter);
    return flags[0] | flags[1];
}

/* Whether what follows a sign or an @ calls a function, names a cell or a program, or is a sum. A number, a telephone
 * number, a name or a dash is none of those. */
static bool sio_is_formula(const char *next, const char *end)
{
    const char *first = next;
    bool has_letter = false;
    for (; next < end && *next; next++) {
        if (strchr("|!=&*^$", *next) || (*next == '(' && (has_letter || next == first)) ||
            (*next == '+' && next > first) ||
            (first[-1] != '@' && sio_is_digit(*next) && next > first && sio_is_letter(next[-1]) && next - first <= 3))
            return true;
        has_letter = sio_is_letter(*next) || (has_letter && (sio_is_digit(*next) || *next == '.' || *next == '_'));
    }
    return false;
}

/* After an apostrophe, a spreadsheet takes the cell for text. */
static void sio_cell_guard(SioCellWriter *cells)
{
    SioWriter *writer = cells->writer;
    char *end = sio_writer_reserve(writer, 1), *cell = writer->start + cells->start, *first = cell;
    bool guards_all = cells->guards_formulas > 0;
    while (first < end && (*first == ' ' || *first == '\n' || (!guards_all && sio_is_space(*first))))
        first++;
    if (first == end || !*first || !strchr("=+-@\t\r", *first))
        return;
    if (!guards_all && (*first == '=' ? first + 1 == end : !sio_is_formula(first + 1, end)))
        return;
    memmove(cell + 1, cell, (size_t)(end - cell));
    *cell = '\'';
    writer->size++;
}

/* Either */

SIO_API void sio_cell_empty(SioCellWriter *cells)
{
    if (cells->typed)
        sio_typed_begin(cells, false);
    else
        sio_cell_begin(cells);
}

SIO_API void sio_cell_int(SioCellWriter *cells, int64_t value)
{
    if (cells->typed) {
        sio_put_int(sio_typed_begin(cells, true), value);
        return;
    }
    sio_writer_commit(cells->writer, sio_print_int(sio_cell_reserve(cells, SIO_NUMBER_SIZE), value));
    sio_cell_end_bare(cells);
}

SIO_API void sio_cell_float(SioCellWriter *cells, double value)
{
    if (cells->typed) {
        sio_put_float(sio_typed_begin(cells, true), value);
        return;
    }
    SioWriter *writer = cells->writer;
    sio_writer_commit(writer, sio_print_float(sio_cell_reserve(cells, SIO_NUMBER_SIZE), value));
    if (cells->point != '.')
        for (size_t index = cells->start; index < writer->size; index++)
            if (writer->start[index] == '.')
                writer->start[index] = cells->point;
    sio_cell_end_bare(cells);
}

SIO_API void sio_cell_bool(SioCellWriter *cells, bool value)
{
    if (cells->typed) {
        sio_cell_int(cells, value);
        return;
    }
    sio_write_bool(sio_cell_begin(cells), value);
    sio_cell_end_bare(cells);
}

SIO_API void sio_cell_time(SioCellWriter *cells, int64_t time)
{
    if (cells->typed) {
        sio_cell_int(cells, time);
        return;
    }
    SioPrintedSecond *last = &cells->seconds[cells->count % SIO_COUNT(cells->seconds)];
    sio_writer_commit(cells->writer, sio_print_next_time(sio_cell_reserve(cells, SIO_TIME_SIZE), time, last));
    sio_cell_end_bare(cells);
}

SIO_API SIO_NOINLINE void sio_cell_string(SioCellWriter *cells, SioSlice text)
{
    if (cells->typed) {
        sio_put_text(sio_typed_begin(cells, true), text);
        return;
    }
    char *out = sio_cell_reserve(cells, (size_t)text.length + sizeof(SioSixteenBytes));
    bool may_need_quotes = sio_copy_cell(out, text, cells->delimiter);
    sio_writer_commit(cells->writer, out + text.length);
    if (cells->guards_formulas && text.length > 0 && (unsigned char)*text.start <= '@' && !sio_is_digit(*text.start))
        sio_cell_guard(cells);
    if (may_need_quotes || cells->delimiter == '\'')
        sio_cell_end(cells);
}

/* The cell so far is a JSON string without escapes. */
static void sio_cell_unquote(SioCellWriter *cells)
{
    SioWriter *writer = cells->writer;
    char *cell = writer->start + cells->start;
    writer->size -= 2;
    memmove(cell, cell + 1, writer->size - cells->start);
    if (cells->guards_formulas)
        sio_cell_guard(cells);
}

/* Whether the inside of a JSON string could be read back as something else. */
static bool sio_cell_needs_json_quotes(SioSlice text)
{
    static const char *const words[] = {"", "true", "false", "null"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (sio_text_equal(text, sio_text_of(words[i])))
            return true;
    SioDecimal number;
    const char *end = text.start + text.length;
    return *text.start == '[' || *text.start == '{' || *text.start == ' ' || end[-1] == ' ' ||
           memchr(text.start, '\\', (size_t)text.length) ||
           sio_text_among(text, "nan -nan inf -inf infinity -infinity ") >= 0 ||
           (sio_scan_decimal(text.start, end, '.', &number) && number.end == end);
}

SIO_API void sio_cell_bytes(SioCellWriter *cells, SioSlice bytes)
{
    if (cells->typed) {
        sio_cell_string(cells, bytes);
        return;
    }
    sio_write_bytes(sio_cell_begin(cells), bytes);
    sio_cell_unquote(cells);
    sio_cell_end(cells);
}

SIO_API SioWriter *sio_cell_begin_json(SioCellWriter *cells)
{
    return cells->typed ? sio_typed_begin(cells, true) : sio_cell_begin(cells);
}

SIO_API void sio_cell_end_json(SioCellWriter *cells)
{
    if (cells->typed) {
        sio_typed_end_json(cells);
        return;
    }
    const char *cell = cells->writer->start + cells->start, *end = cells->writer->start + cells->writer->size;
    if (*cell == '"' && !sio_cell_needs_json_quotes(sio_text_between(cell + 1, end - 1)))
        sio_cell_unquote(cells);
    sio_cell_end(cells);
}

SIO_API void sio_cells_end_row(SioCellWriter *cells)
{
    if (cells->count == 1 && !cells->typed && cells->writer->size == cells->start)
        sio_write_literal(cells->writer, "\"\"", 2); /* Or it would be a blank row, which readers pass over. */
    cells->count = 0;
}
