/* Splits the function of a window in two, so that `finish [part xs, part ys]` equals its result for xs and ys together.
 * The program's arena owns the results. */
#pragma once

#include "compiler/rewrite/rewriter.h"

typedef struct {
    const Expr *part, *finish; /* Both NULL if it cannot be halved. */
    bool with_times;           /* The part takes a list of (Time, value). */
    bool adds_floats;
    bool may_tie; /* It picks the first of some values that are equal in order, but can be told apart. */
} Halving;

/* The function takes a list, a span, or a key with one of those. The finish takes the same, with parts for values. */
Halving function_halve(Rewriter *rewriter, const Expr *function, bool with_times);
