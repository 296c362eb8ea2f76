/* Prints a syntax tree for `sio build --dump ast`. The given arena owns the text. */
#pragma once

#include "grammar/ast.h"

/* One node to a line, with its line and column, and its children indented below it. */
const char *ast_dump(Arena *arena, const AstModule *module);
