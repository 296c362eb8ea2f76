#include "compiler/lsp/workspace.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/base/process.h"
#include "compiler/lsp/places.h"
#include "compiler/lsp/transport.h"

Workspace workspace_create(const char *cache_folder)
{
    Context *context = context_create();
    return (Workspace){context, check_library(context), cache_folder, NULL};
}

void workspace_destroy(Workspace *workspace)
{
    while (workspace->documents)
        workspace_close(workspace, workspace->documents);
    context_destroy(workspace->context);
}

/* Documents */

Document *workspace_find(const Workspace *workspace, const char *uri)
{
    Document *document = workspace->documents;
    while (document && strcmp(document->uri, uri) != 0)
        document = document->next;
    return document;
}

static const Document *find_by_path(const Workspace *workspace, const char *path)
{
    const Document *document = workspace->documents;
    while (document && strcmp(document->source->path, path) != 0)
        document = document->next;
    return document;
}

void document_unsettle(Document *document)
{
    document->progress = PROGRESS_UNCHECKED;
    json_decref(document->hints);
    document->hints = NULL;
}

static void unsettle_importers(const Workspace *workspace)
{
    for (Document *document = workspace->documents; document; document = document->next)
        if (document->has_imports)
            document_unsettle(document);
}

static void unlink_document(Workspace *workspace, const Document *document)
{
    Document **link = &workspace->documents;
    while (*link && *link != document)
        link = &(*link)->next;
    if (*link)
        *link = document->next;
}

static void set_text(Workspace *workspace, Document *document, const char *uri, const char *text, size_t size)
{
    Arena *arena = arena_create();
    Source source = *source_from_text(arena, uri_to_path(arena, uri), text, size);
    source.shows_mark = source.size < size;
    document->source = arena_copy(arena, &source, sizeof source);
    document->uri = arena_string(arena, uri, strlen(uri));
    if (document->arena)
        arena_destroy(document->arena);
    document->arena = arena;
    unlink_document(workspace, document);
    document->next = workspace->documents;
    workspace->documents = document;
    document_unsettle(document);
    unsettle_importers(workspace);
}

void workspace_open(Workspace *workspace, const json_t *item)
{
    const char *uri = json_text_at(item, "uri");
    Document *document = workspace_find(workspace, uri);
    if (!document && !(document = calloc(1, sizeof *document)))
        return;
    document->version = json_integer_value(json_object_get(item, "version"));
    set_text(workspace, document, uri, json_text_at(item, "text"), json_string_length(json_object_get(item, "text")));
}

void workspace_change(Workspace *workspace, Document *document, const json_t *change)
{
    const Source *old = document->source;
    const json_t *range = json_object_get(change, "range"), *from = json_object_get(range, "start");
    uint32_t start = range ? position_offset(old, from) : 0;
    uint32_t end = range ? position_offset(old, json_object_get(range, "end")) : (uint32_t)old->size;
    end = end < start ? start : end;
    bool keeps_byte_order_mark =
        old->shows_mark && (start > 0 || json_integer_value(json_object_get(from, "character")) > 0);
    Text text = {.arena = document->arena};
    text_append(&text, keeps_byte_order_mark ? BYTE_ORDER_MARK : "");
    text_append_bytes(&text, old->text, start);
    text_append_bytes(&text, json_text_at(change, "text"), json_string_length(json_object_get(change, "text")));
    text_append_bytes(&text, old->text + end, old->size - end);
    set_text(workspace, document, document->uri, text_string(&text), text.size);
}

void workspace_close(Workspace *workspace, Document *document)
{
    unlink_document(workspace, document);
    json_decref(document->hints);
    arena_destroy(document->arena);
    free(document);
    unsettle_importers(workspace);
}

Document *workspace_first(const Workspace *workspace, Progress progress)
{
    Document *document = workspace->documents;
    while (document && document->progress != progress)
        document = document->next;
    return document;
}

/* Hints */

bool workspace_knows_hints(const Workspace *workspace, const Document *document)
{
    return document->hints ||
           (!workspace_first(workspace, PROGRESS_UNCHECKED) && !workspace_first(workspace, PROGRESS_UNPLANNED));
}

json_t *workspace_hints(const Workspace *workspace, const Document *document, const json_t *range)
{
    const Source *source = document->source;
    Arena *scratch = arena_create();
    const char *key = uri_from_path(scratch, source->path);
    const json_t *all = json_object_get(document->hints, key);
    for (const Document *other = workspace->documents; other && !all; other = other->next)
        all = json_object_get(other->hints, key);
    arena_destroy(scratch);
    Span wanted = {source, position_offset(source, json_object_get(range, "start")),
                   position_offset(source, json_object_get(range, "end"))};
    json_t *hints = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (span_touches(wanted, position_offset(source, json_object_get(json_array_get(all, i), "position"))))
            json_array_append(hints, json_array_get(all, i));
    return hints;
}

/* Programs */

/* The module of the library that this file is, or is a copy of; or NULL. */
static const Module *library_module(const Workspace *workspace, const Source *source)
{
    vector_each (module, workspace->library->modules) {
        const Source *own = (*module)->ast->source;
        if (text_ends_with(source->path, own->path) && source->size == own->size &&
            memcmp(source->text, own->text, own->size) == 0)
            return *module;
    }
    return NULL;
}

Draft workspace_draft(const Workspace *workspace, Context *context, const Source *main)
{
    Draft draft = {.main = main};
    for (const Document *document = workspace->documents; document; document = document->next) {
        const Source *source = document->source;
        table_put(context->arena, &draft.unsaved, source->path, strlen(source->path), source);
    }
    return draft;
}

Analysis workspace_analyse(const Workspace *workspace, Context *context, Draft draft)
{
    const Module *module = library_module(workspace, draft.main);
    size_t first = context->diagnostics.count;
    CheckedProgram *program = module ? workspace->library : check_draft(context, workspace->library, &draft);
    Analysis analysis = {context, program, module ? module : program->main, 0, NULL};
    for (size_t i = first; i < context->diagnostics.count; i++) {
        if (context->diagnostics.items[i]->severity == SEVERITY_ERROR) {
            analysis.error_count++;
            analysis.last_error = context->diagnostics.items[i];
        }
    }
    return analysis;
}

static size_t folder_size(const char *path)
{
    return (size_t)(path_name(path) - path);
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

SourceList workspace_neighbours(const Workspace *workspace, Context *context, const Source *source)
{
    Arena *arena = context->arena;
    const char *folder = arena_string(arena, source->path, folder_size(source->path));
    SourceList sources = {0};
    vector_push(arena, &sources, source);
    for (const Document *document = workspace->documents; document && *folder; document = document->next) {
        const char *path = document->source->path;
        if (folder_size(path) == strlen(folder) && text_starts_with(path, folder) && strcmp(path, source->path) != 0)
            vector_push(arena, &sources, document->source);
    }
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *path = arena_format(arena, "%s%s", folder, entry->d_name);
        bool is_wanted = text_ends_with(path, ".sio") && !find_by_path(workspace, path) && is_regular_file(path);
        const Source *saved = is_wanted ? source_read(arena, path) : NULL;
        if (saved)
            vector_push(arena, &sources, saved);
    }
    if (listing)
        closedir(listing);
    return sources;
}

/* Places */

/* The library is built into the compiler. A copy goes in a folder named after its text, so it is never out of date. */
static const char *library_copy(const Workspace *workspace, Arena *arena, const Source *source)
{
    if (!workspace->cache_folder)
        return NULL;
    const char *path = arena_format(arena, "%s/library/%016" PRIx64 "/%s", workspace->cache_folder,
                                    hash_bytes(0, source->text, source->size), source->path);
    bool exists = access(path, R_OK) == 0 || (folder_create(arena, arena_string(arena, path, folder_size(path))) &&
                                              file_replace(arena, path, (Blob){source->text, source->size}, S_IRUSR));
    return exists ? path : NULL;
}

const char *workspace_uri(const Workspace *workspace, Arena *arena, const Source *source)
{
    const Document *document = find_by_path(workspace, source->path);
    if (document)
        return document->uri;
    const char *path = library_module(workspace, source) ? library_copy(workspace, arena, source) : source->path;
    char folder[PATH_MAX];
    if (path && *path != '/' && getcwd(folder, sizeof folder))
        path = arena_format(arena, "%s/%s", folder, path);
    return path ? uri_from_path(arena, path) : NULL;
}

json_t *workspace_location(const Workspace *workspace, Arena *arena, Span span)
{
    const char *uri = span.source ? workspace_uri(workspace, arena, span.source) : NULL;
    return uri ? json_pack("{ss so}", "uri", uri, "range", range_json(span)) : NULL;
}
