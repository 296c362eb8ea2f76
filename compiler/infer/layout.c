#include "compiler/infer/layout.h"

#include <stdlib.h>

#include "runtime/format/csv/csv.h"
#include "runtime/io/uri.h"

enum { FIRST_ROWS = 200, MOST_UNIT_ROWS = 4, LONGEST_LONE_NAME = 64 };

/* Lines and cells */

static Line copy_line(Arena *arena, const SioRow *row)
{
    Line line = {row->text, arena_array(arena, SioSlice, row->count), .count = row->count};
    for (size_t place = 0; place < row->count; place++) {
        SioSlice cell = line.cells[place] = sio_text_trim(row->cells[place]);
        if (cell.length > 0 && memchr(cell.start, '"', (size_t)cell.length)) /* It may be in the scratch space. */
            line.cells[place].start = arena_string(arena, cell.start, (size_t)cell.length);
        line.width = cell.length > 0 ? place + 1 : line.width;
    }
    return line;
}

Grid grid_split(const Inference *inference, char delimiter, size_t most_lines)
{
    const Sample *sample = inference->sample;
    const char *comment = sio_option(inference->endpoint, "comment"), *end = sample->text.bytes + sample->text.size;
    Grid grid = {delimiter, .end = sample->text.bytes};
    SioRow row = {0};
    SioWriter scratch = {0};
    sio_writer_reserve(&scratch, sample->text.size);
    bool follows_blank = false;
    for (const char *after; grid.end < end && grid.lines.count < most_lines &&
                            (after = sio_split_row(&row, delimiter, grid.end, end, !sample->ends_mid_row, &scratch));
         grid.end = after, follows_blank = row.is_blank) {
        if (row.is_blank || row.problem || (comment && *comment && text_starts_with(grid.end, comment)))
            continue;
        Line line = copy_line(inference->arena, &row);
        line.is_comment =
            !comment && ((*grid.end == '#' && !sio_is_digit(grid.end[1])) || text_starts_with(grid.end, "//"));
        line.follows_blank = follows_blank;
        vector_push(inference->arena, &grid.lines, line);
    }
    free(row.cells);
    sio_writer_release(&scratch);
    return grid;
}

bool grid_read_value(SioSlice cell, int *votes)
{
    static const int64_t kinds[] = {SIO_COLUMN_FLOAT, SIO_COLUMN_TIME};
    if (cell.length == 0)
        return false;
    SioColumn column;
    column.is_optional = false;
    column.place = 0;
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        SioSpelling spelling = {0};
        SioDialect dialect = {&spelling, .delimiter = ';'};
        column.kind = kinds[index];
        if (!sio_read_cell(&dialect, &column, 0, cell, NULL) || spelling.needs_option) {
            *votes += dialect.point_votes;
            return true;
        }
    }
    return false;
}

static bool is_value(SioSlice cell)
{
    return grid_read_value(cell, &(int){0});
}

static size_t count_values(const Line *line)
{
    size_t count = 0;
    for (size_t place = 0; place < line->width; place++)
        count += is_value(line->cells[place]);
    return count;
}

bool grid_line_has_value(const Line *line)
{
    for (size_t place = 0; place < line->width; place++)
        if (is_value(line->cells[place]))
            return true;
    return false;
}

/* The delimiter */

static void measure(Grid *grid)
{
    size_t most = 0, total = 0, values = 0;
    vector_each (line, grid->lines) {
        size_t alike = 0;
        vector_each (other, grid->lines)
            alike += other->count == line->count && !other->is_comment;
        total += !line->is_comment;
        if (alike > most || (alike == most && line->count > grid->usual_count && !line->is_comment)) {
            most = alike;
            grid->usual_count = line->count;
        }
    }
    vector_each (line, grid->lines)
        values += line->count == grid->usual_count && !line->is_comment ? count_values(line) : 0;
    grid->regularity = most ? (double)most / (double)total : 0;
    grid->value_share = most ? (double)values / (double)(most * grid->usual_count) : 0;
}

/* Under a lone name, `21,5` is one number and not two. */
static bool is_one_named_column(const Grid *grid)
{
    const Line *first = grid->lines.items;
    return first && grid->lines.count > 1 && !grid_line_has_value(first) &&
           !memchr(first->text.start, ',', (size_t)first->text.length) &&
           grid->value_share * (double)grid->lines.count > (double)grid->lines.count - 1.5;
}

/* Any text is one column, and any sentence has spaces, so those two need values to win. */
static double score(const Grid *grid)
{
    if (grid->delimiter == NO_DELIMITER)
        return is_one_named_column(grid) ? 2 : 0.3 + 1.7 * grid->value_share * grid->value_share;
    if (grid->usual_count < 2 || (grid->delimiter == ' ' && grid->value_share < 0.5))
        return 0;
    return grid->regularity * (grid->delimiter == ' ' ? 1.9 * grid->value_share : 1 + grid->value_share);
}

Grid grid_choose_delimiter(const Inference *inference)
{
    char given[] = {sio_option_delimiter(inference->endpoint), '\0'};
    Grid best = {0};
    for (const char *delimiter = *given ? given : "\t;|, \n"; *delimiter; delimiter++) {
        Grid grid = grid_split(inference, *delimiter, FIRST_ROWS);
        measure(&grid);
        best = !best.delimiter || score(&grid) > score(&best) ? grid : best;
    }
    return best;
}

/* The header */

static bool has_only_names(const Line *line)
{
    for (size_t place = 0; place < line->width; place++)
        if (!sio_is_usual_null(line->cells[place]))
            return !grid_line_has_value(line);
    return false;
}

/* Whether it has a word above a column of values, as in `country,2023,2024`. */
static bool heads_values(const Grid *grid, const Line *line)
{
    const Line *end = grid->lines.items + grid->lines.count;
    for (size_t place = 0; place < line->width && line + 1 < end; place++) {
        SioSlice cell = line->cells[place];
        bool heads = !sio_is_usual_null(cell) && sio_is_letter(*cell.start) && !is_value(cell);
        for (const Line *below = line + 1; heads && below < end && below <= line + FIRST_ROWS; below++)
            heads = place < below->count && is_value(below->cells[place]);
        if (heads)
            return true;
    }
    return false;
}

/* Whether a line of names gives way to the next of the same width. Otherwise that is a row, or one of units. */
static bool is_title(const Grid *grid, const Line *line, const Line *next)
{
    return line->is_comment || line->width > next->count || (next->follows_blank && grid->value_share > 0);
}

/* Lines that cannot be the header, and are too unlike the rows to show that those have begun. */
static bool is_aside(const Grid *grid, const Line *line)
{
    if (line->is_comment)
        return line->count < grid->usual_count || line->count > grid->usual_count + 1;
    return 2 * line->count <= grid->usual_count || (line->count > grid->usual_count && grid_line_has_value(line)) ||
           (grid->delimiter == NO_DELIMITER && line->text.length > LONGEST_LONE_NAME);
}

/* The first line of names that is wider than all before it. */
static const Line *find_names(const Grid *grid)
{
    const Line *best = NULL;
    size_t widest = 0;
    bool has_rows = false;
    for (size_t index = 0; index < grid->lines.count && index < FIRST_ROWS; index++) {
        const Line *line = &grid->lines.items[index];
        if (is_aside(grid, line))
            continue;
        size_t width = line->width < grid->usual_count ? line->width : grid->usual_count;
        bool has_names = has_only_names(line), is_wide = 2 * width > grid->usual_count;
        if (has_names && (width > widest || (width == widest && best && !has_rows && is_title(grid, best, line))))
            best = line;
        has_rows |= is_wide && !line->is_comment && (!has_names || grid->value_share == 0);
        if (width > widest && (best == line || !line->is_comment))
            widest = width;
        if (has_rows && best && 2 * best->width > grid->usual_count)
            break;
    }
    return best;
}

void grid_find_header(const Inference *inference, Grid *grid)
{
    const Line *end = grid->lines.items + grid->lines.count, *first = grid->lines.items;
    int has_header = sio_option_switch(inference->endpoint, "header");
    while (first + 1 < end && (first->count < grid->usual_count || first->is_comment))
        first++;
    bool may_have_header = has_header > 0 || (has_header < 0 && !sio_endpoint_has_messages(inference->endpoint));
    grid->header = may_have_header ? find_names(grid) : NULL;
    if (!grid->header && may_have_header && (has_header > 0 || heads_values(grid, first)))
        grid->header = first;
    grid->first_row = grid->header ? grid->header + 1 : first;
}

/* Units come again only under the header. */
static bool recurs_as_row(const Grid *grid, const Line *units)
{
    for (const Line *line = units + 1; line < grid->lines.items + grid->lines.count; line++)
        if (sio_text_equal(line->text, units->text) && !sio_text_equal(line[-1].text, grid->header->text))
            return true;
    return false;
}

/* Units are words above values. A cell that the first row of values repeats shows that its line is a row too. */
void grid_pass_units(Grid *grid)
{
    const Line *end = grid->lines.items + grid->lines.count, *values = grid->first_row;
    while (values < end && values < grid->first_row + MOST_UNIT_ROWS && has_only_names(values))
        values++;
    if (!grid->header || values == end || values == grid->first_row || !grid_line_has_value(values) ||
        recurs_as_row(grid, grid->first_row))
        return;
    bool has_unit = false;
    for (const Line *line = grid->first_row; line < values; line++) {
        for (size_t place = 0; place < line->width && place < values->count; place++) {
            SioSlice cell = line->cells[place];
            if (cell.length > 0 && sio_text_equal(cell, values->cells[place]))
                return;
            has_unit |= !sio_is_usual_null(cell) && is_value(values->cells[place]);
        }
    }
    grid->first_row = has_unit ? values : grid->first_row;
}
