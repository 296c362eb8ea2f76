#include "compiler/rewrite/match.h"

#include <string.h>

#include "compiler/graph/graph.h"
#include "compiler/rewrite/terms.h"

void match_bind(Matcher *matcher, const void *variable, const void *value)
{
    vector_push(matcher->program->context->arena, &matcher->bindings, (MatchBinding){variable, value});
}

const void *match_bound(const Matcher *matcher, const void *variable)
{
    vector_each (binding, matcher->bindings)
        if (binding->variable == variable)
            return binding->value;
    return NULL;
}

static bool match_type_variable(Matcher *matcher, const Type *variable, const Type *type)
{
    const Type *bound = match_bound(matcher, variable);
    if (bound)
        return type_same(bound, type);
    match_bind(matcher, variable, type);
    for (size_t i = 0; i < variable->parts.count; i++) {
        size_t field = type->kind == TYPE_RECORD ? type_field_index(type, variable->field_names[i]) : SIZE_MAX;
        if (field == SIZE_MAX || !match_type(matcher, variable->parts.items[i], type->parts.items[field]))
            return false;
    }
    return true;
}

bool match_type(Matcher *matcher, const Type *pattern, const Type *type)
{
    if (pattern->kind == TYPE_VARIABLE)
        return match_type_variable(matcher, pattern, type);
    if (pattern->kind != type->kind || pattern->parts.count != type->parts.count)
        return false;
    if (type->kind == TYPE_DATA && pattern->definition != type->definition)
        return false;
    for (size_t i = 0; i < type->parts.count; i++) {
        if (type->kind == TYPE_RECORD && pattern->field_names[i] != type->field_names[i])
            return false;
        if (!match_type(matcher, pattern->parts.items[i], type->parts.items[i]))
            return false;
    }
    return true;
}

/* A term is compared with a pattern; or with another term, to which it must be the same in every way that shows. */
typedef enum { WITH_PATTERN, WITH_TERM } Comparison;

static bool compare(Matcher *matcher, Comparison comparison, const Expr *pattern, const Expr *term);

static bool same_local(const Matcher *matcher, const Local *pattern, const Local *local)
{
    for (size_t i = matcher->binders.count; i-- > 0;) {
        MatchBinding binder = matcher->binders.items[i];
        if (binder.variable == pattern || binder.value == local)
            return binder.variable == pattern && binder.value == local;
    }
    return pattern == local;
}

bool match_same_definition(const Expr *a, const Expr *b)
{
    if (a->kind != EXPR_GLOBAL || b->kind != EXPR_GLOBAL || !a->global->is_top_level || !b->global->is_top_level)
        return false;
    return a->global->name == b->global->name && a->global->span.source == b->global->span.source;
}

/* A record whose type is a variable has only the fields that the rule names, so their places differ. */
static bool same_field(const Expr *pattern, const Expr *term)
{
    const Type *a = pattern->field.of->type, *b = term->field.of->type;
    if (a->field_names && b->field_names)
        return a->field_names[pattern->field.index] == b->field_names[term->field.index];
    return pattern->field.index == term->field.index;
}

static bool same_arms(ArmList a, ArmList b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (a.items[i].tag != b.items[i].tag)
            return false;
    return a.count == b.count;
}

/* Whether two nodes of one kind hold the same, besides their children. */
static bool same_label(const Matcher *matcher, Comparison comparison, const Expr *a, const Expr *b)
{
    switch (a->kind) {
    case EXPR_INT:
    case EXPR_FLOAT:
        return a->integer == b->integer;
    case EXPR_TEXT:
        return a->text.size == b->text.size && (!a->text.size || !memcmp(a->text.bytes, b->text.bytes, a->text.size));
    case EXPR_LOCAL:
        return same_local(matcher, a->local, b->local);
    case EXPR_GLOBAL:
        return a->global == b->global || (comparison == WITH_PATTERN && match_same_definition(a, b));
    case EXPR_CONSTRUCT:
        return a->construct.tag == b->construct.tag;
    case EXPR_FIELD:
        return same_field(a, b);
    case EXPR_CASE:
        return same_arms(a->match.arms, b->match.arms);
    case EXPR_PRIMITIVE:
        return a->primitive.operation == b->primitive.operation && a->primitive.name == b->primitive.name;
    case EXPR_TAG:
        return a->tag.origin->estimates == b->tag.origin->estimates;
    default:
        return true;
    }
}

static bool compare_child(Matcher *matcher, Comparison comparison, const Expr *pattern, const Expr *term, size_t child)
{
    LocalList ours = expr_binders(pattern, child), theirs = expr_binders(term, child);
    if (ours.count != theirs.count)
        return false;
    for (size_t i = 0; i < ours.count; i++)
        vector_push(matcher->program->context->arena, &matcher->binders,
                    (MatchBinding){ours.items[i], theirs.items[i]});
    bool is_same = compare(matcher, comparison, expr_child(pattern, child), expr_child(term, child));
    matcher->binders.count -= ours.count;
    return is_same;
}

static bool match_variable(Matcher *matcher, const Local *variable, const Expr *term)
{
    vector_each (binder, matcher->binders)
        if (term_mentions(term, binder->value))
            return false;
    const Expr *bound = match_bound(matcher, variable);
    if (bound)
        return bound == term || compare(matcher, WITH_TERM, bound, term);
    match_bind(matcher, variable, term);
    return match_type(matcher, variable->type, term->type);
}

static const Expr *through_tags(Comparison comparison, const Expr *term)
{
    while (term->kind == EXPR_TAG && (comparison == WITH_PATTERN || !term->tag.origin->estimates))
        term = term->tag.term;
    return term;
}

static bool compare(Matcher *matcher, Comparison comparison, const Expr *pattern, const Expr *term)
{
    vector_each (variable, matcher->variables)
        if (pattern->kind == EXPR_LOCAL && pattern->local == *variable)
            return match_variable(matcher, *variable, term);
    pattern = through_tags(comparison, pattern);
    term = through_tags(comparison, term);
    if (pattern->kind != term->kind || expr_child_count(pattern) != expr_child_count(term))
        return false;
    /* The order of a record's fields shows in what `show` gives. */
    if (comparison == WITH_TERM ? pattern->type != term->type : !match_type(matcher, pattern->type, term->type))
        return false;
    if (!same_label(matcher, comparison, pattern, term))
        return false;
    for (size_t i = 0; i < expr_child_count(term); i++)
        if (!compare_child(matcher, comparison, pattern, term, i))
            return false;
    return true;
}

bool match_term(Matcher *matcher, const Expr *pattern, const Expr *term)
{
    return compare(matcher, WITH_PATTERN, pattern, term);
}

bool match_same_term(Program *program, const Expr *first, const Expr *second)
{
    return compare(&(Matcher){.program = program}, WITH_TERM, first, second);
}
