#include "grammar/ast.h"

#include <ctype.h>
#include <string.h>

#include "compiler/base/text.h"

const char *ast_operator_text(AstOperator builtin)
{
    static const char *const texts[AST_OPERATOR_COUNT] = {
        "$",  "|>", "||", "&&", "==", "/=", "<", "<=", ">", ">=",  ":",
        "++", "??", "+",  "-",  "*",  "/",  "^", "**", ".", ">>>",
    };
    return texts[builtin];
}

bool ast_is_operator(const AstExpr *expr, AstOperator builtin)
{
    return expr->kind == AST_OPERATOR && expr->builtin == builtin;
}

AstExpr *ast_unwrap(AstExpr *expr)
{
    while (expr->kind == AST_PARENS)
        expr = expr->inner;
    return expr;
}

/* Counts only the parts that are there. */
static AstExpr *one_of(size_t index, AstExpr *first, AstExpr *second, AstExpr *third)
{
    AstExpr *const parts[] = {first, second, third};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && index-- == 0)
            return parts[i];
    return NULL;
}

static AstExpr *item_of(size_t index, AstExprList items)
{
    return index < items.count ? items.items[index] : NULL;
}

static AstExpr *record_child(const AstExpr *expr, size_t index)
{
    if (expr->record.base && index-- == 0)
        return expr->record.base;
    return index < expr->record.fields.count ? expr->record.fields.items[index].value : NULL;
}

AstExpr *ast_child(const AstExpr *expr, size_t index)
{
    switch (expr->kind) {
    case AST_LITERAL:
    case AST_VARIABLE:
    case AST_CONSTRUCTOR:
    case AST_OPERATOR:
    case AST_LAMBDA:
    case AST_ACCESSOR:
        break;
    case AST_APPLY:
        return index == 0 ? expr->apply.function : item_of(index - 1, expr->apply.arguments);
    case AST_BINARY:
    case AST_SECTION:
        return one_of(index, expr->binary.left, expr->binary.function, expr->binary.right);
    case AST_NEGATE:
    case AST_PARENS:
        return index == 0 ? expr->inner : NULL;
    case AST_IF:
        return one_of(index, expr->branch.condition, expr->branch.then, expr->branch.otherwise);
    case AST_CASE:
        return index == 0 ? expr->match.subject : NULL;
    case AST_LET:
        return index == 0 ? expr->let.body : NULL;
    case AST_TUPLE:
    case AST_LIST:
    case AST_RANGE:
        return item_of(index, expr->items);
    case AST_RECORD:
    case AST_UPDATE:
        return record_child(expr, index);
    case AST_ACCESS:
        return index == 0 ? expr->access.of : NULL;
    case AST_ANNOTATED:
        return index == 0 ? expr->annotated.inner : NULL;
    }
    return NULL;
}

AstClauseList ast_clauses(const AstExpr *expr)
{
    if (expr->kind == AST_LAMBDA)
        return (AstClauseList){.items = (AstClause **)&expr->lambda, .count = 1};
    return expr->kind == AST_CASE ? expr->match.alternatives : (AstClauseList){0};
}

const char *ast_quote(Arena *arena, const char *bytes, size_t size)
{
    Text text = {.arena = arena};
    text_append(&text, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte == '"' || byte == '\\')
            text_format(&text, "\\%c", byte);
        else if (byte == '\n' || byte == '\t')
            text_append(&text, byte == '\n' ? "\\n" : "\\t");
        else if (byte < ' ' || byte == 0x7f)
            text_format(&text, "\\u{%x}", byte);
        else
            text_append_bytes(&text, bytes + i, 1);
    }
    text_append(&text, "\"");
    return text_string(&text);
}

const char *ast_field_text(Arena *arena, Symbol name)
{
    bool is_plain = isalpha((unsigned char)*name) || *name == '_';
    for (const char *letter = name; *letter; letter++)
        is_plain &= isalnum((unsigned char)*letter) || *letter == '_' || *letter == '\'';
    return is_plain ? name : ast_quote(arena, name, strlen(name));
}
