/* Makes a half-written declaration parse, so that the checker can say what is known at the cursor. The context's arena
 * owns the result. */
#pragma once

#include "compiler/base/context.h"

/* The text with `word` in place of the span. If its declaration then has a syntax error, what is open at that place is
 * closed, and as little as will do of what follows is blanked out. Nothing before the span moves, and no later line
 * does. Where an expression is missing, it writes `hole`. */
const Source *mend(Context *context, Span span, const char *word, const char *hole);

/* Whether a cursor there is inside a comment or a string. */
bool is_in_prose(Context *context, const Source *source, uint32_t offset);

/* The letters, digits, `_` and `'` on both sides of a cursor. It may be empty. */
Span word_around(const Source *source, uint32_t offset);
