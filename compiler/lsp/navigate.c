/* Where things are declared. */
#include "compiler/lsp/places.h"
#include "compiler/lsp/request.h"
#include "compiler/lsp/transport.h"

/* The protocol's SymbolKind, for each kind of declaration that an outline lists. */
static const int symbol_kinds[] = {
    [AST_ALIAS] = 23, [AST_DATA] = 10, [AST_DEFINITION] = 12, [AST_FOREIGN] = 12, [AST_RULE] = 25};

json_t *answer_definition(Request *request)
{
    const Index *index;
    const Mention *mention = request_mention(request, &index);
    if (!mention)
        return NULL;
    if (mention->is_punned &&
        mention->declares) /* The pattern `{ x }` is where x is declared, so go on to its field. */
        mention--;
    return workspace_location(request->workspace, request->context->arena, index_target(index, mention));
}

json_t *answer_symbols(Request *request)
{
    const AstModule *module = request_index(request, request->source)->analysis.module->ast;
    json_t *symbols = json_array();
    vector_each (each, module->declarations) {
        const AstDeclaration *declaration = *each;
        const Definition *definition = declaration->checked;
        if (!symbol_kinds[declaration->kind])
            continue;
        json_array_append_new(
            symbols, json_pack("{so so si so so}", "name", json_text(declaration->name.name), "detail",
                               json_text(definition ? checked_show_signature(request->context, definition->type) : ""),
                               "kind", symbol_kinds[declaration->kind], "range", range_json(declaration->span),
                               "selectionRange", range_json(declaration->name.span)));
    }
    return symbols;
}
