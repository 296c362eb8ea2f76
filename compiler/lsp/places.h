/* Places as the protocol gives them: files by URI, lines from 0, and columns in UTF-16 units. The caller owns the JSON,
 * and the arena the strings. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "compiler/base/source.h"

size_t utf16_length(const char *text, size_t size);

/* A position past the end of its line, or of the text, means that end. */
uint32_t position_offset(const Source *source, const json_t *position);
json_t *position_json(const Source *source, uint32_t offset);
json_t *range_json(Span span);
json_t *edit_json(Span span, const char *text);

/* What has no file, such as `untitled:1`, goes by its URI. */
const char *uri_to_path(Arena *arena, const char *uri);
const char *uri_from_path(Arena *arena, const char *path);

/* A cursor at either end of a span is on it. */
static inline bool span_touches(Span span, uint32_t offset)
{
    return span.start <= offset && offset <= span.end;
}
