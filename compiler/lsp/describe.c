/* Types and comments, for a hover and for the call around the cursor. */
#include <ctype.h>
#include <string.h>

#include "compiler/lsp/mend.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/request.h"
#include "compiler/lsp/transport.h"
#include "compiler/types/show.h"
#include "compiler/types/written.h"
#include "grammar/comments.h"

#define ARROW " -> "

static json_t *markdown(const char *text)
{
    return text && *text ? json_pack("{ss so}", "kind", "markdown", "value", json_text(text)) : NULL;
}

static const char *text_of(Arena *arena, Span span)
{
    return arena_string(arena, span.source->text + span.start, span.end - span.start);
}

/* In a program, any comment just above will do. */
static const char *comment_of(Context *context, const Module *module, const AstDeclaration *declaration)
{
    if (declaration->doc)
        return declaration->doc;
    const AstDeclaration *first = declaration->signature ? declaration->signature : declaration;
    return comment_above(context, module->ast, first->span.start, false);
}

static const char *comment_of_type(Context *context, const TypeDefinition *definition)
{
    return comment_of(context, definition->module, definition->declaration);
}

static const char *comment_of_value(Context *context, const Binding *binding)
{
    if (binding->data)
        return comment_of_type(context, binding->data);
    const Definition *definition = binding->definition;
    return definition ? comment_of(context, definition->module, definition->declaration) : NULL;
}

json_t *describe_value(Context *context, const Binding *binding)
{
    return markdown(comment_of_value(context, binding));
}

json_t *describe_type(Context *context, const TypeDefinition *definition)
{
    return markdown(comment_of_type(context, definition));
}

/* Hover */

/* The fence is longer than any run of backticks in the code. */
static void write_code(Text *text, const char *code)
{
    size_t fence = 3;
    for (const char *run = code; (run = strchr(run, '`')); run += strspn(run, "`"))
        fence = strspn(run, "`") >= fence ? strspn(run, "`") + 1 : fence;
    text_append(text, text->size ? "\n\n" : "");
    text_repeat(text, '`', fence);
    text_format(text, "sio\n%s\n", code);
    text_repeat(text, '`', fence);
}

static void write_paragraph(Text *text, const char *paragraph)
{
    if (paragraph)
        text_format(text, "%s%s", text->size ? "\n\n" : "", paragraph);
}

static void write_typed(Context *context, Text *text, const char *name, const CheckedType *type)
{
    write_code(text, arena_format(text->arena, "%s :: %s", name, checked_show_signature(context, type)));
}

static void write_value(Context *context, Text *text, const Mention *mention)
{
    const Binding *binding = mention->binding;
    const char *name = show_name(text->arena, mention->name);
    write_typed(context, text, name, binding->type);
    write_paragraph(text, comment_of_value(context, binding));
    if (mention->expr && mention->expr->checked->type_arguments.count &&
        strcmp(checked_show_signature(context, mention->type), checked_show_signature(context, binding->type)) != 0) {
        write_paragraph(text, "Here:");
        write_typed(context, text, name, mention->type);
    }
}

/* Programs cannot see the constructors of `Map` and `Set`. Those of `Json` are in its comment. */
static void write_type_definition(Context *context, Text *text, const TypeDefinition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    Span shown = declaration->span;
    if (declaration->kind == AST_DATA && definition->module->exposure == EXPOSED_QUALIFIED)
        shown.end = (declaration->parameters.count ? vector_last(declaration->parameters) : declaration->name).span.end;
    write_code(text, text_of(text->arena, shown));
    write_paragraph(text, comment_of_type(context, definition));
}

static void write_builtin_type(Text *text, AstName name)
{
    for (const BuiltinType *builtin = builtin_types; builtin->doc; builtin++) {
        if (name.module || strcmp(show_builtin(builtin->shape), name.name) != 0)
            continue;
        write_code(text, arena_format(text->arena, "%s%s", name.name, builtin->arity ? " a" : ""));
        write_paragraph(text, builtin->doc);
    }
}

static void write_field(const Index *index, Text *text, const Mention *mention)
{
    const char *name = ast_field_text(text->arena, mention->name.name);
    const CheckedType *record = index_record(index, mention);
    const CheckedType *type = record_field(record, mention->name.name).type;
    if (mention->written) {
        write_code(text, arena_format(text->arena, "%s :: %s", name, text_of(text->arena, mention->written->span)));
    } else if (record && type) {
        write_typed(index->analysis.context, text, name, type);
        write_paragraph(text,
                        record->alias ? arena_format(text->arena, "A field of `%s`.", record->alias->name) : NULL);
    }
}

json_t *answer_hover(Request *request)
{
    Context *context = request->context;
    const Index *index;
    const Mention *mention = request_mention(request, &index);
    if (!mention)
        return NULL;
    Text text = {.arena = context->arena};
    if (mention->kind == MENTION_VALUE && mention->binding)
        write_value(context, &text, mention);
    else if (mention->kind == MENTION_TYPE && mention->definition)
        write_type_definition(context, &text, mention->definition);
    else if (mention->kind == MENTION_TYPE)
        write_builtin_type(&text, mention->name);
    else if (mention->kind == MENTION_FIELD)
        write_field(index, &text, mention);
    else if (mention->kind == MENTION_TERM && mention->type)
        write_typed(context, &text, text_of(context->arena, mention->name.span), mention->type);
    else if (mention->kind == MENTION_RULE)
        write_paragraph(&text, mention->rule->doc);
    return text.size ? json_pack("{so so}", "contents", markdown(text.bytes), "range", range_json(mention->name.span))
                     : NULL;
}

/* Signature help */

/* The first of these signs in a type's text that is outside all brackets and quotes; or NULL. */
static const char *find_outermost(const char *text, const char *sign)
{
    bool is_quoted = false;
    for (int depth = 0; *text; text++) {
        if (depth == 0 && text_starts_with(text, sign))
            return text;
        is_quoted ^= *text == '"';
        if (is_quoted)
            text += *text == '\\' && text[1];
        else
            depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    }
    return NULL;
}

static json_t *parameters_json(const char *label)
{
    json_t *parameters = json_array();
    const char *constrained = find_outermost(label, "=> ");
    const char *start = (constrained ? constrained : find_outermost(label, ":: ")) + strlen(":: ");
    for (const char *end; (end = find_outermost(start, ARROW)); start = end + strlen(ARROW))
        json_array_append_new(parameters,
                              json_pack("{s[II]}", "label", (json_int_t)utf16_length(label, (size_t)(start - label)),
                                        (json_int_t)utf16_length(label, (size_t)(end - label))));
    return parameters;
}

/* The innermost call of a known name that has the cursor among its arguments; or NULL. */
static const AstExpr *call_around(const Index *index, uint32_t offset)
{
    const AstExpr *found = NULL;
    vector_each (call, index->calls) {
        const AstExpr *function = (*call)->apply.function;
        if (function->checked->binding && function->span.end < offset && offset <= (*call)->span.end)
            found = *call;
    }
    return found;
}

static bool awaits_argument(const Source *source, uint32_t offset)
{
    const char *cursor = source->text + offset;
    return offset > 0 && strchr(" \t\n([,", cursor[-1]) && (isspace((unsigned char)*cursor) || strchr(")]},", *cursor));
}

json_t *answer_signature_help(Request *request)
{
    Context *context = request->context;
    const Source *source = request->source;
    uint32_t end = word_around(source, request->offset).end;
    bool needs_hole = awaits_argument(source, end) && !is_in_prose(context, source, end);
    const Index *index = request_index(request, mend(context, (Span){source, end, end}, needs_hole ? HOLE : "", HOLE));
    const AstExpr *call = call_around(index, request->offset);
    if (!call)
        return NULL;
    const AstExpr *function = call->apply.function;
    const Binding *binding = function->checked->binding;
    json_int_t active = 0;
    vector_each (argument, call->apply.arguments)
        active += (*argument)->span.end < request->offset;
    const char *label = arena_format(context->arena, "%s :: %s", show_name(context->arena, function->name),
                                     checked_show_signature(context, binding->type));
    return json_pack("{s[{so so so*}] si sI}", "signatures", "label", json_text(label), "parameters",
                     parameters_json(label), "documentation", describe_value(context, binding), "activeSignature", 0,
                     "activeParameter", active);
}
