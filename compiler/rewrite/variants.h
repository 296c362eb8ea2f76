/* Finds the programs that the rules make of a graph. The program's arena owns them. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    size_t depth;        /* Rules applied in a row. */
    size_t budget;       /* The most variants to make; 0 for the default. */
    RuleClasses allowed; /* Beside the exact rules. */

    /* Optional; lower is better. Asked only when the budget cannot follow every variant, to choose among them. */
    double (*score)(void *data, const Graph *graph);
    void *score_data;
} RewriteOptions;

typedef struct {
    const Graph *graph;
    VECTOR(const Rule *) rules; /* As few as reach it, in the order applied. */
} Variant;

typedef struct {
    VECTOR(Variant) variants; /* The graph as written, then by rising number of rules. */
    bool hit_budget;
} Variants;

Variants rewrite_variants(Program *program, const Graph *graph, RewriteOptions options);
