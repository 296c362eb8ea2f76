/* Applies one rule at one place in a graph. The program's arena owns everything. */
#pragma once

#include "compiler/rewrite/identity.h"
#include "compiler/rewrite/junctions.h"
#include "compiler/rewrite/reads.h"
#include "runtime/core/text.h"

typedef struct Rewriter Rewriter;

/* Where a rule is tried: it may offer other streams for the output of this vertex. */
typedef struct {
    Rewriter *rewriter;
    const Graph *graph;
    size_t vertex;
} Site;

/* A rule that looks inside functions, so that it cannot be written as text. */
typedef struct {
    const char *name;
    RuleClass rule_class;
    const char *doc;
    const char *sketch;      /* What it does, as near to a rule's text as that can be put. */
    const char *samples;     /* The definition in Samples.sio that gives the streams on which it is checked. */
    bool is_checked_roughly; /* Its Floats need only be close. */
    bool restructures;       /* It is tried only after pushdown; see variants.c. */
    void (*apply)(Site site, OperatorList *replacements);
} BuiltinRule;

typedef struct {
    const Rule *rule; /* Of a built-in one, only the name, the doc and the class. */
    const BuiltinRule *builtin;
    struct Pattern *pattern; /* Made when first needed. */
    bool is_barred;
} RewriteRule;

struct Rewriter {
    Program *program;
    VECTOR(RewriteRule) rules; /* The library's, the built-in ones, then the program's. */
    Identities identities;
    OperatorList made;           /* What the rules have made since this was last emptied. */
    Table sealed;                /* Functions whose operators no rule may consume. */
    Table ending;                /* For term_must_end(). */
    Table key_inputs, pipelines; /* For inner.h. */
    Reads *reads;
    RuleClass rule_class; /* Of the rule being tried, since one function may serve several. */
    Junctions junctions;
    Table junctions_passed;
    bool may_copy; /* A rule may take a merge, a gather or a window that others read too, and leave them theirs. */
    bool has_passed_over; /* A rule has offered only some of the ways in which it applies. */
};

Rewriter *rewriter_create(Program *program);

/* There must be one of that name. */
RewriteRule *rewriter_library_rule(Rewriter *rewriter, SioSlice name);

/* Marks the rules that are not to be used: those of other classes, and if any names are given, of other names. */
void rewriter_restrict(Rewriter *rewriter, RuleClasses allowed, StringList only);

/* Adds a stream for each way in which the rule applies. The graph must have been admitted to the identities, or be
 * made of replacements. */
void rewriter_apply(Site site, RewriteRule *rule, OperatorList *replacements);

/* The graph's sinks, once they read the replacement. */
OperatorList rewriter_splice(Site site, const Operator *replacement);

/* The same for a replacement, or NULL, at each vertex; none may be upstream of another. It writes to the array. */
OperatorList rewriter_splice_all(Rewriter *rewriter, const Graph *graph, const Operator **changed);

/* For the rules themselves. */

const Operator *site_operator(Site site);
Site site_input(Site site, size_t index);

/* Whether a rule may take this operator away: when it is the last of those that it takes, or one before that. */
bool site_is_free(Site site);
bool site_is_private(Site site);
bool site_is_sealed(Site site);

/* An operator for a replacement. Its functions are simplified. */
const Operator *rewriter_make(Rewriter *rewriter, Operator op);

/* The same as `op`, origin and all, on one other input. Its type is left as it was. */
Operator operator_moved(Program *program, const Operator *op, const Operator *input);

/* Operators with no origin. */
const Operator *rewriter_with_time(Rewriter *rewriter, const Operator *input);
const Operator *rewriter_filter(Rewriter *rewriter, const Expr *test, const Operator *input);
const Operator *rewriter_map(Rewriter *rewriter, const Expr *function, const Operator *input);
