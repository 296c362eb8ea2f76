/* Splits a sample of CSV into lines and cells, and guesses its delimiter, header and rows of units. The runtime finds a
 * table by its fields, which are not yet known here, so this goes by which cells are values, that is numbers or times.
 * The inference's arena owns a grid, whose text is borrowed from the sample. */
#pragma once

#include "compiler/infer/inference.h"

#define NO_DELIMITER '\n'

typedef struct {
    SioSlice text;
    SioSlice *cells;
    size_t count;
    size_t width; /* Up to the last cell that is not empty. */
    bool is_comment, follows_blank;
} Line;

typedef struct {
    char delimiter;
    VECTOR(Line) lines; /* Without those that are blank or malformed. */
    const char *end;    /* Of the last that is whole. */
    size_t usual_count; /* Of cells. */
    double regularity;  /* The share of lines that have that many. */
    double value_share; /* Of their cells. */
    const Line *header; /* Or NULL. */
    const Line *first_row;
} Grid;

/* Splits the first lines by the likeliest delimiter, and measures how regular they are. */
Grid grid_choose_delimiter(const Inference *inference);

/* Sets only the delimiter, the lines and their end. */
Grid grid_split(const Inference *inference, char delimiter, size_t most_lines);

/* Sets `header` and `first_row`. The grid must have a line. */
void grid_find_header(const Inference *inference, Grid *grid);

/* Moves `first_row` past any rows of units under the header. */
void grid_pass_units(Grid *grid);

/* Whether it reads as a number or a time, or would with some option. `votes` gets its evidence of the decimal mark. */
bool grid_read_value(SioSlice cell, int *votes);

bool grid_line_has_value(const Line *line);
