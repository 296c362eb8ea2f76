#include "compiler/format/cursor.h"

#include <string.h>

#include "compiler/base/text.h"

static const Token *skip_semicolons(const Token *token)
{
    while (token->kind == TOKEN_SEPARATOR)
        token++;
    return token;
}

Cursor cursor_start(Context *context, const Source *source)
{
    AstModule *module = arena_new(context->arena, AstModule);
    module->source = source;
    return (Cursor){context->arena, module, .token = skip_semicolons(lex_module(context, module).items)};
}

bool cursor_sees(const Cursor *cursor, int kind, uint32_t end)
{
    return cursor->token->kind == kind && cursor->token->span.start < end;
}

static size_t count_lines(const Cursor *cursor, uint32_t start, uint32_t end)
{
    size_t count = 0;
    for (uint32_t i = start; i < end; i++)
        count += cursor->module->source->text[i] == '\n';
    return count;
}

/* Comments */

const char *comment_text(Arena *arena, Span comment)
{
    Text text = {.arena = arena};
    const char *end = comment.source->text + comment.end;
    for (const char *line = comment.source->text + comment.start; line < end;) {
        const char *line_end = memchr(line, '\n', (size_t)(end - line));
        size_t size = (size_t)((line_end ? line_end : end) - line);
        while (size > 0 && strchr(" \t\r", line[size - 1]))
            size--;
        text_append_bytes(&text, line, size);
        text_append(&text, line_end ? "\n" : "");
        line = line_end ? line_end + 1 : end;
    }
    return text_string(&text);
}

/* The next comment, if it comes before that token. */
static const Span *comment_before(const Cursor *cursor, const Token *token)
{
    if (cursor->comment == cursor->module->comments.count)
        return NULL;
    const Span *comment = &cursor->module->comments.items[cursor->comment];
    return comment->start < token->span.start ? comment : NULL;
}

static bool is_line_comment(const Span *comment)
{
    return comment->source->text[comment->start] == '-';
}

static const char *take_comment(Cursor *cursor)
{
    Span comment = cursor->module->comments.items[cursor->comment++];
    cursor->offset = comment.end;
    return comment_text(cursor->arena, comment);
}

/* Whether the next comment is a `{- -}` that lies wholly on the line of the token before it. */
static bool sees_aside(const Cursor *cursor)
{
    const Span *comment = comment_before(cursor, cursor->token);
    return comment && !is_line_comment(comment) && count_lines(cursor, cursor->offset, comment->end) == 0;
}

static void add_new_line(const Cursor *cursor, Box *join, uint32_t next, bool keeps_blank)
{
    box_add(cursor->arena, join, box_break(cursor->arena, BREAK_FORCED));
    if (keeps_blank && count_lines(cursor, cursor->offset, next) > 1)
        box_add(cursor->arena, join, box_break(cursor->arena, BREAK_FORCED));
}

/* The comments before a token, and a new line. One that shared a line with what came before it still does. */
static Box *take_comments(Cursor *cursor, const Token *token, bool keeps_blanks)
{
    Arena *arena = cursor->arena;
    Box *join = box_of(arena, NULL);
    bool is_line_open = cursor->offset > 0;
    for (const Span *comment; (comment = comment_before(cursor, token)); is_line_open = !is_line_comment(comment)) {
        bool shares_line = is_line_open && count_lines(cursor, cursor->offset, comment->start) == 0;
        if (shares_line)
            box_add(arena, join, box_space(arena));
        else
            add_new_line(cursor, join, comment->start, keeps_blanks);
        const char *text = take_comment(cursor);
        box_add(arena, join, shares_line && is_line_comment(comment) ? box_remark(arena, text) : box_text(arena, text));
    }
    add_new_line(cursor, join, token->span.start, keeps_blanks && token->kind != TOKEN_END);
    join->opening = 0; /* Comments make no code move. */
    return join;
}

/* Tokens */

static Box *take_bare(Cursor *cursor)
{
    Arena *arena = cursor->arena;
    const Token *token = cursor->token;
    Span span = token->span;
    Box *box = box_text(arena, arena_string(arena, span.source->text + span.start, span.end - span.start));
    cursor->token = skip_semicolons(token + 1);
    cursor->offset = span.end > cursor->offset ? span.end : cursor->offset;
    while (sees_aside(cursor)) {
        Box *aside = box_of(arena, box_space(arena), box_text(arena, take_comment(cursor)),
                            token_opens_bracket(token) || token->kind == TOKEN_BACKSLASH ? box_space(arena) : NULL);
        box = box_of(arena, box, aside);
    }
    return box;
}

Box *take(Cursor *cursor)
{
    if (!comment_before(cursor, cursor->token))
        return take_bare(cursor);
    Box *comments = take_space(cursor);
    return box_of(cursor->arena, comments, take_bare(cursor));
}

void add_word(Cursor *cursor, Box *join)
{
    box_add(cursor->arena, join, take_space(cursor));
    box_add(cursor->arena, join, take(cursor));
}

void add_touching(Cursor *cursor, Box *join, uint32_t end)
{
    while (cursor->token->span.start < end) {
        bool would_be_comment = cursor->token->kind == TOKEN_MINUS && cursor->token[1].kind == TOKEN_MINUS;
        box_add(cursor->arena, join, take(cursor));
        box_add(cursor->arena, join, would_be_comment ? box_space(cursor->arena) : NULL);
    }
}

/* Between tokens */

Box *take_space(Cursor *cursor)
{
    if (!comment_before(cursor, cursor->token))
        return box_space(cursor->arena);
    return box_nest(cursor->arena, INDENT, take_comments(cursor, cursor->token, false));
}

Box *take_break(Cursor *cursor, BreakKind kind)
{
    if (!comment_before(cursor, cursor->token))
        return box_break(cursor->arena, kind);
    return take_comments(cursor, cursor->token, false);
}

Box *take_kept_break(Cursor *cursor, BreakKind kind)
{
    return take_break(cursor, count_lines(cursor, cursor->offset, cursor->token->span.start) > 0 ? BREAK_FORCED : kind);
}

Box *take_separator(Cursor *cursor, BreakKind kind)
{
    const Token *separator = cursor->token, *after = separator + 1;
    bool ends_line = after->line > separator->line && count_lines(cursor, cursor->offset, separator->span.start) == 0;
    Box *gap = ends_line ? take_comments(cursor, after, false) : take_kept_break(cursor, kind);
    Box *join = box_of(cursor->arena, gap, take_bare(cursor));
    box_add(cursor->arena, join, take_space(cursor));
    return join;
}

Box *take_new_line(Cursor *cursor)
{
    return take_comments(cursor, cursor->token, true);
}

/* Brackets */

static bool closes_bracket(const Token *token)
{
    return token->kind == TOKEN_CLOSE_ROUND || token->kind == TOKEN_CLOSE_SQUARE || token->kind == TOKEN_CLOSE_CURLY;
}

/* A list of nothing but literals is a table of data, and goes many to a line. */
static bool is_table(const Token *token)
{
    if (token->kind != TOKEN_OPEN_SQUARE)
        return false;
    do {
        token += token[1].kind == TOKEN_MINUS ? 2 : 1;
        if (token->kind != TOKEN_NUMBER && token->kind != TOKEN_STRING)
            return false;
    } while ((++token)->kind == TOKEN_COMMA);
    return token->kind == TOKEN_CLOSE_SQUARE;
}

/* What follows the `r` of `{ r | x = 1 }` is indented under it. */
static Box *take_later_items(Cursor *cursor, ItemReader *read, const void *items, bool fills_lines)
{
    Arena *arena = cursor->arena;
    Box *join = box_of(arena, NULL);
    size_t indent = cursor->token->kind == TOKEN_BAR ? INDENT : 0;
    for (size_t i = 1; !closes_bracket(cursor->token); i++) {
        Box *separator = take_separator(cursor, cursor->token->kind == TOKEN_BAR ? BREAK_SPACED : BREAK_TIGHT);
        Box *item = box_of(arena, separator, box_align(arena, read(cursor, items, i)));
        box_add(arena, join, fills_lines ? box_group(arena, item) : item);
    }
    return box_nest(arena, indent, join);
}

Box *take_brackets(Cursor *cursor, ItemReader *read, const void *items)
{
    Arena *arena = cursor->arena;
    const Token *opener = cursor->token;
    bool is_spaced = opener->kind == TOKEN_OPEN_CURLY && !closes_bracket(opener + 1);
    Box *before = comment_before(cursor, opener) ? take_space(cursor) : NULL;
    Box *join = box_of(arena, take(cursor));
    if (!closes_bracket(cursor->token)) {
        box_add(arena, join, is_spaced ? box_space(arena) : box_padding(arena));
        box_add(arena, join, comment_before(cursor, cursor->token) ? take_space(cursor) : NULL);
        box_add(arena, join, box_align(arena, read(cursor, items, 0)));
        box_add(arena, join, take_later_items(cursor, read, items, is_table(opener)));
    }
    if (!closes_bracket(opener + 1) || comment_before(cursor, cursor->token))
        box_add(arena, join, take_break(cursor, is_spaced ? BREAK_SPACED : BREAK_TIGHT));
    box_add(arena, join, take(cursor));
    return box_of(arena, before, box_align(arena, box_group(arena, join)));
}
