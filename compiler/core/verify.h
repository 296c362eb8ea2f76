/* Checks that a core term keeps the rules of expr.h: a guard on the passes that make terms. */
#pragma once

#include "compiler/core/program.h"

/* NULL if the term is closed and well typed; otherwise what is wrong and where, in the program's arena. It does not
 * look into the bodies of globals. */
const char *verify_expr(Program *program, const Expr *expr);
