#include "grammar/parse.h"

#include <string.h>

#include "grammar/parser.tab.h"

/* Past this many, a file is probably no program at all. */
enum { ERROR_LIMIT = 20 };

/* The size of the character at `bytes`, or 0 if it is a NUL or is not UTF-8. */
static size_t character_size(const unsigned char *bytes)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t point = size == 1 ? bytes[0] : bytes[0] & (0xffU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    return point >= least[size] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? size : 0;
}

static bool check_encoding(Context *context, const Source *source)
{
    for (size_t i = 0, size; i < source->size; i += size) {
        size = character_size((const unsigned char *)source->text + i);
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
