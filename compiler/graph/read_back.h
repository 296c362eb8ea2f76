/* Turns what wiring was given back into terms. An argument stays as it was written, with the values that it captured
 * put in place if they are small, and named if not, so that they are computed once, on the node.
 *
 * Values are borrowed; the program's arena owns the terms. Everything here can fail as the evaluator does. */
#pragma once

#include "compiler/core/evaluate.h"

/* Start with `Reader reader = {.evaluator = evaluator}`. */
typedef struct {
    Evaluator *evaluator;
    bool is_verbatim; /* For rules: nothing is evaluated or named, and terms may be open. */
    Table captured;   /* From each thunk met to its term. */
    Table globals;    /* Those that have been, or are about to be, cleared of wiring. */
    VECTOR(Global *) waiting;
    ExprList lets; /* Those around the term that is being cleared, from the outermost. */
} Reader;

/* Unless the reader is verbatim, nothing of a wiring type is left in the term or in the definitions that it uses. */
const Expr *read_back(Reader *reader, const Type *type, Value value, Span site);

/* The name by which the user passed a function, or NULL. */
const char *read_function_name(Reader *reader, Value function);
