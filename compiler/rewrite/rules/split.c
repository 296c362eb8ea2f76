/* Operator separation: the rules that make two operators of one, so that a link can come between them. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/terms.h"

typedef struct {
    Program *program;
    size_t opened;
} Splitter;

typedef ExprList (*Split)(Splitter *splitter, const Expr *term, const Expr *tag);

static ExprList joined(Program *program, ExprList first, ExprList second)
{
    vector_each (term, second)
        vector_push(program->context->arena, &first, *term);
    return first;
}

/* The steps inside a tag or a named function, each tagged as its piece; or the function itself, if it has only one. */
static ExprList split_inside(Splitter *splitter, Split split, const Expr *function, const Expr *tag)
{
    Program *program = splitter->program;
    Opened opened = splitter->opened < MOST_OPENED ? term_open(program, function, tag) : (Opened){0};
    splitter->opened += opened.inside != NULL;
    ExprList steps = opened.inside ? split(splitter, opened.inside, opened.tag) : (ExprList){0};
    if (steps.count < 2)
        return EXPRS(program, function);
    for (size_t i = 0; i < steps.count; i++)
        steps.items[i] = term_piece(program, opened, term_simplify(program, steps.items[i]), i, steps.count);
    return steps;
}

/* Filters. */

static const Expr *branch(const Expr *choice, size_t tag)
{
    vector_each (arm, choice->match.arms)
        if (arm->tag == tag)
            return arm->body;
    return choice->match.otherwise;
}

static bool has_primitive(const Expr *term, Primitive operation)
{
    for (size_t i = 0; term->kind != EXPR_TAG && i < expr_child_count(term); i++)
        if (has_primitive(expr_child(term, i), operation))
            return true;
    return term->kind == EXPR_PRIMITIVE && term->primitive.operation == operation;
}

static bool is_conjunction(const Expr *term)
{
    if (term->kind != EXPR_CASE || !type_has_role(term->match.subject->type, DATA_BOOL) ||
        !type_has_role(term->type, DATA_BOOL))
        return false;
    const Expr *otherwise = branch(term, TAG_FALSE);
    if (otherwise->kind != EXPR_CONSTRUCT || otherwise->construct.tag != TAG_FALSE)
        return false;
    /* What follows one of a pattern's tests is not a function of its own: it takes for granted that the test held. */
    return !has_primitive(term->match.subject, PRIMITIVE_SIZE) &&
           !has_primitive(branch(term, TAG_TRUE), PRIMITIVE_UNREACHABLE);
}

/* Terms of the same type as this Bool, or function to a Bool, that all hold exactly when it does. */
static ExprList conjuncts(Splitter *splitter, const Expr *term, const Expr *tag)
{
    Program *program = splitter->program;
    if (is_conjunction(term)) {
        ExprList first = conjuncts(splitter, term->match.subject, tag);
        return joined(program, first, conjuncts(splitter, branch(term, TAG_TRUE), tag));
    }
    if (term->kind == EXPR_APPLY && term_is_library(term->apply.function, "Basics", "compose"))
        return split_inside(splitter, conjuncts, term, tag);
    if (term->kind == EXPR_TAG || term->kind == EXPR_GLOBAL)
        return split_inside(splitter, conjuncts, term, tag);
    if (term->kind != EXPR_LAMBDA && term->kind != EXPR_LET && term->kind != EXPR_APPLY)
        return EXPRS(program, term);

    /* Each conjunct of the part that gives the answer gets its own copy of what is around that part. */
    ExprList parts = conjuncts(splitter, expr_child(term, term->kind == EXPR_LET), tag);
    vector_each (part, parts) {
        if (term->kind == EXPR_LAMBDA)
            *part = expr_lambda(program, term->span, term->lambda.parameters, *part);
        else if (term->kind == EXPR_LET)
            *part = expr_let(program, term->let.local, term->let.value, *part);
        else
            *part = expr_apply(program, term->span, *part, term->apply.arguments);
    }
    return parts;
}

static const Expr *all_hold(Program *program, const Expr *const *tests, size_t count)
{
    const Local *x = term_local(program, "x", tests[0]->type->parts.items[0]);
    const Expr *no = expr_bool(program, (Span){0}, false);
    const Expr *body = term_call(program, tests[0], term_variable(program, x));
    for (size_t i = 1; i < count; i++)
        body = expr_if(program, body->span, body, term_call(program, tests[i], term_variable(program, x)), no);
    return term_function(program, x, body);
}

static void split_filter(Site site, OperatorList *replacements)
{
    const Operator *op = site_operator(site);
    if (op->kind != OPERATOR_FILTER || !site_is_free(site))
        return;
    Program *program = site.rewriter->program;
    ExprList tests = conjuncts(&(Splitter){.program = program}, op->arguments.items[0], NULL);
    for (size_t cut = 1; cut < tests.count; cut++) {
        const Expr *first = all_hold(program, tests.items, cut);
        const Expr *second = all_hold(program, tests.items + cut, tests.count - cut);
        const Operator *between = rewriter_filter(site.rewriter, first, op->inputs.items[0]);
        vector_push(program->context->arena, replacements, rewriter_filter(site.rewriter, second, between));
    }
}

const BuiltinRule split_filter_rule = {
    .name = "splitFilter",
    .doc = "`&&` tries its right side only where its left side held, as a second filter does. It looks through named\n"
           "functions.",
    .sketch = "streamFilter (\\x -> p x && q x) s ==> streamFilter q (streamFilter p s)",
    .samples = "conjunctions",
    .apply = split_filter,
};

static void swap_filters(Site site, OperatorList *replacements)
{
    const Operator *second = site_operator(site);
    if (second->kind != OPERATOR_FILTER || !site_is_free(site) || second->type->has_function)
        return;
    Rewriter *rewriter = site.rewriter;
    Program *program = rewriter->program;
    const Operator *first = second->inputs.items[0];
    if (first->kind != OPERATOR_FILTER || !site_is_private(site_input(site, 0)) ||
        !term_must_end(program, &rewriter->ending, second->arguments.items[0]))
        return;
    const Operator *between = rewriter_make(rewriter, operator_moved(program, second, first->inputs.items[0]));
    vector_push(program->context->arena, replacements,
                rewriter_make(rewriter, operator_moved(program, first, between)));
}

const BuiltinRule swap_filters_rule = {
    .name = "swapFilters",
    .doc = "A value must pass both tests, in either order. `q` will meet values that `p` kept from it, so it must be\n"
           "sure to end: it may fold over lists, but not recurse.",
    .sketch = "streamFilter q (streamFilter p s) ==> streamFilter p (streamFilter q s)",
    .samples = "guardedFilters",
    .apply = swap_filters,
};

/* Maps. */

static bool can_be_sent(const Type *type)
{
    return !type->has_function && type->kind != TYPE_LAZY;
}

/* The one child through which a term depends on `x`, if that is always evaluated; or NULL. */
static const Expr *only_path(const Expr *term, const Local *x)
{
    const Expr *path = NULL;
    for (size_t i = 0; i < expr_child_count(term); i++) {
        if (!term_mentions(expr_child(term, i), x))
            continue;
        if (path || !term_is_strict_in(term, i) || expr_binders(term, i).count)
            return NULL;
        path = expr_child(term, i);
    }
    return path;
}

/* The outermost value, between `x` and the result, that a function takes or gives or that a let names; or NULL. */
static const Expr *find_cut(const Expr *term, const Local *x)
{
    const Expr *part = only_path(term, x);
    if (!part || part->kind == EXPR_LOCAL)
        return NULL;
    bool is_step = term->kind == EXPR_APPLY || term->kind == EXPR_LET || part->kind == EXPR_APPLY;
    return is_step && can_be_sent(part->type) ? part : find_cut(part, x);
}

typedef struct {
    Program *program;
    const Expr *part, *with;
} Swap;

static const Expr *swap_part(void *data, const Expr *term)
{
    const Swap *swap = data;
    return term == swap->part ? swap->with : expr_map(swap->program, term, swap_part, data);
}

static ExprList stages(Splitter *splitter, const Expr *function, const Expr *tag);

static ExprList stages_of_body(Splitter *splitter, const Local *x, const Expr *body, const Expr *tag)
{
    Program *program = splitter->program;
    const Expr *cut = find_cut(body, x);
    if (!cut) {
        const Expr *part = only_path(body, x);
        if (body->kind == EXPR_APPLY && part == vector_last(body->apply.arguments) && part->kind == EXPR_LOCAL)
            return stages(splitter, term_callee(program, body), tag);
        return EXPRS(program, term_function(program, x, body));
    }
    const Local *y = term_local(program, "y", cut->type);
    const Expr *rest = term_simplify(program, swap_part(&(Swap){program, cut, term_variable(program, y)}, body));
    ExprList first = stages_of_body(splitter, x, cut, tag);
    return joined(program, first, stages_of_body(splitter, y, rest, tag));
}

/* Closed functions that, one after the other, do what this one does. */
static ExprList stages(Splitter *splitter, const Expr *function, const Expr *tag)
{
    if (function->kind == EXPR_LAMBDA && function->lambda.parameters.count == 1)
        return stages_of_body(splitter, function->lambda.parameters.items[0], function->lambda.body, tag);
    return split_inside(splitter, stages, function, tag);
}

static const Expr *composed(Program *program, const Expr *const *functions, size_t count)
{
    const Local *x = term_local(program, "x", functions[0]->type->parts.items[0]);
    const Expr *body = term_variable(program, x);
    for (size_t i = 0; i < count; i++)
        body = term_call(program, functions[i], body);
    return term_function(program, x, body);
}

/* Whether all the tags in a term are of one operator as written, whose origin is put in `origin`. */
static bool has_one_origin(const Expr *term, const Origin **origin)
{
    if (term->kind == EXPR_TAG) {
        *origin = *origin ? *origin : term->tag.origin;
        return *origin == term->tag.origin;
    }
    for (size_t i = 0; i < expr_child_count(term); i++)
        if (!has_one_origin(expr_child(term, i), origin))
            return false;
    return true;
}

static void split_map(Site site, OperatorList *replacements)
{
    const Operator *op = site_operator(site);
    const Origin *origin = NULL; /* Maps that were fused could have been split first. */
    if (op->kind != OPERATOR_MAP || !site_is_free(site) || !has_one_origin(op->arguments.items[0], &origin))
        return;
    Program *program = site.rewriter->program;
    ExprList steps = stages(&(Splitter){.program = program}, op->arguments.items[0], NULL);
    for (size_t cut = 1; cut < steps.count; cut++) {
        const Operator *between = rewriter_map(site.rewriter, composed(program, steps.items, cut), op->inputs.items[0]);
        const Expr *second = composed(program, steps.items + cut, steps.count - cut);
        vector_push(program->context->arena, replacements, rewriter_map(site.rewriter, second, between));
    }
}

const BuiltinRule split_map_rule = {
    .name = "splitMap",
    .doc = "A function that depends on its argument only through one call is a composition, whether it is written\n"
           "with `.`, `>>>`, a lambda, a let or a name.",
    .sketch = "streamMap (\\x -> g (f x)) s ==> streamMap g (streamMap f s)",
    .samples = "compositions",
    .apply = split_map,
};
