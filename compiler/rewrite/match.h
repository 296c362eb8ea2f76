/* Matches the terms and types of a pattern against those of a graph. The program's arena owns the bindings.
 * To take back a match, whether or not it failed, restore `bindings.count`. */
#pragma once

#include "compiler/core/program.h"

typedef struct {
    const void *variable; /* A Local, a TYPE_VARIABLE, or whatever else the caller binds. */
    const void *value;
} MatchBinding;

typedef struct {
    Program *program;
    LocalList variables; /* The locals that stand for any term. */
    VECTOR(MatchBinding) bindings;
    VECTOR(MatchBinding) binders; /* Each local of the pattern that is in scope, with the term's. */
} Matcher;

void match_bind(Matcher *matcher, const void *variable, const void *value);

/* NULL if it is not bound. */
const void *match_bound(const Matcher *matcher, const void *variable);

/* Whether both name one definition, at whatever types. */
bool match_same_definition(const Expr *a, const Expr *b);

bool match_type(Matcher *matcher, const Type *pattern, const Type *type);

/* Up to renaming, and seeing through tags. A variable is bound with its tag. If it comes twice, the two terms must be
 * the same and have the same estimates, since only the first is kept. */
bool match_term(Matcher *matcher, const Expr *pattern, const Expr *term);

/* Whether two closed terms are the same up to renaming, and have the same estimates. */
bool match_same_term(Program *program, const Expr *first, const Expr *second);
