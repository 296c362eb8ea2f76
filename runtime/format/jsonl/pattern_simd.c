#include "runtime/format/jsonl/pattern_simd.h"

#ifndef SIO_LANES

SIO_API bool sio_pattern_cut(SioLinePattern *pattern, const SioCsv *csv, SioSpelling *spelling, const char *sample)
{
    (void)pattern, (void)csv, (void)spelling, (void)sample;
    return false;
}

SIO_API size_t sio_pattern_read(SioLinePattern *pattern, const char *text, const char *end, size_t *lines,
                                const char **starts)
{
    (void)pattern, (void)end;
    *starts = text;
    return *lines = 0;
}

#else

/* Cutting a sample into a pattern */

/* Gives the piece that ends with this text, or NULL if there are too many. */
static SioPiece *sio_pattern_add(SioLinePattern *pattern, const char *next, const char *end)
{
    while (pattern->count < SIO_PATTERN_PIECES) {
        SioPiece *piece = &pattern->pieces[pattern->count++];
        *piece = (SioPiece){.size = (size_t)(end - next) < sizeof(SioBytes) ? (size_t)(end - next) : sizeof(SioBytes)};
        memcpy(piece->text, next, piece->size);
        if ((next += piece->size) == end)
            return piece;
    }
    return NULL;
}

static SioColumn *sio_column_named(SioLinePattern *pattern, const SioCsv *csv, SioSlice key)
{
    SioColumn *column;
    for (size_t index = 0; key.start && (column = sio_csv_column(csv, index)); index++)
        if (sio_text_equal(key, sio_text_of(column->name)))
            return column;
    return &pattern->unknown;
}

/* False if the value is spelt in a way that is left to the cursor. */
static bool sio_piece_aim(SioLinePattern *pattern, SioPiece *piece, SioColumn *column, bool is_quoted)
{
    bool is_known = column != &pattern->unknown, is_time = column->kind == SIO_COLUMN_TIME;
    piece->value = is_quoted || column->kind == SIO_COLUMN_STRING ? SIO_QUOTED_VALUE : SIO_BARE_VALUE;
    piece->step.column = column;
    piece->step.whole = sio_whole_numbers(pattern->spelling, column->kind);
    piece->step.is_float = column->kind == SIO_COLUMN_FLOAT;
    return !is_quoted || !is_known || column->kind == SIO_COLUMN_STRING || (is_time && !pattern->spelling->zone.rules);
}

/* A column that the sample lacks is a Maybe, and stays empty. */
static bool sio_clear_flat_columns(const SioCsv *csv)
{
    SioColumn *column;
    for (size_t index = 0; (column = sio_csv_column(csv, index)); index++) {
        if (column->kind > SIO_COLUMN_STRING || strchr(column->name, '.'))
            return false;
        memset(column->is_present, false, sizeof column->is_present);
    }
    return true;
}

SIO_API SIO_COLD bool sio_pattern_cut(SioLinePattern *pattern, const SioCsv *csv, SioSpelling *spelling,
                                      const char *sample)
{
    if (!SIO_HAS_SIMD() || spelling->nulls.count || spelling->time_format || !sio_clear_flat_columns(csv))
        return false;
    pattern->count = 0;
    pattern->spelling = spelling;
    pattern->unknown.kind = SIO_COLUMN_FLOAT;
    pattern->unknown.is_optional = true;
    const char *next = sample, *fixed = sample;
    SioSlice key = {0};
    for (int depth = 0; *next != '\n';) {
        const char *start = next;
        next = *start == '"' ? start + 2 + strcspn(start + 1, "\"\\") : start + strcspn(start, " \t\r\n,:[]{}");
        if (next == start) {
            depth += (*next == '{' || *next == '[') - (*next == '}' || *next == ']');
            next++;
        } else if (next[-1] == '\\') {
            return false;
        } else if (next[strspn(next, " \t\r")] == ':') {
            key = sio_text_between(start + 1, next - 1);
        } else {
            SioPiece *piece = sio_pattern_add(pattern, fixed, start);
            SioColumn *column = sio_column_named(pattern, csv, depth == 1 ? key : (SioSlice){0});
            if (!piece || !sio_piece_aim(pattern, piece, column, *start == '"'))
                return false;
            piece->even_length =
                piece->step.whole.unit && *start != '"' && next - start < 16 ? (size_t)(next - start) : 0;
            fixed = next;
        }
    }
    return sio_pattern_add(pattern, fixed, next + 1);
}

/* Reading. The block is two wide: the piece's value, and a cell that means nothing. Before a piece, the end of each
 * row's value is how far that row has been read. Each loop cuts the block short at a row that does not fit. */

typedef signed char SioSignedBytes __attribute__((vector_size(sizeof(SioBytes))));

/* Notes where each line starts, and where the one after them does. */
SIO_SIMD_INLINE void sio_find_lines(SioRowBlock *block, size_t size, size_t wanted)
{
    uint16_t *next = block->places + 3;
    const uint16_t *enough = next + 2 * wanted;
    const char *text = block->text;
    for (size_t at = 0; at < size && next < enough; at += 2 * sizeof(SioBytes)) {
        __builtin_prefetch(text + at + SIO_FETCH_AHEAD);
        uint64_t ends = sio_simd_bits((SioBytes)(sio_simd_load(text + at + sizeof(SioBytes)) == '\n'));
        ends = ends << sizeof(SioBytes) | sio_simd_bits((SioBytes)(sio_simd_load(text + at) == '\n'));
        uint16_t *after = next + 2 * (size_t)__builtin_popcountll(ends);
        do { /* Two at a time, whether or not they are there, which spares a branch that is hard to predict. */
            next[0] = (uint16_t)(at + 1 + (size_t)__builtin_ctzll(ends | UINT64_C(1) << 63));
            ends &= ends - 1;
            next[2] = (uint16_t)(at + 1 + (size_t)__builtin_ctzll(ends | UINT64_C(1) << 63));
            next += 4;
        } while (SIO_UNLIKELY(ends &= ends - 1));
        next = after;
    }
    block->rows = next < enough ? (size_t)(next - block->places - 3) / 2 : wanted;
    while (block->places[2 * block->rows + 1] > size)
        block->rows--;
}

/* These passes check the rules of JSON that the number converters do not: no leading zero, and a digit on each side of
 * a point. Each gives the end of the value, or NULL. */

static SIO_NOINLINE const char *sio_pass_other_bare(const char *start)
{
    const char *first = start + (*start == '-'), *next = first;
    for (; sio_is_digit(*next) || sio_is_letter(*next) || *next == '.' || *next == '-' || *next == '+'; next++)
        if (*next == '.' && !sio_is_digit(next[1]))
            return NULL;
    return (sio_is_digit(*first) && !(*first == '0' && sio_is_digit(first[1]))) || sio_is_letter(*start) ? next : NULL;
}

/* The bytes that the passes compare with. */
typedef struct {
    SioBytes minus_to_least, nine_from_least, point, exponent, quote, backslash, space;
} SioSimdConstants;

SIO_SIMD_INLINE SioSimdConstants sio_simd_constants(void)
{
    return (SioSimdConstants){sio_simd_of(128 - '-'), sio_simd_of(128 + '9' - '-'),
                              sio_simd_of('.'),       sio_simd_of('e'),
                              sio_simd_of('"'),       sio_simd_of('\\'),
                              sio_simd_of(' ')};
}

/* It tests the bit masks, since loading the bytes that they point to would add to the latency. */
SIO_SIMD_INLINE const char *sio_pass_bare(const char *start, SioSimdConstants marks)
{
    SioBytes bytes = sio_simd_load(start);
    uint32_t stops = sio_simd_bits(
        (SioBytes)((SioSignedBytes)(bytes + marks.minus_to_least) > (SioSignedBytes)marks.nine_from_least));
    uint32_t odd = sio_simd_bits((SioBytes)((bytes | marks.space) == marks.exponent)) |
                   sio_simd_bits((SioBytes)(bytes == marks.point)) << 1;
    const unsigned char *first = (const unsigned char *)start + (*start == '-');
    unsigned pair = (unsigned)(first[0] << 8 | first[1]) ^ ('0' << 8 | '0');
    return SIO_LIKELY(pair - 10 < (10 << 8) - 10 && stops & -stops & ~odd) ? start + __builtin_ctz(stops)
                                                                           : sio_pass_other_bare(start);
}

static SIO_NOINLINE const char *sio_pass_other_text(const char *start)
{
    if (*start != '"')
        return memcmp(start, "null", 4) == 0 ? start + 4 : NULL;
    const char *next = start + 1;
    while ((unsigned char)*next >= ' ' && *next != '"' && *next != '\\')
        next++;
    return *next == '"' && sio_utf8_is_valid(sio_text_between(start + 1, next)) ? next + 1 : NULL;
}

/* The end of a string without escapes, or of a null; or NULL. */
SIO_SIMD_INLINE const char *sio_pass_quoted(const char *start, SioSimdConstants marks)
{
    for (const char *next = start + 1; SIO_LIKELY(*start == '"'); next += sizeof(SioBytes)) {
        SioBytes bytes = sio_simd_load(next);
        uint32_t quotes = sio_simd_bits((SioBytes)(bytes == marks.quote));
        uint32_t odd = sio_simd_bits(
            (SioBytes)(((SioSignedBytes)marks.space > (SioSignedBytes)bytes) | (bytes == marks.backslash)));
        if (SIO_UNLIKELY(odd & (quotes ^ (quotes - 1))))
            break;
        if (SIO_LIKELY(quotes))
            return next + (unsigned)__builtin_ctz(quotes) + 1;
    }
    return sio_pass_other_text(start);
}

static SIO_NOINLINE bool sio_convert_quoted(SioSpelling *spelling, SioColumn *column, size_t row, SioSlice text)
{
    if (!(column->is_present[row] = *text.start == '"'))
        return column->is_optional;
    return sio_read_plain_time(spelling, sio_slice_literal(text.start + 1, text.length - 2), &column->ints[row]);
}

/* A string is put in its column at once. */
SIO_SIMD_INLINE void sio_pass_piece(const SioLinePattern *pattern, SioRowBlock *block, const SioPiece *piece, int value)
{
    const char *text = block->text;
    SioBytes fixed = sio_simd_load(piece->text);
    SioSimdConstants marks = sio_simd_constants();
    SioColumn *column = piece->step.column;
    size_t size = piece->size, row = 0, rows = block->rows;
    uint32_t wanted = UINT32_MAX >> (32 - size);
    for (uint16_t *place = block->places; row < rows; row++, place += 2) {
        const char *start = text + place[1] + size, *end = start;
        if (SIO_UNLIKELY(wanted & ~sio_simd_bits((SioBytes)(sio_simd_load(start - size) == fixed))))
            break;
        if (value != SIO_NO_VALUE && SIO_UNLIKELY(!(end = value == SIO_BARE_VALUE ? sio_pass_bare(start, marks)
                                                                                  : sio_pass_quoted(start, marks))))
            break;
        if (value == SIO_BARE_VALUE) {
            place[0] = (uint16_t)(place[1] + size - 1);
        } else if (value == SIO_QUOTED_VALUE && SIO_LIKELY(*start == '"' && column->kind != SIO_COLUMN_TIME)) {
            column->starts[row] = start + 1;
            column->lengths[row] = (uint32_t)(end - start - 2);
        } else if (value == SIO_QUOTED_VALUE &&
                   !sio_convert_quoted(pattern->spelling, column, row, sio_text_between(start, end))) {
            break;
        }
        place[1] = (uint16_t)(end - text);
    }
    block->rows = row;
}

static bool sio_convert_bare(const SioLinePattern *pattern, const SioScanStep *step, size_t row, SioSlice text)
{
    SioColumn *column = step->column;
    if (text.length > 0 && sio_block_read_number(step, '.', row, text.start, text.start + text.length))
        return true;
    if (!(column->is_present[row] = !sio_text_equal(text, sio_text_of("null"))))
        return column->is_optional;
    column->ints[row] = sio_text_equal(text, sio_text_of("true"));
    return (column->ints[row] || sio_text_equal(text, sio_text_of("false"))) &&
           (column->kind == SIO_COLUMN_BOOL || column == &pattern->unknown);
}

/* A quicker pass, if each value is a whole number as long as the sample's. It reads all rows, or changes nothing.
 * The converter sees to the digits, and the next piece's first byte shows where they end. */
SIO_SIMD_INLINE bool sio_read_even_piece(SioRowBlock *block, SioPiece *piece)
{
    const char *text = block->text;
    SioBytes fixed = sio_simd_load(piece->text);
    size_t size = piece->size, length = piece->even_length, rows = block->rows;
    size_t first_digit = size + (text[block->places[1] + size] == '-');
    uint32_t wanted = UINT32_MAX >> (32 - size);
    char after = piece[1].text[0], no_start = first_digit + 1 < size + length ? '0' : '-';
    uint16_t *place = block->places, *end = place + 2 * rows;
    for (; place < end; place += 2) {
        const char *next = text + place[1];
        if (SIO_UNLIKELY(wanted & ~sio_simd_bits((SioBytes)(sio_simd_load(next) == fixed)) ||
                         next[first_digit] == no_start || next[size + length] != after))
            break;
        place[0] = (uint16_t)(place[1] + size - 1);
        place[1] = (uint16_t)(place[1] + size + length);
    }
    if (place == end && sio_block_read_even_numbers(block, &piece->step))
        return true;
    while (place > block->places)
        (place -= 2)[1] -= (uint16_t)(size + length);
    piece->even_length = 0;
    return false;
}

static SIO_NOINLINE SIO_SIMD_CODE void sio_read_piece(const SioLinePattern *pattern, SioRowBlock *block,
                                                      SioPiece *piece)
{
    SioScanStep *step = &piece->step;
    if (piece->value != SIO_NO_VALUE)
        memset(step->column->is_present, true, block->rows);
    if (piece->value == SIO_NO_VALUE) {
        sio_pass_piece(pattern, block, piece, SIO_NO_VALUE);
    } else if (piece->value == SIO_QUOTED_VALUE) {
        sio_pass_piece(pattern, block, piece, SIO_QUOTED_VALUE);
    } else if (!piece->even_length || !sio_read_even_piece(block, piece)) {
        sio_pass_piece(pattern, block, piece, SIO_BARE_VALUE);
        size_t row =
            block->rows && (step->whole.unit || step->is_float) ? sio_block_read_numbers(block, 0, step, '.', 0) : 0;
        while (row < block->rows && sio_convert_bare(pattern, step, row, sio_block_cell(block, row, 0)))
            row++;
        block->rows = row;
    }
}

SIO_API SIO_SIMD_CODE size_t sio_pattern_read(SioLinePattern *pattern, const char *text, const char *end, size_t *lines,
                                              const char **starts)
{
    SioRowBlock block;
    block.text = text;
    block.width = 2;
    memset(block.places, 0, 2 * (*lines + 1) * sizeof *block.places);
    sio_find_lines(&block, end - text < SIO_BLOCK_TEXT ? (size_t)(end - text) : SIO_BLOCK_TEXT, *lines);
    *lines = block.rows;
    for (size_t row = 0; row <= block.rows; row++)
        starts[row] = text + block.places[2 * row + 1];
    for (size_t index = 0; index < pattern->count && block.rows > 0; index++)
        sio_read_piece(pattern, &block, &pattern->pieces[index]);
    return block.rows;
}

#endif
