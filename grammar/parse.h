/* Turns a file's text into its syntax tree, which the context's arena owns. */
#pragma once

#include "grammar/ast.h"

/* How deep a tree may be. Each bracket, lambda, block and operator of a chain is a level; a list's items and a
 * function's arguments are all on one. */
enum { NESTING_LIMIT = 10000 };

/* Never NULL. Errors go to the context, and parsing resumes at the next declaration. */
AstModule *parse_module(Context *context, const Source *source);
