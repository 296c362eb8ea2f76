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
