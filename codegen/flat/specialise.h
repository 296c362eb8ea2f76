/* Turns core into flat code by partial evaluation. A lambda is inlined where it is applied, or the function that it
 * is passed to is copied for it, so that a closure is made only where a function is really stored.
 * The program's arena owns the specialiser and all that it makes. */
#pragma once

#include "codegen/flat/flat.h"

typedef struct Specialiser Specialiser;

Specialiser *specialiser_create(Program *program);

/* A function of these parameters, ready to lower, as is everything that it calls. */
FlatFunction *specialise(Specialiser *specialiser, Symbol name, LocalList parameters, const Expr *body);

/* The same, but it only borrows its parameters. */
FlatFunction *specialise_query(Specialiser *specialiser, Symbol name, LocalList parameters, const Expr *body);
