/* The verifiers of the checked AST and of core, and what all verifiers share. A verifier finds the compiler's own
 * mistakes, never the user's. It returns NULL, or the first fault, which the program's or the given arena owns. */
#pragma once

#include "compiler/core/program.h"

/* As $SIO_VERIFY says. If that is unset, they run only in a compiler that is unoptimised or sanitized. */
bool verifiers_are_on(void);

/* If there is a fault, prints it with the name of the stage whose output has it, and aborts as a failed assertion
 * does. */
void verify_or_abort(const char *stage, const char *fault);

/* The fault after "file:line:column: ", if the span has a source. */
const char *fault_at(Arena *arena, Span span, const char *fault);

/* For a program that was checked without errors. */
const char *verify_ast(Arena *arena, const struct CheckedProgram *checked);

/* Checks that a term is closed and well typed. It does not look into the bodies of globals. */
const char *verify_expr(Program *program, const Expr *expr);
