#include "compiler/rewrite/pattern.h"

#include "compiler/graph/elaborate.h"
#include "compiler/rewrite/match.h"
#include "compiler/rewrite/terms.h"

struct Pattern {
    const Rule *rule;
    const Operator *root;    /* NULL if it can never match. */
    const void **parameters; /* For each, its Local or its hole. */
    ParameterKind *kinds;    /* For each parameter. */
    bool has_lists;
    Matcher matcher; /* It binds each operator of the pattern too, to the graph's. */
};

ParameterKind parameter_kind(const Type *type)
{
    if (type->kind == TYPE_LIST && type->parts.items[0]->kind == TYPE_STREAM)
        return PARAMETER_STREAMS;
    return type->kind == TYPE_STREAM ? PARAMETER_STREAM : PARAMETER_TERM;
}

const Operator *hole_make(Program *program, Symbol name, const Type *value, bool is_ordered)
{
    Facts facts = {.timing = is_ordered ? TIMING_ALWAYS : TIMING_SOMETIMES,
                   .may_tick = !is_ordered,
                   .may_watermark = is_ordered,
                   .is_monotone = is_ordered};
    return operator_make(program, (Operator){.kind = OPERATOR_HOLE, .type = value, .endpoint = name, .facts = facts});
}

static WiringArgument add_parameter(Program *program, Pattern *pattern, size_t index, const Type *type)
{
    Symbol name = pattern->rule->parameters.items[index];
    ParameterKind kind = pattern->kinds[index] = parameter_kind(type);
    if (kind == PARAMETER_TERM) {
        const Local *local = pattern->parameters[index] = local_new(program, name, type);
        vector_push(program->context->arena, &pattern->matcher.variables, local);
        return (WiringArgument){.term = term_variable(program, local)};
    }
    const Type *stream = kind == PARAMETER_STREAMS ? type->parts.items[0] : type;
    const Operator *hole = hole_make(program, name, stream->parts.items[0], pattern->rule->must_be_ordered[index]);
    pattern->parameters[index] = hole;
    if (kind == PARAMETER_STREAM)
        return (WiringArgument){.stream = hole};
    WiringArgument argument = {0};
    vector_push(program->context->arena, &argument.streams, hole);
    pattern->has_lists = true;
    return argument;
}

const Graph *graph_of_stream(Program *program, const Operator *stream)
{
    Operator sink = {.kind = OPERATOR_SINK, .type = stream->type, .endpoint = symbol(program->context, "main")};
    OperatorList sinks = {0};
    vector_push(program->context->arena, &sinks, operator_make(program, operator_moved(program, &sink, stream)));
    return graph_from_sinks(program, sinks);
}

bool stream_mentions(const Operator *stream, const void *parameter)
{
    vector_each (argument, stream->arguments)
        if (term_mentions(*argument, parameter))
            return true;
    vector_each (input, stream->inputs)
        if (stream_mentions(*input, parameter))
            return true;
    return stream == parameter ||
           (stream->inner && stream_mentions(vector_last(stream->inner->vertices).op, parameter));
}

static const char *find_fault(Program *program, const Pattern *pattern)
{
    if (!pattern->root)
        return "its left side names a source, or is wired by the values that it takes";
    for (size_t i = 0; i < pattern->rule->parameters.count; i++)
        if (!stream_mentions(pattern->root, pattern->parameters[i]))
            return arena_format(program->context->arena, "its left side does not use `%s`",
                                pattern->rule->parameters.items[i]);
    return NULL;
}

Pattern *pattern_create(Program *program, const Rule *rule)
{
    Arena *arena = program->context->arena;
    size_t count = rule->parameters.count;
    Pattern *pattern = arena_new(arena, Pattern);
    *pattern = (Pattern){.rule = rule,
                         .parameters = arena_array(arena, const void *, count),
                         .kinds = arena_array(arena, ParameterKind, count),
                         .matcher.program = program};
    const Expr *left = rule_side(program, rule, RULE_LEFT, rule->variables);
    WiringArgument *arguments = arena_array(arena, WiringArgument, count);
    for (size_t i = 0; i < count; i++)
        arguments[i] = add_parameter(program, pattern, i, type_result(left->type, i)->parts.items[0]);
    pattern->root = elaborate_stream(program, left, arguments, count);

    const char *fault = find_fault(program, pattern);
    if (fault) {
        report_warning(program->context, rule->span, "the rule `%s` can never apply: %s", rule->name, fault);
        pattern->root = NULL;
    }
    return pattern;
}

/* One attempt to apply a rule. */
typedef struct {
    Site site;
    Pattern *pattern;
    OperatorList *replacements;
    OperatorList consumed; /* Once it has matched; the last in the flow comes first. */
    ExprList named;        /* The tags on the functions that the pattern spelt out, and so did not bind. */
    bool fuses;            /* The right side has fewer operators. */
} Attempt;

/* Building the right side. */

static bool holds_tag(const Expr *term, const Origin *origin)
{
    if (term->kind == EXPR_TAG)
        return term->tag.origin == origin;
    for (size_t i = 0; i < expr_child_count(term); i++)
        if (holds_tag(expr_child(term, i), origin))
            return true;
    return false;
}

/* An operator succeeds one of its kind that had the same arguments, or whose work it does with nothing fused in. */
static bool succeeds(const Attempt *attempt, const Operator *op, const Operator *old)
{
    if (op->kind != old->kind || op->arguments.count != old->arguments.count || !old->origin)
        return false;
    Identities *identities = &attempt->site.rewriter->identities;
    bool is_same = true, has_its_work = operator_is_window(op);
    for (size_t i = 0; i < op->arguments.count; i++) {
        const Expr *argument = op->arguments.items[i];
        is_same &= identity_of_term(identities, argument) == identity_of_term(identities, old->arguments.items[i]);
        has_its_work |= holds_tag(argument, old->origin);
    }
    return is_same || (has_its_work && !attempt->fuses);
}

/* Gives a function that both sides spell out the tag that it had, and so its name and estimates. */
static const Expr *restore_tags(void *data, const Expr *term)
{
    const Attempt *attempt = data;
    Program *program = attempt->site.rewriter->program;
    Identities *identities = &attempt->site.rewriter->identities;
    if (term->kind == EXPR_TAG || !attempt->named.count)
        return term;
    vector_each (old, attempt->named) {
        const Expr *function = (*old)->tag.term;
        if (match_same_definition(function, term) ||
            (term->type == function->type &&
             identity_of_term(identities, term) == identity_of_term(identities, function))) {
            Expr tag = **old;
            tag.type = term->type;
            tag.tag.term = term;
            return expr_make(program, tag);
        }
    }
    return expr_map(program, term, restore_tags, data);
}

static const Operator *adopt(Attempt *attempt, const Operator *op)
{
    Rewriter *rewriter = attempt->site.rewriter;
    if (identity_is_known(&rewriter->identities, op))
        return op;
    Operator copy = *op;
    copy.inputs = (OperatorList){0};
    vector_each (input, op->inputs)
        vector_push(rewriter->program->context->arena, &copy.inputs, adopt(attempt, *input));
    copy.arguments = (ExprList){0};
    vector_each (argument, op->arguments)
        vector_push(rewriter->program->context->arena, &copy.arguments, restore_tags(attempt, *argument));
    vector_each (old, attempt->consumed)
        if (!copy.origin && succeeds(attempt, &copy, *old))
            copy.origin = (*old)->origin;
    return rewriter_make(rewriter, copy);
}

static size_t count_new(const Identities *identities, const Operator *op)
{
    if (identity_is_known(identities, op))
        return 0;
    size_t count = 1;
    vector_each (input, op->inputs)
        count += count_new(identities, *input);
    return count;
}

/* NULL if the types that were matched break one of the rule's constraints. */
static const Expr *side_as_matched(const Pattern *pattern, RuleSide side)
{
    Program *program = pattern->matcher.program;
    TypeList types = {0};
    vector_each (variable, pattern->rule->variables) {
        const Type *type = match_bound(&pattern->matcher, *variable);
        vector_push(program->context->arena, &types, type ? type : type_simple(program, TYPE_INT));
    }
    return rule_side(program, pattern->rule, side, types);
}

static const Operator *wire_as_matched(Pattern *pattern, RuleSide side)
{
    const Matcher *matcher = &pattern->matcher;
    Arena *arena = matcher->program->context->arena;
    size_t count = pattern->rule->parameters.count;
    WiringArgument *arguments = arena_array(arena, WiringArgument, count);
    for (size_t i = 0; i < count; i++) {
        const void *value = match_bound(matcher, pattern->parameters[i]);
        if (pattern->kinds[i] == PARAMETER_STREAMS) {
            vector_each (binding, matcher->bindings)
                if (binding->variable == pattern->parameters[i])
                    vector_push(arena, &arguments[i].streams, binding->value);
        } else if (!value) {
            return NULL; /* It belongs to the inputs of a merge that has none. */
        } else if (pattern->kinds[i] == PARAMETER_STREAM) {
            arguments[i].stream = value;
        } else {
            arguments[i].term = value;
        }
    }
    const Expr *function = side_as_matched(pattern, side);
    return function ? elaborate_stream(matcher->program, function, arguments, count) : NULL;
}

static bool match_operator(Matcher *matcher, const Operator *pattern, const Operator *op);

static bool match_inner(Matcher *matcher, const Graph *pattern, const Graph *graph)
{
    for (size_t v = 0; v < graph->vertices.count && v < pattern->vertices.count; v++) {
        const Vertex *a = &pattern->vertices.items[v], *b = &graph->vertices.items[v];
        if (a->inputs.count != b->inputs.count || (b->op->origin && b->op->origin->is_pinned) ||
            !match_operator(matcher, a->op, b->op))
            return false;
        for (size_t i = 0; i < a->inputs.count; i++)
            if (a->inputs.items[i] != b->inputs.items[i])
                return false;
    }
    return pattern->vertices.count == graph->vertices.count;
}

static bool match_operator(Matcher *matcher, const Operator *pattern, const Operator *op)
{
    if (pattern->kind != op->kind || pattern->arguments.count != op->arguments.count ||
        !match_type(matcher, pattern->type, op->type))
        return false;
    for (size_t i = 0; i < op->arguments.count; i++)
        if (!match_term(matcher, pattern->arguments.items[i], op->arguments.items[i]))
            return false;
    return !op->inner || match_inner(matcher, pattern->inner, op->inner);
}

static bool same_stream(Matcher *matcher, const Operator *a, const Operator *b)
{
    if (a == b)
        return true;
    if (!a || a->inputs.count != b->inputs.count || a->endpoint != b->endpoint || !match_operator(matcher, a, b))
        return false;
    for (size_t i = 0; i < a->inputs.count; i++)
        if (!same_stream(matcher, a->inputs.items[i], b->inputs.items[i]))
            return false;
    return true;
}

static bool holds_piece(const Expr *term)
{
    for (size_t i = 0; term->kind != EXPR_TAG && i < expr_child_count(term); i++)
        if (holds_piece(expr_child(term, i)))
            return true;
    return term->kind == EXPR_TAG && term->tag.piece;
}

/* A function is split so that a link can come between its pieces. Fusing one with its neighbour, whatever the two
 * do, saves no work and only takes away a place for a link. */
static bool fuses_a_piece(const Attempt *attempt, const Operator *right)
{
    if (!attempt->fuses || attempt->named.count || attempt->consumed.count != 2 || right->arguments.count != 1)
        return false;
    const Operator *a = attempt->consumed.items[0], *b = attempt->consumed.items[1];
    return a->kind == right->kind && b->kind == right->kind &&
           (holds_piece(a->arguments.items[0]) || holds_piece(b->arguments.items[0]));
}

static void replace(Attempt *attempt)
{
    Pattern *pattern = attempt->pattern;
    Rewriter *rewriter = attempt->site.rewriter;
    const Operator *matched = site_operator(attempt->site);

    /* The left side may do more with a list than wire each of its streams alike, such as reverse it. */
    if (pattern->has_lists && !same_stream(&pattern->matcher, wire_as_matched(pattern, RULE_LEFT), matched))
        return;
    const Operator *right = wire_as_matched(pattern, RULE_RIGHT);
    if (!right)
        return;
    attempt->fuses = count_new(&rewriter->identities, right) < attempt->consumed.count;
    if (!fuses_a_piece(attempt, right))
        vector_push(rewriter->program->context->arena, attempt->replacements, adopt(attempt, right));
}

/* Matching. It backtracks, since the inputs of a merge can be shared among lists in several ways. */

/* That the inputs of `pattern` from `pattern_input` on match those of `site` from `input` on; and then the rest. */
typedef struct Goal {
    const Operator *pattern;
    Site site;
    size_t pattern_input, input;
    const struct Goal *rest;
} Goal;

static void solve(Attempt *attempt, const Goal *goal);

static bool leads_to_list(const Pattern *pattern, const Operator *op)
{
    for (size_t i = 0; i < pattern->rule->parameters.count; i++)
        if (pattern->parameters[i] == op)
            return pattern->kinds[i] == PARAMETER_STREAMS;
    for (size_t i = 0; !operator_takes_list(op) && i < op->inputs.count; i++)
        if (leads_to_list(pattern, op->inputs.items[i]))
            return true;
    return false;
}

static bool match_hole(Pattern *pattern, const Operator *hole, const Operator *op)
{
    const Operator *bound = match_bound(&pattern->matcher, hole);
    if (bound && !leads_to_list(pattern, hole))
        return bound == op;
    match_bind(&pattern->matcher, hole, op);
    return (op->facts.is_ordered || !hole->facts.is_ordered) && match_type(&pattern->matcher, hole->type, op->type);
}

static void match_stream(Attempt *attempt, const Operator *wanted, Site site, const Goal *rest)
{
    Matcher *matcher = &attempt->pattern->matcher;
    const Operator *op = site_operator(site);
    size_t before = matcher->bindings.count;
    if (wanted->kind == OPERATOR_HOLE) {
        if (match_hole(attempt->pattern, wanted, op))
            solve(attempt, rest);
    } else if (wanted->kind == op->kind && (rest ? site_is_private(site) : site_is_free(site)) &&
               match_operator(matcher, wanted, op)) {
        vector_push(matcher->program->context->arena, &attempt->consumed, op);
        size_t named = attempt->named.count;
        for (size_t i = 0; i < op->arguments.count; i++)
            if (op->arguments.items[i]->kind == EXPR_TAG && wanted->arguments.items[i]->kind != EXPR_LOCAL)
                vector_push(matcher->program->context->arena, &attempt->named, op->arguments.items[i]);
        solve(attempt, &(Goal){.pattern = wanted, .site = site, .rest = rest});
        attempt->named.count = named;
        attempt->consumed.count--;
    }
    matcher->bindings.count = before;
}

static void solve(Attempt *attempt, const Goal *goal)
{
    if (!goal) {
        replace(attempt);
        return;
    }
    bool has_input = goal->input < site_operator(goal->site)->inputs.count;
    if (goal->pattern_input == goal->pattern->inputs.count) {
        if (!has_input)
            solve(attempt, goal->rest);
        return;
    }
    const Operator *wanted = goal->pattern->inputs.items[goal->pattern_input];
    Goal next = *goal;
    next.pattern_input++;
    if (operator_takes_list(goal->pattern) && leads_to_list(attempt->pattern, wanted)) {
        solve(attempt, &next);
        next.pattern_input--;
    }
    next.input++;
    if (has_input)
        match_stream(attempt, wanted, site_input(goal->site, goal->input), &next);
}

void pattern_apply(Site site, Pattern *pattern, OperatorList *replacements)
{
    Attempt attempt = {.site = site, .pattern = pattern, .replacements = replacements};
    if (pattern->root)
        match_stream(&attempt, pattern->root, site, NULL);
}
