/* Names the columns of a grid, and gathers their values. The grid is only a first guess, so the real reader then tries
 * the result, and is given more options only if it does not find the same rows. */
#include "compiler/infer/columns.h"

#include "compiler/infer/layout.h"
#include "compiler/infer/names.h"
#include "compiler/infer/replay.h"
#include "compiler/infer/typing.h"
#include "runtime/format/csv/csv.h"
#include "runtime/io/uri.h"

bool columns_are_likely(const Inference *inference)
{
    Grid grid = grid_choose_delimiter(inference);
    if (sio_endpoint_has_messages(inference->endpoint))
        return grid.usual_count > 1 && grid.regularity == 1 && grid.value_share > 0;
    if (grid.usual_count > 1)
        return grid.regularity >= (grid.value_share > 0 ? 0.5 : 0.9) && (grid.value_share > 0 || grid.lines.count > 1);
    return grid.value_share >= 0.5;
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
                                 (grid->value_share == 0 || grid_line_has_value(line)));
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
                grid_read_value(*text, &votes);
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
    Grid grid = grid_choose_delimiter(inference), whole = grid_split(inference, grid.delimiter, SIZE_MAX);
    grid.lines = whole.lines;
    inference->rows = inference->rejected = 0;
    if (!grid.lines.items)
        return;
    sample->text.size = (size_t)(whole.end - sample->text.bytes);
    sample->ends_mid_row = false;
    grid.header = grid.lines.items;
    grid.first_row = grid.header + 1;
    if (!sio_connector_traits(inference->endpoint->scheme)->is_database) { /* Its CSV has no title and no units. */
        grid_find_header(inference, &grid);
        grid_pass_units(&grid);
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
