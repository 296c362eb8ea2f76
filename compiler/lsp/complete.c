/* What could stand at the cursor. A hole is put there and the program is checked; the editor does the filtering. */
#include <ctype.h>
#include <string.h>

#include "compiler/lsp/mend.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/request.h"
#include "compiler/lsp/transport.h"
#include "compiler/types/names.h"
#include "compiler/types/show.h"
#include "compiler/types/written.h"

/* The protocol's CompletionItemKind. */
typedef enum {
    ITEM_FUNCTION = 3,
    ITEM_CONSTRUCTOR = 4,
    ITEM_FIELD = 5,
    ITEM_VARIABLE = 6,
    ITEM_MODULE = 9,
    ITEM_KEYWORD = 14,
    ITEM_TYPE = 22,
} ItemKind;

typedef enum { WANTS_VALUES, WANTS_CONSTRUCTORS, WANTS_TYPES } Wanted;

typedef struct {
    const Request *request;
    Context *context;
    Span word; /* What an item replaces. */
    json_t *items;
    Table offered;
} Completer;

/* The first to offer a name hides the rest, and comes first in the list. */
static void offer(Completer *completer, ItemKind kind, const char *label, const char *detail, json_t *documentation)
{
    Arena *arena = completer->context->arena;
    if (strcmp(label, HOLE) == 0 || table_get(&completer->offered, label, strlen(label))) {
        json_decref(documentation);
        return;
    }
    table_put(arena, &completer->offered, label, strlen(label), label);
    json_array_append_new(completer->items,
                          json_pack("{so si so* so* ss so}", "label", json_text(label), "kind", kind, "detail",
                                    detail ? json_text(detail) : NULL, "documentation", documentation, "sortText",
                                    arena_format(arena, "%05zu", completer->offered.count), "textEdit",
                                    edit_json(completer->word, label)));
}

static void offer_keywords(Completer *completer, const char *const *keywords)
{
    for (; *keywords; keywords++)
        offer(completer, ITEM_KEYWORD, *keywords, NULL, NULL);
}

static void offer_binding(Completer *completer, const Binding *binding)
{
    bool is_function = checked_resolve(binding->type)->shape == SHAPE_FUNCTION;
    offer(completer,
          binding->data ? ITEM_CONSTRUCTOR
          : is_function ? ITEM_FUNCTION
                        : ITEM_VARIABLE,
          binding->name, checked_show_signature(completer->context, binding->type),
          describe_value(completer->context, binding));
}

static void offer_names(Completer *completer, const NameSet *names, Wanted wanted)
{
    Namespace space = wanted == WANTS_TYPES ? NAMESPACE_TYPE : NAMESPACE_VALUE;
    vector_each (name, names->listed[space]) {
        const void *meaning = names_get(names, space, *name);
        if (wanted == WANTS_TYPES)
            offer(completer, ITEM_TYPE, *name, NULL, describe_type(completer->context, meaning));
        else if (wanted == WANTS_VALUES || ((const Binding *)meaning)->data)
            offer_binding(completer, meaning);
    }
}

static void offer_top_level(Completer *completer, const Analysis *analysis, Wanted wanted)
{
    offer_names(completer, &analysis->module->names, wanted);
    vector_each (import, analysis->module->imports) {
        offer_names(completer, &(*import)->names, wanted);
        offer(completer, ITEM_MODULE, (*import)->name, NULL, NULL);
    }
    offer_names(completer, &analysis->program->core, wanted);
    offer_names(completer, &analysis->program->prelude, wanted);
}

static void offer_types(Completer *completer, const Analysis *analysis)
{
    offer_top_level(completer, analysis, WANTS_TYPES);
    for (const BuiltinType *builtin = builtin_types; builtin->doc; builtin++)
        offer(completer, ITEM_TYPE, show_builtin(builtin->shape), NULL, json_text(builtin->doc));
}

static void offer_values(Completer *completer, const Analysis *analysis, const Locals *locals)
{
    for (; locals; locals = locals->outer)
        offer_binding(completer, locals->binding);
    offer_top_level(completer, analysis, WANTS_VALUES);
    vector_each (module, analysis->program->modules)
        if ((*module)->exposure == EXPOSED_QUALIFIED)
            offer(completer, ITEM_MODULE, (*module)->name, NULL, NULL);
    offer_keywords(completer, (const char *[]){"case", "of", "if", "then", "else", "let", "in", "where", NULL});
}

/* Fields */

static void offer_fields_of(Completer *completer, const CheckedType *record)
{
    for (size_t i = 0; record->field_names && i < record->parts.count; i++)
        offer(completer, ITEM_FIELD, ast_field_text(completer->context->arena, record->field_names[i].name),
              checked_show_signature(completer->context, record->parts.items[i]), NULL);
}

/* For a record of which little is known: those of the aliases in sight, and all that the file mentions. */
static void offer_any_field(Completer *completer, const Index *index)
{
    vector_each (module, index->analysis.program->modules)
        for (size_t i = 0; !(*module)->is_library && i < (*module)->types.count; i++)
            offer_fields_of(completer, checked_resolve((*module)->types.items[i]->type));
    vector_each (mention, index->mentions)
        if (mention->kind == MENTION_FIELD)
            offer(completer, ITEM_FIELD, ast_field_text(completer->context->arena, mention->name.name), NULL, NULL);
}

static void offer_fields(Completer *completer, const Index *index, const Mention *hole)
{
    const CheckedType *record = hole ? index_record(index, hole) : NULL;
    if (record)
        offer_fields_of(completer, record);
    if (!record || hole->declares || record->shape == SHAPE_VARIABLE || record->shape == SHAPE_UNDECIDED ||
        record->shape == SHAPE_ERROR)
        offer_any_field(completer, index);
}

/* Modules */

static void offer_members(Completer *completer, const Analysis *analysis, Span name)
{
    Symbol wanted = symbol_from_bytes(completer->context, name.source->text + name.start, name.end - name.start);
    vector_each (import, analysis->module->imports) {
        if ((*import)->name != wanted)
            continue;
        offer_names(completer, &(*import)->names, WANTS_VALUES);
        offer_names(completer, &(*import)->names, WANTS_TYPES);
    }
    vector_each (module, analysis->program->modules)
        if ((*module)->name == wanted)
            offer_names(completer, &(*module)->public_names, WANTS_VALUES);
}

static void offer_imports(Completer *completer)
{
    const Request *request = completer->request;
    SourceList sources = workspace_neighbours(request->workspace, completer->context, request->source);
    for (size_t i = 1; i < sources.count; i++) {
        const char *name = path_name(sources.items[i]->path);
        if (isupper((unsigned char)*name))
            offer(completer, ITEM_MODULE, arena_string(completer->context->arena, name, strcspn(name, ".")), NULL,
                  NULL);
    }
}

/* Places */

/* The first mention that begins there, which of a pun is the field; or NULL. */
static const Mention *mention_at(const Index *index, uint32_t start)
{
    vector_each (mention, index->mentions)
        if (mention->name.span.start == start)
            return mention;
    return NULL;
}

static bool follows_dot(Span word)
{
    const char *start = word.source->text + word.start;
    return word.start > 0 && start[-1] == '.' && (word.start == 1 || start[-2] != '.');
}

static void offer_for_hole(Completer *completer, const Index *index)
{
    const Mention *hole = mention_at(index, completer->word.start);
    const Analysis *analysis = &index->analysis;
    if (hole ? hole->kind == MENTION_FIELD : follows_dot(completer->word)) {
        offer_fields(completer, index, hole);
        if (hole && hole->is_punned && hole->declares) /* `{ x` may go on as `{ x }` or `{ x | ...`. */
            offer_values(completer, analysis, hole->locals);
    } else if (hole && hole->kind == MENTION_TYPE_VARIABLE) {
        offer_types(completer, analysis);
    } else if (hole && hole->binding && hole->declares && hole->binding->kind == BINDING_LOCAL) {
        offer_top_level(completer, analysis, WANTS_CONSTRUCTORS);
    } else {
        offer_values(completer, analysis, hole ? hole->locals : NULL);
    }
}

static void offer_all(Completer *completer)
{
    const Request *request = completer->request;
    Span word = completer->word;
    const Source *source = word.source;
    Span owner = follows_dot(word) ? word_around(source, word.start - 1) : word;
    const char *line = source->text + source->line_starts[span_position(word).line - 1];
    if (isdigit((unsigned char)source->text[owner.start]) || is_in_prose(request->context, source, request->offset))
        return;
    if (text_starts_with(line, "import ") && line < source->text + word.start) {
        offer_imports(completer);
    } else if (line == source->text + word.start) {
        offer_keywords(completer, (const char *[]){"import", "type", "data", "rule", "foreign", NULL});
        offer_names(completer, &request_index(request, source)->analysis.module->names, WANTS_VALUES);
    } else if (follows_dot(word) && isupper((unsigned char)source->text[owner.start]) && !follows_dot(owner)) {
        offer_members(completer, &request_index(request, source)->analysis, owner);
    } else {
        offer_for_hole(completer, request_index(request, mend(request->context, word, HOLE, HOLE)));
    }
}

json_t *answer_completion(Request *request)
{
    Completer completer = {request, request->context, word_around(request->source, request->offset),
                           .items = json_array()};
    offer_all(&completer);
    return completer.items;
}
