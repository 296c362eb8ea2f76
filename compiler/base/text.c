#include "compiler/base/text.h"

#include <stdio.h>
#include <string.h>

/* Adds `size` bytes for the caller to fill. A NUL follows them, because arena memory is zeroed. */
static char *extend(Text *text, size_t size)
{
    if (!text->bytes || text->size + size >= text->capacity) {
        text->capacity = 2 * (text->size + size) + 16;
        char *moved = arena_allocate(text->arena, text->capacity);
        text->bytes = text->bytes ? memcpy(moved, text->bytes, text->size) : moved;
    }
    text->size += size;
    return text->bytes + text->size - size;
}

void text_append_bytes(Text *text, const char *bytes, size_t size)
{
    if (size)
        memcpy(extend(text, size), bytes, size);
}

void text_append(Text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

void text_repeat(Text *text, char character, size_t count)
{
    memset(extend(text, count), character, count);
}

void text_format(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(extend(text, size), size + 1, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

bool text_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

bool text_has_word(const char *words, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = strstr(words + 1, word); size && at; at = strstr(at + 1, word))
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

const char *text_quote_for_shell(Arena *arena, const char *word)
{
    if (!word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./")])
        return word;
    Text text = {.arena = arena};
    for (; *word; word++)
        text_append(&text, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    return arena_format(arena, "'%s'", text_string(&text));
}
