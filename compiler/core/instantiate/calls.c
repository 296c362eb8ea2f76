/* Translates applications. Operators, constructors, primitives and accessors are no values in core: with all their
 * operands they become what they stand for, and with fewer, a lambda that waits for the rest. */
#include <assert.h>
#include <string.h>

#include "compiler/core/instantiate/lets.h"
#include "compiler/core/precompile/precompile.h"

typedef enum { HEAD_OPERATOR, HEAD_CONSTRUCTOR, HEAD_PRIMITIVE, HEAD_ACCESSOR, HEAD_PRECOMPILING, HEAD_TERM } HeadKind;

typedef struct {
    HeadKind kind;
    const AstExpr *syntax;
    const Type *type;
    Span span; /* Of the whole application. */
    size_t arity;
    Primitive primitive;
    Symbol operator_name;
    const Expr *term;
} Head;

/* Operators */

static const Expr *apply_default(Scope *scope, Span span, const Expr *maybe, const Expr *fallback)
{
    ArmList arms = {0};
    LocalList fields = {0};
    vector_push(scope->arena, &fields, fresh_local(scope, "value", maybe->type->parts.items[0]));
    vector_push(scope->arena, &arms, (Arm){TAG_NOTHING, .body = fallback});
    vector_push(scope->arena, &arms, (Arm){TAG_JUST, fields, expr_local(scope->program, span, fields.items[0])});
    return expr_make(scope->program, (Expr){EXPR_CASE, .span = span, .match = {maybe, arms, NULL}});
}

static const Expr *apply_compose(Scope *scope, Span span, const Expr *outer, const Expr *inner)
{
    Program *program = scope->program;
    Global *compose =
        library_instance(scope->instantiator, "Basics", "compose", TYPES(program, outer->type, inner->type));
    return expr_apply(program, span, expr_global(program, span, compose), EXPRS(program, outer, inner));
}

static const Expr *apply_operator(Scope *scope, const Head *head, const Expr *left, const Expr *right)
{
    static const Primitive primitives[AST_OPERATOR_COUNT] = {
        [AST_OPERATOR_EQUAL] = PRIMITIVE_EQUAL,       [AST_OPERATOR_NOT_EQUAL] = PRIMITIVE_EQUAL,
        [AST_OPERATOR_LESS] = PRIMITIVE_LESS,         [AST_OPERATOR_LESS_EQUAL] = PRIMITIVE_LESS_EQUAL,
        [AST_OPERATOR_GREATER] = PRIMITIVE_LESS,      [AST_OPERATOR_GREATER_EQUAL] = PRIMITIVE_LESS_EQUAL,
        [AST_OPERATOR_CONS] = PRIMITIVE_PUSH_FRONT,   [AST_OPERATOR_APPEND] = PRIMITIVE_APPEND,
        [AST_OPERATOR_ADD] = PRIMITIVE_ADD,           [AST_OPERATOR_SUBTRACT] = PRIMITIVE_SUBTRACT,
        [AST_OPERATOR_MULTIPLY] = PRIMITIVE_MULTIPLY, [AST_OPERATOR_DIVIDE] = PRIMITIVE_DIVIDE,
        [AST_OPERATOR_POWER] = PRIMITIVE_POWER,       [AST_OPERATOR_FLOAT_POWER] = PRIMITIVE_POW};
    Program *program = scope->program;
    Span span = head->span;
    const Type *type = type_result(head->type, 2);
    Primitive primitive = primitives[head->syntax->builtin];
    switch (head->syntax->builtin) {
    case AST_OPERATOR_APPLY:
        return expr_call(program, span, left, EXPRS(program, right));
    case AST_OPERATOR_PIPE:
        return expr_call(program, span, right, EXPRS(program, left));
    case AST_OPERATOR_OR:
        return expr_if(program, span, left, expr_bool(program, span, true), right);
    case AST_OPERATOR_AND:
        return expr_if(program, span, left, right, expr_bool(program, span, false));
    case AST_OPERATOR_DEFAULT:
        return apply_default(scope, span, left, right);
    case AST_OPERATOR_COMPOSE:
        return apply_compose(scope, span, left, right);
    case AST_OPERATOR_THEN:
        return apply_compose(scope, span, right, left);
    case AST_OPERATOR_NOT_EQUAL:
        return expr_if(program, span, expr_primitive(program, span, type, primitive, EXPRS(program, left, right)),
                       expr_bool(program, span, false), expr_bool(program, span, true));
    case AST_OPERATOR_GREATER:
    case AST_OPERATOR_GREATER_EQUAL:
        return expr_primitive(program, span, type, primitive, EXPRS(program, right, left));
    default:
        return expr_primitive(program, span, type, primitive, EXPRS(program, left, right));
    }
}

static bool may_skip_right(const Head *head)
{
    return head->kind == HEAD_OPERATOR &&
           (head->syntax->builtin == AST_OPERATOR_OR || head->syntax->builtin == AST_OPERATOR_AND ||
            head->syntax->builtin == AST_OPERATOR_DEFAULT);
}

/* Heads */

/* A name that is not in primitives.def is that of an operator if it makes a stream or a sink. Wiring looks it up. */
static Head primitive_head(Scope *scope, const AstName *name, Span span, const Type *type)
{
    Head head = {HEAD_PRIMITIVE, .type = type, .span = span};
    size_t arrows = 0;
    for (; type->kind == TYPE_FUNCTION; type = type->parts.items[1])
        arrows++;
    bool is_listed = primitive_find(name->name, &head.primitive);
    if (!is_listed && arrows <= MOST_OPERANDS && (type->kind == TYPE_STREAM || type->kind == TYPE_SINK)) {
        head.primitive = PRIMITIVE_OPERATOR;
        head.operator_name = name->name;
    } else if (!is_listed || primitive_info(head.primitive)->arity > arrows) {
        instantiation_fails(scope->instantiator, name->span, "there is no primitive of this name and type");
        head.primitive = PRIMITIVE_UNREACHABLE;
    }
    head.arity = head.operator_name ? arrows : primitive_info(head.primitive)->arity;
    return head;
}

static const Expr *translate_name(Scope *scope, const AstExpr *use)
{
    const Definition *definition = use->checked->binding->definition;
    if (!definition || !definition->is_top_level || use->checked->binding->kind == BINDING_LOCAL)
        return use_local(scope, use);
    TypeList arguments = concrete_types(scope, use->checked->type_arguments);
    return expr_global(scope->program, use->span, instance_of(scope->instantiator, definition, arguments));
}

/* Whether a primitive's name becomes the primitive itself. One that is passed unapplied stays a global, so that it
 * keeps its name. Wiring, parameters and tables never do, since they are identified by where they are written. */
static bool is_spelt_out(const AstExpr *syntax, bool has_arguments)
{
    const Binding *binding = syntax->checked->binding;
    Primitive primitive;
    if (syntax->kind != AST_VARIABLE || binding->kind != BINDING_PRIMITIVE)
        return false;
    return has_arguments || !primitive_find(binding->definition->declaration->foreign_symbol.name, &primitive) ||
           primitive_info(primitive)->form >= FORM_OUTSIDE;
}

/* A function whose first argument is precompiled is never passed as it is, so that each use of it can be checked. */
static Head term_head(Head head)
{
    if (head.syntax->kind != AST_VARIABLE || head.term->kind != EXPR_GLOBAL ||
        !precompile_is_wanted(head.term->global, &head.primitive))
        return head;
    head.kind = HEAD_PRECOMPILING;
    for (const Type *type = head.type; type->kind == TYPE_FUNCTION; type = type->parts.items[1])
        head.arity++;
    return head;
}

static Head find_head(Scope *scope, const AstExpr *syntax, Span span, bool has_arguments)
{
    Head head = {HEAD_TERM, syntax, concrete_type(scope, syntax->checked->type), .span = span};
    const Binding *binding = syntax->checked->binding;
    if (syntax->kind == AST_OPERATOR || syntax->kind == AST_ACCESSOR) {
        head.kind = syntax->kind == AST_OPERATOR ? HEAD_OPERATOR : HEAD_ACCESSOR;
        head.arity = syntax->kind == AST_OPERATOR ? 2 : 1;
    } else if (syntax->kind == AST_CONSTRUCTOR) {
        head.kind = HEAD_CONSTRUCTOR;
        head.arity = binding->fields.count;
    } else if (is_spelt_out(syntax, has_arguments)) {
        head = primitive_head(scope, &binding->definition->declaration->foreign_symbol, span, head.type);
        if (primitive_info(head.primitive)->form == FORM_WIRING) /* An operator is known by where it is named. */
            head.span = syntax->span;
    } else {
        head.term = syntax->kind == AST_VARIABLE ? translate_name(scope, syntax) : translate(scope, syntax);
        head.term = expr_retype(scope->program, head.term, head.type);
        head = term_head(head);
    }
    return head;
}

/* The head applied to exactly as many operands as it takes. */
static const Expr *saturate(Scope *scope, const Head *head, ExprList operands)
{
    const Type *type = type_result(head->type, operands.count), *rest = head->type;
    for (size_t i = 0; i < operands.count; i++, rest = rest->parts.items[1])
        operands.items[i] = expr_retype(scope->program, operands.items[i], rest->parts.items[0]);
    switch (head->kind) {
    case HEAD_OPERATOR:
        assert(operands.count == 2);
        return apply_operator(scope, head, operands.items[0], operands.items[1]);
    case HEAD_CONSTRUCTOR:
        return expr_construct(scope->program, head->span, type, head->syntax->checked->binding->tag, operands);
    case HEAD_PRIMITIVE:
        return expr_make(scope->program, (Expr){EXPR_PRIMITIVE, type, head->span,
                                                .primitive = {head->primitive, operands, .name = head->operator_name}});
    case HEAD_PRECOMPILING: {
        assert(operands.count > 0);
        const Expr *spelling = operands.items[0];
        operands.items[0] = expr_primitive(scope->program, spelling->span, spelling->type, head->primitive,
                                           EXPRS(scope->program, spelling));
        return expr_call(scope->program, head->span, head->term, operands);
    }
    case HEAD_TERM:
        return head->term;
    default: {
        assert(operands.count == 1);
        const Expr *term = operands.items[0];
        vector_each (field, head->syntax->path)
            term = expr_field(scope->program, head->span, term, type_field_index(term->type, field->name));
        return term;
    }
    }
}

/* A NULL argument is one still to come, as are those past the end. The others are evaluated at once. */
static const Expr *apply_head(Scope *scope, const Head *head, ExprList arguments)
{
    Program *program = scope->program;
    bool is_partial = arguments.count < head->arity || (arguments.count > 0 && !arguments.items[0]);
    LetList lets = {0};
    LocalList parameters = {0};
    ExprList operands = {0}, extra = {0};
    const Type *rest = head->type;
    for (size_t i = 0; i < head->arity || i < arguments.count; i++, rest = rest->parts.items[1]) {
        const Expr *operand = i < arguments.count ? arguments.items[i] : NULL;
        if (!operand) {
            vector_push(scope->arena, &parameters,
                        fresh_local(scope,
                                    head->kind == HEAD_ACCESSOR ? "r"
                                    : parameters.count == 0     ? "x"
                                                                : "y",
                                    rest->parts.items[0]));
            operand = expr_local(program, head->span, vector_last(parameters));
        } else if (is_partial && operand->kind != EXPR_LAMBDA) {
            operand = share(scope, &lets, "operand", operand);
        }
        vector_push(scope->arena, i < head->arity ? &operands : &extra, operand);
    }
    const Expr *term = expr_lambda(program, head->span, parameters,
                                   expr_call(program, head->span, saturate(scope, head, operands), extra));
    if (may_skip_right(head) && lets.count > 0 && !arguments.items[0])
        return promise(scope->instantiator, lets.items[0], (LetList){0}, term);
    return wrap_lets(scope, lets, term);
}

static const Expr *translate_foreign(Scope *scope, const AstDeclaration *declaration, const Type *type)
{
    Program *program = scope->program;
    Span span = declaration->span;
    LocalList parameters = {0};
    ExprList arguments = {0};
    TypeList types = {0};
    for (; type->kind == TYPE_FUNCTION; type = type->parts.items[1]) {
        vector_push(scope->arena, &types, type->parts.items[0]);
        vector_push(scope->arena, &parameters, fresh_local(scope, "x", type->parts.items[0]));
        vector_push(scope->arena, &arguments, expr_local(program, span, vector_last(parameters)));
    }
    Symbol name = declaration->foreign_symbol.name;
    ExprList operands = EXPRS(program, expr_text(program, span, name, strlen(name)),
                              expr_construct(program, span, type_tuple(program, types), 0, arguments));
    vector_push(scope->arena, &program->foreigns, expr_primitive(program, span, type, PRIMITIVE_FOREIGN, operands));
    return expr_lambda(program, span, parameters, vector_last(program->foreigns));
}

const Expr *translate_primitive(Scope *scope, const Definition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    if (definition->binding->kind != BINDING_PRIMITIVE)
        return translate_foreign(scope, declaration, concrete_type(scope, definition->type));
    Head head =
        primitive_head(scope, &declaration->foreign_symbol, declaration->span, concrete_type(scope, definition->type));
    return apply_head(scope, &head, (ExprList){0});
}

/* Applications */

/* Moves the arguments that the expression gives to `reversed`, last first. Returns what it gives them to, or NULL. */
static const AstExpr *peel(Scope *scope, const AstExpr *expr, AstExprList *reversed)
{
    if (expr->kind == AST_PARENS)
        return expr->inner;
    if (expr->kind == AST_APPLY) {
        for (size_t i = expr->apply.arguments.count; i-- > 0;)
            vector_push(scope->arena, reversed, expr->apply.arguments.items[i]);
        return expr->apply.function;
    }
    if (expr->kind != AST_BINARY && expr->kind != AST_SECTION)
        return NULL;
    AstExpr *left = expr->binary.left, *right = expr->binary.right;
    if (!left && reversed->count > 0)
        left = reversed->items[--reversed->count];
    if (left && right &&
        (ast_is_operator(expr->binary.function, AST_OPERATOR_APPLY) ||
         ast_is_operator(expr->binary.function, AST_OPERATOR_PIPE))) {
        vector_push(scope->arena, reversed, ast_is_operator(expr->binary.function, AST_OPERATOR_APPLY) ? right : left);
        return ast_is_operator(expr->binary.function, AST_OPERATOR_APPLY) ? left : right;
    }
    if (right)
        vector_push(scope->arena, reversed, right);
    vector_push(scope->arena, reversed, left);
    return expr->binary.function;
}

const Expr *translate_call(Scope *scope, const AstExpr *expr)
{
    AstExprList reversed = {0};
    const AstExpr *function = expr;
    for (const AstExpr *inner; (inner = peel(scope, function, &reversed));)
        function = inner;
    Head head = find_head(scope, function, expr->span, reversed.count > 0);
    ExprList arguments = {0};
    for (size_t i = reversed.count; i-- > 0;)
        vector_push(scope->arena, &arguments, reversed.items[i] ? translate(scope, reversed.items[i]) : NULL);
    return apply_head(scope, &head, arguments);
}
