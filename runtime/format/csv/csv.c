/* Three parsers fill the same batch of columns: SIMD (scan_simd.h), a word at a time (scan_swar.h), and the general one
 * (cell.h). Each leaves any row that it is unsure of to the next, and only the last reports errors, so results do not
 * depend on which one read a row. The layout is detected first (header.h), and again if a new table starts. */
#include "runtime/format/csv/csv.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/csv/header.h"
#include "runtime/format/csv/key_prefetch.h"
#include "runtime/format/csv/scan_swar.h"
#include "runtime/format/json/json.h"
#include "runtime/format/rejection.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdio.h>
#include <stdlib.h>

struct SioCsv {
    SioSource *source;
    SioOnBatch *on_batch;
    SioLayout layout;
    SioScan scan; /* It has steps once the layout is known. */
    bool knows_layout;
    bool is_plain;         /* The fast parser is not to be used. */
    SioSlice mark;         /* Text that flags a comment or a repeated header, which could parse as a row; or empty. */
    const char *whole_end; /* Of the last whole line. */
    const char *end;
    bool is_last; /* So its last row may have no line end. */
    size_t rows;
    const char *starts[SIO_BATCH_ROWS + 1]; /* While a batch is handed over, its end is last. */
    const char *first;                      /* Where the batch starts, and on which line. */
    int64_t first_line;
    SioJson json;
    const SioColumn *open_column;
    size_t open_row, rejected_row;
    SioKeyGuess key;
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
    const SioSource *source = csv->source;
    SioInputRow row = source->formats[source->endpoint.format].kind->row(
        source->formats[source->endpoint.format].reader, csv->open_row);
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
    if (rows > 0) {
        const SioInstance *instance = source->input.component.node->instance;
        sio_prefetch_keys(&csv->key, instance, rows);
        csv->on_batch(source->input.context, csv, rows);
        sio_guess_key_column(&csv->key, instance, &csv->layout, rows);
    }
    source->clock_line = sio_source_clock_line(&source->input);
    source->clock_row = source->row_in_hand = SIO_ABSENT;
}

/* Hands over the rows so far. The next batch starts at `next`. */
static SIO_NOINLINE void sio_csv_deliver(SioCsv *csv, const char *next)
{
    csv->starts[csv->rows] = next;
    csv->layout.has_rows |= csv->rows > 0;
    sio_csv_call_back(csv, csv->rows);
    csv->rows = csv->layout.scratch.size = 0;
    csv->first = next;
    csv->first_line = csv->source->line;
}

/* The longest name in the header. A repeated header contains it, whatever the order of its columns. */
static SIO_COLD SioSlice sio_csv_longest_name(const SioLayout *layout)
{
    SioSlice longest = {0};
    const char *end = layout->header.start + layout->header.size;
    for (const char *start = layout->header.start, *stop; start < end; start = stop + 1) {
        for (stop = start; stop < end && *stop != layout->dialect.delimiter && !strchr("\" \t\r\n", *stop);)
            stop++;
        longest = stop - start > longest.length ? sio_text_between(start, stop) : longest;
    }
    return longest;
}

/* Makes the fast parser's steps for the layout. */
static SIO_COLD void sio_csv_begin(SioCsv *csv)
{
    SioLayout *layout = &csv->layout;
    SioScan *scan = &csv->scan;
    const SioField *end = layout->fields + layout->count;
    free(scan->steps);
    *scan = (SioScan){.count = 1, .width = layout->width, .dialect = &layout->dialect, .scratch = &layout->scratch};
    for (const SioField *field = layout->fields; field < end; field++)
        scan->count = field->column->place + 1 > scan->count ? field->column->place + 1 : scan->count;
    scan->steps = sio_allocate_zeroed(scan->count * sizeof *scan->steps);
    const char *comment = csv->source->comment;
    bool header_reads = !layout->is_typed && layout->header.size > 0 && layout->width > 1;
    csv->mark = header_reads ? sio_csv_longest_name(layout) : sio_text_of(comment ? comment : "");
    csv->is_plain = !SIO_HAS(SPEED) || (header_reads && comment);
    for (const SioField *field = layout->fields; field < end; field++) {
        SioColumn *column = field->column;
        csv->is_plain |= column->place == SIO_ABSENT && !column->is_optional;
        memset(column->is_present, 0, sizeof column->is_present);
        if (column->place != SIO_ABSENT)
            scan->steps[column->place].column = column;
    }
    csv->source->delimiter = layout->dialect.delimiter;
}

static void sio_csv_plan(SioCsv *csv, const char *next)
{
    SioDialect *dialect = &csv->layout.dialect;
    if (!dialect->point && dialect->point_votes)
        dialect->point = dialect->point_votes > 0 ? '.' : ',';
    if (SIO_HAS(SPEED))
        sio_scan_plan(&csv->scan);
    csv->scan.reads_all = sio_source_keeps_all_fields(csv->source);
    csv->scan.begin = next;
    csv->scan.end = NULL;
}

static SIO_COLD void sio_csv_explain(const SioRow *row, const SioField *field, const char *reason, char *problem)
{
    char cell[SIO_QUOTE_SIZE];
    const char *name = field ? field->column->name : "";
    SioSlice text = field && field->column->place < row->count ? row->cells[field->column->place] : sio_text_of("");
    reason = sio_utf8_is_valid(text) ? reason : SIO_TEXT_IS_NOT_UTF8;
    sio_quote(cell, text);
    snprintf(problem, SIO_PROBLEM_SIZE, "%s%s%s%s%s%s%s", *name ? "field `" : "", name, *name ? "`: " : "", reason,
             *cell ? " (found `" : "", cell, *cell ? "`)" : "");
}

/* Handles the line from `next` to `after`, which is a bad row unless it is a comment, a header or the like. Returns
 * where to go on, or NULL to wait for more text. */
static SIO_COLD const char *sio_csv_pass_over(SioCsv *csv, const SioField *field, const char *reason, const char *next,
                                              const char *after)
{
    SioSource *source = csv->source;
    char problem[SIO_PROBLEM_SIZE];
    sio_csv_explain(&csv->layout.row, field, reason, problem);
    SioSlice text = csv->layout.row.text;
    bool needs_option = source->spelling.needs_option;
    source->spelling.needs_option = false;
    sio_csv_deliver(csv, next); /* The rows before it come first, in case the node stops here. */
    SioSample sample = {next, csv->end, .is_last = csv->is_last};
    SioLineVerdict verdict = sio_header_judge_line(&csv->layout, source, &sample);
    if (verdict == SIO_LINE_IS_ROW) {
        source->spelling.needs_option = needs_option;
        sio_source_reject(source, source->line, text, problem);
        source->line += sio_count_lines(next, sample.next = after);
    } else if (verdict == SIO_LINE_STARTS_TABLE) {
        sio_csv_begin(csv);
        sio_csv_plan(csv, sample.next);
    }
    return verdict == SIO_LINE_NEEDS_MORE ? NULL : sample.next;
}

/* Returns the end of the row, or NULL if it is not yet whole. */
static const char *sio_csv_read_plainly(SioCsv *csv, const char *next)
{
    SioLayout *layout = &csv->layout;
    bool is_comment = sio_source_is_comment(csv->source, next);
    const char *after = is_comment ? sio_next_line(next, csv->end, csv->is_last, &layout->row.text)
                                   : sio_split_row(&layout->row, layout->dialect.delimiter, next, csv->end,
                                                   csv->is_last, &layout->scratch);
    if (after && !is_comment && !layout->row.is_blank) {
        const SioField *field;
        csv->source->spelling.needs_option = false; /* The fast parser may have left it set. */
        const char *problem = sio_layout_read_row(layout, csv->rows, &field);
        if (!problem && after[-1] != '\n' && sio_layout_is_cut_short(layout))
            return sio_csv_pass_over(csv, NULL, SIO_ROW_BROKE_OFF, next, after);
        if (problem || (sio_header_may_be_no_row(layout) && !(csv->source->comment && *next == '#')))
            return sio_csv_pass_over(csv, problem ? field : NULL, problem ? problem : "these are the header's names",
                                     next, after);
        csv->starts[csv->rows++] = next;
    }
    csv->source->line += after ? sio_count_lines(next, after) : 0;
    return after;
}

/* Makes the fast parser stop before the next line that contains `mark`. */
static SIO_NOINLINE void sio_csv_limit_scan(SioCsv *csv, const char *next)
{
    const char *mark = csv->mark.length > 0 && next < csv->whole_end
                           ? memmem(next, (size_t)(csv->whole_end - next), csv->mark.start, (size_t)csv->mark.length)
                           : NULL;
    const char *newline = mark ? memrchr(next, '\n', (size_t)(mark - next)) : NULL;
    csv->scan.end = !mark ? csv->whole_end : newline ? newline + 1 : next;
}

static const char *sio_csv_read_rows(SioCsv *csv, const char *next)
{
    while (next < csv->end && !sio_source_has_failed(csv->source)) {
        if (SIO_HAS(SPEED) && !csv->is_plain) {
            if (!csv->scan.end || next > csv->scan.end)
                sio_csv_limit_scan(csv, next);
            size_t filled = sio_scan_rows(&csv->scan, &next, csv->rows, csv->starts);
            csv->source->line += (int64_t)(filled - csv->rows);
            csv->rows = filled;
        }
        if (csv->rows < SIO_BATCH_ROWS && next < csv->end) {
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
    sio_writer_reserve(&csv->layout.scratch, 3 * (size_t)(end - next)); /* A cell may be decoded in three passes. */
    if (SIO_UNLIKELY(!csv->scan.steps)) {
        SioSample sample = {next, end, .is_last = is_last};
        if (!csv->knows_layout && !sio_header_detect(&csv->layout, source, &sample))
            return sample.next;
        next = sample.next;
        csv->knows_layout = true;
        sio_csv_begin(csv);
    }
    sio_csv_plan(csv, next);
    const char *last_newline = memrchr(next, '\n', (size_t)(end - next));
    csv->whole_end = last_newline ? last_newline + 1 : next;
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
    sio_json_release(&csv->json);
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
    csv->layout.may_continue |= csv->knows_layout && sio_connection_traits(csv->source->connection)->is_one_table;
    csv->knows_layout = false;
    csv->layout.tried_size = 0;
}

static SIO_COLD void sio_csv_keep(void *reader, SioSnapshot *snapshot)
{
    SioCsv *csv = reader;
    SioDialect *dialect = &csv->layout.dialect;
    SIO_KEEP(snapshot, csv->knows_layout);
    if (sio_keeps_version(snapshot, 2))
        SIO_KEEP(snapshot, csv->layout.may_continue);
    SIO_KEEP(snapshot, dialect->delimiter);
    SIO_KEEP(snapshot, dialect->point);
    SIO_KEEP(snapshot, dialect->trims_strings);
    SIO_KEEP(snapshot, dialect->point_votes);
    if (!sio_keeps_version(snapshot, 3) && csv->knows_layout && csv->layout.goes_by_names)
        sio_header_recover(&csv->layout, csv->source);
    sio_layout_keep(&csv->layout, csv->source, snapshot, csv->knows_layout);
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
    sio_source_add_reader(source, SIO_FORMAT_CSV, SIO_HAS(CSV) ? &kind : &only_columns, csv);
    return csv;
}
