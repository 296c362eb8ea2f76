/* The words of a file, as the lexer finds them. The context's arena owns them. */
#pragma once

#include "grammar/ast.h"

typedef struct {
    int kind; /* One of the TOKEN_ names that parser.y declares. */
    Span span;
    uint32_t line, column; /* Columns count from 0, with tab stops of 8. */
    union {
        AstName name; /* Of a name, a keyword or a field. */
        AstLiteral literal;
        AstOperator builtin;
        struct {
            const char *message, *hint;
        } fault; /* Of TOKEN_INVALID. It is reported when the parser gets there. */
    };
} Token;

typedef VECTOR(Token) TokenList;

/* Adds the comments to the module. The source must be UTF-8 with no NUL. The last token is TOKEN_END. */
TokenList lex_module(Context *context, AstModule *module);

/* Whether the token is a name that is spelt so. */
bool token_is_word(const Token *token, const char *word);

/* Makes it a TOKEN_INVALID. The hint is optional. */
void token_refuse(Token *token, const char *message, const char *hint);

/* Each works out a token's value from its text, or refuses it. */
void token_read_name(Context *context, Token *token);
void token_read_field(Context *context, Token *token); /* A name or string, perhaps after a dot. */
void token_read_number(Context *context, Token *token);
void token_read_string(Context *context, Token *token);
void token_read_stray(Context *context, Token *token); /* An operator or character of some other language. */
