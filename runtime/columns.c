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
    bool has_returns = grid->has_returns;
    for (const uint16_t *place = grid->places; rows < most; rows++, place += width) {
        const char *line = text + *place + 1, *end = text + place[width];
        if (*end != '\n' || (unsigned char)*line <= ' ' || *line == delimiter || (has_returns && end[-1] != '\r'))
            break;
        starts[rows] = line;
    }
    /* Two short rows could pass for one, so each line end must be accounted for. */
    for (size_t index = rows * width + 1; index < count; index++)
        line_ends -= text[grid->places[index]] != delimiter;
    grid->rows = line_ends == 1 + (rows << has_returns) ? rows : 0;
}

/* Whole numbers */

/* Of the last bytes of each word, which `keep` picks: the digits' value. A minus sign may be where `first` is. */
SIO_VECTOR_INLINE SioWords sio_read_digits(SioWords words, SioWords keep, SioWords first, SioWords *minus,
                                           SioWords *bad)
{
    SioWords sign = (SioWords)((SioBytes)words == '-') & first;
    SioWords digits = (words ^ SIO_EACH_BYTE('0')) & (keep ^ sign);
    *minus |= sign;
    *bad |= (digits + SIO_EACH_BYTE(0x76)) | digits;
    return sio_vector_value(digits);
}

SIO_VECTOR_INLINE uint64_t sio_load_pair(const uint16_t *places)
{
    uint32_t pair;
    memcpy(&pair, places, sizeof pair);
    return pair;
}

/* One cell from each of several rows. Sets a byte's top bit in `*bad` unless each has 1 to 8, or 16, characters. */
SIO_VECTOR_INLINE SioWords sio_read_ints(const char *text, const uint16_t *place, size_t width, bool is_wide,
                                         SioWords *bad)
{
#define SIO_PAIR(lane) sio_load_pair(place + (lane)*width)
#define SIO_LAST_WORD(lane) sio_load_word(text + place[(lane)*width + 1] - 8)
#define SIO_WORD_BEFORE(lane) sio_load_word(text + place[(lane)*width + 1] - 16)
    SioWords pairs = SIO_EACH_LANE(SIO_PAIR), last = SIO_EACH_LANE(SIO_LAST_WORD), minus = {0}, value;
    SioWords spare = (pairs & 0xFFFF) - (pairs >> 16) + (is_wide ? 17 : 9); /* Bytes loaded that are not the cell's. */
    SioWords keep = ~(SioWords){0} << (spare << 3 & 63), first = keep & ~(keep << 8);
    if (is_wide) {
        SioWords before = SIO_EACH_LANE(SIO_WORD_BEFORE), is_short = (SioWords)((SioInts)spare > 7);
        value = sio_vector_times(sio_read_digits(before, keep & ~is_short, first & ~is_short, &minus, bad), 100000000);
        first &= is_short;
        keep |= ~is_short;
        value += sio_read_digits(last, keep, first, &minus, bad);
    } else {
        value = sio_read_digits(last, keep, first, &minus, bad);
    }
    /* A minus sign alone is no number, and unlike a digit it lacks the bit 0x10. */
    *bad |= (SioWords)(spare >> (is_wide ? 4 : 3) != 0) | (~last << 3 & UINT64_C(1) << 63);
    SioWords is_positive = (SioWords)(minus == 0);
    return is_positive - (value ^ is_positive);
}

/* Gives how many rows it has done: all but those that do not fill a vector, or none. */
SIO_VECTOR_INLINE size_t sio_read_int_column(const SioGrid *grid, size_t cell, bool is_wide, int64_t *out)
{
    const char *text = grid->text;
    size_t rows = grid->rows / SIO_LANES * SIO_LANES, width = grid->width;
    const uint16_t *place = grid->places + cell;
    SioWords bad = {0};
    for (size_t row = 0; row < rows; row += SIO_LANES, place += SIO_LANES * width) {
        SioWords values = sio_read_ints(text, place, width, is_wide, &bad);
        memcpy(out + row, &values, sizeof values);
    }
    return sio_vector_bits((SioBytes)bad) ? 0 : rows;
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

/* Other cells */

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
    size_t row = step->unit ? sio_read_whole_numbers(grid, step, cell, step->column->ints + first) : 0;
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
