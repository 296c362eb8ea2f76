/* Shows diagnostics to people: the place, the message, the source line with a caret, notes and a hint. */
#pragma once

#include <stdio.h>

#include "compiler/base/context.h"

/* Writes the context's diagnostics in the order of their places, each once, and only the first few of very many. */
void diagnostics_render(const Context *context, FILE *out, bool colour);
