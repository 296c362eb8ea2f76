/* The SIMD JSON parser, for lines that differ from a sample line only in their values. The sample is cut into a pattern
 * of fixed pieces of text. SIMD compares check each piece and find where the value after it ends, one field of many
 * rows at a time, and the values go into the columns that the CSV reader fills. It stops at any row that it is not sure
 * of. A pattern owns no memory. */
#pragma once

#include "runtime/format/csv/csv.h"
#include "runtime/format/csv/numbers_simd.h"

enum { SIO_PATTERN_PIECES = 64, SIO_PIECE_SIZE = 32 };

/* Some text that every row has, and maybe a value after it. */
typedef struct {
    char text[SIO_PIECE_SIZE];
    size_t size;
    size_t even_length; /* Of a whole number, until one has had another; or 0. */
    enum { SIO_NO_VALUE, SIO_BARE_VALUE, SIO_QUOTED_VALUE } value;
    SioScanStep step;
} SioPiece;

typedef struct {
    SioPiece pieces[SIO_PATTERN_PIECES];
    size_t count;
    SioSpelling *spelling;
    SioColumn unknown; /* For values that are only checked. */
} SioLinePattern;

/* `sample` is a whole line that has been read without fault, as the type that has `csv`'s columns. False if that type
 * is not flat, the line is not plain, or the processor lacks the SIMD instructions. */
SIO_API bool sio_pattern_cut(SioLinePattern *pattern, const SioCsv *csv, SioSpelling *spelling, const char *sample);

/* Looks for `*lines` whole lines, at most a batch, and says how many there are. Gives how many of the first it has
 * read, and notes the start of each and of the next. The text is padded, and has a block's margin. */
SIO_API size_t sio_pattern_read(SioLinePattern *pattern, const char *text, const char *end, size_t *lines,
                                const char **starts);
