/* Each SIMD lane converts the cell of one row. It loads the eight or sixteen bytes that end where the cell does, masks
 * off all up to the separator before the cell, and combines the digits by multiply-adds. Validity is accumulated in
 * masks rather than tested by branches, and cells that a loop cannot take are left to scalar code. */
#include "runtime/format/csv/numbers_simd.h"

#ifdef SIO_LANES

/* Whole numbers */

/* The bytes of each word up to and including the last separator in it. */
SIO_SIMD_INLINE SioWords sio_before_cell(SioWords words, SioBytes before)
{
    SioWords flags = (SioWords)((SioBytes)words == before);
    flags |= flags >> 8;
    flags |= flags >> 16;
    return flags | flags >> 32;
}

/* The value of the digits in each word that are not `outside` the cell. A minus sign may follow a byte that is, or
 * come first where `opens` has its low byte set. */
SIO_SIMD_INLINE SioWords sio_read_digits(SioWords words, SioWords outside, SioWords opens, SioWords *minus,
                                         SioWords *bad)
{
    SioWords sign = (SioWords)((SioBytes)words == '-') & (outside << 8 | opens) & ~outside;
    SioWords digits = (words ^ SIO_EACH_BYTE('0')) & ~(outside | sign);
    *minus |= sign;
    *bad |= (digits + SIO_EACH_BYTE(0x76)) | digits;
    return sio_simd_value(digits);
}

/* One cell from each of several rows, as the two words that end where it does. */
typedef struct {
    SioWords first, last;
} SioCells;

SIO_SIMD_INLINE SioCells sio_load_cells(const char *text, const uint16_t *end, size_t width)
{
#define SIO_FIRST_WORD(lane) sio_load_word(text + end[(lane)*width] - 16)
#define SIO_LAST_WORD(lane) sio_load_word(text + end[(lane)*width] - 8)
    return (SioCells){SIO_EACH_LANE(SIO_FIRST_WORD), SIO_EACH_LANE(SIO_LAST_WORD)};
}

/* `before` is the separator before the cells. It clears the top bit of each lane of `*good`, or sets one of a byte of
 * `*bad`, unless each is a whole number of 1 to 7 characters; or if wide, up to 15. */
SIO_SIMD_INLINE SioWords sio_read_magnitudes(SioCells cells, SioBytes before, bool is_wide, SioWords *minus,
                                             SioWords *good, SioWords *bad)
{
    SioWords outside = sio_before_cell(cells.last, before), value = {0}, opens = {0}, earliest = outside;
    if (is_wide) {
        earliest = sio_before_cell(cells.first, before) | (SioWords)(outside != 0);
        value = sio_simd_times(sio_read_digits(cells.first, earliest, opens, minus, bad), 100000000);
        opens = earliest >> 56;
    }
    /* The last byte must be a digit. Those have the bit 0x10, which a minus sign lacks. */
    *good &= cells.last << 3 & ~outside & earliest << 56;
    return value + sio_read_digits(cells.last, outside, opens, minus, bad);
}

SIO_SIMD_INLINE bool sio_are_all_read(SioWords good, SioWords bad)
{
    return !sio_simd_bits((SioBytes)(bad | (~good & UINT64_C(1) << 63)));
}

/* Gives how many rows it has done: all but those that do not fill a SIMD register, or none. */
SIO_SIMD_INLINE size_t sio_read_int_column(const SioRowBlock *block, size_t cell, bool is_wide, int64_t *out)
{
    const char *text = block->text;
    size_t rows = block->rows / SIO_LANES * SIO_LANES, width = block->width;
    const uint16_t *place = block->places + cell + 1;
    SioBytes before = (SioBytes){0} + (unsigned char)text[block->places[cell]];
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

#ifdef SIO_WIDE_CODE

/* As sio_read_int_column, for up to seven characters. Counting leading zeros finds where each cell starts. */
static SIO_WIDE_CODE size_t sio_read_short_column(const SioRowBlock *block, size_t cell, int64_t *out)
{
    const char *text = block->text - 8;
    size_t rows = block->rows / 8 * 8, width = block->width;
    const uint16_t *place = block->places + cell + 1;
    SioWideBytes before = (SioWideBytes){0} + (unsigned char)block->text[block->places[cell]];
    SioWideWords bad = {0}, bad_size = {0};
    for (size_t row = 0; row < rows; row += 8, place += 8 * width) {
#define SIO_WORD(lane) sio_load_word(text + place[(lane)*width])
        SioWideWords words = {SIO_WORD(0), SIO_WORD(1), SIO_WORD(2), SIO_WORD(3),
                              SIO_WORD(4), SIO_WORD(5), SIO_WORD(6), SIO_WORD(7)};
        SioWideWords size = sio_wide_leading_zeros((SioWideWords)((SioWideBytes)words == before)); /* In bits. */
        SioWideWords sign = (SioWideWords)((words >> (-size & 63) & 0xFF) == '-'), digit_bits = size + (sign << 3);
        SioWideWords digits = (words ^ SIO_EACH_BYTE('0')) & ~(~(SioWideWords){0} >> (digit_bits & 63));
        bad |= (digits + SIO_EACH_BYTE(0x76)) | digits;
        bad_size |= (digit_bits - 1) | size;
        SioWideWords values = (sio_wide_value(digits) ^ sign) - sign;
        memcpy(out + row, &values, sizeof values);
    }
    return ~sio_wide_bits((bad & SIO_EACH_BYTE(0x80)) | bad_size >> 6, 0) ? 0 : rows;
}

#define SIO_READ_SHORT_COLUMN(block, cell, out)                                                                        \
    (SIO_HAS_WIDE_SIMD() ? sio_read_short_column(block, cell, out) : sio_read_int_column(block, cell, false, out))
#else
#define SIO_READ_SHORT_COLUMN(block, cell, out) sio_read_int_column(block, cell, false, out)
#endif

/* What one word of each cell must be like, if all have their digits in the same places. */
typedef struct {
    SioWords mask, text;
    SioWords slack; /* What takes a byte to its top bit if it differs from the text by too much. */
} SioPattern;

/* The cell's separator, and any sign, are in the `size` bytes at the end of the word before its `digits`. */
SIO_SIMD_INLINE SioPattern sio_pattern_of(const char *word, int size, int digits)
{
    uint64_t all = size <= 0 ? 0 : size >= 8 ? UINT64_MAX : UINT64_MAX << (64 - 8 * size);
    uint64_t free = digits <= 0 ? 0 : digits >= 8 ? UINT64_MAX : UINT64_MAX << (64 - 8 * digits);
    uint64_t text = (sio_load_word(word) & ~free) | (SIO_EACH_BYTE('0') & free);
    SioWords zero = {0};
    return (SioPattern){zero + all, zero + text, zero + (SIO_EACH_BYTE(0x7F) - (SIO_EACH_BYTE(9) & free))};
}

SIO_SIMD_INLINE SioWords sio_read_by_pattern(SioWords words, SioPattern pattern, SioWords *bad)
{
    SioWords digits = (words ^ pattern.text) & pattern.mask;
    *bad |= (digits + pattern.slack) | digits;
    return sio_simd_value(digits);
}

SIO_SIMD_INLINE size_t sio_read_like_first(const SioRowBlock *block, size_t cell, bool is_wide, int64_t *out)
{
    const char *text = block->text;
    size_t rows = block->rows / SIO_LANES * SIO_LANES, width = block->width;
    SioSlice model = sio_block_cell(block, 0, cell);
    int size = (int)model.length + 1, digits = size - 1 - (*model.start == '-');
    SioPattern last = sio_pattern_of(model.start + model.length - 8, size, digits);
    SioPattern first = sio_pattern_of(model.start + model.length - 16, size - 8, digits - 8);
    SioWords bad = {0}, sign = bad - (uint64_t)(*model.start == '-');
    const uint16_t *place = block->places + cell + 1;
    for (size_t row = 0; row < rows; row += SIO_LANES, place += SIO_LANES * width) {
        SioCells cells = sio_load_cells(text, place, width);
        SioWords values = sio_read_by_pattern(cells.last, last, &bad);
        if (is_wide)
            values += sio_simd_times(sio_read_by_pattern(cells.first, first, &bad), 100000000);
        values = (values ^ sign) - sign;
        memcpy(out + row, &values, sizeof values);
    }
    return sio_simd_bits((SioBytes)bad) ? 0 : rows;
}

/* As sio_read_int_column, for cells that all have the sign and length of the first, as times and flags do. */
static SIO_NOINLINE SIO_SIMD_CODE size_t sio_read_even_column(const SioRowBlock *block, size_t cell, int64_t *out)
{
    SioSlice model = sio_block_cell(block, 0, cell);
    bool is_even = model.length > (*model.start == '-') && model.length < 16;
    for (size_t sample = 0; sample < 6; sample++)
        is_even &= sio_block_cell(block, (block->rows - 1) >> sample, cell).length == model.length;
    if (!is_even)
        return 0;
    return model.length < 8 ? sio_read_like_first(block, cell, false, out)
                            : sio_read_like_first(block, cell, true, out);
}

/* From an epoch's unit to nanoseconds. False if some value is not among them. */
SIO_SIMD_INLINE bool sio_scale_column(int64_t *values, size_t rows, const SioEpochs *epochs)
{
    int64_t unit = epochs->unit;
    if (epochs->least == INT64_MIN)
        return true;
    SioWords bad = {0}, least = bad + (uint64_t)epochs->least, most = bad + (uint64_t)epochs->most;
    for (size_t row = 0; row < rows; row += SIO_LANES) {
        SioWords some = (SioWords)sio_simd_load((const char *)(values + row));
        bad |= (most - some) | (some - least);
        SioWords scaled = sio_simd_times(some, (uint64_t)unit) + (sio_simd_times(some >> 32, (uint64_t)unit) << 32);
        memcpy(values + row, &scaled, sizeof scaled);
    }
    return !sio_simd_bits((SioBytes)(bad & UINT64_C(1) << 63));
}

SIO_SIMD_INLINE size_t sio_read_whole_numbers(const SioRowBlock *block, SioScanStep *step, size_t cell, int64_t *out)
{
    size_t done = sio_read_even_column(block, cell, out);
    if (!done && !step->is_wide)
        done = SIO_READ_SHORT_COLUMN(block, cell, out);
    if (!done && block->rows >= 8) {
        done = sio_read_int_column(block, cell, true, out);
        step->is_wide = done > 0;
    }
    return sio_scale_column(out, done, &step->whole) ? done : 0;
}

/* Decimals */

typedef double SioFloats __attribute__((vector_size(8 * SIO_LANES)));

/* Exact below 2^52, where a number fits the low bits of that power's double. */
SIO_SIMD_INLINE SioFloats sio_simd_floats(SioWords words)
{
    return (SioFloats)(words | UINT64_C(0x433) << 52) - 0x1p52;
}

/* Closes each cell up over a point in its last word. Gives ten to the power of how many digits followed it. */
SIO_SIMD_INLINE SioWords sio_remove_points(SioCells *cells, SioBytes before, char point, SioWords *bad)
{
    SioWords points = (SioWords)((SioBytes)cells->last == (unsigned char)point) & ~sio_before_cell(cells->last, before);
    SioWords one = points & -points, has_point = (SioWords)(one != 0), moved = ((one << 8) - 1) & has_point;
    *bad |= ~cells->last >> 5 & one << 7; /* Or a minus sign after the point could pass for one before it. */
    cells->last ^= (cells->last ^ (cells->last << 8 | cells->first >> 56)) & moved;
    cells->first <<= has_point & 8;
    return sio_simd_value(one | (~has_point & UINT64_C(1) << 56));
}

/* Gives how many rows it has done. The digits and the power of ten are exact, so their quotient rounds correctly. */
SIO_SIMD_INLINE size_t sio_read_decimals(const SioRowBlock *block, char point, size_t cell, double *out)
{
    const char *text = block->text;
    size_t row = 0, rows = block->rows, width = block->width;
    SioBytes before = (SioBytes){0} + (unsigned char)text[block->places[cell]];
    for (; row + SIO_LANES <= rows; row += SIO_LANES) {
        SioCells cells = sio_load_cells(text, block->places + row * width + cell + 1, width);
        SioWords minus = {0}, bad = {0}, good = ~bad, scale = sio_remove_points(&cells, before, point, &bad);
        SioWords digits = sio_read_magnitudes(cells, before, true, &minus, &good, &bad);
        if (!sio_are_all_read(good, bad))
            break;
        SioWords values = (SioWords)(sio_simd_floats(digits) / sio_simd_floats(scale));
        values |= (SioWords)(minus != 0) << 63;
        memcpy(out + row, &values, sizeof values);
    }
    return row;
}

SIO_API SIO_SIMD_CODE bool sio_block_read_even_numbers(SioRowBlock *block, const SioScanStep *step)
{
    size_t rows = block->rows;
    for (; block->rows % SIO_LANES; block->rows++)
        memcpy(block->places + block->rows * block->width, block->places, 2 * sizeof *block->places);
    size_t done = sio_read_even_column(block, 0, step->column->ints);
    block->rows = rows;
    return done && sio_scale_column(step->column->ints, done, &step->whole);
}

SIO_API SIO_NOINLINE SIO_SIMD_CODE size_t sio_block_read_numbers(const SioRowBlock *block, size_t cell,
                                                                 SioScanStep *step, char point, size_t first)
{
    return step->whole.unit ? sio_read_whole_numbers(block, step, cell, step->column->ints + first)
                            : sio_read_decimals(block, point, cell, step->column->floats + first);
}

#endif
