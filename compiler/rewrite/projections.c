#include "compiler/rewrite/projections.h"

bool term_is_projection(const Expr *term)
{
    bool picks = term->kind == EXPR_LOCAL || term->kind == EXPR_FIELD ||
                 (term->kind == EXPR_CONSTRUCT && term->type->kind != TYPE_DATA);
    for (size_t i = 0; picks && i < expr_child_count(term); i++)
        picks = term_is_projection(expr_child(term, i));
    return picks;
}

static bool is_plumbing(const Expr *function)
{
    static const char *const names[] = {"fst", "snd", "id", "compose"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (term_is_library(function, "Basics", names[i]))
            return true;
    return false;
}

static const Expr *inline_plumbing(void *data, const Expr *term)
{
    Program *program = data;
    if (term->kind == EXPR_TAG)
        return term;
    term = expr_map(program, term, inline_plumbing, program);
    if (term->kind != EXPR_APPLY || !is_plumbing(term->apply.function))
        return term;
    const Expr *body = global_body(program, term->apply.function->global);
    bool is_whole_call = term->apply.arguments.count >= body->lambda.parameters.count;
    return is_whole_call ? expr_apply(program, term->span, body, term->apply.arguments) : term;
}

static const Expr *take_fields(void *data, const Expr *term)
{
    Program *program = data;
    if (term->kind == EXPR_TAG)
        return term;
    term = expr_map(program, term, take_fields, program);
    if (term->kind == EXPR_FIELD && term->field.of->kind == EXPR_CONSTRUCT)
        return expr_retype(program, term->field.of->construct.fields.items[term->field.index], term->type);
    if (term->kind != EXPR_LET || !term_is_projection(term->let.value))
        return term;
    return take_fields(
        program, expr_substitute(program, term->let.body, expr_binders(term, 1), EXPRS(program, term->let.value)));
}

/* Inlining a composition brings the calls of its two functions to light, so this goes round until there are none. */
const Expr *term_project(Program *program, const Expr *term)
{
    const Expr *inlined = term;
    do {
        term = term_simplify(program, inlined);
        inlined = inline_plumbing(program, term);
    } while (inlined != term);
    return take_fields(program, term);
}

const Expr *projection_apply(Program *program, const Expr *function, const Expr *argument)
{
    for (size_t opened = 0; function && opened < MOST_OPENED; opened++) {
        const Expr *result = term_project(program, term_call(program, function, argument));
        if (term_is_projection(result))
            return result;
        function = term_open(program, function, NULL).inside;
    }
    return NULL;
}

bool function_picks(Program *program, const Expr *function, size_t index)
{
    const Local *pair = term_local(program, "pair", function->type->parts.items[0]);
    if (pair->type->kind != TYPE_TUPLE || pair->type->parts.count != 2)
        return false;
    const Expr *result = projection_apply(program, function, term_variable(program, pair));
    return result && result->kind == EXPR_FIELD && result->field.index == index && result->field.of->kind == EXPR_LOCAL;
}

const Expr *term_tuple(Program *program, ExprList parts)
{
    TypeList types = {0};
    vector_each (part, parts)
        vector_push(program->context->arena, &types, (*part)->type);
    return expr_construct(program, (Span){0}, type_tuple(program, types), 0, parts);
}

const Expr *term_field(Program *program, const Local *whole, size_t index)
{
    return expr_field(program, (Span){0}, term_variable(program, whole), index);
}

const Expr *term_function_of_fields(Program *program, const Type *type, const Local *const *fields, const Expr *body)
{
    const Local *whole = term_local(program, type->kind == TYPE_TUPLE ? "pair" : "record", type);
    for (size_t i = 0; i < type->parts.count; i++)
        body = expr_let(program, fields[i], term_field(program, whole, i), body);
    return term_function(program, whole, body);
}
