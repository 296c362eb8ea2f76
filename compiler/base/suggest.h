/* Finds what a misspelt name was meant to be. Start with `Suggestion suggestion = {.wrong = name}`, offer every
 * candidate, and read `best`. It keeps the caller's pointers; the context's arena owns any hint. */
#pragma once

#include "compiler/base/context.h"

typedef struct {
    const char *wrong;
    const char *best; /* NULL while no candidate is near enough. */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

/* Adds "did you mean", or else the choices if they are few, to an error about a name. */
void suggest_among(Context *context, Diagnostic *error, const char *wrong, SymbolList choices);
