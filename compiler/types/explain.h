/* Tells users why two types do not fit: what was expected, for what reason, and what usually mends it. */
#pragma once

#include "compiler/types/checker.h"

typedef enum {
    BECAUSE_OF_CONTEXT,
    BECAUSE_ARGUMENT,  /* function, index */
    BECAUSE_PIPED,     /* function */
    BECAUSE_WRITTEN,   /* It is a part of a written type. */
    BECAUSE_SIGNATURE, /* span: the type that was written */
    BECAUSE_CONDITION,
    BECAUSE_BRANCH, /* span: the first one */
    BECAUSE_ITEM,   /* span: the first one */
    BECAUSE_RANGE,
    BECAUSE_UPDATE,
    BECAUSE_PATTERN,
    BECAUSE_RULE, /* span: the left side */
} ReasonKind;

typedef struct {
    ReasonKind kind;
    Span span;
    const AstExpr *function;
    size_t index;
    bool is_result; /* The reason is given for a function, and this is its result. */
} Reason;

typedef struct {
    CheckedType *type;
    Reason reason;
} Expected;

/* Unifies the types, or reports why not at `span`, and then returns the diagnostic. */
Diagnostic *explain_unless_fits(Checker *checker, Span span, Expected expected, CheckedType *found);

/* "`Map.insert`" or "`+`"; NULL if the expression is not a name or an operator. */
const char *explain_name_of(Arena *arena, const AstExpr *function);

/* Notes the type of a function that has a name. */
void explain_function(Checker *checker, Diagnostic *error, const AstExpr *function);
