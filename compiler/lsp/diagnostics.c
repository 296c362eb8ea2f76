#include "compiler/lsp/diagnostics.h"

#include "compiler/lsp/places.h"
#include "compiler/lsp/transport.h"

enum { SHOWN_LIMIT = 100 };
enum { LEVEL_ERROR = 1, LEVEL_WARNING = 2 };

static bool leads_to(Arena *arena, const Module *module, const Source *source, Table *seen)
{
    if (table_get_pointer(seen, module))
        return false;
    table_put_pointer(arena, seen, module, module);
    vector_each (import, module->imports)
        if (leads_to(arena, *import, source, seen))
            return true;
    return module->ast->source == source;
}

/* The name in the `import` by which the document comes to have that source, or no place. */
static Span import_of(const Analysis *analysis, const Source *source)
{
    Table seen = {0};
    vector_each (import, analysis->module->imports)
        if (leads_to(analysis->context->arena, *import, source, &seen))
            vector_each (declaration, analysis->module->ast->declarations)
                if ((*declaration)->kind == AST_IMPORT && (*declaration)->name.name == (*import)->name)
                    return (*declaration)->name.span;
    return (Span){0};
}

static Span place_in_document(const Analysis *analysis, Span span)
{
    const Source *own = analysis->module->ast->source;
    if (span.source != own)
        span = import_of(analysis, span.source);
    if (!span.source && analysis->program->sinks.count)
        span = analysis->program->sinks.items[0]->binding->span;
    return span.source ? span : (Span){own, 0, 0};
}

/* False if it has no place to show. */
static bool relate(const Workspace *workspace, Arena *arena, json_t *related, Note note)
{
    json_t *location = workspace_location(workspace, arena, note.span);
    if (location)
        json_array_append_new(related, json_pack("{so so}", "location", location, "message", json_text(note.message)));
    return location;
}

static json_t *diagnostic_json(const Workspace *workspace, const Analysis *analysis, const Diagnostic *diagnostic)
{
    Arena *arena = analysis->context->arena;
    Span place = place_in_document(analysis, diagnostic->span);
    const Source *source = diagnostic->span.source;
    json_t *related = json_array();
    Text message = {.arena = arena};
    if (source && source != place.source) {
        text_format(&message, "%s:%u: ", path_name(source->path), span_position(diagnostic->span).line);
        relate(workspace, arena, related, (Note){diagnostic->span, diagnostic->message});
    }
    text_append(&message, diagnostic->message);
    if (diagnostic->label)
        text_format(&message, "\n%s", diagnostic->label);
    vector_each (note, diagnostic->notes)
        if (!relate(workspace, arena, related, *note))
            text_format(&message, "\nnote: %s", note->message);
    if (diagnostic->hint)
        text_format(&message, "\nhint: %s", diagnostic->hint);
    return json_pack("{so si ss so so}", "range", range_json(place), "severity",
                     diagnostic->severity == SEVERITY_ERROR ? LEVEL_ERROR : LEVEL_WARNING, "source", "sio", "message",
                     json_text(message.bytes), "relatedInformation", related);
}

json_t *diagnostics_json(const Workspace *workspace, const Analysis *analysis)
{
    json_t *list = json_array();
    vector_each (diagnostic, analysis->context->diagnostics)
        if (json_array_size(list) < SHOWN_LIMIT)
            json_array_append_new(list, diagnostic_json(workspace, analysis, *diagnostic));
    return list;
}
