/* Remakes the pipeline inside a streamByKey. Equal pipelines become one graph, so that each variant is seen once. The
 * program's arena owns the results. */
#pragma once

#include "compiler/rewrite/rewriter.h"

static inline const Operator *inner_operator(const Operator *keyed, size_t vertex)
{
    return keyed->inner->vertices.items[vertex].op;
}

/* How many of the pipeline's vertices, after its input, form a chain that nothing else reads and no pin holds. */
size_t inner_chain_length(const Operator *keyed);

/* Whether a test holds of this operator or, if it is a streamByKey, of any inside it. */
bool operator_has_within(const Operator *op, bool (*test)(const Operator *op));

/* The end of input does not fire these, so their output depends on how far the clock has advanced. */
bool operator_waits_for_silence(const Operator *op);

/* Whether it may emit something though it is given no values. */
bool operator_may_emit_unprompted(const Operator *op);

/* What each key's pipeline reads, if the streamByKey reads this stream. */
const Operator *inner_input(Rewriter *rewriter, const Operator *stream);

/* Copies the vertices after `first`, up to `last`, onto a stream that takes the place of `first`. Gives the last. */
const Operator *inner_copy(Rewriter *rewriter, const Operator *keyed, size_t first, size_t last,
                           const Operator *stream);

/* A streamByKey like `keyed`, origin and all, with another key, pipeline and input. `key` may be NULL, for its own. */
const Operator *keyed_remake(Rewriter *rewriter, Operator keyed, const Expr *key, const Operator *result,
                             const Operator *input);

/* `fst` or `snd`, for the values of this stream. */
const Expr *stream_picker(Rewriter *rewriter, const char *name, const Operator *stream);

/* The streamByKey on an input that has passed a test which used to follow it. */
Operator keyed_after_filter(Program *program, const Operator *keyed, const Operator *input, const Expr *test);
