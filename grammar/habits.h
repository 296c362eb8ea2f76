/* Recognises the syntax of other languages. It is consulted only about code that is already known to be wrong, so
 * none of the words here is reserved. */
#pragma once

#include "grammar/layout.h"

/* Whether the word is a keyword of another language. The second reports it if so. */
bool habit_is_keyword(const char *word);
bool habit_report_keyword(Context *context, AstName name);

/* The parser often gets well past a habit before it fails, at `found`. Reports the first habit in the declaration up to
 * there, and returns whether there was one. `expected` is indexed by the kind of token. */
bool habit_report(const Layout *layout, const Token *found, const char *const *expected);
