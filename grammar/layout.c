#include "grammar/layout.h"

#include "grammar/parser.tab.h"

bool token_opens_bracket(const Token *token)
{
    return token->kind == TOKEN_OPEN_ROUND || token->kind == TOKEN_OPEN_SQUARE || token->kind == TOKEN_OPEN_CURLY;
}

bool layout_starts_line(const Layout *layout, const Token *token)
{
    return token == layout->tokens.items || token[-1].line < token->line;
}

/* Frames */

static const Frame *innermost_barrier(const Layout *layout)
{
    size_t barrier = layout->frames.count > 0 ? vector_last(layout->frames).barrier : 0;
    return barrier > 0 ? &layout->frames.items[barrier - 1] : NULL;
}

static void push_frame(Layout *layout, Frame frame)
{
    if (frame.is_block || token_opens_bracket(frame.opener))
        frame.barrier = layout->frames.count + 1;
    else if (layout->frames.count > 0)
        frame.barrier = vector_last(layout->frames).barrier;
    vector_push(layout->context->arena, &layout->frames, frame);
}

static const Token *make_up(Layout *layout, int kind)
{
    Span after = layout->tokens.items[layout->next - 1].span;
    after.start = after.end;
    layout->latest = (Token){.kind = kind, .span = after};
    return &layout->latest;
}

static const Token *close_block(Layout *layout, const Frame *block)
{
    layout->frames.count = block->barrier - 1;
    return make_up(layout, TOKEN_BLOCK_CLOSE);
}

/* The kind of token whose frame this one ends, or TOKEN_END. */
static int partner_of(int kind)
{
    switch (kind) {
    case TOKEN_CLOSE_ROUND:
        return TOKEN_OPEN_ROUND;
    case TOKEN_CLOSE_SQUARE:
        return TOKEN_OPEN_SQUARE;
    case TOKEN_CLOSE_CURLY:
        return TOKEN_OPEN_CURLY;
    case TOKEN_THEN:
        return TOKEN_IF;
    case TOKEN_ELSE:
        return TOKEN_THEN;
    case TOKEN_OF:
        return TOKEN_CASE;
    case TOKEN_IN:
        return TOKEN_LET;
    default:
        return TOKEN_END;
    }
}

/* Whether the token belongs to something outside the block that is the innermost frame. */
static bool ends_block(const Frame *block, const Token *token)
{
    /* After a `case` that is all on one line, `where` is the definition's rather than the last alternative's. */
    if (token->kind == TOKEN_WHERE)
        return block->opener->kind == TOKEN_OF && block->opener->line == token->line;
    return token->kind == TOKEN_COMMA || token->kind == TOKEN_DOTS || token->kind == TOKEN_REWRITES ||
           partner_of(token->kind) != TOKEN_END;
}

/* Indentation */

/* No item begins with one of these, so in line with a block's items it goes on with what is around the block. */
static bool continues_outside(const Token *token)
{
    return token->kind == TOKEN_WHERE || token->kind == TOKEN_COMMA || partner_of(token->kind) != TOKEN_END ||
           (token->kind >= TOKEN_DOLLAR && token->kind <= TOKEN_COMPOSITION && token->kind != TOKEN_MINUS);
}

static const Token *open_block(Layout *layout, const Token *token)
{
    const Frame *around = innermost_barrier(layout);
    bool is_deeper = around ? !around->is_block || token->column > around->column : token->column > layout->column;
    layout->awaits_block = false;
    layout->is_line_settled = is_deeper;
    push_frame(layout, (Frame){token - 1, .is_block = true, .column = is_deeper ? token->column : UINT32_MAX});
    return make_up(layout, TOKEN_BLOCK_OPEN);
}

/* What the indentation of a line's first token means, or NULL. */
static const Token *settle_line(Layout *layout, const Token *token)
{
    const Frame *block = innermost_barrier(layout);
    if (!block)
        return token->column <= layout->column ? make_up(layout, TOKEN_END) : NULL;
    if (!block->is_block || token->column > block->column)
        return NULL;
    bool is_awaited =
        vector_last(layout->frames).opener->kind == partner_of(token->kind) && !vector_last(layout->frames).is_block;
    if (token->column == block->column && is_awaited)
        return NULL;
    if (token->column < block->column || continues_outside(token))
        return close_block(layout, block);
    layout->is_line_settled = true;
    return make_up(layout, TOKEN_SEPARATOR);
}

/* The token that the layout implies before this one, or NULL. */
static const Token *implied_before(Layout *layout, const Token *token)
{
    const Frame *barrier = innermost_barrier(layout);
    if (layout->awaits_block)
        return open_block(layout, token);
    if (token->kind == TOKEN_END)
        return barrier && barrier->is_block ? close_block(layout, barrier) : make_up(layout, TOKEN_END);
    if (!layout->is_line_settled && layout_starts_line(layout, token)) {
        const Token *implied = settle_line(layout, token);
        if (implied)
            return implied;
    }
    if (barrier && barrier->is_block && barrier == &vector_last(layout->frames) && ends_block(barrier, token))
        return close_block(layout, barrier);
    return token->kind == TOKEN_SEPARATOR && !barrier ? make_up(layout, TOKEN_END) : NULL;
}

/* Tokens that depend on their surroundings */

static bool is_label(const Layout *layout, const Token *token)
{
    const Frame *barrier = innermost_barrier(layout);
    bool could_be = token->kind == TOKEN_STRING || (token->kind >= TOKEN_NAME && token->kind <= TOKEN_WILDCARD);
    if (!could_be || !barrier || barrier->opener->kind != TOKEN_OPEN_CURLY)
        return false;
    return (token[-1].kind == TOKEN_OPEN_CURLY || token[-1].kind == TOKEN_COMMA || token[-1].kind == TOKEN_BAR) &&
           (token[1].kind == TOKEN_EQUALS || token[1].kind == TOKEN_HAS_TYPE);
}

/* These words are keywords only at the start of a declaration. */
static int declaration_keyword(const Token *token)
{
    static const struct {
        const char *word;
        int kind;
    } keywords[] = {{"import", TOKEN_IMPORT},
                    {"type", TOKEN_TYPE},
                    {"data", TOKEN_DATA},
                    {"rule", TOKEN_RULE},
                    {"foreign", TOKEN_FOREIGN}};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is_word(token, keywords[i].word))
            return keywords[i].kind;
    return token->kind;
}

static bool binds_tighter_than_minus(int kind)
{
    return kind > TOKEN_MINUS && kind <= TOKEN_COMPOSITION;
}

static void classify(Layout *layout, Token *token)
{
    if (layout->next == layout->first) {
        token->kind = declaration_keyword(token);
        layout->is_in_rule_head = token->kind == TOKEN_RULE;
    } else if (is_label(layout, token)) {
        token->kind = TOKEN_LABEL;
        token_read_field(layout->context, token);
    } else if (token->kind == TOKEN_MINUS && binds_tighter_than_minus(token[-1].kind)) {
        token->kind = TOKEN_TIGHT_MINUS;
    } else if (layout->is_in_rule_head && token_is_word(token, "when")) {
        token->kind = TOKEN_WHEN;
    } else if (token->kind == TOKEN_COLON) {
        layout->is_in_rule_head = false;
    }
}

static void track_frames(Layout *layout, const Token *token)
{
    int kind = token->kind;
    if (layout->frames.count > 0 && vector_last(layout->frames).opener->kind == partner_of(kind))
        layout->frames.count--;
    if (token_opens_bracket(token) || kind == TOKEN_IF || kind == TOKEN_THEN || kind == TOKEN_CASE || kind == TOKEN_LET)
        push_frame(layout, (Frame){.opener = token});
    layout->awaits_block = kind == TOKEN_LET || kind == TOKEN_WHERE || kind == TOKEN_OF;
}

const Token *layout_next(Layout *layout)
{
    Token *token = &layout->tokens.items[layout->next];
    layout->around = layout->frames.count > 0 ? vector_last(layout->frames).opener : NULL;
    const Token *implied = implied_before(layout, token);
    if (implied)
        return implied;
    classify(layout, token);
    track_frames(layout, token);
    layout->next++;
    layout->is_line_settled = false;
    layout->latest = *token;
    return token;
}

/* Declarations */

bool layout_begin(Layout *layout)
{
    const Token *token = &layout->tokens.items[layout->next];
    for (; token->kind == TOKEN_SEPARATOR; token++)
        layout->next++;
    if (layout_starts_line(layout, token))
        layout->column = token->column;
    layout->first = layout->next;
    layout->frames.count = 0;
    layout->is_line_settled = true;
    layout->awaits_block = false;
    return token->kind != TOKEN_END;
}

bool layout_resumes_at(const Layout *layout, const Token *token)
{
    return token > &layout->tokens.items[layout->first] && layout_starts_line(layout, token) &&
           token->column <= layout->column && (token->kind == TOKEN_NAME || token->kind == TOKEN_INVALID);
}

void layout_recover(Layout *layout, const Token *from)
{
    while (from->kind != TOKEN_END && !layout_resumes_at(layout, from))
        from++;
    layout->next = (size_t)(from - layout->tokens.items);
}
