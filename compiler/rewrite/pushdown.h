/* Pushdown: applies the rules that move work towards the sources until none applies, however many steps that takes.
 * The program's arena owns the results. */
#pragma once

#include "compiler/rewrite/rewriter.h"
#include "compiler/rewrite/variants.h"

/* The forms that it passes through and that may be worth placing. Some may be equal. */
VariantList pushdown_variants(Rewriter *rewriter, const Graph *graph);
