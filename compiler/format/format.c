#include "compiler/format/format.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/format/style.h"
#include "grammar/parse.h"

enum { PASS_LIMIT = 4 };

/* What the parser is given, a token to a line, and then the comments. The tree follows from those tokens, so files
 * with equal transcripts have equal trees. Separators with no item after them mean nothing, and are left out. */
static const char *transcript(Context *context, const Source *source)
{
    AstModule module = {.source = source};
    Layout layout = {context, .tokens = lex_module(context, &module)};
    Text text = {.arena = context->arena};
    while (layout_begin(&layout)) {
        for (int before = TOKEN_INVALID; before != TOKEN_END; before = layout.latest.kind) {
            const Token *token = layout_next(&layout);
            if (token->kind == TOKEN_SEPARATOR)
                continue;
            text_format(&text, "%s%d %.*s\n", before == TOKEN_SEPARATOR && token->kind != TOKEN_BLOCK_CLOSE ? ";" : "",
                        token->kind, (int)(token->span.end - token->span.start), source->text + token->span.start);
        }
    }
    vector_each (comment, module.comments)
        text_format(&text, "%s\n", comment_text(context->arena, *comment));
    return text_string(&text);
}

static bool means_the_same(const Source *source, const char *text)
{
    Context *scratch = context_create();
    const Source *formatted = source_from_text(scratch->arena, source->path, text, strlen(text));
    bool is_same = !parse_module(scratch, formatted)->has_errors &&
                   strcmp(transcript(scratch, source), transcript(scratch, formatted)) == 0;
    context_destroy(scratch);
    return is_same;
}

static const char *format_once(Context *context, const Source *source)
{
    const AstModule *module = parse_module(context, source);
    if (module->has_errors)
        return NULL;
    Cursor cursor = cursor_start(context, source);
    const char *text = box_render(context->arena, take_module(&cursor, module));
    if (strlen(text) > SOURCE_SIZE_LIMIT) {
        report_error(context, (Span){source, 0, 0}, "formatted, this file would be over the limit of %d MiB",
                     SOURCE_SIZE_LIMIT >> 20);
        return NULL;
    }
    if (means_the_same(source, text))
        return text;
    Diagnostic *error = report_error(context, (Span){source, 0, 0}, "formatting would change what this file means");
    report_hint(context, error, "this is a fault in sio, not in the file, which is left as it is");
    return NULL;
}

/* One pass nearly always settles it, but a `{- -}` that moves past a comma changes the width of two lines. */
const char *format_source(Context *context, const Source *source)
{
    const char *text = format_once(context, source);
    for (int pass = 1; pass < PASS_LIMIT && text && strstr(text, "{-") && strcmp(text, source->text) != 0; pass++) {
        source = source_from_text(context->arena, source->path, text, strlen(text));
        text = format_once(context, source);
    }
    return text;
}
