/* Users' text as C identifiers, strings and comments. Whatever it holds, it stays text. The arena owns the names. */
#pragma once

#include "compiler/base/table.h"
#include "compiler/base/text.h"

/* The identifiers of one scope. */
typedef struct {
    Table taken; /* Each to the next number to try after it. */
} Names;

/* A legal identifier like `hint`, which no keyword, system macro or other name of that scope clashes with. */
const char *name_claim(Arena *arena, Names *scope, const char *hint);

/* The same for a hint that starts with a word of the compiler's own, and so can clash with no macro. */
const char *name_claim_global(Arena *arena, Names *scope, const char *hint);

/* The same for a header that C and C++ programs include, where a name is changed only if it must be. */
const char *name_claim_public(Arena *arena, Names *scope, const char *hint);

/* Its letters and digits, with an underscore for whatever lies between them. */
char *name_legal(Arena *arena, const char *hint);

void print_string(Text *out, const char *bytes, size_t size);
void print_comment(Text *out, const char *comment);
