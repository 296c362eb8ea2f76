/* Filter pushdown through a streamByKey, so that the values that a filter drops need not reach it.
 *
 * The values of the remaining keys pass through the same pipelines as before. The dropped values no longer advance the
 * keys' clock, but whatever was due is still emitted in (deadline, key) order, before the next value or at the end. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/inner.h"
#include "compiler/rewrite/terms.h"

static bool reports_late_values(const Operator *op)
{
    return op->kind == OPERATOR_TIMED;
}

/* Whether the keys' clock gets as far as it needs to without some of the values. */
static bool can_spare_values(Site keyed)
{
    const Operator *op = site_operator(keyed);
    if (!operator_has_within(op, operator_waits_for_silence))
        return true;
    Arena *arena = keyed.rewriter->program->context->arena;
    bool *is_passed = arena_array(arena, bool, keyed.vertex);
    for (size_t v = 0; v < keyed.vertex; v++) {
        const Vertex *vertex = &keyed.graph->vertices.items[v];
        is_passed[v] = operator_has(vertex->op, TRAIT_WITHIN_CLOCK);
        vector_each (input, vertex->inputs)
            is_passed[v] &= is_passed[*input] || operator_assigns_times(vertex->op);
    }
    return is_passed[site_input(keyed, 0).vertex];
}

/* `\x -> test (key x, anything)`, if the test reads only the key and can be made on every key; or NULL. */
static const Expr *test_of_input(Rewriter *rewriter, const Expr *test, const Operator *keyed)
{
    Program *program = rewriter->program;
    const Expr *anything = term_blank(program, keyed->type->parts.items[1]);
    if (!anything || use_part(reads_of_argument(rewriter->reads, test), 1) ||
        may_hold_float(keyed->type->parts.items[0]) || !term_must_end(program, &rewriter->ending, test))
        return NULL;
    const Local *x = term_local(program, "x", keyed->inputs.items[0]->type);
    const Expr *key = term_call(program, vector_last(keyed->arguments), term_variable(program, x));
    const Expr *pair = expr_construct(program, test->span, keyed->type, 0, EXPRS(program, key, anything));
    return term_function(program, x, term_call(program, test, pair));
}

static void move_key_filter(Site site, OperatorList *replacements)
{
    const Operator *filter = site_operator(site);
    if (filter->kind != OPERATOR_FILTER || filter->inputs.items[0]->kind != OPERATOR_BY_KEY || !site_is_free(site))
        return;
    Rewriter *rewriter = site.rewriter;
    Program *program = rewriter->program;
    const Operator *keyed = filter->inputs.items[0], *input = keyed->inputs.items[0];
    const Expr *test = test_of_input(rewriter, filter->arguments.items[0], keyed);
    if (!test || !site_is_private(site_input(site, 0)) || operator_has_within(keyed, reports_late_values) ||
        !can_spare_values(site_input(site, 0)))
        return;
    Operator early = operator_moved(program, filter, input);
    early.arguments = EXPRS(program, test);
    early.type = input->type;
    Operator rest = keyed_after_filter(program, keyed, rewriter_make(rewriter, early), test);
    rest.has_share_of_keys = true;
    vector_push(program->context->arena, replacements, rewriter_make(rewriter, rest));
}

const BuiltinRule key_filter_rule = {
    .name = "keyFilter",
    .doc =
        "A key's results come from its own values alone. `p` will meet keys that had no results, so it must be sure\n"
        "to end; and no streamTimed may be inside, whose late values would go unreported.",
    .sketch = "streamFilter (p . fst) (streamByKey key inner s) ==> streamByKey key inner (streamFilter (p . key) s)",
    .samples = "keyedFilters",
    .apply = move_key_filter,
};

bool keyed_can_lose_values(Site keyed)
{
    const Operator *op = site_operator(keyed);
    return !operator_forgets_keys(op) && !operator_has_within(op, operator_may_emit_unprompted) &&
           can_spare_values(keyed);
}

static void move_filter_out(Site site, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (keyed->kind != OPERATOR_BY_KEY || !site_is_free(site) || inner_chain_length(keyed) == 0 ||
        inner_operator(keyed, 1)->kind != OPERATOR_FILTER || !keyed_can_lose_values(site))
        return;
    Rewriter *rewriter = site.rewriter;
    const Operator *early =
        rewriter_make(rewriter, operator_moved(rewriter->program, inner_operator(keyed, 1), keyed->inputs.items[0]));
    const Operator *rest =
        inner_copy(rewriter, keyed, 1, keyed->inner->vertices.count - 1, inner_input(rewriter, early));
    vector_push(rewriter->program->context->arena, replacements, keyed_remake(rewriter, *keyed, NULL, rest, early));
}

const BuiltinRule filter_out_of_key_rule = {
    .name = "filterOutOfKey",
    .doc = "A filter has no state, so it drops the same values before they are sorted by key. A key that loses all of\n"
           "its values is never seen, so `rest` must give nothing for no values.",
    .sketch = "streamByKey key (streamFilter p >>> rest) s ==> streamByKey key rest (streamFilter p s)",
    .samples = "keyedFilters",
    .apply = move_filter_out,
};
