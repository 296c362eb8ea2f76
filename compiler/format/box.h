/* Text that can be laid out in more than one way, after Wadler's "A prettier printer". The arena owns the boxes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "compiler/base/vector.h"

enum { PAGE_WIDTH = 120, INDENT = 2 };
enum { TOO_WIDE = PAGE_WIDTH + 1 }; /* Widths stop growing here. */

typedef struct Box Box;
typedef VECTOR(Box *) BoxList;

typedef enum {
    BOX_TEXT,
    BOX_SPACE,   /* Several in a row are one. */
    BOX_PADDING, /* A space, but only in a group that is broken. */
    BOX_BREAK,   /* A new line in a group that is broken. */
    BOX_REMARK,  /* A comment that ends a line. It takes no room, and lines up with those of the neighbouring lines. */
    BOX_JOIN,
    BOX_NEST,
    BOX_ALIGN,
    BOX_GROUP,
    BOX_HANG,
} BoxKind;

struct Box {
    BoxKind kind;
    const char *text;
    BoxList parts;
    size_t indent;
    size_t width;   /* On one line; TOO_WIDE if it holds a forced break. */
    size_t opening; /* The width before its first break, or all of it. */
    bool has_break;
    size_t lead; /* The width of a first line that is worth leaving at the end of another; TOO_WIDE if there is none. */
};

Box *box_text(Arena *arena, const char *text);
Box *box_remark(Arena *arena, const char *text);
Box *box_space(Arena *arena);
Box *box_padding(Arena *arena);

/* What a break is while its group stays on one line. A forced one does not let it. */
typedef enum { BREAK_TIGHT, BREAK_SPACED, BREAK_FORCED } BreakKind;
Box *box_break(Arena *arena, BreakKind kind);

/* One after another. A NULL part is nothing. */
Box *box_join(Arena *arena, Box *const *parts, size_t count);
#define box_of(arena, ...) box_join(arena, (Box *[]){__VA_ARGS__}, sizeof((Box *[]){__VA_ARGS__}) / sizeof(Box *))
void box_add(Arena *arena, Box *join, Box *part);

/* New lines inside it are indented further; or to the column at which it begins. */
Box *box_nest(Arena *arena, size_t indent, Box *inner);
Box *box_align(Arena *arena, Box *inner);

/* All on one line if it fits; otherwise each break that is not in a group of its own is a new line. */
Box *box_group(Arena *arena, Box *inner);

/* A head and its body, on one line if they fit. Otherwise the body goes, indented, on the line after `gap`; but one
 * that would not fit there either leaves its lead beside the head. */
Box *box_hang(Arena *arena, Box *head, Box *gap, Box *body);

const char *box_render(Arena *arena, const Box *box);
