#include "compiler/lsp/mend.h"

#include <ctype.h>
#include <string.h>

#include "compiler/base/text.h"
#include "grammar/parse.h"
#include "grammar/parser.tab.h"

/* Each try parses the declaration, so only this many of the innermost things that are open are closed one by one. */
enum { PARTIAL_CLOSING_LIMIT = 8 };

typedef VECTOR(const char *) Endings;

typedef struct {
    Context *context;
    const Source *source;
    Span declaration;
    const char *head; /* The declaration as far as the cursor, with the word. */
    size_t reach;     /* The size of that, less any white space at its end. */
    uint32_t rest;    /* Where it goes on. */
} Mender;

/* The lexer stops at a NUL, so a text with one has no tokens. */
static TokenList lex(Context *context, AstModule *module)
{
    return memchr(module->source->text, 0, module->source->size) ? (TokenList){0} : lex_module(context, module);
}

/* By indentation alone, since its brackets may not match. */
static Span declaration_around(Context *context, Span span)
{
    TokenList tokens = lex(context, &(AstModule){.source = span.source});
    bool is_at_margin = span.start == 0 || span.source->text[span.start - 1] == '\n';
    Span declaration = {span.source, is_at_margin ? span.start : 0, (uint32_t)span.source->size};
    vector_each (token, tokens) {
        if (token->kind != TOKEN_NAME || token->column > 0)
            continue;
        if (token->span.start > span.end) {
            declaration.end = token->span.start;
            break;
        }
        if (token->span.start <= span.start && !is_at_margin)
            declaration.start = token->span.start;
    }
    return declaration;
}

static const char *ending_of(Arena *arena, const Frame *frame, const char *hole)
{
    switch (frame->is_block ? TOKEN_END : frame->opener->kind) {
    case TOKEN_OPEN_ROUND:
        return ")";
    case TOKEN_OPEN_SQUARE:
        return "]";
    case TOKEN_OPEN_CURLY:
        return "}";
    case TOKEN_IF:
        return arena_format(arena, " then %s else %s", hole, hole);
    case TOKEN_THEN:
        return arena_format(arena, " else %s", hole);
    case TOKEN_CASE:
        return arena_format(arena, " of _ -> %s", hole);
    case TOKEN_LET:
        return arena_format(arena, " in %s", hole);
    default:
        return NULL;
    }
}

/* The n-th closes the n innermost things that the text leaves open, which the layout filter keeps track of. */
static Endings find_endings(Context *context, const char *text, const char *hole)
{
    Arena *arena = context->arena;
    AstModule module = {.source = source_from_text(arena, "", text, strlen(text))};
    Layout layout = {context, .tokens = lex_module(context, &module)};
    for (bool is_between = true; layout.tokens.items[layout.next].kind != TOKEN_END;)
        is_between = is_between ? !layout_begin(&layout) : layout_next(&layout)->kind == TOKEN_END;
    Endings endings = {0};
    Text all = {.arena = arena};
    vector_push(arena, &endings, "");
    for (size_t i = layout.frames.count; i-- > 0;) {
        const char *ending = ending_of(arena, &layout.frames.items[i], hole);
        text_append(&all, ending ? ending : "");
        if (ending && (endings.count <= PARTIAL_CLOSING_LIMIT || i == 0))
            vector_push(arena, &endings, arena_string(arena, all.bytes, all.size));
    }
    return endings;
}

/* The parser leaves out a declaration that it cannot read. */
static bool parses(const Mender *mender, const Text *text)
{
    Context *trial = context_create();
    const AstModule *module = parse_module(trial, source_from_text(trial->arena, "", text->bytes, text->size));
    bool is_kept = module->declarations.count && vector_last(module->declarations)->span.end >= mender->reach;
    context_destroy(trial);
    return is_kept;
}

/* The declaration with those words added at the cursor, and blanks from there to `resumption`. */
static Text patch(const Mender *mender, const char *filler, const char *ending, uint32_t resumption)
{
    const char *text = mender->source->text;
    Text patched = {.arena = mender->context->arena};
    text_format(&patched, "%s%s%s", mender->head, filler, ending);
    for (uint32_t i = mender->rest; i < resumption; i++)
        text_append(&patched, text[i] == '\n' ? "\n" : " ");
    text_append_bytes(&patched, text + resumption, mender->declaration.end - resumption);
    return patched;
}

static Text first_that_parses(const Mender *mender, const char *hole)
{
    Arena *arena = mender->context->arena;
    /* The head may be whole, or end in an operator, or in the start of a definition, field or guard, or in a pattern.
     */
    const char *fillers[] = {"", arena_format(arena, " %s", hole), arena_format(arena, " = %s", hole),
                             arena_format(arena, " -> %s", hole)};
    uint32_t line_end = mender->rest + (uint32_t)strcspn(mender->source->text + mender->rest, "\n");
    uint32_t resumptions[] = {mender->rest, line_end, mender->declaration.end};
    Endings endings = find_endings(mender->context, mender->head, hole);
    for (size_t i = 0; i < COUNT_OF(resumptions); i++)
        for (size_t j = 0; j < COUNT_OF(fillers); j++)
            vector_each (ending, endings) {
                Text patched = patch(mender, fillers[j], *ending, resumptions[i]);
                if (parses(mender, &patched))
                    return patched;
            }
    return patch(mender, "", "", mender->rest);
}

const Source *mend(Context *context, Span span, const char *word, const char *hole)
{
    const Source *source = span.source;
    Span declaration = declaration_around(context, span);
    const char *head = arena_format(context->arena, "%.*s%s", (int)(span.start - declaration.start),
                                    source->text + declaration.start, word);
    size_t reach = strlen(head);
    while (reach > 0 && isspace((unsigned char)head[reach - 1]))
        reach--;
    Text mended = first_that_parses(&(Mender){context, source, declaration, head, reach, span.end}, hole);
    Text whole = {.arena = context->arena};
    text_append_bytes(&whole, source->text, declaration.start);
    text_append_bytes(&whole, mended.bytes, mended.size);
    text_append_bytes(&whole, source->text + declaration.end, source->size - declaration.end);
    Source result = *source_from_text(context->arena, source->path, text_string(&whole), whole.size);
    result.shows_mark = source->shows_mark;
    return arena_copy(context->arena, &result, sizeof result);
}

bool is_in_prose(Context *context, const Source *source, uint32_t offset)
{
    AstModule module = {.source = source};
    TokenList tokens = lex(context, &module);
    vector_each (comment, module.comments)
        if (comment->start < offset && offset < comment->end + (source->text[comment->start] == '-'))
            return true;
    vector_each (token, tokens) {
        const char *text = source->text + token->span.start;
        bool is_unclosed = token->kind == TOKEN_INVALID;
        if (token->span.start < offset && is_unclosed && strncmp(text, "{-", 2) == 0)
            return true;
        if (token->span.start < offset && offset < token->span.end + is_unclosed && text[*text == '.'] == '"')
            return true;
    }
    return false;
}

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '\'';
}

Span word_around(const Source *source, uint32_t offset)
{
    Span word = {source, offset, offset};
    while (word.start > 0 && is_word_letter(source->text[word.start - 1]))
        word.start--;
    while (is_word_letter(source->text[word.end]))
        word.end++;
    return word;
}
