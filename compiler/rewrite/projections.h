/* Terms that only pick values out of tuples and records and put them into others. Rules see through these, since they
 * cost nothing to repeat or to undo. The program's arena owns the results. */
#pragma once

#include "compiler/rewrite/terms.h"

/* Whether a term is made of nothing but locals, fields, tuples and records. */
bool term_is_projection(const Expr *term);

/* Simplifies, and also inlines calls of `fst`, `snd`, `id` and `.`, and takes each field of a tuple or record that is
 * built in place. */
const Expr *term_project(Program *program, const Expr *term);

/* What a function gives for an argument, if that is a projection; or NULL. This looks inside tags and names. */
const Expr *projection_apply(Program *program, const Expr *function, const Expr *argument);

/* Whether a function of a pair gives the part at that index. */
bool function_picks(Program *program, const Expr *function, size_t index);

const Expr *term_tuple(Program *program, ExprList parts);
const Expr *term_field(Program *program, const Local *whole, size_t index);

/* A function of a tuple or a record, whose body knows the fields as these locals. */
const Expr *term_function_of_fields(Program *program, const Type *type, const Local *const *fields, const Expr *body);
