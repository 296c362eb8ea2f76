#include "compiler/format/box.h"

#include <string.h>

#include "compiler/base/text.h"

enum { TAB_WIDTH = 8 };

static size_t add_widths(size_t first, size_t second)
{
    return first + second < TOO_WIDE ? first + second : TOO_WIDE;
}

/* As the lexer counts, since blocks are lined up by it. */
static size_t column_after(size_t column, const char *text)
{
    for (; *text; text++)
        if (*text == '\n')
            column = 0;
        else if (*text == '\t')
            column += TAB_WIDTH - column % TAB_WIDTH;
        else
            column += (*text & 0xc0) != 0x80;
    return column;
}

static Box *make(Arena *arena, BoxKind kind, size_t width)
{
    Box box = {kind, .width = add_widths(width, 0), .opening = add_widths(width, 0), .lead = TOO_WIDE};
    return arena_copy(arena, &box, sizeof box);
}

Box *box_text(Arena *arena, const char *text)
{
    Box *box = make(arena, BOX_TEXT, column_after(0, text));
    box->text = text;
    return box;
}

Box *box_remark(Arena *arena, const char *text)
{
    Box *box = make(arena, BOX_REMARK, 0);
    box->text = text;
    return box;
}

Box *box_space(Arena *arena)
{
    return make(arena, BOX_SPACE, 1);
}

Box *box_padding(Arena *arena)
{
    return make(arena, BOX_PADDING, 0);
}

Box *box_break(Arena *arena, BreakKind kind)
{
    Box *box = make(arena, BOX_BREAK, kind == BREAK_FORCED ? TOO_WIDE : kind == BREAK_SPACED);
    box->opening = 0;
    box->has_break = true;
    return box;
}

void box_add(Arena *arena, Box *join, Box *part)
{
    if (!part)
        return;
    vector_push(arena, &join->parts, part);
    join->width = add_widths(join->width, part->width);
    if (!join->has_break)
        join->opening = add_widths(join->opening, part->opening);
    join->has_break |= part->has_break;
}

Box *box_join(Arena *arena, Box *const *parts, size_t count)
{
    Box *join = make(arena, BOX_JOIN, 0);
    for (size_t i = 0; i < count; i++)
        box_add(arena, join, parts[i]);
    return join;
}

static Box *wrap(Arena *arena, BoxKind kind, Box *inner)
{
    Box *box = make(arena, kind, 0);
    box_add(arena, box, inner);
    return box;
}

Box *box_nest(Arena *arena, size_t indent, Box *inner)
{
    Box *box = wrap(arena, BOX_NEST, inner);
    box->indent = indent;
    return box;
}

Box *box_align(Arena *arena, Box *inner)
{
    return wrap(arena, BOX_ALIGN, inner);
}

Box *box_group(Arena *arena, Box *inner)
{
    return wrap(arena, BOX_GROUP, inner);
}

Box *box_hang(Arena *arena, Box *head, Box *gap, Box *body)
{
    Box *box = box_of(arena, head, gap, body);
    box->kind = BOX_HANG;
    box->lead = head->width;
    return box;
}

/* Rendering */

typedef struct {
    Text text;
    size_t column; /* Spaces that the text does not have yet are counted. */
    size_t spaces;
    const char *remark;
} Line;

typedef struct {
    Arena *arena;
    VECTOR(Line) lines;
} Page;

typedef struct {
    size_t indent;
    size_t trailing; /* The width that must follow the box on its last line. */
    bool is_flat;
} Room;

static void start_line(Page *page, size_t indent)
{
    vector_push(page->arena, &page->lines, (Line){{.arena = page->arena}, indent, indent, NULL});
}

static void write_text(Line *line, const char *text)
{
    text_repeat(&line->text, ' ', line->spaces);
    text_append(&line->text, text);
    line->spaces = 0;
    line->column = column_after(line->column, text);
}

static void write_space(Line *line)
{
    if (line->spaces == 0 && line->column > 0) {
        line->spaces = 1;
        line->column++;
    }
}

static bool fits(const Page *page, size_t width)
{
    return vector_last(page->lines).column + width <= PAGE_WIDTH;
}

static void render(Page *page, const Box *box, Room room);

static void render_parts(Page *page, const BoxList *parts, Room room)
{
    size_t *trailing = arena_array(page->arena, size_t, parts->count);
    for (size_t i = parts->count; i-- > 0;) {
        trailing[i] = room.trailing;
        room.trailing = add_widths(parts->items[i]->opening, parts->items[i]->has_break ? 0 : room.trailing);
    }
    for (size_t i = 0; i < parts->count; i++)
        render(page, parts->items[i], (Room){room.indent, trailing[i], room.is_flat});
}

static void render_broken_hang(Page *page, const Box *hang, Room room)
{
    const Box *head = hang->parts.items[0], *gap = hang->parts.items[1], *body = hang->parts.items[2];
    bool head_fits = fits(page, head->width);
    bool fits_below = room.indent + INDENT + body->width + room.trailing <= PAGE_WIDTH;
    bool leads = !fits_below && fits(page, head->width + gap->width + body->lead);
    render(page, head, (Room){room.indent, 0, head_fits});
    room.indent += leads ? 0 : INDENT;
    render(page, gap, (Room){room.indent, 0, leads});
    render(page, body, room);
}

static void render(Page *page, const Box *box, Room room)
{
    Line *line = &vector_last(page->lines);
    if (box->kind == BOX_GROUP || box->kind == BOX_HANG)
        room.is_flat |= fits(page, box->width + room.trailing);
    room.indent = box->kind == BOX_ALIGN ? line->column : room.indent + box->indent;
    if (box->kind == BOX_TEXT)
        write_text(line, box->text);
    else if (box->kind == BOX_REMARK)
        line->remark = box->text;
    else if (box->kind == BOX_BREAK && !room.is_flat)
        start_line(page, room.indent);
    else if (box->kind == BOX_PADDING ? !room.is_flat : box->kind <= BOX_BREAK && box->width > 0)
        write_space(line);
    else if (box->kind == BOX_HANG && !room.is_flat)
        render_broken_hang(page, box, room);
    else
        render_parts(page, &box->parts, room);
}

static size_t line_width(const Line *line)
{
    return line->column - line->spaces;
}

/* The widest of the lines with remarks that begin at `first`. */
static size_t remark_column(const Page *page, size_t first)
{
    size_t column = 0;
    for (size_t i = first; i < page->lines.count && page->lines.items[i].remark; i++)
        column = line_width(&page->lines.items[i]) > column ? line_width(&page->lines.items[i]) : column;
    return column;
}

const char *box_render(Arena *arena, const Box *box)
{
    Page page = {.arena = arena};
    start_line(&page, 0);
    render(&page, box, (Room){0});
    Text text = {.arena = arena};
    for (size_t i = 0, column = 0; i < page.lines.count; i++) {
        const Line *line = &page.lines.items[i];
        text_append(&text, text_string(&line->text));
        if (line->remark) {
            column = i > 0 && line[-1].remark ? column : remark_column(&page, i);
            text_repeat(&text, ' ', column - line_width(line) + 1);
            text_append(&text, line->remark);
        }
        text_append(&text, text.size > 0 && i + 1 < page.lines.count ? "\n" : "");
    }
    return text_string(&text);
}
