/* The random choices that make a test case, on tape. Whatever is drawn from them can be drawn again, and shrunk, with
 * no code for that: a shorter tape, or smaller numbers on it, give a simpler case. The arena owns the tapes. */
#pragma once

#include <stdint.h>

#include "compiler/base/components.h"

typedef struct {
    Arena *arena;
    uint64_t random;
    bool is_replaying;       /* Past the end of a tape it gives 0. Otherwise it records new choices. */
    VECTOR(IndexList) tapes; /* One for each part of the case, so that changing one leaves the others alone. */
    size_t tape, place;
} Choices;

/* Draws from the start of this tape from now on. */
void choices_turn_to(Choices *choices, size_t tape);

/* A number below `bound`. */
size_t choose(Choices *choices, size_t bound);

/* The same, but a new choice is also below `likely_bound`. */
size_t choose_mostly(Choices *choices, size_t bound, size_t likely_bound);

/* A new choice is false one time in `odds`. */
bool choose_to_go_on(Choices *choices, size_t odds);

/* Simplifies the tapes as far as it can while the case that they give still fails. They are left replaying. */
void choices_shrink(Choices *choices, bool (*fails)(void *data), void *data);
