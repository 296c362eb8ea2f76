/* Translates expressions, but for calls and matches. */
#include <assert.h>

#include "compiler/core/instantiate/instantiate.h"

const Local *fresh_local(Scope *scope, const char *name, const Type *type)
{
    return local_new(scope->program, symbol(scope->program->context, name), type);
}

const Expr *share(Scope *scope, LetList *lets, const char *name, const Expr *term)
{
    if (expr_child_count(term) == 0 && term->kind != EXPR_PRIMITIVE)
        return term;
    vector_push(scope->arena, lets, (Let){fresh_local(scope, name, term->type), term});
    return expr_local(scope->program, term->span, vector_last(*lets).local);
}

const Expr *wrap_lets(Scope *scope, LetList lets, const Expr *body)
{
    for (size_t i = lets.count; i-- > 0;)
        body = expr_let(scope->program, lets.items[i].local, lets.items[i].value, body);
    return body;
}

const Expr *translate_literal(Scope *scope, Span span, const AstLiteral *literal, const Type *type)
{
    if (literal->kind == AST_LITERAL_STRING)
        return expr_text(scope->program, span, literal->text, literal->size);
    if (type->kind == TYPE_FLOAT)
        return expr_float(scope->program, span, literal->real);
    if (literal->is_too_large && type->kind == TYPE_INT)
        instantiation_fails(scope->instantiator, span, "this number is too large for an `Int`");
    return expr_make(scope->program, (Expr){EXPR_INT, type, span, .integer = literal->integer});
}

static ExprList translate_all(Scope *scope, AstExprList exprs)
{
    ExprList terms = {0};
    vector_each (expr, exprs)
        vector_push(scope->arena, &terms, translate(scope, *expr));
    return terms;
}

static const Expr *translate_negation(Scope *scope, const AstExpr *expr)
{
    const Expr *inner = translate(scope, expr->inner);
    if (inner->kind == EXPR_FLOAT)
        return expr_float(scope->program, expr->span, -inner->real);
    return expr_primitive(scope->program, expr->span, inner->type, PRIMITIVE_NEGATE, EXPRS(scope->program, inner));
}

static const Expr *translate_if(Scope *scope, const AstExpr *expr)
{
    const Expr *condition = translate(scope, expr->branch.condition);
    const Expr *then = translate(scope, expr->branch.then);
    return expr_if(scope->program, expr->span, condition, then, translate(scope, expr->branch.otherwise));
}

static const Expr *translate_range(Scope *scope, const AstExpr *expr)
{
    Global *range = library_instance(scope->instantiator, "Lists", "range", (TypeList){0});
    return expr_apply(scope->program, expr->span, expr_global(scope->program, expr->span, range),
                      translate_all(scope, expr->items));
}

static const Expr *translate_record(Scope *scope, const AstExpr *expr, const Type *type)
{
    LetList lets = {0};
    const Expr *base = expr->record.base ? share(scope, &lets, "record", translate(scope, expr->record.base)) : NULL;
    size_t count = type->parts.count;
    ExprList fields = {arena_array(scope->arena, const Expr *, count), count, count};
    vector_each (field, expr->record.fields)
        fields.items[type_field_index(type, field->name.name)] = translate(scope, field->value);
    for (size_t i = 0; base && i < count; i++)
        if (!fields.items[i])
            fields.items[i] = expr_field(scope->program, expr->span, base, i);
    return wrap_lets(scope, lets, expr_construct(scope->program, expr->span, type, 0, fields));
}

static const Expr *translate_access(Scope *scope, const AstExpr *expr)
{
    const Expr *of = translate(scope, expr->access.of);
    return expr_field(scope->program, expr->span, of, type_field_index(of->type, expr->access.field.name));
}

static const Expr *translate_form(Scope *scope, const AstExpr *expr, const Type *type)
{
    switch (expr->kind) {
    case AST_LITERAL:
        return translate_literal(scope, expr->span, &expr->literal, type);
    case AST_NEGATE:
        return translate_negation(scope, expr);
    case AST_PARENS:
        return translate(scope, expr->inner);
    case AST_ANNOTATED:
        return translate(scope, expr->annotated.inner);
    case AST_LAMBDA:
        return translate_clauses(scope, expr->span, (AstClauseList){(AstClause **)&expr->lambda, 1, 1}, type);
    case AST_IF:
        return translate_if(scope, expr);
    case AST_CASE:
        return translate_case(scope, expr);
    case AST_LET:
        block_open(scope, expr->let.block);
        return block_close(scope, expr->let.block, translate(scope, expr->let.body));
    case AST_TUPLE:
        return expr_construct(scope->program, expr->span, type, 0, translate_all(scope, expr->items));
    case AST_LIST:
        return expr_make(scope->program,
                         (Expr){EXPR_LIST, type, expr->span, .items = translate_all(scope, expr->items)});
    case AST_RANGE:
        return translate_range(scope, expr);
    case AST_RECORD:
    case AST_UPDATE:
        return translate_record(scope, expr, type);
    case AST_ACCESS:
        return translate_access(scope, expr);
    default:
        return translate_call(scope, expr);
    }
}

bool spend_work(Scope *scope)
{
    Instantiator *instantiator = scope->instantiator;
    if (instantiator->has_failed)
        return false;
    if (++instantiator->work <= PROGRAM_SIZE_LIMIT && instantiator->pending.count <= DEFINITION_LIMIT)
        return true;
    const char *message =
        arena_format(scope->arena, "the program is too large: the limits are %d definitions and %d expressions",
                     DEFINITION_LIMIT, PROGRAM_SIZE_LIMIT);
    instantiation_fails(instantiator, scope->definition->declaration->name.span, message)->hint =
        "a definition counts once for each type at which it is used";
    return false;
}

const Expr *translate(Scope *scope, const AstExpr *expr)
{
    const Type *type = concrete_type(scope, expr->checked->type);
    if (!spend_work(scope))
        return expr_unreachable(scope->program, expr->span, type);
    return expr_retype(scope->program, translate_form(scope, expr, type), type);
}

const Expr *translate_definition(Scope *scope, const Definition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    if (declaration->kind == AST_FOREIGN)
        return translate_primitive(scope, definition);
    Program *program = scope->program;
    Span span = declaration->span;
    const Type *type =
        concrete_type(scope, declaration->pattern ? declaration->pattern->checked->type : definition->type);
    const Expr *term = translate_clauses(scope, span, declaration->clauses, type);
    if (!definition->is_recursive || term->kind == EXPR_LAMBDA)
        return term;
    /* Its value would need itself, so it is worked out at each call instead. */
    assert(type->kind == TYPE_FUNCTION);
    LocalList parameters = {0};
    vector_push(scope->arena, &parameters, fresh_local(scope, "x", type->parts.items[0]));
    return expr_lambda(program, span, parameters,
                       expr_call(program, span, term, EXPRS(program, expr_local(program, span, parameters.items[0]))));
}
