/* Writes core terms as `.sio` text, on one line. The program's arena owns the result.
 *
 * Globals go by name, tags are invisible, and locals get names that hide nothing. Free locals keep their names. */
#pragma once

#include "compiler/core/program.h"

const char *print_expr(Program *program, const Expr *expr);

/* The same, in brackets if a function's argument would need them. */
const char *print_argument(Program *program, const Expr *expr);

/* Each definition that the sinks reach, with its type. One that is used at several types appears once for each. */
const char *print_program(Program *program);
