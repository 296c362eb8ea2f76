/* Explains a syntax error in the user's terms. The context owns the diagnostic. */
#pragma once

#include "grammar/build.h"

/* Reports that the layout's latest token is wrong, and moves on to the next declaration. `expected` has, for each
 * kind of token, its spelling if it could have come here, or else NULL. */
void report_mistake(Parser *parser, const char *const *expected);
