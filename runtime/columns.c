#include "runtime/columns.h"

#include "runtime/digits.h"
#include "runtime/vectors.h"

#ifndef SIO_LANES

SIO_API size_t sio_scan_columns(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    (void)scan, (void)start, (void)starts;
    return row;
}

#else

enum { SIO_GRID_CELLS = 4096, SIO_GRID_TEXT = 60000, SIO_WIDEST_ROW = 200 };

typedef uint16_t SioPlaces __attribute__((vector_size(16)));

/* A run of rows. Cell n lies between places n and n + 1 of `text`, which starts at the line end before the first. */
typedef struct {
    const char *text;
    size_t width; /* Cells in a row. With CRLF, the nothing between those two counts as one. */
    bool has_returns;
    size_t rows;
    uint16_t places[SIO_GRID_CELLS + 8 * SIO_LANES + 8];
} SioGrid;

/* For each byte, where its set bits are. */
static SioPlaces sio_bit_places[256];

static SIO_COLD void sio_fill_bit_places(void)
{
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                sio_bit_places[byte][count++] = (uint16_t)bit;
}

/* Notes separators until it has enough, or meets a quote. Gives how many, and how many of them end lines. */
static SIO_VECTOR_CODE size_t sio_find_separators(SioGrid *grid, char delimiter, size_t size, size_t wanted,
                                                  size_t *line_ends)
{
    const unsigned char line_end = grid->has_returns ? '\r' : '\n', stray = grid->has_returns ? '"' : '\r';
    const char *text = grid->text;
    uint16_t *next = grid->places, *enough = next + wanted;
    size_t ends_seen = 0;
    SioPlaces base = {0};
    for (size_t at = 0; at < size && next < enough; at += sizeof(SioBytes)) {
        SioBytes bytes = sio_vector_load(text + at);
        uint32_t ends = sio_vector_bits((SioBytes)((bytes == '\n') | (bytes == line_end)));
        uint32_t stops = sio_vector_bits((SioBytes)((bytes == '"') | (bytes == stray)));
        uint32_t separators = sio_vector_bits((SioBytes)(bytes == (unsigned char)delimiter)) | ends;
        if (SIO_UNLIKELY(stops || size - at < sizeof(SioBytes))) {
            stops |= size - at < sizeof(SioBytes) ? UINT32_C(1) << (size - at) : 0;
            separators &= (stops & (0 - stops)) - 1;
            size = 0;
        }
        ends_seen += (size_t)__builtin_popcount(ends & separators);
#pragma GCC unroll 4
        for (int lane = 0; lane < SIO_LANES; lane++, separators >>= 8, base += 8) {
            SioPlaces places = sio_bit_places[separators & 0xFF] + base;
            memcpy(next, &places, sizeof places);
            next += __builtin_popcount(separators & 0xFF);
        }
    }
    *line_ends = ends_seen;
    return (size_t)(next - grid->places);
}

/* Takes the width from the first row. */
static bool sio_grid_measure(SioGrid *grid, const SioScan *scan)
{
    const char *next = grid->text + 1;
    for (grid->width = 1; *next != '\n' && grid->width < SIO_WIDEST_ROW; next++)
        grid->width += *next == scan->dialect->delimiter;
    bool has_cells = *next == '\n' && grid->width >= scan->count;
    grid->has_returns = next[-1] == '\r';
    grid->width += grid->has_returns;
    return has_cells;
}

/* Keeps the rows up to the first that is not like the others, or may be blank. */
static SIO_VECTOR_CODE void sio_grid_find_rows(SioGrid *grid, const SioScan *scan, size_t room, const char **starts)
{
    const char *text = grid->text, delimiter = scan->dialect->delimiter;
    size_t size = (size_t)(scan->end - text), width = grid->width, wanted = room * width + 1, line_ends, rows = 0;
    size_t count = sio_find_separators(grid, delimiter, size < SIO_GRID_TEXT ? size : SIO_GRID_TEXT,
                                       wanted < SIO_GRID_CELLS ? wanted : SIO_GRID_CELLS, &line_ends);
    size_t most = (count - 1) / width < room ? (count - 1) / width : room;
    for (const uint16_t *place = grid->places; rows < most && text[place[width]] == '\n'; place += width)
        starts[rows++] = text + *place + 1;
    /* A whole number that must be there shows that its row is not blank. */
    for (size_t row = 0; !scan->needs_number && row < rows; row++)
        rows = (unsigned char)*starts[row] <= ' ' || *starts[row] == delimiter ? row : rows;
    for (size_t row = 0; grid->has_returns && row < rows; row++)
        rows = text[grid->places[(row + 1) * width] - 1] == '\r' ? rows : row;
    /* Two short rows could pass for one, so each line end must be accounted for. */
    for (size_t index = rows * width + 1; index < count; index++)
        line_ends -= text[grid->places[index]] != delimiter;
    grid->rows = line_ends == 1 + (rows << grid->has_returns) ? rows : 0;
}

/* Whole numbers */

/* The bytes of each word up to and including the last separator in it. */
SIO_VECTOR_INLINE SioWords sio_before_cell(SioWords words, SioBytes before)
{
    SioWords flags = (SioWords)((SioBytes)words == before);
    flags |= flags >> 8;
    flags |= flags >> 16;
    return flags | flags >> 32;
}

/* The value of the digits in each word that are not `outside` the cell. A minus sign may follow a byte that is, or
 * come first where `opens` has its low byte set. */
SIO_VECTOR_INLINE SioWords sio_read_digits(SioWords words, SioWords outside, SioWords opens, SioWords *minus,
                                           SioWords *bad)
{
    SioWords sign = (SioWords)((SioBytes)words == '-') & (outside << 8 | opens) & ~outside;
    SioWords digits = (words ^ SIO_EACH_BYTE('0')) & ~(outside | sign);
    *minus |= sign;
    *bad |= (digits + SIO_EACH_BYTE(0x76)) | digits;
    return sio_vector_value(digits);
}

/* One cell from each of several rows, as the two words that end where it does. */
typedef struct {
    SioWords first, last;
} SioCells;

SIO_VECTOR_INLINE SioCells sio_load_cells(const char *text, const uint16_t *end, size_t width)
{
#define SIO_FIRST_WORD(lane) sio_load_word(text + end[(lane)*width] - 16)
#define SIO_LAST_WORD(lane) sio_load_word(text + end[(lane)*width] - 8)
    return (SioCells){SIO_EACH_LANE(SIO_FIRST_WORD), SIO_EACH_LANE(SIO_LAST_WORD)};
}

/* `before` is the separator before the cells. It clears the top bit of each lane of `*good`, or sets one of a byte of
 * `*bad`, unless each is a whole number of 1 to 7 characters; or if wide, up to 15. */
SIO_VECTOR_INLINE SioWords sio_read_magnitudes(SioCells cells, SioBytes before, bool is_wide, SioWords *minus,
                                               SioWords *good, SioWords *bad)
{
    SioWords outside = sio_before_cell(cells.last, before), value = {0}, opens = {0}, earliest = outside;
    if (is_wide) {
        earliest = sio_before_cell(cells.first, before) | (SioWords)(outside != 0);
        value = sio_vector_times(sio_read_digits(cells.first, earliest, opens, minus, bad), 100000000);
        opens = earliest >> 56;
    }
    /* The last byte must be a digit. Those have the bit 0x10, which a minus sign lacks. */
    *good &= cells.last << 3 & ~outside & earliest << 56;
    return value + sio_read_digits(cells.last, outside, opens, minus, bad);
}

SIO_VECTOR_INLINE bool sio_are_all_read(SioWords good, SioWords bad)
{
    return !sio_vector_bits((SioBytes)(bad | (~good & UINT64_C(1) << 63)));
}

/* Gives how many rows it has done: all but those that do not fill a vector, or none. */
SIO_VECTOR_INLINE size_t sio_read_int_column(const SioGrid *grid, size_t cell, bool is_wide, int64_t *out)
{
    const char *text = grid->text;
    size_t rows = grid->rows / SIO_LANES * SIO_LANES, width = grid->width;
    const uint16_t *place = grid->places + cell + 1;
    SioBytes before = (SioBytes){0} + (unsigned char)text[grid->places[cell]];
    SioWords bad = {0}, good = ~bad;
    for (size_t row = 0; row < rows; row += SIO_LANES, place += SIO_LANES * width) {
        SioWords minus = {0};
        SioWords values = sio_read_magnitudes(sio_load_cells(text, place, width), before, is_wide, &minus, &good, &bad);
        SioWords is_positive = (SioWords)(minus == 0);
        values = is_positive - (values ^ is_positive);
        memcpy(out + row, &values, sizeof values);
    }
    return sio_are_all_read(good, bad) ? rows : 0;
}

/* From an epoch's unit to nanoseconds. False if some value is too large. */
SIO_VECTOR_INLINE bool sio_scale_column(int64_t *values, size_t rows, int64_t unit)
{
    SioInts bad = {0}, limit = bad + INT64_MAX / unit;
    for (size_t row = 0; row < rows; row += SIO_LANES) {
        SioInts some = (SioInts)sio_vector_load((const char *)(values + row));
        bad |= (some > limit) | (some < -limit);
        SioWords scaled = sio_vector_times((SioWords)some, (uint64_t)unit) +
                          (sio_vector_times((SioWords)some >> 32, (uint64_t)unit) << 32);
        memcpy(values + row, &scaled, sizeof scaled);
    }
    return !sio_vector_bits((SioBytes)bad);
}

static SIO_VECTOR_CODE size_t sio_read_whole_numbers(const SioGrid *grid, SioScanStep *step, size_t cell, int64_t *out)
{
    size_t done = step->is_wide ? 0 : sio_read_int_column(grid, cell, false, out);
    if (!done) {
        done = sio_read_int_column(grid, cell, true, out);
        step->is_wide = done > 0;
    }
    return step->unit == 1 || sio_scale_column(out, done, step->unit) ? done : 0;
}

/* Decimals */

typedef double SioFloats __attribute__((vector_size(8 * SIO_LANES)));

/* Exact below 2^52, where a number fits the low bits of that power's double. */
SIO_VECTOR_INLINE SioFloats sio_vector_floats(SioWords words)
{
    return (SioFloats)(words | UINT64_C(0x433) << 52) - 0x1p52;
}

/* Closes each cell up over a point in its last word. Gives ten to the power of how many digits followed it. */
SIO_VECTOR_INLINE SioWords sio_remove_points(SioCells *cells, SioBytes before, char point, SioWords *bad)
{
    SioWords points = (SioWords)((SioBytes)cells->last == (unsigned char)point) & ~sio_before_cell(cells->last, before);
    SioWords one = points & -points, has_point = (SioWords)(one != 0), moved = ((one << 8) - 1) & has_point;
    *bad |= ~cells->last >> 5 & one << 7; /* Or a minus sign after the point could pass for one before it. */
    cells->last ^= (cells->last ^ (cells->last << 8 | cells->first >> 56)) & moved;
    cells->first <<= has_point & 8;
    return sio_vector_value(one | (~has_point & UINT64_C(1) << 56));
}

/* Gives how many rows it has done. The digits and the power of ten are exact, so their quotient rounds correctly. */
SIO_VECTOR_INLINE size_t sio_read_decimals(const SioGrid *grid, char point, size_t cell, double *out)
{
    const char *text = grid->text;
    size_t row = 0, rows = grid->rows, width = grid->width;
    SioBytes before = (SioBytes){0} + (unsigned char)text[grid->places[cell]];
    for (; row + SIO_LANES <= rows; row += SIO_LANES) {
        SioCells cells = sio_load_cells(text, grid->places + row * width + cell + 1, width);
        SioWords minus = {0}, bad = {0}, good = ~bad, scale = sio_remove_points(&cells, before, point, &bad);
        SioWords digits = sio_read_magnitudes(cells, before, true, &minus, &good, &bad);
        if (!sio_are_all_read(good, bad))
            break;
        SioWords values = (SioWords)(sio_vector_floats(digits) / sio_vector_floats(scale));
        values |= (SioWords)(minus != 0) << 63;
        memcpy(out + row, &values, sizeof values);
    }
    return row;
}

/* Other cells */

static inline SioSlice sio_grid_cell(const SioGrid *grid, size_t row, size_t cell)
{
    const uint16_t *place = grid->places + row * grid->width + cell;
    return sio_text_between(grid->text + place[0] + 1, grid->text + place[1]);
}

/* Gives how many rows it has done: those before the first that is not UTF-8. */
SIO_VECTOR_INLINE size_t sio_read_strings(const SioGrid *grid, size_t cell, const char **starts, uint32_t *lengths)
{
    size_t row = 0;
    for (; row < grid->rows; row++) {
        SioSlice text = sio_grid_cell(grid, row, cell);
        bool is_ascii = text.length <= (int64_t)sizeof(SioBytes) && !sio_vector_bits(sio_vector_load(text.start));
        if (!is_ascii && !sio_utf8_is_valid(text))
            break;
        starts[row] = text.start;
        lengths[row] = (uint32_t)text.length;
    }
    return row;
}

/* Gives how many rows it has done: those before the first that is not spelt in the standard way. */
static size_t sio_read_dates(const SioGrid *grid, SioSpelling *spelling, size_t cell, int64_t *out)
{
    size_t row = 0;
    while (row < grid->rows && sio_read_standard_time(spelling, sio_grid_cell(grid, row, cell), &out[row]))
        row++;
    return row;
}

/* Gives how many rows a loop for the column's kind can do. */
SIO_VECTOR_INLINE size_t sio_read_usual_cells(const SioGrid *grid, const SioScan *scan, size_t cell, size_t first)
{
    SioScanStep *step = &scan->steps[cell];
    SioColumn *column = step->column;
    SioSpelling *spelling = scan->dialect->spelling;
    if (step->unit)
        return sio_read_whole_numbers(grid, step, cell, column->ints + first);
    if (step->is_float)
        return sio_read_decimals(grid, scan->dialect->point, cell, column->floats + first);
    if (column->kind == SIO_COLUMN_STRING && !column->is_optional && !scan->dialect->trims_strings)
        return sio_read_strings(grid, cell, column->starts + first, column->lengths + first);
    if (column->kind == SIO_COLUMN_TIME && !spelling->zone.name && !spelling->time_format && !spelling->null_text)
        return sio_read_dates(grid, spelling, cell, column->ints + first);
    return 0;
}

/* Columns are not read in the order of the text, so only spellings that teach the reader nothing may be taken. */
static inline bool sio_read_plain_cell(const SioScan *scan, const SioScanStep *step, size_t row, const char *start,
                                       const char *end)
{
    SioColumn *column = step->column;
    int64_t value = 0;
    if (step->is_float && sio_scan_float(start, end, scan->dialect->point, &column->floats[row]) == end)
        return true;
    if (step->unit && sio_scan_int(start, &value) == end)
        return !__builtin_mul_overflow(value, step->unit, &column->ints[row]);
    const SioSpelling *spelling = scan->dialect->spelling;
    bool is_plain_date = end - start >= 10 && start[4] == '-' && sio_is_digit(*start) && !spelling->zone.name;
    bool is_number = column->kind == SIO_COLUMN_INT || column->kind == SIO_COLUMN_FLOAT;
    if (end > start && (is_number || (column->kind == SIO_COLUMN_TIME && !is_plain_date)))
        return false;
    return !sio_read_cell(scan->dialect, column, row, sio_text_between(start, end), scan->scratch);
}

/* Cuts the grid short at the first cell that it cannot read. */
static SIO_VECTOR_CODE void sio_read_column(SioGrid *grid, const SioScan *scan, size_t cell, size_t first)
{
    SioScanStep *step = &scan->steps[cell];
    memset(step->column->is_present + first, true, grid->rows);
    size_t row = sio_read_usual_cells(grid, scan, cell, first);
    for (const uint16_t *place = grid->places + row * grid->width + cell; row < grid->rows; row++, place += grid->width)
        if (!sio_read_plain_cell(scan, step, first + row, grid->text + place[0] + 1, grid->text + place[1]))
            break;
    grid->rows = row;
}

SIO_API size_t sio_scan_columns(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    SioGrid grid;
    grid.text = *start - 1;
    if (!SIO_HAS_VECTORS() || scan->dialect->delimiter == ' ' || *start >= scan->end || *grid.text != '\n' ||
        !sio_grid_measure(&grid, scan))
        return row;
    if (SIO_UNLIKELY(!sio_bit_places[2][0]))
        sio_fill_bit_places();
    sio_grid_find_rows(&grid, scan, SIO_BATCH_ROWS - row, starts + row);
    for (size_t cell = 0; cell < scan->count && grid.rows > 0; cell++)
        if (scan->steps[cell].column)
            sio_read_column(&grid, scan, cell, row);
    *start = grid.text + grid.places[grid.rows * grid.width] + 1;
    return row + grid.rows;
}

#endif
