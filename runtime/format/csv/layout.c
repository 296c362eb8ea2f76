#include "runtime/format/csv/layout.h"

#include "runtime/core/checksum.h"
#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/node/log.h"

#include <stdio.h>
#include <stdlib.h>

static SioSlice sio_cell_of(const SioLayout *layout, const SioField *field)
{
    return field->column->place < layout->row.count ? layout->row.cells[field->column->place] : sio_text_of("");
}

static size_t sio_filled_width(const SioRow *row)
{
    size_t width = row->count;
    while (width > 0 && sio_text_trim(row->cells[width - 1]).length == 0)
        width--;
    return width;
}

SIO_API const char *sio_layout_read_row(SioLayout *layout, size_t index, const SioField **field)
{
    *field = NULL;
    if (layout->row.count > layout->width && sio_filled_width(&layout->row) > layout->width)
        return "the row has more cells than the header has names; if a value holds the delimiter, it needs quotes, and "
               "if the header is short, name all the columns by columns=a,b,_";
    if (layout->dialect.delimiter == ' ' && layout->row.count < layout->fullest)
        return "the row has fewer cells than others, and spaces do not show which is missing";
    const char *problem = layout->row.problem;
    for (size_t next = 0; next < layout->count && !problem; next++) {
        SioColumn *column = (*field = &layout->fields[next])->column;
        if (column->place >= layout->row.count && !column->is_optional)
            return column->place == SIO_ABSENT ? "the header has no such column" : "the row has too few cells";
        problem = sio_read_cell(&layout->dialect, column, index, sio_cell_of(layout, *field), &layout->scratch);
    }
    return problem;
}

SIO_API bool sio_layout_is_cut_short(const SioLayout *layout)
{
    bool ends_in_field = false;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        ends_in_field |= field->column->place + 1 == layout->row.count;
    return ends_in_field && layout->row.count < layout->fullest;
}

/* Trials */

/* Whether a field's cell parses, or would once an option settled its spelling. It works on a copy of the dialect. */
static bool sio_try_field(SioLayout *layout, const SioField *field, bool learns)
{
    SioSpelling spelling = *layout->dialect.spelling;
    SioDialect dialect = layout->dialect;
    spelling.survey = NULL;
    spelling.path = NULL;
    spelling.needs_option = dialect.has_presumed_point = false;
    dialect.spelling = &spelling;
    bool reads = !sio_read_cell(&dialect, field->column, 0, sio_cell_of(layout, field), &layout->scratch);
    if (learns) {
        layout->dialect.point_votes = dialect.point_votes;
        layout->dialect.spelling->order = spelling.order;
    }
    return reads || spelling.needs_option;
}

SIO_API void sio_layout_learn(SioLayout *layout)
{
    if (layout->header.size > 0 && layout->row.count > layout->fullest && layout->row.count <= layout->width &&
        sio_layout_look(layout) == SIO_ROW_DATA)
        layout->fullest = layout->row.count;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        if (field->column->kind < SIO_COLUMN_STRING)
            sio_try_field(layout, field, true);
}

SIO_API bool sio_is_word(SioSlice cell)
{
    int64_t balance = 0;
    for (int64_t index = 0; index < cell.length; index++)
        balance += sio_is_letter(cell.start[index]) - sio_is_digit(cell.start[index]);
    return balance >= 0 && (!sio_is_digit(*cell.start) || (cell.length > 1 && cell.start[1] == '/'));
}

SIO_API SioRowLook sio_layout_look(SioLayout *layout)
{
    size_t failed = 0, typed = 0, words = 0, values = 0;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
        const SioColumn *column = field->column;
        if (layout->row.problem || (column->place + 1 > layout->row.count && !column->is_optional))
            return SIO_ROW_SHORT;
        if (column->place >= layout->row.count || column->kind >= SIO_COLUMN_STRING)
            continue;
        bool reads = sio_try_field(layout, field, false);
        SioSlice cell = sio_text_trim(sio_cell_of(layout, field));
        typed++;
        failed += !reads;
        if (!sio_is_usual_null(cell))
            ++*(!reads && sio_is_word(cell) ? &words : &values);
    }
    if (failed == 0)
        return typed > 0 ? SIO_ROW_DATA : SIO_ROW_TEXT;
    return values > 0 ? SIO_ROW_BAD : words > 0 ? SIO_ROW_NAMES : SIO_ROW_EMPTY;
}

/* Names */

/* Whether it has a number in place of a name, as a part of a tuple has. */
static bool sio_field_is_positional(const SioField *field)
{
    return field->column->name[strspn(field->column->name, "0123456789.")] == '\0';
}

static bool sio_is_taken(const SioLayout *layout, size_t place)
{
    for (size_t index = 0; index < layout->count; index++)
        if (layout->fields[index].found == place)
            return true;
    return false;
}

/* The fields of a record in a tuple also go by their own names, without the number of the part. */
static bool sio_cell_names(SioSlice cell, const char *name, bool is_exact)
{
    if (is_exact)
        return sio_text_equal(sio_text_trim(cell), sio_text_of(name));
    size_t numbers = strspn(name, "0123456789.");
    return sio_names_alike(cell, name) ||
           (numbers > 0 && name[numbers - 1] == '.' && sio_names_alike(cell, name + numbers));
}

/* Exact names come first. */
SIO_API size_t sio_layout_find_names(SioLayout *layout)
{
    size_t matches = 0;
    for (size_t index = 0; index < layout->count; index++)
        layout->fields[index].found = SIO_ABSENT;
    for (int pass = 0; pass < 2; pass++) {
        for (SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
            size_t cells = sio_field_is_positional(field) ? 0 : layout->row.count;
            for (size_t place = 0; place < cells && field->found == SIO_ABSENT; place++) {
                if (sio_cell_names(layout->row.cells[place], field->column->name, pass == 0) &&
                    !sio_is_taken(layout, place)) {
                    field->found = place;
                    matches++;
                }
            }
        }
    }
    for (size_t index = 0; index < layout->count; index++)
        if (sio_field_is_positional(&layout->fields[index]) && index < layout->row.count &&
            !sio_is_taken(layout, index))
            layout->fields[index].found = index;
    return matches;
}

SIO_API void sio_layout_place_as_found(SioLayout *layout)
{
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        field->column->place = field->found;
}

SIO_API void sio_layout_save_places(SioLayout *layout)
{
    for (SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        field->former_place = field->column->place;
}

SIO_API void sio_layout_restore_places(SioLayout *layout)
{
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        field->column->place = field->former_place;
}

/* Checks that the row, by whose names the fields were placed, has each of them once. If not, a live source goes on,
 * and rejects the rows under that header. */
static void sio_check_names(SioLayout *layout, SioSource *source, int64_t line, const char *what)
{
    char problem[SIO_PROBLEM_SIZE], text[SIO_QUOTE_SIZE];
    sio_quote(text, layout->row.text);
    for (SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
        SioColumn *column = field->column;
        bool is_absent = column->place == SIO_ABSENT, is_repeated = false;
        for (size_t place = 0; place < layout->row.count && !is_absent && !sio_field_is_positional(field); place++)
            is_repeated |=
                place != column->place && sio_text_equal(layout->row.cells[place], sio_cell_of(layout, field));
        size_t used = (size_t)snprintf(problem, sizeof problem, "%s `%s` has %s column `%.200s`", what, text,
                                       is_absent ? "no" : "more than one", column->name);
        bool is_foreign = is_absent && !sio_utf8_is_valid(layout->row.text);
        if (is_absent && column->is_optional) {
            sio_log(source->endpoint.node, "%s:%lld: warning: %s, so that field is always Nothing%s",
                    source->input.path, (long long)line, problem,
                    is_foreign ? "; the text is not UTF-8, so set encoding=" : "");
        } else if (is_absent || is_repeated) {
            snprintf(problem + used, sizeof problem - used, "; %s%s",
                     is_foreign ? "the text is not UTF-8, so set encoding="
                                : "name the columns in order by columns=a,b,_",
                     layout->columns || is_foreign ? "" : ", or set header=false if this row is data");
            column->place = SIO_ABSENT;
            if (sio_source_is_live(source) && !layout->columns)
                sio_source_reject(source, line, layout->row.text, problem);
            else
                sio_source_fail(source, line, problem);
            return;
        }
    }
}

static void sio_split_text(SioLayout *layout, char delimiter, SioSlice text)
{
    layout->scratch.size = 0;
    sio_writer_reserve(&layout->scratch, (size_t)text.length);
    sio_split_row(&layout->row, delimiter, text.start, text.start + text.length, true, &layout->scratch);
}

static void sio_place_by_option(SioLayout *layout, SioSource *source)
{
    sio_split_text(layout, ',', sio_text_of(layout->columns));
    sio_layout_find_names(layout);
    sio_layout_place_as_found(layout);
    for (size_t place = 0, index = 0; place < layout->row.count && index < layout->count; place++)
        if (sio_field_is_positional(&layout->fields[index]) && sio_text_among(layout->row.cells[place], "_ ") < 0)
            layout->fields[index++].column->place = place;
    sio_check_names(layout, source, 1, "the option columns=");
    layout->named_width = layout->row.count;
}

SIO_API void sio_layout_place_in_order(SioLayout *layout)
{
    for (size_t index = 0; index < layout->count && !layout->columns; index++)
        layout->fields[index].column->place = index;
    layout->header.size = 0;
    layout->width = SIZE_MAX;
    layout->fullest = 0;
}

SIO_API uint64_t sio_layout_sum_cells(const SioLayout *layout)
{
    uint64_t sum = 0;
    for (size_t place = 0; place < layout->row.count; place++) {
        SioSlice cell = sio_text_trim(layout->row.cells[place]);
        sum += sio_checksum(0, cell.start, (size_t)cell.length);
    }
    return sum;
}

/* Of the header, which is the current row. A column need not have a name if a later one has, or a field takes it. */
static void sio_measure_header(SioLayout *layout)
{
    size_t width = sio_filled_width(&layout->row), least = layout->named_width;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        least = field->column->place + 1 > least ? field->column->place + 1 : least;
    layout->width = width > least ? width : least;
    layout->fullest = layout->fullest < layout->width ? layout->fullest : layout->width;
    layout->names = sio_layout_sum_cells(layout);
}

static void sio_place_by_header(SioLayout *layout, SioSource *source, int64_t line)
{
    if (!layout->goes_by_names)
        return;
    sio_layout_find_names(layout);
    sio_layout_place_as_found(layout);
    sio_check_names(layout, source, line, "the header");
}

SIO_API void sio_layout_take_header(SioLayout *layout, SioSource *source, int64_t line)
{
    layout->header.size = 0;
    sio_write_text(&layout->header, layout->row.text);
    sio_place_by_header(layout, source, line);
    sio_measure_header(layout);
    for (size_t place = 1; place < layout->row.count && layout->goes_by_names; place++)
        layout->dialect.trims_strings |=
            sio_text_trim(layout->row.cells[place]).length < layout->row.cells[place].length;
}

SIO_API void sio_layout_configure(SioLayout *layout, SioSource *source)
{
    const SioEndpoint *endpoint = &source->endpoint;
    SioDialect *dialect = &layout->dialect;
    dialect->delimiter = sio_option_delimiter(endpoint);
    dialect->point = (char)(sio_connector_traits(endpoint->scheme)->is_database ? '.' : sio_option_decimal(endpoint));
    dialect->thousands = sio_option(endpoint, "thousands");
    int mark = dialect->thousands ? sio_text_among(sio_text_of(dialect->thousands), ", . ") : -1;
    if (mark >= 0 && dialect->point == *dialect->thousands)
        sio_option_refuse(endpoint, "thousands", "it is the same as decimal=");
    if (mark >= 0)
        dialect->point = ".,"[mark];
    dialect->given_point = dialect->point;
    layout->has_header = sio_option_switch(endpoint, "header");
    if (layout->has_header < 0 && sio_endpoint_has_messages(endpoint))
        layout->has_header = 0;
    layout->columns = sio_option(endpoint, "columns");
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
        layout->is_typed |= field->column->kind < SIO_COLUMN_STRING;
        layout->goes_by_names |= layout->has_header && !layout->columns && !sio_field_is_positional(field);
    }
    sio_layout_place_in_order(layout);
    if (layout->columns)
        sio_place_by_option(layout, source);
}

/* Checkpoints */

static int64_t sio_hash_fields(const SioLayout *layout)
{
    uint64_t hash = layout->columns ? sio_checksum(0, layout->columns, strlen(layout->columns)) : 0;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        hash = sio_checksum(hash, field->column->name, strlen(field->column->name));
    return (int64_t)hash;
}

/* The places are the last of the source's section, so there may be any number of them. */
static bool sio_keep_places(SioLayout *layout, const SioSource *source, SioSnapshot *snapshot)
{
    size_t count = 0;
    for (; snapshot->is_restoring ? snapshot->reader.next < snapshot->reader.end : count < layout->count; count++) {
        size_t place =
            (size_t)sio_keep(snapshot, count < layout->count ? (ptrdiff_t)layout->fields[count].column->place : 0);
        if (place + 1 > source->longest_row)
            sio_get_fail(&snapshot->reader);
        else if (count < layout->count)
            layout->fields[count].found = place;
    }
    return count == layout->count;
}

SIO_API void sio_layout_keep(SioLayout *layout, SioSource *source, SioSnapshot *snapshot, bool is_known)
{
    bool has_same_fields = layout->header.size == 0;
    if (sio_keeps_version(snapshot, 3)) {
        sio_keep_bytes(snapshot, &layout->header);
        has_same_fields = sio_keep(snapshot, sio_hash_fields(layout)) == sio_hash_fields(layout);
    }
    has_same_fields &= sio_keep_places(layout, source, snapshot);
    if (!snapshot->is_restoring || snapshot->reader.has_failed)
        return;
    if (has_same_fields)
        sio_layout_place_as_found(layout);
    layout->has_rows = is_known;
    if (layout->header.size == 0)
        return;
    sio_split_text(layout, layout->dialect.delimiter, sio_writer_text(&layout->header));
    if (!has_same_fields && (is_known || layout->may_continue))
        sio_place_by_header(layout, source, 1);
    sio_measure_header(layout);
}

SIO_API void sio_layout_release(SioLayout *layout)
{
    for (size_t index = 0; index < layout->count; index++)
        free(layout->fields[index].column);
    free(layout->fields);
    free(layout->row.cells);
    sio_writer_release(&layout->scratch);
    sio_writer_release(&layout->header);
}
