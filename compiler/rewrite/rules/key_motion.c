/* Rules that move the stateless ends of a key's pipeline out of its streamByKey, so that they can be placed apart from
 * it; and the rule that applies the others inside. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/inner.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/projections.h"

/* The function of stdlib/rules/Keys.sio that does this operator's work on the second part of a pair; or NULL. */
static const char *lifter_of(const Operator *op)
{
    return op->kind == OPERATOR_MAP         ? "mapSecond"
           : op->kind == OPERATOR_FILTER    ? "testSecond"
           : op->kind == OPERATOR_MAP_MAYBE ? "mapMaybeSecond"
           : op->kind == OPERATOR_EXPAND    ? "spreadSecond"
                                            : NULL;
}

/* The same operator, on a stream of (key, value). */
static const Operator *lift(Rewriter *rewriter, const Operator *op, const Operator *pairs)
{
    Program *program = rewriter->program;
    const Local *pair = term_local(program, "pair", pairs->type);
    ExprList arguments = expr_list_of(program, op->arguments.items, op->arguments.count);
    vector_push(program->context->arena, &arguments, term_variable(program, pair));
    const Expr *call = term_call_library(program, "Keys", lifter_of(op), arguments);
    const Expr *body = expr_apply(program, call->span, global_body(program, call->apply.function->global), arguments);
    const Expr *function = term_function(program, pair, term_project(program, body));

    Operator lifted =
        operator_moved(program, op, op->arguments.count ? pairs : rewriter_map(rewriter, function, pairs));
    lifted.arguments = op->arguments.count ? EXPRS(program, function) : op->arguments;
    lifted.type = type_tuple(program, TYPES(program, pairs->type->parts.items[0], op->type));
    return rewriter_make(rewriter, lifted);
}

static const Operator *with_keys(Rewriter *rewriter, const Operator *keyed)
{
    Program *program = rewriter->program;
    const Local *x = term_local(program, "x", keyed->inputs.items[0]->type);
    const Expr *value = term_variable(program, x), *key = term_call(program, vector_last(keyed->arguments), value);
    const Expr *pair = term_tuple(program, EXPRS(program, key, value));
    return rewriter_map(rewriter, term_function(program, x, pair), keyed->inputs.items[0]);
}

/* Whether it has the form `streamByKey fst (streamMap snd >>> rest)`. */
static bool takes_pairs(Program *program, const Operator *keyed)
{
    return inner_chain_length(keyed) > 0 && inner_operator(keyed, 1)->kind == OPERATOR_MAP &&
           function_picks(program, vector_last(keyed->arguments), 0) &&
           function_picks(program, inner_operator(keyed, 1)->arguments.items[0], 1);
}

static void move_head_out(Site site, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (keyed->kind != OPERATOR_BY_KEY || !site_is_free(site))
        return;
    Rewriter *rewriter = site.rewriter;
    size_t first = takes_pairs(rewriter->program, keyed), last = first, length = inner_chain_length(keyed);
    while (last < length && lifter_of(inner_operator(keyed, last + 1)) &&
           (inner_operator(keyed, last + 1)->kind == OPERATOR_MAP || keyed_can_lose_values(site)))
        last++;
    if (last == first)
        return;
    const Operator *pairs = first ? keyed->inputs.items[0] : with_keys(rewriter, keyed);
    for (size_t v = first + 1; v <= last; v++)
        pairs = lift(rewriter, inner_operator(keyed, v), pairs);
    const Operator *values =
        rewriter_map(rewriter, stream_picker(rewriter, "snd", pairs), inner_input(rewriter, pairs));
    const Operator *result = inner_copy(rewriter, keyed, last, keyed->inner->vertices.count - 1, values);
    vector_push(rewriter->program->context->arena, replacements,
                keyed_remake(rewriter, *keyed, stream_picker(rewriter, "fst", pairs), result, pairs));
}

const BuiltinRule head_out_of_key_rule = {
    .name = "headOutOfKey",
    .doc = "Maps, filters and expands have no state, so they do the same to a value that carries its key along. One\n"
           "that drops values moves only where `filterOutOfKey` would move a filter.",
    .sketch = "streamByKey key (streamMap f >>> rest) s\n"
              "    ==> streamByKey fst (streamMap snd >>> rest) (streamMap (\\x -> (key x, f x)) s)",
    .samples = "keyedPipelines",
    .restructures = true,
    .apply = move_head_out,
};

static void move_tail_out(Site site, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (keyed->kind != OPERATOR_BY_KEY || !site_is_free(site) || keyed->inner->vertices.count < 3)
        return;
    Rewriter *rewriter = site.rewriter;
    const Operator *input = keyed->inputs.items[0], *tail = vector_last(keyed->inner->vertices).op;
    if (!lifter_of(tail) || (tail->origin && tail->origin->is_pinned))
        return;
    const Operator *result =
        inner_copy(rewriter, keyed, 0, keyed->inner->vertices.count - 2, inner_input(rewriter, input));
    vector_push(rewriter->program->context->arena, replacements,
                lift(rewriter, tail, keyed_remake(rewriter, *keyed, NULL, result, input)));
}

const BuiltinRule tail_out_of_key_rule = {
    .name = "tailOutOfKey",
    .doc = "The last operator has no state, so it does the same to a result that has been paired with its key.",
    .sketch = "streamByKey key (rest >>> streamMap f) s ==> streamMap (\\(k, x) -> (k, f x)) (streamByKey key rest s)",
    .samples = "keyedPipelines",
    .restructures = true,
    .apply = move_tail_out,
};

/* These decide when a key's results leave, and so how those of different keys interleave. SIZE_MAX if one has several
 * inputs, since then so do the values that are dropped before it. */
static size_t count_delaying(const Operator *op)
{
    size_t count = 0;
    for (; op->inputs.count == 1; op = op->inputs.items[0])
        count += !operator_has(op, TRAIT_IMMEDIATE);
    return op->kind == OPERATOR_KEY_INPUT ? count : SIZE_MAX;
}

static void offer_pipeline(Site site, const Operator *result, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (count_delaying(result) != count_delaying(vector_last(keyed->inner->vertices).op))
        return;
    const Operator *remade = keyed_remake(site.rewriter, *keyed, NULL, result, keyed->inputs.items[0]);
    if (remade->facts.is_monotone == keyed->facts.is_monotone &&
        remade->facts.may_watermark == keyed->facts.may_watermark)
        vector_push(site.rewriter->program->context->arena, replacements, remade);
}

static void rewrite_inside(Site site, OperatorList *replacements)
{
    const Operator *keyed = site_operator(site);
    if (keyed->kind != OPERATOR_BY_KEY || !site_is_free(site) ||
        count_delaying(vector_last(keyed->inner->vertices).op) == SIZE_MAX)
        return;
    Rewriter *rewriter = site.rewriter;
    const Operator *start = inner_input(rewriter, keyed->inputs.items[0]);
    const Operator *result = inner_copy(rewriter, keyed, 0, keyed->inner->vertices.count - 1, start);
    Site inside = {rewriter, graph_of_stream(rewriter->program, result), 1};
    identity_admit(&rewriter->identities, inside.graph);
    for (; inside.vertex < inside.graph->vertices.count; inside.vertex++)
        vector_each (rule, rewriter->rules) {
            OperatorList found = {0};
            if (rule->rule->rule_class == RULE_EXACT && rule->builtin != &drop_fields_rule) /* No link is in here. */
                rewriter_apply(inside, rule, &found);
            vector_each (replacement, found)
                offer_pipeline(site, rewriter_splice(inside, *replacement).items[0]->inputs.items[0], replacements);
        }
}

const BuiltinRule inside_key_rule = {
    .name = "insideKey",
    .doc = "Any exact rule holds for each key's values alone. The pipeline must be a chain, and keep its windows and\n"
           "timers, so that the results of different keys interleave as before.",
    .sketch = "streamByKey key inner s ==> streamByKey key rewritten s",
    .samples = "keyedPipelines",
    .restructures = true,
    .apply = rewrite_inside,
};
