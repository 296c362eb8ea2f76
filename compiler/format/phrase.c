#include "compiler/format/phrase.h"

static bool continues_phrase(const Cursor *cursor, uint32_t end)
{
    switch (cursor->token->kind) {
    case TOKEN_EQUALS:
    case TOKEN_HAS_TYPE:
    case TOKEN_ARROW:
    case TOKEN_FAT_ARROW:
    case TOKEN_BAR:
    case TOKEN_COMMA:
    case TOKEN_CLOSE_ROUND:
    case TOKEN_CLOSE_SQUARE:
    case TOKEN_CLOSE_CURLY:
        return false;
    default:
        return cursor->token->span.start < end;
    }
}

static Box *read_item(Cursor *cursor, const void *items, size_t index)
{
    (void)items, (void)index;
    return take_labelled(cursor, UINT32_MAX);
}

Box *take_phrase(Cursor *cursor, uint32_t end)
{
    Box *join = box_of(cursor->arena, NULL);
    for (bool touches = true; continues_phrase(cursor, end);) {
        const Token *token = cursor->token;
        if (!touches && token->kind != TOKEN_AT)
            box_add(cursor->arena, join, take_space(cursor));
        box_add(cursor->arena, join,
                token_opens_bracket(token) ? take_brackets(cursor, read_item, NULL) : take(cursor));
        touches = token->kind == TOKEN_AT || token->kind == TOKEN_MINUS;
    }
    return join;
}

Box *take_type(Cursor *cursor, uint32_t end)
{
    Box *join = box_of(cursor->arena, take_phrase(cursor, end));
    while (cursor_sees(cursor, TOKEN_ARROW, end) || cursor_sees(cursor, TOKEN_FAT_ARROW, end)) {
        box_add(cursor->arena, join, take_separator(cursor, BREAK_SPACED));
        box_add(cursor->arena, join, take_phrase(cursor, end));
    }
    return box_group(cursor->arena, join);
}

Box *take_labelled(Cursor *cursor, uint32_t end)
{
    Box *head = box_of(cursor->arena, take_type(cursor, end));
    if (!cursor_sees(cursor, TOKEN_HAS_TYPE, end) && !cursor_sees(cursor, TOKEN_EQUALS, end))
        return head;
    add_word(cursor, head);
    Box *gap = take_kept_break(cursor, BREAK_SPACED);
    return box_hang(cursor->arena, head, gap, take_type(cursor, end));
}
