#include "grammar/ast.h"

#include "compiler/base/text.h"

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
