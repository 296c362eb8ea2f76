#include "grammar/ast.h"

const char *ast_operator_text(AstOperator builtin)
{
    static const char *const texts[AST_OPERATOR_COUNT] = {
        "$",  "|>", "||", "&&", "==", "/=", "<", "<=", ">", ">=",  ":",
        "++", "??", "+",  "-",  "*",  "/",  "^", "**", ".", ">>>",
    };
    return texts[builtin];
}

AstExpr *ast_unwrap(AstExpr *expr)
{
    while (expr->kind == AST_PARENS)
        expr = expr->inner;
    return expr;
}
