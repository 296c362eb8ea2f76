/* Finds what a misspelt name was meant to be. Start with `Suggestion suggestion = {.wrong = name}`, offer every
 * candidate, and read `best`. It keeps the caller's pointers and allocates nothing. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *wrong;
    const char *best; /* NULL while no candidate is near enough. */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
