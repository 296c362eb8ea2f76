/* Parses a regular expression to a tree, with its flags already applied. The arena given owns the tree. */
#pragma once

#include "compiler/core/precompile/character_set.h"
#include "runtime/core/regex.h"

enum { REGEX_MOST_REPEATS = 1000, REGEX_UNBOUNDED = REGEX_MOST_REPEATS + 2 };

typedef enum { REGEX_CHARACTER, REGEX_ANCHOR, REGEX_SEQUENCE, REGEX_CHOICE, REGEX_GROUP, REGEX_REPEAT } RegexKind;

typedef struct Regex {
    RegexKind kind;
    VECTOR(const struct Regex *) parts; /* A group and a repeat have one. */
    size_t index;                       /* A character's set, a SioAnchor, or a group's number from 0. */
    size_t fewest, most;                /* Of a repeat. */
    bool is_lazy;
    bool may_be_empty;
} Regex;

typedef struct {
    const Regex *root;
    VECTOR(CharacterSet) sets;
    size_t group_count;
    const char *problem; /* The first, or NULL. If there is one, the tree is of no use. */
    size_t problem_offset;
} RegexSyntax;

/* The pattern is UTF-8, and is followed by a NUL. */
RegexSyntax regex_parse(Arena *arena, const char *pattern, size_t size);
