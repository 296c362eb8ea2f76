/* Finds the programs that the rules make of a graph. The program's arena owns them. */
#pragma once

#include "compiler/rewrite/junctions.h"

typedef struct {
    size_t depth;        /* Rules applied in a row. */
    size_t budget;       /* The most variants to make; 0 for the default. */
    RuleClasses allowed; /* Beside the exact rules. */

    StringList only; /* If there are any, the names of the rules that it may use. */
    Junctions junctions;

    /* Optional; lower is better. Asked only when the budget cannot follow every variant, to choose among them. */
    double (*score)(void *data, const Graph *graph);
    void *score_data;
} RewriteOptions;

typedef struct {
    const Graph *graph;
    VECTOR(const Rule *) rules; /* In the order applied. Pushdown lists a rule once, however often it applied it. */
} Variant;

typedef VECTOR(Variant) VariantList;

typedef struct {
    VariantList variants; /* The graph as written, then by rising number of rules. */
    bool hit_budget, hit_depth;
    bool has_passed_over; /* As for a Rewriter. */
} Variants;

static inline bool variants_are_all(const Variants *variants)
{
    return !variants->hit_budget && !variants->hit_depth && !variants->has_passed_over;
}

/* The variant that one more rule, which may be NULL, has made. */
Variant variant_extend(Arena *arena, Variant parent, const Rule *rule, const Graph *graph);
bool variant_uses(const Variant *variant, const Rule *rule);

Variants rewrite_variants(Program *program, const Graph *graph, RewriteOptions options);
