#include "compiler/lsp/places.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/lsp/transport.h"

#define FILE_SCHEME "file:"

/* All of a character's units go to its first byte. */
static size_t units_of(char byte)
{
    return (byte & 0xc0) == 0x80 ? 0 : (byte & 0xf8) == 0xf0 ? 2 : 1;
}

size_t utf16_length(const char *text, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        length += units_of(text[i]);
    return length;
}

static size_t first_column(const Source *source, size_t line)
{
    return line == 0 && source->shows_mark;
}

uint32_t position_offset(const Source *source, const json_t *position)
{
    json_int_t line = json_integer_value(json_object_get(position, "line"));
    json_int_t wanted = json_integer_value(json_object_get(position, "character"));
    if (line < 0 || (size_t)line >= source->line_count)
        return line < 0 ? 0 : (uint32_t)source->size;
    const char *text = source->text;
    uint32_t offset = source->line_starts[line];
    json_int_t column = (json_int_t)first_column(source, (size_t)line);
    for (; offset < source->size && text[offset] != '\n' && strncmp(text + offset, "\r\n", 2) != 0; offset++)
        if ((column += (json_int_t)units_of(text[offset])) > wanted)
            break;
    return offset;
}

json_t *position_json(const Source *source, uint32_t offset)
{
    offset = offset < source->size ? offset : (uint32_t)source->size;
    size_t line = span_position((Span){source, offset, offset}).line - 1, start = source->line_starts[line];
    size_t column = first_column(source, line) + utf16_length(source->text + start, offset - start);
    return json_pack("{sI sI}", "line", (json_int_t)line, "character", (json_int_t)column);
}

json_t *range_json(Span span)
{
    return json_pack("{so so}", "start", position_json(span.source, span.start), "end",
                     position_json(span.source, span.end));
}

json_t *edit_json(Span span, const char *text)
{
    return json_pack("{so so}", "range", range_json(span), "newText", json_text(text));
}

const char *uri_to_path(Arena *arena, const char *uri)
{
    if (!text_starts_with(uri, FILE_SCHEME))
        return arena_string(arena, uri, strlen(uri));
    const char *next = uri + strlen(FILE_SCHEME);
    if (text_starts_with(next, "//"))
        next += 2 + strcspn(next + 2, "/");
    Text path = {.arena = arena};
    while (*next) {
        bool is_escape = *next == '%' && isxdigit((unsigned char)next[1]) && isxdigit((unsigned char)next[2]);
        text_repeat(&path, (char)(is_escape ? strtol((char[]){next[1], next[2], 0}, NULL, 16) : *next), 1);
        next += is_escape ? 3 : 1;
    }
    return text_string(&path);
}

const char *uri_from_path(Arena *arena, const char *path)
{
    Text uri = {.arena = arena};
    text_append(&uri, FILE_SCHEME "//");
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        text_format(&uri, isalnum(*next) || strchr("/-._~", *next) ? "%c" : "%%%02X", *next);
    return text_string(&uri);
}
