/* Files of text, and places in them. The arena owns each source. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "compiler/base/arena.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { SOURCE_SIZE_LIMIT = 16 * 1024 * 1024 };

typedef struct {
    const char *path;
    const char *text; /* Followed by a NUL. */
    size_t size;
    const uint32_t *line_starts;
    size_t line_count;
    bool shows_mark;       /* An editor has a byte-order mark before the text, and counts it as a character. */
    bool may_hold_secrets; /* Messages do not quote those of its lines that seem to. */
} Source;

/* The bytes [start, end) of a source. Without a source it is no place at all. */
typedef struct {
    const Source *source;
    uint32_t start, end;
} Span;

/* Both count from 1; columns count code points. */
typedef struct {
    uint32_t line, column;
} Position;

/* Copies the text, less any byte-order mark. */
const Source *source_from_text(Arena *arena, const char *path, const char *text, size_t size);

/* NULL, with errno set, if the file cannot be read or is over the size limit. */
const Source *source_read(Arena *arena, const char *path);
const Source *source_read_open(Arena *arena, const char *path, FILE *file);

/* The end of the path, after its folder. */
const char *path_name(const char *path);

Position span_position(Span span);
Span span_join(Span first, Span last);
bool span_holds(Span outer, Span inner);
