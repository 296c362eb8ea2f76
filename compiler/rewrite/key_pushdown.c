/* Filter pushdown through a streamByKey, so that the values that a filter drops need not reach it.
 *
 * The values of the remaining keys pass through the same pipelines as before. The dropped values no longer advance the
 * keys' clock, but whatever was due is still emitted in (deadline, key) order, before the next value or at the end. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/terms.h"

#include <assert.h>

/* Whether a test holds of this operator or, if it is a streamByKey, of any inside it. */
static bool has_within(const Operator *op, bool (*test)(const Operator *op))
{
    for (size_t v = 0; op->inner && v < op->inner->vertices.count; v++)
        if (has_within(op->inner->vertices.items[v].op, test))
            return true;
    return test(op);
}

/* The end of input does not fire these, so their output depends on how far the clock has advanced. */
static bool waits_for_silence(const Operator *op)
{
    return operator_has(op, TRAIT_FIRES_ON_SILENCE) || operator_forgets_keys(op);
}

static bool reports_late_values(const Operator *op)
{
    return op->kind == OPERATOR_TIMED;
}

static bool may_emit_without_values(const Operator *op)
{
    return op->kind == OPERATOR_WINDOW && !operator_maker_has(op, IS_BY_COUNT | IS_BY_TIME);
}

/* Whether the keys' clock gets as far as it needs to without some of the values. */
static bool can_spare_values(Site keyed)
{
    const Operator *op = site_operator(keyed);
    if (!has_within(op, waits_for_silence))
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
    if (!test || !site_is_private(site_input(site, 0)) || has_within(keyed, reports_late_values) ||
        !can_spare_values(site_input(site, 0)))
        return;
    Operator early = operator_moved(program, filter, input);
    early.arguments = EXPRS(program, test);
    early.type = input->type;
    vector_push(program->context->arena, replacements,
                rewriter_make(rewriter, operator_moved(program, keyed, rewriter_make(rewriter, early))));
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

/* The inner graph without its second vertex, which alone reads the first. */
static const Graph *without_head(Program *program, const Graph *inner)
{
    Arena *arena = program->context->arena;
    OperatorList made = {0};
    for (size_t v = 0; v < inner->vertices.count; v++) {
        Operator op = *inner->vertices.items[v].op;
        op.inputs = (OperatorList){0};
        vector_each (input, inner->vertices.items[v].inputs)
            vector_push(arena, &op.inputs, made.items[*input]);
        vector_push(arena, &made, v < 2 ? inner->vertices.items[0].op : operator_make(program, op));
    }
    assert(made.items);
    return graph_from_stream(arena, made.items[0], vector_last(made));
}

static void move_filter_out(Site site, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (keyed->kind != OPERATOR_BY_KEY || keyed->arguments.count > 1 || !site_is_free(site))
        return;
    Rewriter *rewriter = site.rewriter;
    Program *program = rewriter->program;
    IndexList readers = keyed->inner->vertices.items[0].consumers;
    if (readers.count != 1 || readers.items[0] != 1)
        return;
    const Operator *filter = keyed->inner->vertices.items[1].op;
    if (filter->kind != OPERATOR_FILTER || (filter->origin && filter->origin->is_pinned) ||
        has_within(keyed, may_emit_without_values) || !can_spare_values(site))
        return;
    const Operator *early = rewriter_make(rewriter, operator_moved(program, filter, keyed->inputs.items[0]));
    Operator rest = operator_moved(program, keyed, early);
    rest.inner = table_get_pointer(&rewriter->shortened, keyed->inner);
    if (!rest.inner) {
        rest.inner = without_head(program, keyed->inner);
        table_put_pointer(program->context->arena, &rewriter->shortened, keyed->inner, rest.inner);
    }
    vector_push(program->context->arena, replacements, rewriter_make(rewriter, rest));
}

const BuiltinRule filter_out_of_key_rule = {
    .name = "filterOutOfKey",
    .doc = "A filter has no state, so it drops the same values before they are sorted by key. A key that loses all of\n"
           "its values is never seen, so `rest` must give nothing for no values.",
    .sketch = "streamByKey key (streamFilter p >>> rest) s ==> streamByKey key rest (streamFilter p s)",
    .samples = "keyedFilters",
    .apply = move_filter_out,
};
