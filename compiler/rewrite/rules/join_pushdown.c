/* Filter pushdown into one side of a join by key, which is the shape that stdlib/prelude/Joins.sio makes:
 *
 *     streamMerge [streamMap rightSide right, streamMap leftSide left] |> streamByKey key pair |> streamMap joined */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/inner.h"
#include "compiler/rewrite/terms.h"

/* As parts of a result. The merge lists them the other way round. */
enum { LEFT, RIGHT, SIDE_COUNT };

static bool maps_with(Site site, const char *name)
{
    const Operator *op = site_operator(site);
    if (op->kind != OPERATOR_MAP || !site_is_private(site))
        return false;
    const Expr *function = op->arguments.items[0];
    return term_is_library(function->kind == EXPR_TAG ? function->tag.term : function, "Joins", name);
}

/* Whether this is the streamByKey of a join whose sides are in time order. */
static bool is_join(Site keyed)
{
    const Operator *op = site_operator(keyed);
    if (!op->inner || op->inner->vertices.count != 2 || !site_is_private(keyed))
        return false;
    Site merge = site_input(keyed, 0);
    return site_operator(merge)->kind == OPERATOR_MERGE && site_operator(merge)->facts.is_monotone &&
           site_operator(merge)->inputs.count == SIDE_COUNT && site_is_private(merge) &&
           maps_with(site_input(merge, 0), "rightSide") && maps_with(site_input(merge, 1), "leftSide");
}

/* `\x -> test (x, anything)` or `\x -> test (anything, x)`, if the test reads only that side; or NULL. */
static const Expr *test_of_side(Rewriter *rewriter, const Expr *test, const Type *pair, size_t side)
{
    Program *program = rewriter->program;
    const Expr *anything = term_blank(program, pair->parts.items[RIGHT - side]);
    if (!anything || use_part(reads_of_argument(rewriter->reads, test), RIGHT - side) ||
        !term_must_end(program, &rewriter->ending, test))
        return NULL;
    const Local *x = term_local(program, "x", pair->parts.items[side]);
    ExprList parts = EXPRS(program, anything, anything);
    parts.items[side] = term_variable(program, x);
    return term_function(program, x, term_call(program, test, expr_construct(program, test->span, pair, 0, parts)));
}

static const Operator *on_input(Rewriter *rewriter, const Operator *op, const Operator *input)
{
    return rewriter_make(rewriter, operator_moved(rewriter->program, op, input));
}

static const Operator *with_filtered_side(Rewriter *rewriter, const Operator *filter, const Expr *test, size_t side)
{
    Program *program = rewriter->program;
    const Operator *joined = filter->inputs.items[0], *keyed = joined->inputs.items[0];
    Operator merge = *keyed->inputs.items[0];
    const Operator *wrap = merge.inputs.items[RIGHT - side];
    Operator early = operator_moved(program, filter, wrap->inputs.items[0]);
    early.arguments = EXPRS(program, test);
    early.type = wrap->inputs.items[0]->type;
    merge.inputs.items = arena_copy(program->context->arena, merge.inputs.items, SIDE_COUNT * sizeof(Operator *));
    merge.inputs.items[RIGHT - side] = on_input(rewriter, wrap, rewriter_make(rewriter, early));
    Operator rest = keyed_after_filter(program, keyed, rewriter_make(rewriter, merge), test);
    return on_input(rewriter, joined, rewriter_make(rewriter, rest));
}

static void move_filter_into_side(Site site, OperatorList *replacements)
{
    const Operator *filter = site_operator(site);
    if (filter->kind != OPERATOR_FILTER || !site_is_free(site) || !maps_with(site_input(site, 0), "joined"))
        return;
    Site keyed = site_input(site_input(site, 0), 0);
    if (!is_join(keyed))
        return;
    ValueFlow flow = operator_info(vector_last(site_operator(keyed)->inner->vertices).op)->values;
    size_t sides = flow == VALUES_MATCHES ? SIDE_COUNT : flow == VALUES_LEFT_MATCHES ? 1 : 0;
    for (size_t side = LEFT; side < sides; side++) {
        const Expr *test = test_of_side(site.rewriter, filter->arguments.items[0], filter->type, side);
        if (test)
            vector_push(site.rewriter->program->context->arena, replacements,
                        with_filtered_side(site.rewriter, filter, test, side));
    }
}

const BuiltinRule join_filter_rule = {
    .name = "joinFilter",
    .doc =
        "A left value decides only its own results, and in streamJoinWithin so does a right one. `p` will meet values\n"
        "that had no partner, so it must be sure to end.",
    .sketch = "streamFilter (p . fst) (streamJoinWithin d f g a b) ==> streamJoinWithin d f g (streamFilter p a) b",
    .samples = "joinFilters",
    .apply = move_filter_into_side,
};
