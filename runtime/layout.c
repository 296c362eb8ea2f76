#include "runtime/layout.h"

#include "runtime/report.h"
#include "runtime/text.h"

#include <stdio.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_FIRST_ROWS = 50, SIO_SAMPLE_SIZE = 32 * 1024 };

/* The text that detection looks at, and a place in it. */
typedef struct {
    const char *row, *next, *end;
    bool is_last;
    int rows;
} SioSample;

/* A row that may be the header. */
typedef struct {
    SioSample sample;
    char delimiter;
    size_t matches;
} SioHeader;

/* Moves on to a row that is not blank. */
static SIO_COLD bool sio_sample_next(SioLayout *layout, SioSample *sample)
{
    do {
        layout->scratch.size = 0;
        const char *after = sample->next < sample->end
                                ? sio_split_row(&layout->row, layout->dialect.delimiter, sample->next, sample->end,
                                                sample->is_last, &layout->scratch)
                                : NULL;
        if (!after)
            return false;
        sample->row = sample->next;
        sample->next = after;
    } while (layout->row.is_blank);
    sample->rows++;
    return true;
}

static SioSlice sio_cell_of(const SioLayout *layout, const SioField *field)
{
    return field->place < layout->row.count ? layout->row.cells[field->place] : sio_text_of("");
}

SIO_API SIO_NOINLINE const char *sio_layout_read_row(SioLayout *layout, size_t index, const SioField **field)
{
    *field = NULL;
    const char *problem = layout->row.problem;
    for (size_t next = 0; next < layout->count && !problem; next++) {
        const SioField *own = *field = &layout->fields[next];
        if (own->place >= layout->row.count && !own->column->is_optional)
            return own->place == SIO_ABSENT ? "the header has no such column" : "the row has too few cells";
        problem = sio_read_cell(&layout->dialect, own->column, index, sio_cell_of(layout, own), &layout->scratch);
    }
    return problem;
}

/* Whether a field's cell reads, or would once an option settled it. It learns nothing about the unit of times. */
static SIO_COLD bool sio_try_field(SioLayout *layout, const SioField *field)
{
    SioSpelling *spelling = layout->dialect.spelling, before = *spelling;
    bool reads = field->place < layout->row.count ? !sio_read_cell(&layout->dialect, field->column, 0,
                                                                   sio_cell_of(layout, field), &layout->scratch) ||
                                                        spelling->needs_option
                                                  : field->column->is_optional;
    before.day_order = spelling->day_order;
    *spelling = before;
    return reads;
}

static bool sio_is_typed(const SioField *field)
{
    return field->column->kind < SIO_COLUMN_STRING;
}

static bool sio_is_positional(const SioField *field)
{
    return field->column->name[strspn(field->column->name, "0123456789.")] == '\0';
}

/* Data has cells that are not just any text, and that all read. A header has none that does. */
typedef enum { SIO_ROW_BAD, SIO_ROW_NAMES, SIO_ROW_TEXT, SIO_ROW_DATA } SioRowLook;

static SIO_COLD SioRowLook sio_look_at_row(SioLayout *layout)
{
    size_t failed = 0, typed = 0, values = 0, numbers = 0;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
        if (field->place >= layout->row.count && !field->column->is_optional)
            return SIO_ROW_BAD;
        bool reads = sio_try_field(layout, field);
        SioSlice cell = sio_text_trim(sio_cell_of(layout, field));
        failed += !reads;
        typed += sio_is_typed(field);
        values += reads && sio_is_typed(field) && cell.length > 0;
        numbers += sio_is_typed(field) && cell.length > 0 && (sio_is_digit(*cell.start) || *cell.start == '-');
    }
    if (failed == 0)
        return typed > 0 ? SIO_ROW_DATA : SIO_ROW_TEXT;
    return values + numbers == 0 ? SIO_ROW_NAMES : SIO_ROW_BAD;
}

/* Whether they are the same but for letter case, spaces, `_` and `-`. */
static bool sio_names_alike(SioSlice cell, const char *name)
{
    for (int64_t index = 0;; index++, name++) {
        while (index < cell.length && strchr(" \t_-#", cell.start[index]))
            index++;
        name += strspn(name, " \t_-#");
        if (index == cell.length || !*name)
            return index == cell.length && !*name;
        if (sio_to_lower(cell.start[index]) != sio_to_lower(*name))
            return false;
    }
}

static bool sio_is_taken(const SioLayout *layout, size_t place)
{
    for (size_t index = 0; index < layout->count; index++)
        if (layout->fields[index].place == place)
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

/* Places the fields by the names in the row, exact ones first, and returns how many it found. */
static SIO_COLD size_t sio_place_by_name(SioLayout *layout)
{
    size_t matches = 0;
    for (size_t index = 0; index < layout->count; index++)
        layout->fields[index].place = SIO_ABSENT;
    for (int pass = 0; pass < 2; pass++) {
        for (SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
            for (size_t place = 0; place < layout->row.count && field->place == SIO_ABSENT && !sio_is_positional(field);
                 place++) {
                if (sio_cell_names(layout->row.cells[place], field->column->name, pass == 0) &&
                    !sio_is_taken(layout, place)) {
                    field->place = place;
                    matches++;
                }
            }
        }
    }
    for (size_t index = 0; index < layout->count; index++)
        if (sio_is_positional(&layout->fields[index]) && index < layout->row.count && !sio_is_taken(layout, index))
            layout->fields[index].place = index;
    return matches;
}

/* Checks that the row, by whose names the fields were placed, has each of them once. If not, a live source goes on,
 * and rejects the rows under that header. */
static SIO_COLD void sio_check_names(SioLayout *layout, SioSource *source, int64_t line, const char *what)
{
    char problem[SIO_PROBLEM_SIZE], text[SIO_QUOTE_SIZE];
    sio_quote(text, layout->row.text);
    for (SioField *field = layout->fields; field < layout->fields + layout->count; field++) {
        const char *name = field->column->name;
        bool is_absent = field->place == SIO_ABSENT, is_repeated = false;
        for (size_t place = 0; place < layout->row.count && !is_absent && !sio_is_positional(field); place++)
            is_repeated |=
                place != field->place && sio_text_equal(layout->row.cells[place], sio_cell_of(layout, field));
        snprintf(problem, sizeof problem, "%s `%s` has %s column `%s`", what, text, is_absent ? "no" : "more than one",
                 name);
        if (is_absent && field->column->is_optional) {
            sio_log("%s:%lld: warning: %s, so that field is always Nothing", source->input.path, (long long)line,
                    problem);
        } else if (is_absent || is_repeated) {
            size_t used = strlen(problem);
            snprintf(problem + used, sizeof problem - used, "; name the columns in order by columns=a,b,_%s",
                     layout->columns ? "" : ", or set header=false if this row is data");
            field->place = SIO_ABSENT;
            if (sio_source_is_live(source) && !layout->columns)
                sio_source_reject(source, line, layout->row.text, problem);
            else
                sio_source_fail(source, line, problem);
            return;
        }
    }
}

/* Places the fields as if there were no header: by `columns=`, or in their declared order. */
static SIO_COLD void sio_place_in_order(SioLayout *layout)
{
    for (size_t index = 0; index < layout->count; index++)
        layout->fields[index].place = index;
    if (!layout->columns)
        return;
    size_t size = strlen(layout->columns);
    layout->scratch.size = 0;
    sio_writer_reserve(&layout->scratch, size);
    sio_split_row(&layout->row, ',', layout->columns, layout->columns + size, true, &layout->scratch);
    sio_place_by_name(layout);
    for (size_t place = 0, index = 0; place < layout->row.count && index < layout->count; place++)
        if (sio_is_positional(&layout->fields[index]) && sio_text_among(layout->row.cells[place], "_ ") < 0)
            layout->fields[index++].place = place;
}

SIO_API SIO_COLD void sio_layout_configure(SioLayout *layout, SioSource *source)
{
    const SioEndpoint *endpoint = &source->endpoint;
    SioDialect *dialect = &layout->dialect;
    dialect->delimiter = sio_option_delimiter(endpoint);
    dialect->point = sio_option_decimal(endpoint);
    dialect->thousands = sio_option(endpoint, "thousands");
    int mark = dialect->thousands ? sio_text_among(sio_text_of(dialect->thousands), ", . ") : -1;
    if (mark >= 0 && dialect->point == *dialect->thousands)
        sio_option_refuse(endpoint, "thousands", "it is the same as decimal=");
    if (mark >= 0)
        dialect->point = ".,"[mark];
    layout->has_header = sio_option_switch(endpoint, "header");
    if (layout->has_header < 0 && SIO_IF_HELD(offer, endpoint->connector) && endpoint->connector->has_messages)
        layout->has_header = 0;
    layout->columns = sio_option(endpoint, "columns");
    sio_place_in_order(layout);
    if (layout->columns)
        sio_check_names(layout, source, 1, "the option columns=");
}

/* The row that names the most fields. One that names only some, and reads as data, is data. */
static SIO_COLD SioHeader sio_find_header(SioLayout *layout, SioSample start, const char *delimiters)
{
    SioHeader best = {0};
    for (; *delimiters; delimiters++) {
        layout->dialect.delimiter = *delimiters;
        for (SioSample sample = start; sample.rows < SIO_FIRST_ROWS && sio_sample_next(layout, &sample);) {
            size_t matches = sio_place_by_name(layout);
            for (size_t index = 0; index < layout->count; index++)
                layout->fields[index].place = index;
            SioRowLook look = matches < layout->count ? sio_look_at_row(layout) : SIO_ROW_NAMES;
            if (look == SIO_ROW_DATA && (layout->has_header < 0 || sample.rows > 1))
                break;
            if (matches > best.matches)
                best = (SioHeader){sample, *delimiters, matches};
        }
    }
    return best;
}

/* Chooses the delimiter by which the most rows read, and returns how many those are. */
static SIO_COLD int sio_choose_delimiter(SioLayout *layout, SioSample start, const char *delimiters)
{
    int most = -1;
    char best = *delimiters;
    for (; *delimiters; delimiters++) {
        layout->dialect.delimiter = *delimiters;
        int count = 0;
        for (SioSample sample = start; sample.rows < SIO_FIRST_ROWS && sio_sample_next(layout, &sample);)
            count += sio_look_at_row(layout) >= SIO_ROW_TEXT;
        if (count > most) {
            most = count;
            best = *delimiters;
        }
    }
    layout->dialect.delimiter = best;
    return most;
}

/* Takes the header at the sample's row. */
static SIO_COLD void sio_use_header(SioLayout *layout, SioSource *source, SioSample *sample, const char *start)
{
    sample->next = sample->row;
    sio_sample_next(layout, sample);
    layout->header.size = 0;
    sio_write_text(&layout->header, layout->row.text);
    sio_place_by_name(layout);
    sio_check_names(layout, source, source->line + sio_count_lines(start, sample->row), "the header");
    for (size_t place = 0; place < layout->row.count; place++)
        layout->dialect.trims_strings |=
            sio_text_trim(layout->row.cells[place]).length < layout->row.cells[place].length && place > 0;
}

/* With no row that names a field, the first may still be a header with other names. Moves the sample past it. */
static SIO_COLD void sio_judge_first_row(SioLayout *layout, SioSource *source, SioSample *sample)
{
    SioSample first = *sample;
    if (layout->has_header == 0 || !sio_sample_next(layout, &first))
        return;
    bool needs_names = false;
    for (size_t index = 0; index < layout->count; index++)
        needs_names |= !layout->columns && !sio_is_positional(&layout->fields[index]);
    SioRowLook look = sio_look_at_row(layout);
    bool names_own = layout->columns ? sio_place_by_name(layout) == layout->count : false;
    sio_place_in_order(layout);
    if (layout->has_header < 0 && look != SIO_ROW_NAMES && !names_own && !(needs_names && look == SIO_ROW_TEXT))
        return;
    if (needs_names)
        sio_use_header(layout, source, &first, sample->next);
    *sample = first;
}

/* Reads ahead, since a later row may show what an earlier 1,234 or 01/02/2024 means. */
static SIO_COLD void sio_learn_spelling(SioLayout *layout, SioSample sample)
{
    SioDialect *dialect = &layout->dialect;
    dialect->point_votes = dialect->spelling->day_order = 0;
    while (sio_sample_next(layout, &sample))
        for (size_t index = 0; index < layout->count; index++)
            sio_try_field(layout, &layout->fields[index]);
    if (!dialect->point && dialect->point_votes < 0)
        dialect->point = ',';
    else if (!dialect->point && (dialect->point_votes > 0 || dialect->delimiter == ','))
        dialect->point = '.';
}

/* A device may greet with a banner, or be met part way through a row. On a live source that is a bad row, and no
 * header. Moves the sample past each such row. */
static SIO_COLD void sio_reject_noise(SioLayout *layout, SioSource *source, SioSample *sample, const char *delimiters)
{
    for (SioSample first = *sample;; *sample = first) {
        for (const char *delimiter = delimiters; *delimiter; delimiter++) {
            layout->dialect.delimiter = *delimiter;
            first = *sample;
            if (!sio_sample_next(layout, &first))
                return;
            SioRowLook look = sio_look_at_row(layout);
            if (look >= SIO_ROW_TEXT ||
                (look == SIO_ROW_NAMES && *delimiter != ' ' && layout->count > 1 && layout->row.count == layout->count))
                return;
        }
        source->line += sio_count_lines(sample->next, first.row);
        sio_source_reject(source, source->line, layout->row.text, "this is neither a header nor a row");
        source->line += sio_count_lines(first.row, first.next);
    }
}

/* Moves the sample past any header. False if it needs more text. */
static SIO_COLD bool sio_detect_without_names(SioLayout *layout, SioSource *source, SioSample *sample,
                                              const char *delimiters)
{
    layout->header.size = 0;
    sio_place_in_order(layout);
    if (sio_source_is_live(source) && layout->has_header < 0 && !layout->columns && !sio_is_positional(layout->fields))
        sio_reject_noise(layout, source, sample, delimiters);
    const char *start = sample->next;
    bool may_wait = !sample->is_last && sio_count_lines(start, sample->end) < SIO_FIRST_ROWS &&
                    sample->end - start < SIO_SAMPLE_SIZE;
    if (sio_choose_delimiter(layout, *sample, delimiters) == 0 && may_wait)
        return false;
    sio_judge_first_row(layout, source, sample);
    source->line += sio_count_lines(start, sample->next);
    return true;
}

/* Looks for a header, and leaves the layout as it was. */
static SIO_COLD SioHeader sio_seek_header(SioLayout *layout, SioSample sample, const char *delimiters)
{
    char delimiter = layout->dialect.delimiter;
    for (size_t index = 0; index < layout->count; index++)
        layout->fields[index].former_place = layout->fields[index].place;
    SioHeader header = sio_find_header(layout, sample, delimiters);
    layout->dialect.delimiter = delimiter;
    for (size_t index = 0; index < layout->count; index++)
        layout->fields[index].place = layout->fields[index].former_place;
    return header;
}

SIO_API SIO_COLD bool sio_layout_detect(SioLayout *layout, SioSource *source, const char **next, const char *end,
                                        bool is_last)
{
    char given[] = {sio_option_delimiter(&source->endpoint), '\0'};
    const char *delimiters = *given                                                      ? given
                             : sio_endpoint_has_extension(&source->endpoint, "tsv tab ") ? "\t,;| "
                                                                                         : ",;\t| ";
    SioSample sample = {.next = *next, .end = end, .is_last = is_last};
    bool goes_by_names = layout->has_header && !layout->columns, is_known = true;
    SioHeader header = goes_by_names ? sio_seek_header(layout, sample, delimiters) : (SioHeader){0};
    if (header.matches > 0) {
        layout->dialect.delimiter = header.delimiter;
        sample = header.sample;
        sio_use_header(layout, source, &sample, *next);
        if (layout->row.count == 1 && !*given)
            layout->dialect.delimiter = '\n'; /* With one column, a comma is part of the value. */
        source->line += sio_count_lines(*next, sample.next);
    } else if (layout->may_continue && goes_by_names && !sio_is_positional(layout->fields)) {
        return sio_sample_next(layout, &sample);
    } else {
        is_known = sio_detect_without_names(layout, source, &sample, delimiters);
    }
    if (is_known)
        sio_learn_spelling(layout, sample);
    *next = sample.next;
    return is_known && !sio_source_has_failed(source);
}

/* Checkpoints */

/* Before version 3 the header was not saved, but a file still has it. */
static SIO_COLD void sio_recover_header(SioLayout *layout, const SioSource *source)
{
    struct stat status;
    const char *path = source->endpoint.path;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    SioWriter text = {0};
    ssize_t size = read(descriptor, sio_writer_reserve(&text, 2 * (size_t)SIO_SAMPLE_SIZE), SIO_SAMPLE_SIZE);
    close(descriptor);
    SioSample sample = {.next = text.start, .end = text.start + (size > 0 ? size : 0)};
    sample.next += size >= 3 && memcmp(text.start, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    sio_writer_reserve(&layout->scratch, 3 * (size_t)SIO_SAMPLE_SIZE);
    SioHeader header = sio_seek_header(layout, sample, (char[]){layout->dialect.delimiter, '\0'});
    header.sample.next = header.sample.row;
    if (header.matches > 0 && sio_sample_next(layout, &header.sample))
        sio_write_text(&layout->header, layout->row.text);
    sio_writer_release(&text);
}

static SIO_COLD void sio_place_again(SioLayout *layout, SioSource *source)
{
    const SioWriter *header = &layout->header;
    sio_place_in_order(layout);
    if (header->size == 0 || layout->columns)
        return;
    layout->scratch.size = 0;
    sio_writer_reserve(&layout->scratch, 3 * header->size);
    sio_split_row(&layout->row, layout->dialect.delimiter, header->start, header->start + header->size, true,
                  &layout->scratch);
    sio_place_by_name(layout);
    sio_check_names(layout, source, 1, "the header");
}

static SIO_COLD int64_t sio_hash_fields(const SioLayout *layout)
{
    uint64_t hash = layout->columns ? sio_checksum(0, layout->columns, strlen(layout->columns)) : 0;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        hash = sio_checksum(hash, field->column->name, strlen(field->column->name));
    return (int64_t)hash;
}

/* The places are the last of the source's section, so there may be any number of them. */
SIO_API SIO_COLD void sio_layout_keep(SioLayout *layout, SioSource *source, SioStore *store, bool is_known)
{
    bool has_same_fields = true;
    if (sio_keeps_version(store, 3)) {
        sio_keep_bytes(store, &layout->header);
        has_same_fields = sio_keep(store, sio_hash_fields(layout)) == sio_hash_fields(layout);
    } else if (is_known && layout->has_header && !layout->columns) {
        sio_recover_header(layout, source);
        has_same_fields = layout->header.size == 0;
    }
    size_t count = 0;
    for (; store->is_restoring ? store->reader.next < store->reader.end : count < layout->count; count++) {
        size_t place = (size_t)sio_keep(store, count < layout->count ? (ptrdiff_t)layout->fields[count].place : 0);
        if (place + 1 > source->longest_row)
            sio_get_fail(&store->reader);
        if (count < layout->count)
            layout->fields[count].place = place;
    }
    if (has_same_fields && count == layout->count)
        return;
    if (is_known || layout->may_continue)
        sio_place_again(layout, source);
    else
        sio_place_in_order(layout);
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
