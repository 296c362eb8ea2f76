#include "runtime/csv.h"

#include "runtime/cursor.h"
#include "runtime/feature.h"
#include "runtime/layout.h"
#include "runtime/memory.h"
#include "runtime/report.h"
#include "runtime/scan.h"
#include "runtime/text.h"

#include <stdio.h>
#include <stdlib.h>

struct SioCsv {
    SioSource *source;
    SioOnBatch *on_batch;
    SioLayout layout;
    SioScan scan; /* It has steps once the layout is known. */
    bool knows_layout;
    bool lacks_column; /* So every row is rejected, which only the plain reader does. */
    const char *end;
    bool is_last; /* So its last row may have no line end. */
    size_t rows;
    const char *starts[SIO_BATCH_ROWS + 1]; /* While a batch is handed over, its end is last. */
    const char *first;                      /* Where the batch starts, and on which line. */
    int64_t first_line;
    SioJson json;
    const SioColumn *open_column;
    size_t open_row, rejected_row;
};

SIO_API SIO_COLD SioColumn *sio_csv_add_column(SioCsv *csv, const char *name, int64_t kind, bool is_optional,
                                               bool is_used)
{
    SioColumn *column = sio_allocate_zeroed(sizeof *column);
    column->name = name;
    column->kind = kind;
    column->is_optional = is_optional;
    column->is_used = is_used;
    SioLayout *layout = &csv->layout;
    SioField *fields = realloc(layout->fields, (layout->count + 1) * sizeof *fields);
    if (!fields)
        sio_out_of_memory();
    fields[layout->count++].column = column;
    layout->fields = fields;
    return column;
}

static SioInputRow sio_csv_row_at(const void *reader, size_t place)
{
    const SioCsv *csv = reader;
    if (place >= csv->rows)
        return (SioInputRow){0};
    bool has_row_per_line = csv->source->line - csv->first_line == (int64_t)csv->rows && !csv->is_last;
    const char *start = csv->starts[place], *end = csv->starts[place + 1];
    while (end > start && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    return (SioInputRow){csv->first_line + (has_row_per_line ? (int64_t)place : sio_count_lines(csv->first, start)),
                         .text = sio_text_between(start, end)};
}

SIO_API SioJson *sio_csv_open_cell(SioCsv *csv, const SioColumn *column, size_t row)
{
    csv->open_column = column;
    csv->open_row = row;
    sio_json_reset(&csv->json, sio_column_view(column, row));
    return &csv->json;
}

static SIO_COLD void sio_csv_reject_cell(SioCsv *csv)
{
    char problem[SIO_PROBLEM_SIZE];
    sio_json_explain(&csv->json, csv->open_column->name, problem, sizeof problem);
    SioInputRow row = sio_csv_row_at(csv, csv->open_row);
    sio_source_reject(csv->source, row.line, row.text, problem);
    csv->rejected_row = csv->open_row;
}

SIO_API bool sio_csv_close_cell(SioCsv *csv)
{
    if (!sio_json_finish(&csv->json) && csv->rejected_row != csv->open_row)
        sio_csv_reject_cell(csv);
    return csv->rejected_row != csv->open_row && !sio_source_has_failed(csv->source);
}

SIO_API SioColumn *sio_csv_column(const SioCsv *csv, size_t index)
{
    return index < csv->layout.count ? csv->layout.fields[index].column : NULL;
}

SIO_API void sio_csv_call_back(SioCsv *csv, size_t rows)
{
    SioSource *source = csv->source;
    csv->rejected_row = SIO_ABSENT;
    if (rows > 0)
        csv->on_batch(source->input.context, csv, rows);
    source->clock_line = sio_source_clock_line(&source->input);
    source->clock_row = source->row_in_hand = SIO_ABSENT;
}

/* Hands over the rows so far. The next batch starts at `next`. */
static SIO_NOINLINE void sio_csv_deliver(SioCsv *csv, const char *next)
{
    csv->starts[csv->rows] = next;
    sio_csv_call_back(csv, csv->rows);
    csv->rows = csv->layout.scratch.size = 0;
    csv->first = next;
    csv->first_line = csv->source->line;
}

static SIO_COLD void sio_csv_reject(SioCsv *csv, const SioField *field, const char *reason, const char *next)
{
    const SioRow *row = &csv->layout.row;
    char problem[SIO_PROBLEM_SIZE], cell[SIO_QUOTE_SIZE];
    const char *name = field ? field->column->name : "";
    sio_quote(cell, field && field->place < row->count ? row->cells[field->place] : sio_text_of(""));
    snprintf(problem, sizeof problem, "%s%s%s%s%s%s%s", *name ? "field `" : "", name, *name ? "`: " : "", reason,
             *cell ? " (found `" : "", cell, *cell ? "`)" : "");
    SioSlice text = row->text;
    bool needs_option = csv->source->spelling.needs_option;
    csv->source->spelling.needs_option = false;
    sio_csv_deliver(csv, next); /* The rows before it come first, in case the node stops here. */
    csv->source->spelling.needs_option = needs_option;
    sio_source_reject(csv->source, csv->source->line, text, problem);
}

/* Returns the end of the row, or NULL if it is not yet whole. */
static const char *sio_csv_read_plainly(SioCsv *csv, const char *next)
{
    SioLayout *layout = &csv->layout;
    const char *after =
        sio_split_row(&layout->row, layout->dialect.delimiter, next, csv->end, csv->is_last, &layout->scratch);
    if (!after)
        return NULL;
    const SioField *field = NULL;
    csv->source->spelling.needs_option = false; /* The fast parser may have left it set. */
    const char *problem = layout->row.is_blank ? NULL : sio_layout_read_row(layout, csv->rows, &field);
    if (problem)
        sio_csv_reject(csv, field, problem, next);
    else if (field)
        csv->starts[csv->rows++] = next;
    csv->source->line += sio_count_lines(next, after);
    return after;
}

static SIO_COLD void sio_csv_begin(SioCsv *csv)
{
    SioLayout *layout = &csv->layout;
    const SioField *end = layout->fields + layout->count;
    csv->scan = (SioScan){.count = 1, .dialect = &layout->dialect, .scratch = &layout->scratch};
    for (const SioField *field = layout->fields; field < end; field++)
        if (field->place != SIO_ABSENT && field->place >= csv->scan.count)
            csv->scan.count = field->place + 1;
    csv->scan.steps = sio_allocate_zeroed(csv->scan.count * sizeof *csv->scan.steps);
    csv->lacks_column = false;
    for (const SioField *field = layout->fields; field < end; field++) {
        csv->lacks_column |= field->place == SIO_ABSENT && !field->column->is_optional;
        field->column->is_present[0] = false; /* Detection has used that row. */
        if (field->place != SIO_ABSENT)
            csv->scan.steps[field->place].column = field->column;
    }
}

static const char *sio_csv_read_rows(SioCsv *csv, const char *next)
{
    while (next < csv->end && !sio_source_has_failed(csv->source)) {
        size_t filled =
            SIO_HAS(SPEED) && !csv->lacks_column ? sio_scan_rows(&csv->scan, &next, csv->rows, csv->starts) : csv->rows;
        csv->source->line += (int64_t)(filled - csv->rows);
        csv->rows = filled;
        if (filled < SIO_BATCH_ROWS && next < csv->end) {
            const char *after = sio_csv_read_plainly(csv, next);
            if (!after)
                break;
            next = after;
        }
        if (csv->rows == SIO_BATCH_ROWS)
            sio_csv_deliver(csv, next);
    }
    sio_csv_deliver(csv, next);
    return next;
}

static const char *sio_csv_read(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    SioCsv *csv = reader;
    SioDialect *dialect = &csv->layout.dialect;
    sio_writer_reserve(&csv->layout.scratch, 3 * (size_t)(end - next)); /* A cell may be decoded in three passes. */
    if (SIO_UNLIKELY(!csv->scan.steps)) {
        if (!csv->knows_layout && !sio_layout_detect(&csv->layout, source, &next, end, is_last))
            return next;
        csv->knows_layout = true;
        sio_csv_begin(csv);
    }
    if (!dialect->point && dialect->point_votes)
        dialect->point = dialect->point_votes > 0 ? '.' : ',';
    if (SIO_HAS(SPEED))
        sio_scan_plan(&csv->scan);
    const char *last_newline = memrchr(next, '\n', (size_t)(end - next));
    csv->scan.begin = next;
    csv->scan.end = last_newline ? last_newline + 1 : next;
    csv->end = end;
    csv->is_last = is_last;
    sio_csv_deliver(csv, next);
    return sio_csv_read_rows(csv, next);
}

static void sio_csv_configure(SioSource *source, void *reader)
{
    sio_layout_configure(&((SioCsv *)reader)->layout, source);
}

static SIO_COLD void sio_csv_destroy(void *reader)
{
    SioCsv *csv = reader;
    sio_layout_release(&csv->layout);
    sio_writer_release(&csv->json.scratch);
    free(csv->scan.steps);
    free(csv);
}

static void sio_csv_restart(void *reader)
{
    SioCsv *csv = reader;
    if (csv->layout.has_header == 0)
        return;
    free(csv->scan.steps);
    csv->scan.steps = NULL;
    csv->layout.may_continue |= csv->knows_layout && csv->source->endpoint.connector->is_one_table;
    csv->knows_layout = false;
}

static SIO_COLD void sio_csv_keep(void *reader, SioStore *store)
{
    SioCsv *csv = reader;
    SioDialect *dialect = &csv->layout.dialect;
    SIO_KEEP(store, csv->knows_layout);
    if (sio_keeps_version(store, 2))
        SIO_KEEP(store, csv->layout.may_continue);
    SIO_KEEP(store, dialect->delimiter);
    SIO_KEEP(store, dialect->point);
    SIO_KEEP(store, dialect->trims_strings);
    SIO_KEEP(store, dialect->point_votes);
    sio_layout_keep(&csv->layout, csv->source, store, csv->knows_layout);
}

SIO_API SioCsv *sio_csv_create(SioSource *source, SioOnBatch *on_batch)
{
    static const SioFormatKind kind = {.read = sio_csv_read,
                                       .configure = sio_csv_configure,
                                       .destroy = sio_csv_destroy,
                                       .row = sio_csv_row_at,
                                       .restart = sio_csv_restart,
                                       .keep = SIO_IF(STATE, sio_csv_keep)};
    SioCsv *csv = sio_allocate_zeroed(sizeof *csv);
    csv->source = source;
    csv->on_batch = SIO_HAS(CSV) || SIO_HAS(SPEED) ? on_batch : NULL;
    csv->json.spelling = csv->layout.dialect.spelling = &source->spelling;
    csv->json.is_cell = true;
    static const SioFormatKind only_columns = {.destroy = sio_csv_destroy};
    sio_source_offer(source, SIO_FORMAT_CSV, SIO_HAS(CSV) ? &kind : &only_columns, csv);
    return csv;
}
