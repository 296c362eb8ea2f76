/* A call, flattened: `f a b`, `f a $ b`, `b |> f a` and ``a `f` b`` are all f and its two arguments. infer_call.c
 * checks one, and slips.c says what is amiss with it. */
#pragma once

#include "compiler/types/checker.h"

/* When an argument is checked. */
typedef enum { TURN_PIPED, TURN_STREAM, TURN_VALUE, TURN_FUNCTION } Turn;

typedef struct {
    AstExpr *value;
    const AstExpr *receiver; /* The other side of the `|>` or `$` that passes it, if one does. */
    Turn turn;
    CheckedType *parameter;
    CheckedType *rest; /* What the function gives once it has this argument. */
} Argument;

/* An expression on the way down to the function, and how many arguments it still lacks. */
typedef struct {
    AstExpr *expr;
    size_t lacking;
} CallStage;

typedef struct {
    Checker *checker;
    AstExpr *function;
    CheckedType *type;
    VECTOR(Argument) arguments;
    VECTOR(CallStage) stages; /* The outermost first. */
    bool may_be_partial;      /* A function was expected of it. */
    size_t first_diagnostic;  /* Those from here on were made while checking it. */
    bool has_failed;          /* An argument has the wrong type, so the others may well seem to. */
} Call;
