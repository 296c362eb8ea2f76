/* What rules need to do with core terms. The program's arena owns the results.
 *
 * The term inside a tag is closed and is the user's own, so nothing here changes it. */
#pragma once

#include "compiler/core/program.h"

/* Whether that child is evaluated whenever the term is. */
bool term_is_strict_in(const Expr *term, size_t child);

bool term_mentions(const Expr *term, const Local *local);
bool term_is_closed(Program *program, const Expr *term);

/* Whether this is that definition of the library, at any type. */
bool term_is_library(const Expr *term, const char *module, const char *name);

/* Whether evaluating it, or calling it on data, is sure to take no longer than reading that data a few times.
 * `known` remembers the answers for globals. */
bool term_must_end(Program *program, Table *known, const Expr *term);

/* Inlines the lambdas that are applied and the lets that cost nothing to inline, so that the same glue looks the same
 * however it came about. */
const Expr *term_simplify(Program *program, const Expr *term);

/* Names, outside the function, each tagged term in it that takes work to evaluate, such as `member (fromList xs)`. So
 * that work is still done once, and not for each event. Simplifying undoes this. */
const Expr *term_hoist(Program *program, const Expr *function);

const Local *term_local(Program *program, const char *name, const Type *type);
const Expr *term_variable(Program *program, const Local *local);
const Expr *term_function(Program *program, const Local *parameter, const Expr *body);
const Expr *term_call(Program *program, const Expr *function, const Expr *argument);

/* The function that a call applies to its last argument. */
const Expr *term_callee(Program *program, const Expr *call);

const Expr *term_call_library(Program *program, const char *module, const char *name, ExprList arguments);

/* Some value of the type that takes no work to make; or NULL. */
const Expr *term_blank(Program *program, const Type *type);

/* If not, values of the type that are equal are the same. But 0.0 equals -0.0. */
bool may_hold_float(const Type *type);

/* How many functions one rule should open. Each may call the next twice, so there could be no end to them. */
enum { MOST_OPENED = 64 };

/* A function, seen through one layer. */
typedef struct {
    const Expr *inside; /* NULL if there is no more to see. */
    const Expr *whole;  /* The tag or global that was opened, whose estimates the pieces share; or NULL. */
    const Expr *tag;    /* The nearest tag around `inside`, or NULL. */
} Opened;

/* Opens a tag, a composition, or a function of the user's that is not recursive, with any arguments that it has. */
Opened term_open(Program *program, const Expr *function, const Expr *tag_around);

/* Tags a closed function as the step at `index`, of the `count` into which what was opened has been split. */
const Expr *term_piece(Program *program, Opened opened, const Expr *function, size_t index, size_t count);
