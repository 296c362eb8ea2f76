/* The runtime finds a table by the fields that it is to have, which are not yet known here. So this makes a first guess
 * from which cells are values, that is numbers or times. The real reader then tries the result, and is told more only
 * if it does not find the same rows. */
#include "compiler/infer/columns.h"

#include <stdlib.h>

#include "compiler/infer/names.h"
#include "compiler/infer/replay.h"
#include "compiler/infer/typing.h"
#include "runtime/format/csv/csv.h"
#include "runtime/io/uri.h"

enum { FIRST_ROWS = 200, MOST_UNIT_ROWS = 4, LONGEST_LONE_NAME = 64 };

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

static Grid split(const Inference *inference, char delimiter, size_t most_lines)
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

/* Whether it reads as a number or a time, or would with some option. `votes` gets its evidence of the decimal mark. */
static bool read_value(SioSlice cell, int *votes)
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
    return read_value(cell, &(int){0});
}

static size_t count_values(const Line *line)
{
    size_t count = 0;
    for (size_t place = 0; place < line->width; place++)
        count += is_value(line->cells[place]);
    return count;
}

static bool has_value(const Line *line)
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
    return first && grid->lines.count > 1 && !has_value(first) &&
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

static Grid choose_delimiter(const Inference *inference)
{
    char given[] = {sio_option_delimiter(inference->endpoint), '\0'};
    Grid best = {0};
    for (const char *delimiter = *given ? given : "\t;|, \n"; *delimiter; delimiter++) {
        Grid grid = split(inference, *delimiter, FIRST_ROWS);
        measure(&grid);
        best = !best.delimiter || score(&grid) > score(&best) ? grid : best;
    }
    return best;
}

bool columns_are_likely(const Inference *inference)
{
    Grid grid = choose_delimiter(inference);
    if (sio_endpoint_has_messages(inference->endpoint))
        return grid.usual_count > 1 && grid.regularity == 1 && grid.value_share > 0;
    if (grid.usual_count > 1)
        return grid.regularity >= (grid.value_share > 0 ? 0.5 : 0.9) && (grid.value_share > 0 || grid.lines.count > 1);
    return grid.value_share >= 0.5;
}

/* The header */

static bool has_only_names(const Line *line)
{
    for (size_t place = 0; place < line->width; place++)
        if (!sio_is_usual_null(line->cells[place]))
            return !has_value(line);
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
    return 2 * line->count <= grid->usual_count || (line->count > grid->usual_count && has_value(line)) ||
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

static void find_header(const Inference *inference, Grid *grid)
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
static void pass_units(Grid *grid)
{
    const Line *end = grid->lines.items + grid->lines.count, *values = grid->first_row;
    while (values < end && values < grid->first_row + MOST_UNIT_ROWS && has_only_names(values))
        values++;
    if (!grid->header || values == end || values == grid->first_row || !has_value(values) ||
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

/* Columns */

/* Drops a comment's mark, and a label such as `#Fields:`. */
static Line header_names(const Grid *grid)
{
    Line names = *grid->header;
    if (names.is_comment && names.count > grid->usual_count)
        return (Line){.cells = names.cells + 1, .count = names.count - 1, .width = names.width - 1};
    return names;
}

static bool is_usable_name(const Shape *row, const char *name)
{
    vector_each (field, row->fields)
        if (sio_names_alike(sio_text_of(name), (*field)->name))
            return false;
    return name[strspn(name, "0123456789. _-#")] != '\0';
}

/* Returns whether the reader can find the column by its name. */
static bool add_column(Inference *inference, SioSlice written)
{
    Arena *arena = inference->arena;
    Shape *row = inference->row;
    const char *given = arena_string(arena, written.start, (size_t)written.length),
               *name = name_for_column(arena, given);
    bool is_usable = is_usable_name(row, name);
    const char *stem = name_is_plain(name) ? name : "column";
    for (size_t number = row->fields.count + 1; !is_usable_name(row, name); number++)
        name = arena_format(arena, "%s%zu", stem, number);
    Shape *field = shape_create(arena, name);
    field->is_unnamed = !*given;
    vector_push(arena, &row->fields, field);
    return is_usable;
}

static void give_column_names(Inference *inference)
{
    Text names = {.arena = inference->arena};
    vector_each (field, inference->row->fields) {
        for (char *mark = (char *)(*field)->name; (mark = strpbrk(mark, ",\"\r\n"));)
            *mark = ' ';
        text_format(&names, "%s%s", names.size ? "," : "", (*field)->name);
    }
    inference_add_option(inference, "header", "true");
    inference_add_option(inference, "columns", text_string(&names));
}

/* A cell beyond the header is a column only if most rows have one. */
static size_t count_columns(const Grid *grid, size_t named)
{
    size_t width = named, wider = 0, rows = 0;
    for (const Line *line = grid->first_row; line < grid->lines.items + grid->lines.count; line++, rows++) {
        bool is_wider = line->width > named && !line->is_comment;
        wider += is_wider;
        width = is_wider && line->width > width && line->width <= grid->usual_count ? line->width : width;
    }
    return 2 * wider > rows || named == 0 ? width : named;
}

/* Returns whether the reader finds them by the names in the header. */
static bool name_columns(Inference *inference, const Grid *grid)
{
    const char *given = sio_option(inference->endpoint, "columns");
    if (given) {
        for (SioSlice name; sio_list_next(&given, &name);)
            vector_push(
                inference->arena, &inference->row->fields,
                shape_create(inference->arena, arena_string(inference->arena, name.start, (size_t)name.length)));
        return false;
    }
    Line names = grid->header ? header_names(grid) : (Line){0};
    bool goes_by_names = true;
    for (size_t place = 0, count = count_columns(grid, names.width); place < count; place++)
        goes_by_names &= add_column(inference, place < names.width ? names.cells[place] : sio_text_of(""));
    if (grid->header && !goes_by_names)
        give_column_names(inference);
    else if (!grid->header)
        inference_note(inference, "There is no header, so the fields take the columns in order. Rename them freely.");
    if (grid->header && inference->row->fields.count > names.width)
        inference_note(inference, "The rows have more cells than the header has names. If a value holds the delimiter, "
                                  "the columns after it are under the wrong names.");
    return grid->header && goes_by_names;
}

/* Files that were joined repeat their title, header and units. */
static bool is_row(const Grid *grid, const Line *line)
{
    for (const Line *above = grid->lines.items; above < grid->first_row; above++)
        if (sio_text_equal(above->text, line->text))
            return false;
    return !line->is_comment || (line->count == grid->usual_count && line->text.start[1] != ' ' &&
                                 (grid->value_share == 0 || has_value(line)));
}

/* If the line is the header again in another order, this moves the fields to their new places. */
static bool follow_header(const Grid *grid, const Line *line, const Shape *row, Shape **field_at)
{
    if (!grid->header || line->width != row->fields.count || line->width != grid->header->width)
        return false;
    for (int moves = 0; moves < 2; moves++) {
        for (size_t place = 0, found; place < line->width; place++) {
            for (found = 0; found < line->width && !sio_text_equal(line->cells[place], grid->header->cells[found]);)
                found++;
            if (found == line->width || line->cells[place].length == 0)
                return false;
            field_at[place] = moves ? row->fields.items[found] : field_at[place];
        }
    }
    return true;
}

static void observe_rows(Inference *inference, const Grid *grid, bool goes_by_names)
{
    Shape *row = inference->row;
    Shape **field_at = arena_array(inference->arena, Shape *, row->fields.count);
    for (size_t place = 0; place < row->fields.count; place++)
        field_at[place] = row->fields.items[place];
    bool has_own_names = sio_option(inference->endpoint, "columns");
    for (const Line *line = grid->first_row; line < grid->lines.items + grid->lines.count; line++) {
        if ((goes_by_names && follow_header(grid, line, row, field_at)) || !is_row(grid, line) ||
            (grid->header && !has_own_names && line->width > row->fields.count))
            continue;
        row->objects++;
        for (size_t place = 0; place < row->fields.count && place < line->count; place++) {
            Shape *field = field_at[place];
            field->holders += line->cells[place].length > 0;
            if (line->cells[place].length > 0)
                vector_push(inference->arena, &field->texts, line->cells[place]);
        }
    }
}

static void drop_passed_columns(Shape *row)
{
    size_t kept = 0;
    vector_each (field, row->fields)
        if (strcmp((*field)->name, "_") != 0)
            row->fields.items[kept++] = *field;
    row->fields.count = kept;
}

static void choose_decimal_mark(Inference *inference, char delimiter)
{
    const SioEndpoint *endpoint = inference->endpoint;
    SioDialect *dialect = &inference->dialect;
    if (sio_connector_traits(endpoint->scheme)->is_database)
        return;
    int votes = 0;
    vector_each (field, inference->row->fields)
        vector_each (text, (*field)->texts)
            if (memchr(text->start, ',', (size_t)text->length) || memchr(text->start, '.', (size_t)text->length))
                read_value(*text, &votes);
    const char *thousands = sio_option(endpoint, "thousands");
    char given = sio_option_decimal(endpoint);
    if (!given && thousands && (*thousands == '.' || *thousands == ','))
        given = *thousands == '.' ? ',' : '.';
    if (!given && (votes < 0 || (votes > 0 && delimiter == ';'))) {
        given = votes < 0 ? ',' : '.';
        inference_add_option(inference, "decimal", (char[]){given, '\0'});
    }
    char point = (char)(given ? given : votes > 0 || delimiter == ',' ? '.' : '\0');
    *dialect = (SioDialect){dialect->spelling, delimiter, point, given, thousands, .point_votes = votes};
}

/* Trying the real reader */

static void count_batch(void *rows, SioCsv *csv, size_t count)
{
    (void)csv;
    *(size_t *)rows += count;
}

/* Returns whether it finds just the rows that were observed. */
static bool reader_agrees(Inference *inference, const char *more_options, bool reports_rows)
{
    const char *options = arena_format(inference->arena, "%s%s", text_string(&inference->options), more_options);
    SioSource *source = replay_open(inference->sample, options, &inference->rows, reports_rows);
    SioCsv *csv = sio_csv_create(source, count_batch);
    vector_each (field, inference->row->fields)
        sio_csv_add_column(csv, (*field)->name, (*field)->kind, (*field)->is_optional, true);
    inference->rows = 0;
    inference->rejected = replay_run(source, inference->sample);
    replay_close(source);
    return inference->rejected == 0 && inference->rows == inference->row->objects;
}

static void check_with_reader(Inference *inference, const Grid *grid)
{
    if (reader_agrees(inference, "", false))
        return;
    const Line *top = grid->header ? grid->header : grid->first_row;
    int64_t title = sio_count_lines(inference->sample->text.bytes, top->text.start);
    const char *remedies[] = {arena_format(inference->arena, "&skip=%lld", (long long)title), "&comment=#"};
    for (size_t index = title == 0 || sio_uri_option(inference->sample->uri, "skip").name.start;
         index < COUNT_OF(remedies); index++) {
        if (reader_agrees(inference, remedies[index], false)) {
            text_append(&inference->options, remedies[index]);
            return;
        }
    }
    reader_agrees(inference, "", true);
}

static void give_layout(Inference *inference, const Grid *grid)
{
    char usual = sio_endpoint_has_extension(inference->endpoint, "tsv tab ") ? '\t' : ',';
    char delimiter = grid->delimiter;
    if (delimiter == NO_DELIMITER) /* A header of one name shows that. Without one, a comma must not split values. */
        delimiter = (char)(grid->header ? usual : ';');
    if (delimiter != usual)
        inference_add_option(inference, "delimiter", delimiter == '\t' ? "tab" : (char[]){delimiter, '\0'});
    if (!grid->header && !sio_endpoint_has_messages(inference->endpoint))
        inference_add_option(inference, "header", "false");
}

void columns_infer(Inference *inference)
{
    Sample *sample = inference->sample;
    Grid grid = choose_delimiter(inference), whole = split(inference, grid.delimiter, SIZE_MAX);
    grid.lines = whole.lines;
    inference->rows = inference->rejected = 0;
    if (!grid.lines.items)
        return;
    sample->text.size = (size_t)(whole.end - sample->text.bytes);
    sample->ends_mid_row = false;
    grid.header = grid.lines.items;
    grid.first_row = grid.header + 1;
    if (!sio_connector_traits(inference->endpoint->scheme)->is_database) { /* Its CSV has no title and no units. */
        find_header(inference, &grid);
        pass_units(&grid);
    }
    give_layout(inference, &grid);
    observe_rows(inference, &grid, name_columns(inference, &grid));
    drop_passed_columns(inference->row);
    if (inference->row->objects == 0 || inference->row->fields.count == 0)
        return;
    choose_decimal_mark(inference, grid.delimiter);
    typing_choose(inference);
    check_with_reader(inference, &grid);
}
