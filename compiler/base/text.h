/* Text built piece by piece. Start with `Text text = {.arena = arena}`; the arena owns the bytes. */
#pragma once

#include <stdbool.h>

#include "compiler/base/arena.h"

typedef struct {
    Arena *arena;
    char *bytes;
    size_t size, capacity;
} Text;

void text_append_bytes(Text *text, const char *bytes, size_t size);
void text_append(Text *text, const char *string);
void text_repeat(Text *text, char character, size_t count);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2);

/* What has been written, ended by a NUL; good until the next change. */
const char *text_string(const Text *text);

bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);

/* Each of the words has a space on both sides. */
bool text_has_word(const char *words, const char *word);

/* The word itself if it has only plain characters, or else a copy in single quotes. */
const char *text_quote_for_shell(Arena *arena, const char *word);
