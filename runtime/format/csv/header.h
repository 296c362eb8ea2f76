/* Tells the rows of a CSV table from the lines around them: a title, a header, units and comments. It changes the
 * layout to suit, and counts the lines that it passes over. All text is borrowed. */
#pragma once

#include "runtime/format/csv/layout.h"

/* Text, and a place in it. */
typedef struct {
    const char *next, *end;
    bool is_last;
    const char *row; /* The start of the one before `next`. */
} SioSample;

/* At the start of a file: moves the sample to the first row of data, and works out the dialect. False if it needs more
 * text, or has stopped the node. */
SIO_API bool sio_header_detect(SioLayout *layout, SioSource *source, SioSample *sample);

typedef enum { SIO_LINE_IS_ROW, SIO_LINE_IS_PASSED, SIO_LINE_STARTS_TABLE, SIO_LINE_NEEDS_MORE } SioLineVerdict;

/* Whether the current row, though it parses, may not be data: it has just the header's names, or is the title or a
 * remark with too few cells for the fields that are not text. */
SIO_API bool sio_header_may_be_no_row(const SioLayout *layout);

/* Classifies such a row, or one that does not parse, at the start of the sample. Moves the sample past what is not a
 * row. */
SIO_API SioLineVerdict sio_header_judge_line(SioLayout *layout, SioSource *source, SioSample *sample);

/* A checkpoint before version 3 lacks the header, but a file still has it. */
SIO_API void sio_header_recover(SioLayout *layout, SioSource *source);
