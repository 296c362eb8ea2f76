/* Checks what instantiation relies on in a checked program: that every expression and pattern has a type, that every
 * name is resolved and has its type arguments, and that the clauses of a definition take equally many patterns. */
#include "compiler/core/verify.h"
#include "compiler/types/checked.h"

typedef struct {
    Arena *arena;
    const char *fault; /* The first. */
} Verifier;

static bool require(Verifier *verifier, bool holds, Span span, const char *fault)
{
    if (!holds && !verifier->fault)
        verifier->fault = fault_at(verifier->arena, span, fault);
    return holds;
}

static void check_pattern(Verifier *verifier, const AstPattern *pattern)
{
    require(verifier, pattern->checked && pattern->checked->type, pattern->span, "a pattern has no type");
    if (verifier->fault || !pattern->checked)
        return;
    const Binding *binding = pattern->checked->binding;
    if (pattern->kind == AST_PATTERN_NAME || pattern->kind == AST_PATTERN_AS)
        require(verifier, binding, pattern->span, "a pattern's name has no binding");
    if (pattern->kind == AST_PATTERN_CONSTRUCTOR)
        require(verifier, binding && binding->fields.count == pattern->parts.count, pattern->span,
                "a pattern does not fit its constructor");
    vector_each (part, pattern->parts)
        check_pattern(verifier, *part);
}

static void check_name(Verifier *verifier, const AstExpr *use)
{
    const Binding *binding = use->checked->binding;
    if (require(verifier, binding, use->span, "a name is not resolved") && binding->kind == BINDING_DEFINITION)
        require(verifier, use->checked->type_arguments.count == binding->definition->variables.count, use->span,
                "a name has the wrong number of type arguments");
}

static void check_clauses(Verifier *verifier, AstClauseList clauses);
static void check_declarations(Verifier *verifier, AstDeclarationList declarations);

static void check_expr(Verifier *verifier, const AstExpr *expr)
{
    if (!require(verifier, expr->checked && expr->checked->type, expr->span, "an expression has no type"))
        return;
    if (expr->kind == AST_VARIABLE || expr->kind == AST_CONSTRUCTOR)
        check_name(verifier, expr);
    if (expr->kind == AST_LET)
        check_declarations(verifier, expr->let.block);
    for (size_t i = 0; ast_child(expr, i); i++)
        check_expr(verifier, ast_child(expr, i));
    check_clauses(verifier, ast_clauses(expr));
}

static void check_clauses(Verifier *verifier, AstClauseList clauses)
{
    vector_each (each, clauses) {
        const AstClause *clause = *each;
        require(verifier, clause->patterns.count == clauses.items[0]->patterns.count, clause->span,
                "a clause has more or fewer patterns than the first");
        require(verifier, clause->bodies.count > 0, clause->span, "a clause has no body");
        vector_each (pattern, clause->patterns)
            check_pattern(verifier, *pattern);
        vector_each (body, clause->bodies) {
            if (body->condition)
                check_expr(verifier, body->condition);
            check_expr(verifier, body->result);
        }
        check_declarations(verifier, clause->where);
    }
}

static void check_declarations(Verifier *verifier, AstDeclarationList declarations)
{
    vector_each (each, declarations) {
        const AstDeclaration *declaration = *each;
        if (declaration->clauses.count > 0 || declaration->kind == AST_FOREIGN || declaration->kind == AST_RULE)
            require(verifier, declaration->checked && declaration->checked->type, declaration->span,
                    "a definition has no type");
        if (declaration->pattern)
            check_pattern(verifier, declaration->pattern);
        check_clauses(verifier, declaration->clauses);
        if (declaration->kind == AST_RULE) {
            check_expr(verifier, declaration->rule.left);
            check_expr(verifier, declaration->rule.right);
        }
    }
}

const char *verify_ast(Arena *arena, const CheckedProgram *checked)
{
    Verifier verifier = {.arena = arena};
    vector_each (module, checked->modules)
        check_declarations(&verifier, (*module)->ast->declarations);
    return verifier.fault;
}
