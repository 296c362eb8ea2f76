#include "grammar/parse.h"

#include <string.h>

#include "compiler/base/utf8.h"
#include "grammar/parser.tab.h"

/* Past this many, a file is probably no program at all. */
enum { ERROR_LIMIT = 20 };

static bool check_encoding(Context *context, const Source *source)
{
    for (size_t i = 0, size; i < source->size; i += size) {
        size = source->text[i] ? utf8_decode(source->text + i).size : 0;
        if (size == 0) {
            Diagnostic *error = report_error(context, (Span){source, (uint32_t)i, (uint32_t)i + 1},
                                             "this file is not UTF-8 text: it has the byte 0x%02x here",
                                             (unsigned char)source->text[i]);
            report_hint(context, error, "save it as UTF-8");
            return false;
        }
    }
    return true;
}

/* Refuses what parses as a definition but cannot stand at top level. */
static void check_top_level(Context *context, const AstDeclaration *declaration)
{
    if (declaration->kind == AST_BINDING) {
        const AstPattern *pattern = declaration->pattern;
        report_error(context, pattern->span, "a definition at top level begins with a name, not a pattern")->hint =
            pattern->kind == AST_PATTERN_CONSTRUCTOR ? "only types and constructors begin with a capital"
                                                     : "take the value apart in a `let` or `where`";
    } else if (declaration->kind == AST_DEFINITION && strcmp(declaration->name.name, "newtype") == 0 &&
               declaration->clauses.items[0]->patterns.count > 0 &&
               declaration->clauses.items[0]->patterns.items[0]->kind == AST_PATTERN_CONSTRUCTOR) {
        report_error(context, declaration->name.span, "there is no `newtype`")->hint =
            "use `data`, which costs no more";
    }
}

/* NULL if it has errors. */
static AstDeclaration *parse_declaration(Parser *parser)
{
    size_t errors = parser->context->error_count;
    parser->is_too_deep = false;
    if (sio_parser_parse(parser) == 0)
        check_top_level(parser->context, parser->result);
    return parser->context->error_count == errors ? parser->result : NULL;
}

AstModule *parse_module(Context *context, const Source *source)
{
    size_t errors = context->error_count;
    AstModule *module = arena_new(context->arena, AstModule);
    module->source = source;
    if (check_encoding(context, source)) {
        Parser parser = {context, module, .layout = {context, .tokens = lex_module(context, module)}};
        AstDeclarationList declarations = {0};
        while (context->error_count - errors < ERROR_LIMIT && layout_begin(&parser.layout)) {
            AstDeclaration *declaration = parse_declaration(&parser);
            if (declaration)
                vector_push(context->arena, &declarations, declaration);
            else
                module->has_errors = true;
        }
        module->declarations = build_block(&parser, declarations);
    }
    module->has_errors = context->error_count > errors;
    return module;
}
