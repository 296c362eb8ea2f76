/* Dialect and header detection, by trial parsing of a sample of the text. The header is the line that names the most
 * fields before the rows begin, under any of the candidate delimiters. Failing that, the delimiter is the one by which
 * the most rows parse as the declared types. Later rows of the sample then settle ambiguous numbers and dates.
 *
 * If the sample cannot decide, detection asks for more text and runs again. After the start, only lines that fail to
 * parse or that look like the header are examined here. */
#include "runtime/format/csv/header.h"

#include "runtime/core/checksum.h"
#include "runtime/core/text.h"
#include "runtime/format/rejection.h"
#include "runtime/node/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SIO_FIRST_ROWS = 50,
    SIO_SAMPLE_SIZE = 32 * 1024,
    SIO_MOST_UNIT_ROWS = 4,
    SIO_ROWS_OF_A_TABLE = 3, /* Fewer may be title lines that parse by chance. */
};

#define SIO_BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
    SioLayout *layout;
    SioSource *source;
    char delimiters[sizeof ",;\t| "]; /* Those to try. The space is last. */
} SioSearch;

/* A line that may be the header. */
typedef struct {
    const char *start;
    char delimiter;
    size_t matches;
    bool is_complete;   /* It names every field that must have a column. */
    bool is_convincing; /* Or else two, and half of them. */
    bool follows_rows, is_settled;
} SioHeader;

static SioSearch sio_begin_search(SioLayout *layout, SioSource *source)
{
    SioSearch search = {layout, source, {sio_option_delimiter(&source->endpoint)}};
    if (!*search.delimiters)
        memcpy(search.delimiters, sio_endpoint_has_extension(&source->endpoint, "tsv tab ") ? "\t,;| " : ",;\t| ",
               sizeof search.delimiters);
    return search;
}

/* Lines and rows */

static const char *sio_split_at(SioLayout *layout, char delimiter, const char *start, const SioSample *sample)
{
    layout->scratch.size = 0;
    return sio_split_row(&layout->row, delimiter, start, sample->end, sample->is_last, &layout->scratch);
}

/* Moves on to a line that is not blank, and does not start with the text of comment=. */
static bool sio_sample_line(const SioSearch *search, SioSample *sample, SioSlice *line)
{
    do {
        const char *after =
            sample->next < sample->end ? sio_next_line(sample->next, sample->end, sample->is_last, line) : NULL;
        if (!after)
            return false;
        sample->row = sample->next;
        sample->next = after;
    } while (sio_text_trim(*line).length == 0 || sio_source_is_comment(search->source, sample->row));
    return true;
}

/* Such as `#DIV/0!`, `#N/A` or `#####,`, which a spreadsheet writes in place of a value. */
static bool sio_is_spreadsheet_error(const char *line)
{
    size_t hashes = strspn(line, "#"), size = hashes + strspn(line + hashes, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    bool is_filled = hashes > 2 && line[hashes] && strchr(",;\t", line[hashes]);
    return is_filled || strncmp(line, "#N/A", strlen("#N/A")) == 0 ||
           (size > hashes && (line[size] == '!' || line[size] == '?'));
}

static bool sio_may_be_comment(const SioSearch *search, const char *line)
{
    return !search->source->comment &&
           (line[0] == '#' ? !sio_is_spreadsheet_error(line) : line[0] == '/' && line[1] == '/');
}

/* The comment character may start a row's first value, as in `#12`, so a line that is much like a row is taken for
 * one. */
static bool sio_is_comment(const SioSearch *search, const char *line, SioRowLook look)
{
    const SioLayout *layout = search->layout;
    bool starts_with_text = true;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        starts_with_text &= field->column->place != 0 || field->column->kind >= SIO_COLUMN_STRING;
    bool is_remark = look == SIO_ROW_TEXT && layout->is_typed && line[1] == ' ';
    bool is_like_row = (look >= SIO_ROW_TEXT && !is_remark) || (look == SIO_ROW_BAD && starts_with_text);
    return sio_may_be_comment(search, line) && !is_like_row;
}

/* Moves on to a row that is not blank, nor a comment, and makes it the current row. */
static bool sio_sample_row(const SioSearch *search, SioSample *sample, SioRowLook *look)
{
    SioLayout *layout = search->layout;
    for (SioSlice line; sio_sample_line(search, sample, &line);) {
        const char *after = sio_split_at(layout, layout->dialect.delimiter, sample->row, sample);
        *look = after ? sio_layout_look(layout) : SIO_ROW_SHORT;
        if (sio_is_comment(search, sample->row, *look) || (after && layout->row.is_blank))
            continue;
        sample->next = after ? after : sample->row;
        return after != NULL;
    }
    return false;
}

static int64_t sio_line_number(const SioSearch *search, const SioSample *sample, const char *place)
{
    return search->source->line + sio_count_lines(sample->next, place);
}

static void sio_pass_to(const SioSearch *search, SioSample *sample, const char *next)
{
    search->source->line = sio_line_number(search, sample, next);
    sample->next = next;
}

static void sio_note(const SioSearch *search, int64_t line, const char *what)
{
    char text[SIO_QUOTE_SIZE];
    sio_log(search->source->endpoint.node, "%s:%lld: note: `%s` is taken for %s", search->source->input.path,
            (long long)line, sio_quote(text, search->layout->row.text), what);
}

static const char *sio_pass_byte_order_mark(const char *start)
{
    return start + (strncmp(start, SIO_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
}

/* Titles. Files that are joined repeat theirs, with other dates and numbers. */

static uint32_t sio_hash_title(SioSlice line)
{
    uint64_t hash = 0;
    for (const char *next = sio_pass_byte_order_mark(line.start); next < line.start + line.length; next++)
        hash = sio_is_digit(*next) ? hash : sio_checksum(hash, next, 1);
    return (uint32_t)hash;
}

static void sio_remember_title(const SioSearch *search, SioSample title, const char *end)
{
    SioLayout *layout = search->layout;
    title.end = end;
    for (SioSlice line; sio_sample_line(search, &title, &line);) {
        int64_t letters = 0;
        for (int64_t index = 0; index < line.length; index++)
            letters += sio_is_letter(line.start[index]);
        if (letters > 1 && !sio_may_be_comment(search, line.start))
            layout->title[layout->title_size++ % SIO_TITLE_LINES] = sio_hash_title(line);
    }
}

static bool sio_is_title(const SioLayout *layout, SioSlice line)
{
    uint32_t hash = layout->title_size > 0 ? sio_hash_title(line) : 0;
    for (size_t index = 0; index < layout->title_size && index < SIO_TITLE_LINES; index++)
        if (layout->title[index] == hash)
            return true;
    return false;
}

/* Headers that name the fields */

/* How many cells the next row has that is not a comment; 0 if there is none. */
static size_t sio_count_next_cells(SioLayout *layout, char delimiter, const char *next, const SioSample *sample)
{
    SioSlice line;
    for (int lines = 0; next && next < sample->end && *next == '#' && lines < SIO_FIRST_ROWS; lines++)
        next = sio_next_line(next, sample->end, sample->is_last, &line);
    return next && next < sample->end && sio_split_at(layout, delimiter, next, sample) ? layout->row.count : 0;
}

/* Splits the line into the current row, without a label such as `#Fields:`. A lone `#` or `#fields` is one too, unless
 * the rows have a cell for it. */
static const char *sio_split_names(SioLayout *layout, char delimiter, const char *start, const SioSample *sample)
{
    size_t label = *start == '#' ? strcspn(start + 1 + (start[1] == ' '), ":,;|\"\t\n ") + 1 + (start[1] == ' ') : 0;
    if (label > 0 && start[label] == ':' && (start[label + 1] == ' ' || start[label + 1] == '\t'))
        return sio_split_at(layout, delimiter, start + label + 2, sample);
    const char *after = sio_split_at(layout, delimiter, start, sample);
    if (!after || label == 0 || (delimiter != ' ' && delimiter != '\t') || layout->row.count < 2)
        return after;
    size_t count = layout->row.count, own = (size_t)layout->row.cells[0].length + 1;
    bool is_mark = own == 2 && delimiter == ' ';
    size_t below = sio_count_next_cells(layout, delimiter, after, sample);
    return sio_split_at(layout, delimiter, start + ((is_mark ? below != count : below + 1 == count) ? own : 0), sample);
}

/* Tries the line as a header, with the delimiter that matches the most names. Each field's `found` is left set by
 * it. */
static SioHeader sio_match_line(SioLayout *layout, const char *delimiters, const char *start, const SioSample *sample)
{
    SioHeader header = {.start = start, .is_complete = true};
    for (; *delimiters; delimiters++) {
        size_t matches = sio_split_names(layout, *delimiters, start, sample) ? sio_layout_find_names(layout) : 0;
        if (matches > header.matches) {
            header.matches = matches;
            header.delimiter = *delimiters;
        }
    }
    if (header.matches == 0)
        return (SioHeader){0};
    sio_split_names(layout, header.delimiter, start, sample);
    sio_layout_find_names(layout);
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        header.is_complete &= field->found != SIO_ABSENT || field->column->is_optional;
    header.is_convincing = header.is_complete || (header.matches > 1 && 2 * header.matches >= layout->count);
    return header;
}

static SioRowLook sio_look_at_line(SioLayout *layout, const char *delimiters, const char *start,
                                   const SioSample *sample)
{
    SioRowLook best = SIO_ROW_SHORT;
    char known = layout->dialect.delimiter;
    for (; *delimiters && best < SIO_ROW_DATA; delimiters++) {
        layout->dialect.delimiter = *delimiters;
        SioRowLook look = sio_split_at(layout, *delimiters, start, sample) ? sio_layout_look(layout) : SIO_ROW_SHORT;
        best = look > best && !layout->row.is_blank ? look : best;
    }
    layout->dialect.delimiter = known;
    return best;
}

/* What has come since the best header so far, or since the start. */
typedef struct {
    size_t good, bad;
} SioRowCounts;

static bool sio_is_better(const SioSearch *search, SioHeader own, SioHeader best, SioRowCounts rows)
{
    if (!best.start)
        return rows.good > 0 || (own.start && sio_may_be_comment(search, own.start)) ? own.is_convincing
                                                                                     : own.matches > 0;
    return own.matches > best.matches ||
           (own.matches == best.matches && rows.bad == 0 && !sio_may_be_comment(search, own.start));
}

/* The line that names the most fields before the rows begin. It moves the fields. */
static SioHeader sio_find_header(const SioSearch *search, const char *delimiters, SioSample sample)
{
    SioLayout *layout = search->layout;
    SioHeader best = {0};
    SioRowCounts rows = {0};
    for (SioSlice line; !best.is_settled && sio_sample_line(search, &sample, &line);) {
        SioRowLook look = sio_look_at_line(layout, best.start ? (char[]){best.delimiter, '\0'} : search->delimiters,
                                           sample.row, &sample);
        SioHeader own = look == SIO_ROW_DATA ? (SioHeader){0} : sio_match_line(layout, delimiters, sample.row, &sample);
        if (sio_is_better(search, own, best, rows) && !(look == SIO_ROW_TEXT && best.is_complete && !own.is_complete)) {
            own.follows_rows = best.start ? best.follows_rows : rows.good > 0;
            own.is_settled = own.matches == layout->count && !layout->is_typed;
            best = own;
            rows = (SioRowCounts){0};
            sio_layout_place_as_found(layout);
        } else if (!sio_is_comment(search, sample.row, look)) {
            rows.good += look == SIO_ROW_DATA || (look == SIO_ROW_TEXT && best.is_convincing);
            rows.bad += look == SIO_ROW_BAD || look == SIO_ROW_EMPTY;
            best.is_settled = best.start && (rows.good >= (best.is_convincing ? 1 : SIO_ROWS_OF_A_TABLE) ||
                                             (best.is_complete && rows.bad > 0));
        }
    }
    return best;
}

/* Any sentence is a row of cells between spaces, so that delimiter is a last resort. It leaves the fields in place. */
static SioHeader sio_seek_header(const SioSearch *search, SioSample sample)
{
    SioLayout *layout = search->layout;
    SioSearch others = *search;
    char *space = strchr(others.delimiters + 1, ' ');
    SioHeader best = {0};
    if (space)
        *space = '\0';
    sio_layout_save_places(layout);
    for (int pass = 0; pass <= (space != NULL) && !best.is_complete; pass++) {
        SioHeader header = sio_find_header(search, pass == 0 ? others.delimiters : " ", sample);
        best = header.matches > best.matches && !(pass > 0 && header.follows_rows) ? header : best;
        sio_layout_restore_places(layout);
    }
    return best;
}

/* Rows above the current header had their fields in declared order, which was a guess. False if it stops the node. */
static bool sio_check_guess(const SioSearch *search, int64_t line)
{
    SioLayout *layout = search->layout;
    bool agrees = true;
    sio_layout_find_names(layout);
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        agrees &= field->found == field->column->place || (field->found == SIO_ABSENT && field->column->is_optional);
    if (!agrees && !sio_source_is_live(search->source))
        sio_source_fail(
            search->source, line,
            "this header puts the fields in other columns than their declared order, yet lines above it read "
            "as rows; if those are a title, set header=true, and if not, name the columns by columns=");
    return !sio_source_has_failed(search->source);
}

/* Whether every cell of the rows before `values` is a word, and none is the same as the one below it there. */
static bool sio_may_be_units(SioLayout *layout, SioSample units, const char *values)
{
    char delimiter = layout->dialect.delimiter;
    SioWriter hashes = {0};
    sio_split_at(layout, delimiter, values, &units);
    for (const SioSlice *cell = layout->row.cells; cell < layout->row.cells + layout->row.count; cell++)
        sio_put_fixed(&hashes, sio_checksum(0, cell->start, (size_t)cell->length), sizeof(uint64_t));
    bool may_be = true;
    while (may_be && units.next < values &&
           (units.next = sio_split_at(layout, delimiter, units.row = units.next, &units))) {
        SioReader others = sio_reader_of(&hashes, 0);
        for (const SioSlice *cell = layout->row.cells;
             *units.row != '#' && cell < layout->row.cells + layout->row.count; cell++) {
            bool is_same =
                sio_get_fixed(&others, sizeof(uint64_t)) == sio_checksum(0, cell->start, (size_t)cell->length);
            may_be &= sio_text_trim(*cell).length == 0 || (sio_is_word(sio_text_trim(*cell)) && !is_same);
        }
    }
    sio_writer_release(&hashes);
    return may_be;
}

/* Rows of units stand between a header and its first row of values. Returns where that is, `start` if there are no
 * units, or NULL if only more text can tell. */
static const char *sio_find_end_of_units(const SioSearch *search, SioSample sample, const char *start)
{
    SioRowLook look;
    sample.next = start;
    for (int rows = 0; sio_sample_row(search, &sample, &look); rows++) {
        if (look == SIO_ROW_DATA || look == SIO_ROW_BAD)
            return rows > 0 && sio_may_be_units(search->layout,
                                                (SioSample){start, sample.end, .is_last = sample.is_last}, sample.row)
                       ? sample.row
                       : start;
        if (look != SIO_ROW_NAMES || rows == SIO_MOST_UNIT_ROWS ||
            (search->layout->goes_by_names && sio_layout_find_names(search->layout) == search->layout->count))
            return start;
    }
    return sample.is_last || !search->layout->is_typed || sample.end - start > SIO_SAMPLE_SIZE ? start : NULL;
}

static void sio_pass_units(const SioSearch *search, SioSample *sample, const char *end)
{
    SioLayout *layout = search->layout;
    SioSample units = {sample->next, end, .is_last = true};
    SioRowLook look;
    bool is_quiet = layout->has_noted_units;
    while (sio_sample_row(search, &units, &look) && !is_quiet) {
        sio_note(search, sio_line_number(search, sample, units.row), "a row of units, and passed over");
        layout->has_noted_units = true;
    }
    sio_pass_to(search, sample, end);
}

/* Reads ahead, since a later row may show what an earlier 1,234 or 01/02/2024 means. */
static void sio_learn_spelling(const SioSearch *search, SioSample sample)
{
    SioLayout *layout = search->layout;
    SioDialect *dialect = &layout->dialect;
    dialect->point_votes = 0;
    while (sample.next < sample.end) {
        bool is_comment = sio_source_is_comment(search->source, sample.next) || sio_may_be_comment(search, sample.next);
        if (!(sample.next = sio_split_at(layout, dialect->delimiter, sample.next, &sample)))
            break;
        if (!is_comment)
            sio_layout_learn(layout);
    }
    dialect->spelling->order.short_date = 0;
    if (!dialect->point && dialect->point_votes < 0)
        dialect->point = ',';
    else if (!dialect->point && (dialect->point_votes > 0 || dialect->delimiter == ','))
        dialect->point = '.';
}

/* Moves the sample past the header and its units. False if it needs more text. */
static bool sio_use_header(const SioSearch *search, SioSample *sample, SioHeader header)
{
    SioLayout *layout = search->layout;
    SioDialect *dialect = &layout->dialect, before = *dialect;
    const char *after = sio_split_names(layout, header.delimiter, header.start, sample);
    bool is_one_column = layout->row.count == 1 && search->delimiters[1] && layout->goes_by_names;
    dialect->delimiter = (char)(is_one_column ? '\n' : header.delimiter); /* A comma is then part of the value. */
    sio_layout_save_places(layout);
    if (layout->goes_by_names) {
        sio_layout_find_names(layout);
        sio_layout_place_as_found(layout);
    }
    const char *rows = header.is_complete ? sio_find_end_of_units(search, *sample, after) : after;
    if (!rows) {
        *dialect = before;
        sio_layout_restore_places(layout);
        return false;
    }
    sio_split_names(layout, header.delimiter, header.start, sample);
    uint64_t units = sio_checksum(0, after, (size_t)(rows - after));
    if (layout->has_rows && layout->units && sio_text_equal(layout->row.text, sio_writer_text(&layout->header)))
        rows = units == layout->units ? rows : after; /* The same header has the same units. */
    else
        layout->units = units;
    sio_layout_take_header(layout, search->source, sio_line_number(search, sample, header.start));
    layout->has_commented_header = *header.start == '#';
    sio_remember_title(search, *sample, layout->goes_by_names ? header.start : rows);
    sio_pass_to(search, sample, after);
    sio_pass_units(search, sample, rows);
    if (before.delimiter != dialect->delimiter) {
        dialect->point = dialect->given_point;
        dialect->has_presumed_point = false;
    }
    return true;
}

/* Tables whose header, if any, names no field */

/* Chooses the delimiter by which the most rows read, and says whether the rows have begun. */
static bool sio_choose_delimiter(const SioSearch *search, SioSample start)
{
    SioLayout *layout = search->layout;
    size_t most = 0;
    char best = *search->delimiters;
    for (const char *delimiter = search->delimiters; *delimiter; delimiter++) {
        layout->dialect.delimiter = *delimiter;
        SioRowCounts rows = {0};
        size_t data = 0;
        SioRowLook look;
        for (SioSample sample = start; rows.good < SIO_FIRST_ROWS && sio_sample_row(search, &sample, &look);) {
            rows.good += look >= SIO_ROW_TEXT;
            data += look == SIO_ROW_DATA;
            rows.bad += look == SIO_ROW_BAD && rows.bad < SIO_FIRST_ROWS && *delimiter != ' ';
        }
        size_t score = rows.good > 0 ? SIO_FIRST_ROWS * (1 + data) + rows.good : rows.bad;
        if (score > most) {
            most = score;
            best = *delimiter;
        }
        if (data == SIO_FIRST_ROWS)
            break;
    }
    layout->dialect.delimiter = best;
    return most >= SIO_FIRST_ROWS;
}

/* The last comment above the row that has as many cells, as in `#,name,temp`; or else the row itself. */
static const char *sio_prefer_commented_names(const SioSearch *search, SioSample sample, const char *row)
{
    SioLayout *layout = search->layout;
    char delimiter = layout->dialect.delimiter;
    size_t count = row && sio_split_at(layout, delimiter, row, &sample) ? layout->row.count : 0;
    const char *names = row;
    for (SioSlice line; count > 0 && sio_sample_line(search, &sample, &line) && sample.row < row;)
        if (sio_may_be_comment(search, sample.row) && sio_split_names(layout, delimiter, sample.row, &sample) &&
            layout->row.count == count)
            names = sample.row;
    return names;
}

/* The widest row of names before the first good row; or with header=true, at least the first row that is wide enough.
 */
static SioHeader sio_find_other_names(const SioSearch *search, SioSample sample)
{
    SioLayout *layout = search->layout;
    const SioSample start = sample;
    const char *first = NULL, *first_wide = NULL, *names = NULL;
    size_t widest = 0;
    SioRowLook look = SIO_ROW_SHORT;
    while (look < SIO_ROW_TEXT && sio_sample_row(search, &sample, &look)) {
        first = first ? first : sample.row;
        first_wide = first_wide || look == SIO_ROW_SHORT ? first_wide : sample.row;
        bool has_own_names = look == SIO_ROW_TEXT && !layout->is_typed &&
                             (layout->goes_by_names || sio_layout_find_names(layout) == layout->count);
        if ((look == SIO_ROW_NAMES || has_own_names) && layout->row.count > widest) {
            names = sample.row;
            widest = layout->row.count;
        }
    }
    if (!names && layout->has_header > 0)
        names = sio_prefer_commented_names(
            search, start, first_wide && (first_wide < sample.row || look != SIO_ROW_DATA) ? first_wide : first);
    return (SioHeader){names, layout->dialect.delimiter, .is_complete = !layout->goes_by_names};
}

/* A device may greet with a banner, or be met part way through a row. On a live source that is a bad row, and no
 * header. Moves the sample past each such row. */
static void sio_reject_noise(const SioSearch *search, SioSample *sample)
{
    SioLayout *layout = search->layout;
    SioSlice line;
    for (SioSample first = *sample; sio_sample_line(search, &first, &line); sio_pass_to(search, sample, first.next)) {
        for (const char *delimiter = search->delimiters; *delimiter; delimiter++) {
            layout->dialect.delimiter = *delimiter;
            if (!sio_split_at(layout, *delimiter, first.row, &first))
                return;
            SioRowLook look = sio_layout_look(layout);
            if (look >= SIO_ROW_TEXT ||
                (look == SIO_ROW_NAMES && *delimiter != ' ' && layout->count > 1 && layout->row.count == layout->count))
                return;
        }
        if (!sio_may_be_comment(search, first.row))
            sio_source_reject(search->source, sio_line_number(search, sample, first.row), line,
                              "this is neither a header nor a row");
    }
}

/* A title is held until the table shows itself, but a live source must soon say what it cannot read. */
static bool sio_may_wait(const SioSearch *search, const SioSample *sample)
{
    size_t size = (size_t)(sample->end - sample->next);
    search->layout->tried_size = size;
    if (sio_source_is_live(search->source) &&
        (size > SIO_SAMPLE_SIZE || sio_count_lines(sample->next, sample->end) >= SIO_FIRST_ROWS))
        return false;
    return !sample->is_last && size <= search->source->longest_row;
}

static bool sio_detect_without_names(const SioSearch *search, SioSample *sample)
{
    SioLayout *layout = search->layout;
    sio_layout_place_in_order(layout);
    if (sio_source_is_live(search->source) && layout->has_header < 0 && layout->goes_by_names)
        sio_reject_noise(search, sample);
    bool has_rows = sio_choose_delimiter(search, *sample);
    bool needs_header = layout->goes_by_names && (!layout->is_typed || layout->has_header > 0);
    if ((!has_rows || (needs_header && !sio_source_is_live(search->source))) && sio_may_wait(search, sample))
        return false;
    SioHeader header = layout->has_header ? sio_find_other_names(search, *sample) : (SioHeader){0};
    return !header.start || sio_use_header(search, sample, header);
}

/* `Serial,1234` reads as a name and a number. A line with a time where the fields have one is surely a row. */
static bool sio_may_be_title(const SioSearch *search, const SioSample *sample, const char *header)
{
    const SioLayout *layout = search->layout;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        if (field->column->kind == SIO_COLUMN_TIME && !field->column->is_optional)
            return false;
    return !sio_source_is_live(search->source) && sio_count_lines(sample->next, header) < SIO_FIRST_ROWS;
}

static bool sio_detect_table(const SioSearch *search, SioSample *sample)
{
    SioLayout *layout = search->layout;
    SioSource *source = search->source;
    bool continues = layout->may_continue && layout->goes_by_names;
    if (!continues)
        sio_layout_place_in_order(layout);
    SioHeader header = layout->goes_by_names ? sio_seek_header(search, *sample) : (SioHeader){0};
    if (header.follows_rows && !continues && layout->has_header < 0) {
        if (sio_may_be_title(search, sample, header.start)) {
            sio_source_fail(source, sio_line_number(search, sample, header.start),
                            "the lines above this header read as rows; if they are a title, set header=true, and if "
                            "not, set header=false");
            return false;
        }
        sio_split_names(layout, header.delimiter, header.start, sample);
        if (!sio_check_guess(search, sio_line_number(search, sample, header.start)))
            return false;
    }
    SioSample first = *sample;
    SioSlice line;
    if (!header.start || (header.follows_rows && (continues || layout->has_header < 0)))
        return continues ? sio_sample_line(search, &first, &line) : sio_detect_without_names(search, sample);
    bool is_sure = header.is_settled || (header.is_complete && header.delimiter != ' ') || sio_source_is_live(source);
    return (is_sure || !sio_may_wait(search, sample)) && sio_use_header(search, sample, header);
}

SIO_API bool sio_header_detect(SioLayout *layout, SioSource *source, SioSample *sample)
{
    /* A long title is searched again only when it has doubled. */
    size_t size = (size_t)(sample->end - sample->next);
    if (size > SIO_SAMPLE_SIZE && size < 2 * layout->tried_size && size <= source->longest_row && !sample->is_last)
        return false;
    SioSearch search = sio_begin_search(layout, source);
    layout->title_size = layout->may_continue ? layout->title_size : 0;
    layout->has_rows &= layout->may_continue;
    if (!sio_detect_table(&search, sample) || sio_source_has_failed(source))
        return false;
    layout->tried_size = 0;
    sio_learn_spelling(&search, *sample);
    return true;
}

/* Lines among the rows */

SIO_API bool sio_header_may_be_no_row(const SioLayout *layout)
{
    const SioRow *row = &layout->row;
    if (!layout->is_typed)
        return layout->header.size > 0 && row->count > 1 && sio_layout_sum_cells(layout) == layout->names;
    for (const SioField *field = layout->fields; field < layout->fields + layout->count; field++)
        if (field->column->kind < SIO_COLUMN_STRING && field->column->place < row->count)
            return false;
    return strncmp(row->text.start, "# ", 2) == 0 || sio_is_title(layout, row->text);
}

/* How many cells of the current row stand in the header's text. */
static size_t sio_count_old_names(const SioLayout *layout)
{
    size_t count = 0;
    for (size_t place = 0; place < layout->row.count; place++) {
        SioSlice cell = sio_text_trim(layout->row.cells[place]);
        count += cell.length > 1 && memmem(layout->header.start, layout->header.size, cell.start, (size_t)cell.length);
    }
    return count;
}

/* A bad row must not pass for a header, so one name is not enough, nor are a sentence or a comment. */
static SioHeader sio_match_later_line(SioSearch search, const SioSample *sample, SioSlice line)
{
    SioLayout *layout = search.layout;
    SioSlice old = sio_writer_text(&layout->header);
    bool is_first = old.length == 0 && !layout->has_rows;
    char *space = strchr(search.delimiters + 1, ' ');
    if (space && layout->dialect.delimiter != ' ' && !is_first)
        *space = '\0';
    bool is_glued = old.length > 0 && line.length > old.length &&
                    memcmp(line.start + line.length - old.length, old.start, (size_t)old.length) == 0 &&
                    line.start[line.length - old.length - 1] != layout->dialect.delimiter;
    if (is_glued || (sio_may_be_comment(&search, line.start) && old.length > 0 && !layout->has_commented_header))
        return (SioHeader){0};
    SioHeader header = sio_match_line(layout, search.delimiters, line.start, sample);
    bool is_sure =
        header.is_convincing &&
        (header.matches > 1 || is_first ||
         (old.length > 0 && (sio_layout_sum_cells(layout) == layout->names || sio_count_old_names(layout) > 1)));
    return is_sure ? header : (SioHeader){0};
}

static SioLineVerdict sio_start_next_table(const SioSearch *search, SioSample *sample, SioHeader header)
{
    SioLayout *layout = search->layout;
    int64_t line = search->source->line;
    char delimiter = layout->dialect.delimiter;
    bool is_guessed = layout->header.size == 0 && layout->has_rows;
    bool is_same = sio_text_equal(layout->row.text, sio_writer_text(&layout->header));
    if (is_guessed && !sio_check_guess(search, line))
        return SIO_LINE_IS_PASSED;
    if (!sio_use_header(search, sample, header))
        return SIO_LINE_NEEDS_MORE;
    sio_split_names(layout, header.delimiter, header.start, sample);
    if (layout->has_rows && (!is_same || !layout->is_typed) && !layout->has_noted_repeat) {
        sio_note(search, line, is_same ? "the header again, and passed over" : "the header of the rows below it");
        layout->has_noted_repeat = true;
    }
    if (delimiter != layout->dialect.delimiter || !layout->has_rows)
        sio_learn_spelling(search, *sample);
    return SIO_LINE_STARTS_TABLE;
}

/* Where names do not place the fields, they can only come again as they were. */
static SioHeader sio_match_own_header(const SioSearch *search, const SioSample *sample, SioSlice line)
{
    SioLayout *layout = search->layout;
    char delimiter = layout->dialect.delimiter;
    if (layout->header.size == 0 || !sio_split_at(layout, delimiter, line.start, sample) ||
        sio_layout_sum_cells(layout) != layout->names)
        return (SioHeader){0};
    if (sio_text_equal(layout->row.text, sio_writer_text(&layout->header)))
        return (SioHeader){line.start, delimiter, .is_complete = true};
    if (!sio_source_is_live(search->source))
        sio_source_fail(search->source, search->source->line,
                        "the header comes again in another order; give the fields its names, and leave out columns=");
    return (SioHeader){0};
}

SIO_API SioLineVerdict sio_header_judge_line(SioLayout *layout, SioSource *source, SioSample *sample)
{
    SioSearch search = sio_begin_search(layout, source);
    SioSlice line;
    const char *after = sio_next_line(sio_pass_byte_order_mark(sample->next), sample->end, true, &line);
    SioHeader header = layout->goes_by_names ? sio_match_later_line(search, sample, line)
                                             : sio_match_own_header(&search, sample, line);
    if (header.start)
        return sio_start_next_table(&search, sample, header);
    SioRowLook look = sio_look_at_line(layout, (char[]){layout->dialect.delimiter, '\0'}, line.start, sample);
    bool is_comment = sio_is_comment(&search, line.start, look) || sio_source_is_comment(source, line.start);
    if (!is_comment && !sio_source_has_failed(source) && (look == SIO_ROW_DATA || !sio_is_title(layout, line)))
        return SIO_LINE_IS_ROW;
    if (is_comment && look != SIO_ROW_SHORT && layout->row.count > 1 && layout->row.count <= layout->width &&
        !layout->has_noted_comment) {
        sio_note(&search, source->line, "a comment, as are others like it; if they are rows, set comment= to nothing");
        layout->has_noted_comment = true;
    }
    sio_pass_to(&search, sample, after);
    return SIO_LINE_IS_PASSED;
}

SIO_API void sio_header_recover(SioLayout *layout, SioSource *source)
{
    struct stat status;
    const char *path = source->endpoint.path;
    int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    SioWriter text = {0};
    char *start =
        memset(sio_writer_reserve(&text, SIO_SAMPLE_SIZE + SIO_TEXT_PADDING), 0, SIO_SAMPLE_SIZE + SIO_TEXT_PADDING);
    ssize_t size = read(descriptor, start, SIO_SAMPLE_SIZE);
    close(descriptor);
    SioSample sample = {sio_pass_byte_order_mark(start), .end = start + (size > 0 ? size : 0)};
    sio_writer_reserve(&layout->scratch, 3 * (size_t)SIO_SAMPLE_SIZE);
    SioSearch search = {layout, source, {layout->dialect.delimiter}};
    SioHeader header = sio_seek_header(&search, sample);
    if (header.start && !header.follows_rows && sio_split_at(layout, header.delimiter, header.start, &sample))
        sio_write_text(&layout->header, layout->row.text);
    sio_writer_release(&text);
}
