/* Sets of code points, for the classes of a regular expression. The arena given owns each set that is made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "compiler/base/vector.h"

enum { LAST_ASCII = 0x7F, LAST_CODE_POINT = 0x10FFFF };

typedef struct {
    uint32_t first, last;
} CodeRange;

/* Its ranges are in rising order, and none touches the next. Zeroed, it is empty. */
typedef VECTOR(CodeRange) CharacterSet;

void character_set_add(Arena *arena, CharacterSet *set, CodeRange range);
CharacterSet character_set_complement(Arena *arena, CharacterSet set);

/* Adds the other case of each ASCII letter that it has. */
void character_set_fold_case(Arena *arena, CharacterSet *set);
