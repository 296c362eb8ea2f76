/* Stands between the lexer and the parser, and hands over one top-level declaration at a time.
 *
 * It turns indentation into tokens that open, separate and close the items of blocks, and it settles what a token
 * is where that depends on its surroundings: a field's label, a declaration's keyword, a minus sign that binds
 * tightly. The context's arena owns its memory. */
#pragma once

#include "grammar/token.h"

/* Something that has begun and not ended. */
typedef struct {
    const Token *opener; /* A bracket, `if`, `then`, `case` or `let`; for a block, `let`, `where` or `of`. */
    bool is_block;
    uint32_t column; /* Of a block's items. */
    size_t barrier;  /* The innermost block or bracket at or below this frame, counting from 1; or 0. */
} Frame;

typedef struct {
    Context *context;
    TokenList tokens;
    size_t next;     /* The first token that has not been handed over. */
    size_t first;    /* The declaration's first token. */
    uint32_t column; /* Of the line on which the declaration begins. */
    VECTOR(Frame) frames;
    bool is_line_settled; /* The next token's indentation has had its effect. */
    bool awaits_block;
    bool is_in_rule_head;
    const Token *around; /* The opener of the innermost frame as the latest token came, or NULL. */
    Token latest;        /* A made-up token has no width, and lies at the end of the real one before it. */
} Layout;

/* Moves to the next declaration. False if there is none. */
bool layout_begin(Layout *layout);

/* Gives TOKEN_END after the declaration's last token. Real tokens stay valid, but the others only until the next call.
 */
const Token *layout_next(Layout *layout);

/* After an error: moves to the first likely declaration at or after that token. */
void layout_recover(Layout *layout, const Token *from);

/* Whether the token begins a line no deeper than the declaration, and could begin another. */
bool layout_resumes_at(const Layout *layout, const Token *token);

bool layout_starts_line(const Layout *layout, const Token *token);
bool token_opens_bracket(const Token *token);
