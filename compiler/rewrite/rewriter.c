#include "compiler/rewrite/rewriter.h"

#include <string.h>

#include "compiler/graph/outside.h"
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/projections.h"

#define RULE_ADDRESS(name) &name##_rule,
static const BuiltinRule *const builtin_rules[] = {BUILTIN_RULES(RULE_ADDRESS)};
#undef RULE_ADDRESS

static void add_written_rules(Rewriter *rewriter, bool of_library)
{
    vector_each (rule, rewriter->program->rules)
        if ((*rule)->is_library == of_library)
            vector_push(rewriter->program->context->arena, &rewriter->rules, (RewriteRule){.rule = *rule});
}

Rewriter *rewriter_create(Program *program)
{
    Arena *arena = program->context->arena;
    Rewriter *rewriter = arena_new(arena, Rewriter);
    *rewriter = (Rewriter){.program = program, .identities.program = program, .reads = reads_create(program)};
    add_written_rules(rewriter, true);
    for (size_t i = 0; i < COUNT_OF(builtin_rules); i++) {
        const BuiltinRule *builtin = builtin_rules[i];
        Rule *rule = arena_new(arena, Rule);
        *rule = (Rule){.name = symbol(program->context, builtin->name),
                       .doc = builtin->doc,
                       .rule_class = builtin->rule_class,
                       .is_library = true};
        vector_push(arena, &rewriter->rules, (RewriteRule){.rule = rule, .builtin = builtin});
    }
    add_written_rules(rewriter, false);
    return rewriter;
}

RewriteRule *rewriter_library_rule(Rewriter *rewriter, SioSlice name)
{
    RewriteRule *rule = rewriter->rules.items;
    while (!sio_text_equal(sio_text_of(rule->rule->name), name))
        rule++;
    return rule;
}

void rewriter_restrict(Rewriter *rewriter, RuleClasses allowed, StringList only)
{
    vector_each (entry, rewriter->rules) {
        bool is_named = only.count == 0;
        vector_each (name, only)
            is_named |= strcmp(*name, entry->rule->name) == 0;
        entry->is_barred =
            !is_named || (entry->rule->rule_class != RULE_EXACT && !(allowed & 1U << entry->rule->rule_class));
    }
}

/* Nothing can follow a sink, or come between a source and the streamTimed that is part of it. */
static bool has_output(Site site)
{
    vector_each (consumer, site.graph->vertices.items[site.vertex].consumers)
        if (graph_is_part_of_source(site.graph, *consumer))
            return false;
    return site_operator(site)->kind != OPERATOR_SINK;
}

static bool site_feeds(Site site, size_t vertex)
{
    const Graph *upstream =
        graph_from_stream(site.rewriter->program->context->arena, NULL, site.graph->vertices.items[vertex].op);
    vector_each (other, upstream->vertices)
        if (other->op == site_operator(site))
            return true;
    return false;
}

/* The order of a streamByKey's results depends on whether its input is known to be monotone. */
static bool is_known_alike(Site site, const Operator *replacement)
{
    if (replacement->facts.is_monotone == site_operator(site)->facts.is_monotone)
        return true;
    for (size_t v = site.vertex + 1; v < site.graph->vertices.count; v++)
        if (site.graph->vertices.items[v].op->kind == OPERATOR_BY_KEY && site_feeds(site, v))
            return false;
    return true;
}

/* Each machine has its own copy of a table, unless the catalog says whose is meant, and its own value of a parameter,
 * unless that was fixed. */
static bool depends_on_machine(Program *program, const Operator *op)
{
    OutsideList outsides = outsides_read_by(program, op);
    vector_each (outside, outsides)
        if ((*outside)->source ? !(*outside)->source->origin->is_pinned : !(*outside)->is_fixed)
            return true;
    return false;
}

/* Adds the operators that the first graph has and the second lacks. */
static void add_difference(Arena *arena, const Graph *first, const Graph *second, OperatorList *operators)
{
    Table shared = {0};
    vector_each (vertex, second->vertices)
        table_put_pointer(arena, &shared, vertex->op, vertex);
    vector_each (vertex, first->vertices)
        if (!table_get_pointer(&shared, vertex->op))
            vector_push(arena, operators, vertex->op);
}

/* Only a rule that remakes a streamGather can take a function off a fleet's devices, or put one on them. */
static bool may_change_outsides(Site site, const Operator *replacement)
{
    Program *program = site.rewriter->program;
    Arena *arena = program->context->arena;
    bool has_gather = false;
    for (size_t v = 0; program->outsides.count > 0 && v <= site.vertex; v++)
        has_gather |= site.graph->vertices.items[v].op->kind == OPERATOR_GATHER;
    if (!has_gather)
        return false;
    const Graph *before = graph_from_stream(arena, NULL, site_operator(site));
    const Graph *after = graph_from_stream(arena, NULL, replacement);
    OperatorList changed = {0};
    add_difference(arena, before, after, &changed);
    add_difference(arena, after, before, &changed);
    bool crosses = false, depends = false;
    vector_each (op, changed) {
        crosses |= (*op)->kind == OPERATOR_GATHER;
        depends = depends || depends_on_machine(program, *op);
    }
    return crosses && depends;
}

void rewriter_apply(Site site, RewriteRule *rule, OperatorList *replacements)
{
    Program *program = site.rewriter->program;
    if (!has_output(site))
        return;
    if (!rule->builtin && !rule->pattern)
        rule->pattern = pattern_create(program, rule->rule);
    OperatorList offered = {0};
    site.rewriter->rule_class = rule->rule->rule_class;
    if (rule->builtin)
        rule->builtin->apply(site, &offered);
    else
        pattern_apply(site, rule->pattern, &offered);
    vector_each (replacement, offered)
        if (is_known_alike(site, *replacement) && !may_change_outsides(site, *replacement))
            vector_push(program->context->arena, replacements, *replacement);
}

/* The operator of a vertex, reading whichever of its inputs have changed. NULL if none has. */
static const Operator *rewire(Rewriter *rewriter, const Vertex *vertex, const Operator *const *changed)
{
    bool is_changed = false;
    vector_each (input, vertex->inputs)
        is_changed |= changed[*input] != NULL;
    if (!is_changed)
        return NULL;
    Operator op = *vertex->op;
    op.inputs.items = arena_array(rewriter->program->context->arena, const Operator *, op.inputs.count);
    op.inputs.capacity = op.inputs.count;
    for (size_t i = 0; i < op.inputs.count; i++) {
        const Operator *input = changed[vertex->inputs.items[i]];
        op.inputs.items[i] = input ? input : vertex->op->inputs.items[i];
    }
    return identity_of_operator(&rewriter->identities, op);
}

OperatorList rewriter_splice_all(Rewriter *rewriter, const Graph *graph, const Operator **changed)
{
    OperatorList sinks = {0};
    vector_each (sink, graph->sinks)
        vector_push(rewriter->program->context->arena, &sinks, *sink);
    for (size_t v = 0; v < graph->vertices.count; v++) {
        const Vertex *vertex = &graph->vertices.items[v];
        changed[v] = changed[v] ? changed[v] : rewire(rewriter, vertex, changed);
        for (size_t i = 0; changed[v] && vertex->op->kind == OPERATOR_SINK && i < sinks.count; i++)
            if (sinks.items[i] == vertex->op)
                sinks.items[i] = changed[v];
    }
    return sinks;
}

OperatorList rewriter_splice(Site site, const Operator *replacement)
{
    const Operator **changed =
        arena_array(site.rewriter->program->context->arena, const Operator *, site.graph->vertices.count);
    changed[site.vertex] = replacement;
    return rewriter_splice_all(site.rewriter, site.graph, changed);
}

const Operator *site_operator(Site site)
{
    return site.graph->vertices.items[site.vertex].op;
}

Site site_input(Site site, size_t index)
{
    site.vertex = site.graph->vertices.items[site.vertex].inputs.items[index];
    return site;
}

bool site_is_free(Site site)
{
    const Operator *op = site_operator(site);
    if (op->kind == OPERATOR_SOURCE || (op->origin && op->origin->is_pinned))
        return false;
    return !site_is_sealed(site) && !graph_is_part_of_source(site.graph, site.vertex);
}

bool site_is_sealed(Site site)
{
    const Operator *op = site_operator(site);
    return op->kind == OPERATOR_MAP && table_get_pointer(&site.rewriter->sealed, op->arguments.items[0]);
}

/* None of these calls a function that does any work, so a copy costs little. */
static bool may_be_copied(Site site)
{
    const Operator *op = site_operator(site);
    if (!site.rewriter->may_copy)
        return false;
    if (op->kind == OPERATOR_MAP)
        return function_picks(site.rewriter->program, op->arguments.items[0], 1);
    return op->kind == OPERATOR_MERGE || op->kind == OPERATOR_GATHER || operator_maker_has(op, IS_CLOSING);
}

bool site_is_private(Site site)
{
    return (site.graph->vertices.items[site.vertex].consumers.count == 1 || may_be_copied(site)) && site_is_free(site);
}

const Operator *rewriter_make(Rewriter *rewriter, Operator op)
{
    Program *program = rewriter->program;
    op.arguments = expr_list_of(program, op.arguments.items, op.arguments.count);
    vector_each (argument, op.arguments)
        if ((*argument)->type->kind == TYPE_FUNCTION)
            *argument = term_hoist(program, term_simplify(program, *argument));
    const Operator *made = identity_of_operator(&rewriter->identities, op);
    vector_push(program->context->arena, &rewriter->made, made);
    return made;
}

Operator operator_moved(Program *program, const Operator *op, const Operator *input)
{
    Operator moved = *op;
    moved.inputs = (OperatorList){0};
    vector_push(program->context->arena, &moved.inputs, input);
    return moved;
}

const Operator *rewriter_with_time(Rewriter *rewriter, const Operator *input)
{
    Program *program = rewriter->program;
    const Type *type = type_tuple(program, TYPES(program, type_simple(program, TYPE_TIME), input->type));
    return rewriter_make(rewriter,
                         operator_moved(program, &(Operator){.kind = OPERATOR_WITH_TIME, .type = type}, input));
}

const Operator *rewriter_filter(Rewriter *rewriter, const Expr *test, const Operator *input)
{
    Operator filter = {.kind = OPERATOR_FILTER, .arguments = EXPRS(rewriter->program, test), .type = input->type};
    return rewriter_make(rewriter, operator_moved(rewriter->program, &filter, input));
}

const Operator *rewriter_map(Rewriter *rewriter, const Expr *function, const Operator *input)
{
    Operator map = {
        .kind = OPERATOR_MAP, .arguments = EXPRS(rewriter->program, function), .type = type_result(function->type, 1)};
    return rewriter_make(rewriter, operator_moved(rewriter->program, &map, input));
}
