/* Two passes over a block of rows. The first finds every delimiter and line end by SIMD compares, and stores their
 * offsets; it stops at a quote that does not enclose a whole cell, and keeps only the leading rows that are as wide as
 * the first. The second converts one column at a time, numbers several rows at once (numbers_simd.h).
 *
 * A cell that cannot be converted truncates the block at its row, so the rows that remain are valid in every column.
 * Loads may run past the end of the text, into its SIO_TEXT_PADDING. */
#include "runtime/format/csv/scan_simd.h"

#include "runtime/format/digits.h"

#ifndef SIO_LANES

SIO_API size_t sio_scan_columns(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    (void)scan, (void)start, (void)starts;
    return row;
}

#else

enum { SIO_WIDEST_ROW = 200 };

typedef uint16_t SioPlaces __attribute__((vector_size(16)));

/* For each byte, where its set bits are. */
static SioPlaces sio_bit_places[256];

static SIO_COLD void sio_fill_bit_places(void)
{
    for (unsigned byte = 0; byte < 256; byte++)
        for (unsigned bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1)
                sio_bit_places[byte][count++] = (uint16_t)bit;
}

/* `base` is the place of the first bit. Each byte of bits is taken as its offset in the table, which saves a shift. */
SIO_SIMD_INLINE uint16_t *sio_note_places(uint16_t *next, uint64_t bits, SioPlaces *base, SioPlaces eight)
{
#pragma GCC unroll 4
    for (int lane = 0; lane < SIO_LANES; lane++) {
        uint64_t offset = bits * sizeof(SioPlaces) >> 8 * lane & 0xFF * sizeof(SioPlaces);
        SioPlaces places = *(const SioPlaces *)((const char *)sio_bit_places + offset) + *base;
        memcpy(next, &places, sizeof places);
        next += (size_t)__builtin_popcountll(offset);
        *base += eight;
    }
    return next;
}

/* What a scan carries from one run of bytes to the next. */
typedef struct {
    uint64_t inside;         /* All ones within quotes. */
    uint64_t follows_break;  /* 1 if the last byte was a separator, */
    uint64_t follows_closer; /* or a closing quote. */
} SioQuoting;

/* Takes the separators that are within quotes out of a run of `size` bytes. False if a quote there does not start or
 * end a cell, or holds a line end. */
SIO_FUSED bool sio_mask_quoted(SioQuoting *quoting, uint64_t quotes, uint64_t ends, uint64_t *separators, unsigned size)
{
    if (SIO_UNLIKELY(quotes | quoting->inside | quoting->follows_closer)) {
        uint64_t inside = quotes;
#pragma GCC unroll 6
        for (unsigned shift = 1; shift < size; shift *= 2)
            inside ^= inside << shift;
        inside ^= quoting->inside;
        *separators &= ~inside;
        uint64_t closers = quotes & ~inside, after_closers = closers << 1 | quoting->follows_closer;
        uint64_t strays =
            (quotes & inside & ~(*separators << 1 | quoting->follows_break)) | (after_closers & ~*separators);
        if ((strays | (ends & inside)) << (64 - size))
            return false;
        quoting->inside = 0 - (inside >> (size - 1) & 1);
        quoting->follows_closer = closers >> (size - 1);
    }
    quoting->follows_break = *separators >> (size - 1);
    return true;
}

/* Notes separators until it has enough, or comes near a stray quote. Gives how many, and how many are CR or LF. Some
 * may be past `size`. */
static SIO_NOINLINE SIO_SIMD_CODE size_t sio_find_separators(SioRowBlock *block, char delimiter, size_t size,
                                                             size_t wanted, size_t *line_ends)
{
    uint16_t *next = block->places, *enough = next + wanted;
    size_t ends_seen = 0;
    SioPlaces base = {0}, eight = base + 8;
    __asm__("" : SIO_SIMD_REGISTER(eight)); /* As in sio_simd_of. */
    SioQuoting quoting = {0};
    SioBytes all = {0};
    for (const char *text = block->text, *end = text + size; text < end && next < enough; text += sizeof(SioBytes)) {
        __builtin_prefetch(text + SIO_FETCH_AHEAD);
        SioBytes bytes = sio_simd_load(text), ends = (SioBytes)((bytes == '\n') | (bytes == '\r'));
        uint64_t separators = sio_simd_bits((SioBytes)(bytes == (unsigned char)delimiter) | ends);
        if (!sio_mask_quoted(&quoting, sio_simd_bits((SioBytes)(bytes == '"')), sio_simd_bits(ends), &separators,
                             sizeof bytes))
            break;
        all |= bytes;
        ends_seen += (size_t)__builtin_popcountll(sio_simd_bits(ends));
        next = sio_note_places(next, separators, &base, eight);
    }
    block->is_text = !sio_simd_bits(all);
    *line_ends = ends_seen;
    return (size_t)(next - block->places);
}

#ifdef SIO_WIDE_CODE

/* Notes them sixteen at a time, which is mostly enough. `base` is the place of the first bit. */
SIO_WIDE_INLINE uint16_t *sio_compress_places(uint16_t *next, uint64_t bits, SioHalfWords base)
{
    const SioWideWords eights = {0, 1, 2, 3, 4, 5, 6, 7};
    SioWideWords chosen = sio_wide_compress(eights * SIO_EACH_BYTE(8) + UINT64_C(0x0706050403020100), bits);
    uint16_t *end = next + __builtin_popcountll(bits);
    do {
        SioHalfWords places = sio_wide_take_sixteen(&chosen) + base;
        memcpy(next, &places, sizeof places);
    } while (SIO_UNLIKELY((next += 16) < end));
    return end;
}

/* As sio_find_separators. */
static SIO_WIDE_CODE size_t sio_compress_separators(SioRowBlock *block, char delimiter, size_t size, size_t wanted,
                                                    size_t *line_ends)
{
    uint16_t *next = block->places, *enough = next + wanted;
    size_t ends_seen = 0;
    SioHalfWords base = {0};
    SioQuoting quoting = {0};
    SioWideWords all = {0};
    for (const char *text = block->text, *end = text + size; text < end && next < enough;
         text += sizeof(SioWideWords)) {
        __builtin_prefetch(text + SIO_FETCH_AHEAD);
        SioWideWords bytes;
        memcpy(&bytes, text, sizeof bytes);
        uint64_t ends = sio_wide_bits(bytes, '\n') | sio_wide_bits(bytes, '\r');
        uint64_t separators = sio_wide_bits(bytes, delimiter) | ends;
        if (!sio_mask_quoted(&quoting, sio_wide_bits(bytes, '"'), ends, &separators, sizeof bytes))
            break;
        all |= bytes;
        ends_seen += (size_t)__builtin_popcountll(ends);
        next = sio_compress_places(next, separators, base);
        base += 64;
    }
    block->is_text = !~sio_wide_bits(all & SIO_EACH_BYTE(0x80), 0);
    *line_ends = ends_seen;
    return (size_t)(next - block->places);
}

#define SIO_FIND_SEPARATORS (SIO_HAS_WIDE_SIMD() ? sio_compress_separators : sio_find_separators)
#else
#define SIO_FIND_SEPARATORS sio_find_separators
#endif

/* Takes the width from the first row, and gives the size of its line end; or 0. The empty gap between CR and LF counts
 * as a cell. */
static size_t sio_block_measure(SioRowBlock *block, const SioScan *scan)
{
    const char *next = block->text + 1;
    size_t width = 1;
    for (bool is_quoted = false; *next != '\n' && width < SIO_WIDEST_ROW; next++) {
        is_quoted ^= *next == '"';
        width += *next == scan->dialect->delimiter && !is_quoted;
    }
    block->width = width + (next[-1] == '\r');
    return *next == '\n' && width >= scan->count ? 1 + block->width - width : 0;
}

static bool sio_may_be_blank(const char *row, char delimiter)
{
    return *row == '"' ? (unsigned char)row[1] <= '"' : (unsigned char)*row <= ' ' || *row == delimiter;
}

/* Keeps the rows up to the first that is not like the others, or may be blank. */
static SIO_NOINLINE void sio_block_find_rows(SioRowBlock *block, const SioScan *scan, size_t ending, size_t room,
                                             const char **starts)
{
    const char *text = block->text, delimiter = scan->dialect->delimiter;
    size_t size = (size_t)(scan->end - text), width = block->width, wanted = room * width + 1, line_ends, rows = 0;
    size_t count = SIO_FIND_SEPARATORS(block, delimiter, size < SIO_BLOCK_TEXT ? size : SIO_BLOCK_TEXT,
                                       wanted < SIO_BLOCK_CELLS ? wanted : SIO_BLOCK_CELLS, &line_ends);
    size_t most = !count ? 0 : (count - 1) / width < room ? (count - 1) / width : room;
    while (most > 0 && block->places[most * width] >= size)
        most--;
    const char *start = text + 1;
    for (const uint16_t *place = block->places + width; rows < most && text[*place] == '\n'; place += width) {
        starts[rows++] = start;
        start = text + *place + 1;
    }
    /* A required whole number already rules out a blank row. */
    for (size_t row = 0; !scan->needs_number && row < rows; row++)
        rows = sio_may_be_blank(starts[row], delimiter) ? row : rows;
    for (size_t row = 0; ending > 1 && row < rows; row++)
        rows = text[block->places[(row + 1) * width] - 1] == '\r' ? rows : row;
    size_t last = width - (ending - 1), surplus = last > scan->width ? last - scan->width : 0;
    for (size_t row = 0; surplus > 0 && row < rows; row++)
        rows = (size_t)(block->places[row * width + last] - block->places[row * width + scan->width]) == surplus ? rows
                                                                                                                 : row;
    /* Two short rows could pass for one, so each line end must be accounted for. */
    for (size_t index = rows * width + 1; index < count; index++)
        line_ends -= text[block->places[index]] == '\n' || text[block->places[index]] == '\r';
    block->rows = line_ends == 1 + rows * ending ? rows : 0;
    block->is_text =
        block->is_text || sio_utf8_is_valid(sio_slice_literal(text, block->rows ? block->places[rows * width] : 0));
}

SIO_FUSED SioSlice sio_unquoted_cell(const SioRowBlock *block, size_t row, size_t cell)
{
    SioSlice text = sio_block_cell(block, row, cell);
    int64_t quote = *text.start == '"';
    return sio_slice_literal(text.start + quote, text.length - 2 * quote);
}

/* Gives how many rows it has done: those before the first that is not UTF-8. */
SIO_SIMD_INLINE size_t sio_read_strings(const SioRowBlock *block, size_t cell, const char **starts, uint32_t *lengths)
{
    size_t row = 0, rows = block->rows;
    for (; row < rows; row++) {
        SioSlice text = sio_unquoted_cell(block, row, cell);
        if (SIO_UNLIKELY(!block->is_text) && !sio_utf8_is_valid(text))
            break;
        starts[row] = text.start;
        lengths[row] = (uint32_t)text.length;
    }
    return row;
}

/* Goes on from a row for as long as the times are in this minute. The copy of it lets the loop keep it in registers. */
static SIO_NOINLINE SIO_SIMD_CODE size_t sio_read_one_minute(const SioRowBlock *block, const SioMinute *last,
                                                             size_t cell, size_t row, int64_t *restrict out)
{
    const SioMinute minute = *last;
    for (size_t rows = block->rows;
         row < rows && sio_minute_recall(&minute, sio_unquoted_cell(block, row, cell), &out[row]);)
        row++;
    return row;
}

/* Gives how many rows it has done: those before the first that is not plain. */
static size_t sio_read_dates(const SioRowBlock *block, SioSpelling *spelling, size_t cell, int64_t *out)
{
    size_t row = 0, rows = block->rows;
    spelling->place = cell;
    while (row < rows && sio_read_plain_time(spelling, sio_unquoted_cell(block, row, cell), &out[row])) {
        bool is_dense = row++ > 0 && (uint64_t)out[row - 1] - (uint64_t)out[row - 2] + SIO_SECOND < 3 * SIO_SECOND;
        if (is_dense)
            row = sio_read_one_minute(block, sio_last_minute(spelling), cell, row, out);
    }
    return row;
}

/* Gives how many rows a loop for the column's kind can do. */
SIO_SIMD_INLINE size_t sio_read_usual_cells(const SioRowBlock *block, const SioScan *scan, size_t cell, size_t first)
{
    SioScanStep *step = &scan->steps[cell];
    SioColumn *column = step->column;
    SioSpelling *spelling = scan->dialect->spelling;
    if (step->whole.unit || step->is_float)
        return sio_block_read_numbers(block, cell, step, scan->dialect->point, first);
    if (column->kind == SIO_COLUMN_STRING && !column->is_used && !scan->reads_all && block->is_text)
        return block->rows;
    if (column->kind == SIO_COLUMN_STRING && !column->is_optional && !scan->dialect->trims_strings)
        return sio_read_strings(block, cell, column->starts + first, column->lengths + first);
    if (column->kind == SIO_COLUMN_TIME && !spelling->nulls.count)
        return sio_read_dates(block, spelling, cell, column->ints + first);
    return 0;
}

/* Columns are not read in the order of the text, so this takes only spellings that cannot change the learnt dialect. */
static inline bool sio_read_plain_cell(const SioScan *scan, const SioScanStep *step, size_t row, SioSlice text)
{
    SioColumn *column = step->column;
    const char *start = text.start, *end = start + text.length;
    if (sio_block_read_number(step, scan->dialect->point, row, start, end))
        return true;
    bool is_plain_date = end - start >= 10 && start[4] == '-' && sio_is_digit(*start);
    bool is_number = column->kind == SIO_COLUMN_INT || column->kind == SIO_COLUMN_FLOAT;
    if (end > start && (is_number || (column->kind == SIO_COLUMN_TIME && !is_plain_date)))
        return false;
    return !sio_read_cell(scan->dialect, column, row, text, scan->scratch);
}

/* Cuts the block short at the first cell that it cannot read. */
static SIO_SIMD_CODE void sio_read_column(SioRowBlock *block, const SioScan *scan, size_t cell, size_t first)
{
    SioScanStep *step = &scan->steps[cell];
    memset(step->column->is_present + first, true, block->rows);
    size_t row = sio_read_usual_cells(block, scan, cell, first);
    while (row < block->rows && sio_read_plain_cell(scan, step, first + row, sio_unquoted_cell(block, row, cell)))
        row++;
    block->rows = row;
}

SIO_API size_t sio_scan_columns(const SioScan *scan, const char **start, size_t row, const char **starts)
{
    SioRowBlock block;
    block.text = *start - 1;
    size_t ending;
    if (!SIO_HAS_SIMD() || scan->dialect->delimiter == ' ' || *start >= scan->end || *block.text != '\n' ||
        !(ending = sio_block_measure(&block, scan)))
        return row;
    if (SIO_UNLIKELY(!sio_bit_places[2][0]))
        sio_fill_bit_places();
    sio_block_find_rows(&block, scan, ending, SIO_BATCH_ROWS - row, starts + row);
    for (size_t cell = 0; cell < scan->count && block.rows > 0; cell++)
        if (scan->steps[cell].column)
            sio_read_column(&block, scan, cell, row);
    if (block.rows > 0)
        *start = block.text + block.places[block.rows * block.width] + 1;
    return row + block.rows;
}

#endif
