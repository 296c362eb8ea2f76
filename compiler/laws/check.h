/* Tests a rule, by running both of its sides on random functions and streams. The program's arena owns the verdict. */
#pragma once

#include "compiler/rewrite/rewriter.h"

typedef enum { VERDICT_HOLDS, VERDICT_FAILS, VERDICT_UNTESTED } VerdictKind;

typedef struct {
    VerdictKind kind;
    size_t case_count;  /* That were run to the end. */
    size_t event_count; /* In the inputs of the counterexample. */
    const char *text;   /* The counterexample, as indented lines; or why no case could be run. */
} Verdict;

/* The same seed gives the same verdict. */
Verdict check_rule(Rewriter *rewriter, RewriteRule *rule, uint64_t seed);
