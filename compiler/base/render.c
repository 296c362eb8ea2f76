#include "compiler/base/render.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/base/utf8.h"
#include "runtime/core/text.h"
#include "runtime/io/secret.h"

enum {
    SHOWN_LIMIT = 20,      /* Of errors, and again of warnings. */
    EXCERPT_COLUMNS = 120, /* A longer line is cut around its caret... */
    LEADING_COLUMNS = 40,  /* ...with this much kept before it. */
    TAB_STOP = 8,
    REPLACEMENT = 0xfffd,
};

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define BLUE "\033[1;34m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

typedef struct {
    FILE *out;
    bool colour;
    Arena *arena;
} Screen;

/* One character as a terminal shows it. */
typedef struct {
    uint32_t code;
    size_t size, width;
} Glyph;

typedef struct {
    uint32_t first, last;
} Range;

static const Range wide[] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},
                             {0xf900, 0xfaff}, {0xfe30, 0xfe6f},   {0xff00, 0xff60},
                             {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
static const Range combining[] = {{0x300, 0x36f}, {0x200b, 0x200d}, {0x20d0, 0x20ff}, {0xfe00, 0xfe0f}};
/* These would command the terminal, or turn the direction of the line. */
static const Range controls[] = {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

static bool in_ranges(uint32_t code, const Range *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return false;
}

static Glyph glyph_at(const char *text, size_t column)
{
    Character character = utf8_decode(text);
    Glyph glyph = character.size ? (Glyph){character.code, character.size, 1} : (Glyph){REPLACEMENT, 1, 1};
    if (glyph.code == '\t')
        glyph.width = TAB_STOP - column % TAB_STOP;
    else if (in_ranges(glyph.code, controls, COUNT_OF(controls)))
        glyph.code = REPLACEMENT;
    else if (in_ranges(glyph.code, wide, COUNT_OF(wide)))
        glyph.width = 2;
    else if (in_ranges(glyph.code, combining, COUNT_OF(combining)))
        glyph.width = 0;
    return glyph;
}

static void put_glyph(const Screen *screen, const char *text, Glyph glyph)
{
    if (glyph.code == '\t')
        fprintf(screen->out, "%*s", (int)glyph.width, "");
    else if (glyph.code == REPLACEMENT)
        fputs("\xef\xbf\xbd", screen->out);
    else
        fwrite(text, 1, glyph.size, screen->out);
}

static void set_style(const Screen *screen, const char *style)
{
    if (screen->colour)
        fputs(style, screen->out);
}

/* Messages quote users' text, so they are made harmless too, and lose any password. A further line of one is
 * indented. */
static void put_text(const Screen *screen, const char *message)
{
    char *text = arena_string(screen->arena, message, strlen(message));
    sio_hide_secrets(text);
    for (Glyph glyph; *text; text += glyph.size) {
        glyph = glyph_at(text, TAB_STOP - 1);
        if (*text == '\n')
            fputs("\n    ", screen->out);
        else
            put_glyph(screen, text, glyph);
    }
}

static void put_styled(const Screen *screen, const char *style, const char *text)
{
    set_style(screen, style);
    put_text(screen, text);
    set_style(screen, PLAIN);
}

static size_t columns_between(const char *line, const char *end)
{
    size_t column = 0;
    for (Glyph glyph; line < end; line += glyph.size, column += glyph.width)
        glyph = glyph_at(line, column);
    return column;
}

/* Writes what lies in the columns from `first` on, as far as fits. */
static void put_line(const Screen *screen, const char *line, const char *end, size_t first)
{
    size_t column = 0;
    for (Glyph glyph; line < end && column < first + EXCERPT_COLUMNS; line += glyph.size, column += glyph.width) {
        glyph = glyph_at(line, column);
        if (column >= first)
            put_glyph(screen, line, glyph);
        else if (column + glyph.width > first)
            fprintf(screen->out, "%*s", (int)(column + glyph.width - first), "");
    }
    fputs(line < end ? "...\n" : "\n", screen->out);
}

static const char *line_end(const Source *source, uint32_t line)
{
    const char *start = source->text + source->line_starts[line - 1];
    const char *end = source->text + (line < source->line_count ? source->line_starts[line] : source->size);
    while (end > start && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    return end;
}

static const char *at_most(const char *place, const char *limit)
{
    return place < limit ? place : limit;
}

/* In a URI, or as the value of a key. The line need not be valid YAML. */
static bool seems_to_hold_secret(Arena *arena, const char *start, const char *end)
{
    const char *line = arena_string(arena, start, (size_t)(end - start));
    for (const char *next = line; (next = strpbrk(next, ":\"' ")); next++)
        if (sio_names_secret(sio_text_between(line, next)))
            return true;
    return sio_next_secret(line, line).length > 0;
}

/* The span's first line, and under it a mark for each of the span's columns. */
static void put_excerpt(const Screen *screen, Span span, char mark, const char *style, const char *label)
{
    const Source *source = span.source;
    uint32_t number = span_position(span).line;
    const char *line = source->text + source->line_starts[number - 1], *end = line_end(source, number);
    if (source->may_hold_secrets && seems_to_hold_secret(screen->arena, line, end))
        return;
    size_t from = columns_between(line, at_most(source->text + span.start, end));
    size_t to = columns_between(line, at_most(source->text + span.end, end));
    size_t first = to > EXCERPT_COLUMNS && from > LEADING_COLUMNS ? from - LEADING_COLUMNS : 0;
    const char *cut = first ? "..." : "";

    set_style(screen, BLUE);
    int margin = fprintf(screen->out, "%5u |", number);
    set_style(screen, PLAIN);
    fprintf(screen->out, "%s%s", line < end ? " " : "", cut);
    put_line(screen, line, end, first);

    set_style(screen, BLUE);
    fprintf(screen->out, "%*s %*s", margin, "|", (int)(strlen(cut) + from - first), "");
    set_style(screen, style);
    for (size_t column = from; column == from || (column < to && column < first + EXCERPT_COLUMNS); column++)
        fputc(mark, screen->out);
    if (label) {
        fputc(' ', screen->out);
        put_text(screen, label);
    }
    set_style(screen, PLAIN);
    fputc('\n', screen->out);
}

static void put_place(const Screen *screen, Span span)
{
    set_style(screen, BOLD);
    put_text(screen, span.source ? span.source->path : "sio");
    if (span.source) {
        Position position = span_position(span);
        fprintf(screen->out, ":%u:%u", position.line, position.column);
    }
    fputs(": ", screen->out);
    set_style(screen, PLAIN);
}

static void put_remark(const Screen *screen, Span span, const char *style, const char *kind, const char *message)
{
    if (span.source)
        put_place(screen, span);
    else
        fputs("  ", screen->out);
    put_styled(screen, style, kind);
    put_text(screen, message);
    fputc('\n', screen->out);
    if (span.source)
        put_excerpt(screen, span, '-', style, NULL);
}

static void put_diagnostic(const Screen *screen, const Diagnostic *diagnostic)
{
    bool is_error = diagnostic->severity == SEVERITY_ERROR;
    const char *style = is_error ? RED : YELLOW;
    put_place(screen, diagnostic->span);
    put_styled(screen, style, is_error ? "error: " : "warning: ");
    put_styled(screen, BOLD, diagnostic->message);
    fputc('\n', screen->out);
    if (diagnostic->span.source)
        put_excerpt(screen, diagnostic->span, '^', style, diagnostic->label);
    vector_each (note, diagnostic->notes)
        put_remark(screen, note->span, CYAN, "note: ", note->message);
    if (diagnostic->hint)
        put_remark(screen, (Span){0}, GREEN, "hint: ", diagnostic->hint);
}

/* Errors before warnings; then by file, with those of no place last; then by position. */
static int compare_places(const Diagnostic *a, const Diagnostic *b)
{
    if (a->severity != b->severity)
        return a->severity == SEVERITY_ERROR ? -1 : 1;
    if (!a->span.source || !b->span.source)
        return !a->span.source - !b->span.source;
    int by_path = strcmp(a->span.source->path, b->span.source->path);
    return by_path ? by_path : (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

/* Sorts pointers into the context's list, so that ties keep the order in which they were reported. */
static int compare_entries(const void *left, const void *right)
{
    Diagnostic *const *a = *(Diagnostic *const *const *)left, *const *b = *(Diagnostic *const *const *)right;
    int by_place = compare_places(*a, *b);
    return by_place ? by_place : (a > b) - (a < b);
}

static bool is_first_of_its_kind(Arena *arena, Table *seen, const Diagnostic *diagnostic)
{
    Span span = diagnostic->span;
    const char *key =
        arena_format(arena, "%s:%u:%s", span.source ? span.source->path : "", span.start, diagnostic->message);
    if (table_get(seen, key, strlen(key)))
        return false;
    table_put(arena, seen, key, strlen(key), diagnostic);
    return true;
}

static void put_surplus(const Screen *screen, size_t count, const char *kind)
{
    if (count > SHOWN_LIMIT)
        fprintf(screen->out, "\nsio: %zu more %s%s not shown\n", count - SHOWN_LIMIT, kind,
                count - SHOWN_LIMIT == 1 ? " is" : "s are");
}

void diagnostics_render(const Context *context, FILE *out, bool colour)
{
    Arena *arena = arena_create();
    Screen screen = {out, colour, arena};
    size_t count = context->diagnostics.count, errors = 0, warnings = 0;
    Diagnostic *const **entries = arena_array(arena, Diagnostic *const *, count);
    for (size_t i = 0; i < count; i++)
        entries[i] = &context->diagnostics.items[i];
    qsort((void *)entries, count, sizeof *entries, compare_entries);

    Table seen = {0};
    for (size_t i = 0; i < count; i++) {
        const Diagnostic *diagnostic = *entries[i];
        size_t *so_far = diagnostic->severity == SEVERITY_ERROR ? &errors : &warnings;
        if (!is_first_of_its_kind(arena, &seen, diagnostic) || ++*so_far > SHOWN_LIMIT)
            continue;
        if (i > 0)
            fputc('\n', out);
        put_diagnostic(&screen, diagnostic);
    }
    put_surplus(&screen, errors, "error");
    put_surplus(&screen, warnings, "warning");
    arena_destroy(arena);
}
