/* Walks a file's tokens and comments in order, and turns them into boxes. The syntax tree only says where lines may
 * break: all text comes from here, so no spelling changes and no comment is lost. The arena owns the cursor's memory.
 *
 * C leaves open the order in which arguments are worked out, so no two calls that move a cursor may be in one list. */
#pragma once

#include "compiler/format/box.h"
#include "grammar/parser.tab.h"

typedef struct {
    Arena *arena;
    const AstModule *module;
    const Token *token; /* The next one. It is never a `;`, since each item of a block gets a line. */
    size_t comment;     /* The index of the next one. */
    uint32_t offset;    /* The end of the token or comment that was taken last. */
} Cursor;

Cursor cursor_start(Context *context, const Source *source);

/* A comment's text, with no white space at the ends of its lines. */
const char *comment_text(Arena *arena, Span comment);

/* Whether the next token is of that kind, and begins before `end`. */
bool cursor_sees(const Cursor *cursor, int kind, uint32_t end);

/* The next token. */
Box *take(Cursor *cursor);

/* Each of the rest is what goes before the next token, with any comments there. Those force a new line. */

Box *take_space(Cursor *cursor);
Box *take_break(Cursor *cursor, BreakKind kind);

/* A break that is forced if the author began a new line here. */
Box *take_kept_break(Cursor *cursor, BreakKind kind);

/* A kept break, then a comma or operator and a space. One that ended its line moves past the comments there. */
Box *take_separator(Cursor *cursor, BreakKind kind);

/* A new line before an item of a block, or the end of the file, after a blank line if there were any. */
Box *take_new_line(Cursor *cursor);

/* Adds a space and a token to a join. */
void add_word(Cursor *cursor, Box *join);

/* Adds each token that begins before `end`, with nothing between them but to keep minus signs apart. */
void add_touching(Cursor *cursor, Box *join, uint32_t end);

/* Gives the box of one item of a list; `items` is the caller's. */
typedef Box *ItemReader(Cursor *cursor, const void *items, size_t index);

/* From an opening bracket to its closing one: on one line, or with an item on each and the commas in front. */
Box *take_brackets(Cursor *cursor, ItemReader *read, const void *items);
