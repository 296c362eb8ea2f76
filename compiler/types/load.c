#include "compiler/types/load.h"

#include <errno.h>
#include <string.h>

#include "compiler/base/embedded.h"
#include "compiler/base/text.h"
#include "compiler/types/hints.h"
#include "grammar/parse.h"

#define LIBRARY_FOLDER "stdlib/"
#define PRELUDE_FOLDER "stdlib/prelude/"
#define EXTENSION ".sio"

typedef struct {
    Context *context;
    CheckedProgram *program;
    Table by_path;      /* The modules of the library, or those of the program. */
    Table unsaved;      /* As in Draft. */
    ModuleList loading; /* Each imports the next. */
} Loader;

static bool is_library_module(const char *path)
{
    return text_starts_with(path, LIBRARY_FOLDER) && text_ends_with(path, EXTENSION);
}

Module *load_exposed_module(const CheckedProgram *program, Symbol name)
{
    vector_each (module, program->modules)
        if ((*module)->name == name && (*module)->exposure == EXPOSED_QUALIFIED)
            return *module;
    return NULL;
}

static Module *import_module(Loader *loader, const Module *importer, AstName name);

static void load(Loader *loader, Module *module, const Source *source)
{
    Arena *arena = loader->context->arena;
    module->ast = parse_module(loader->context, source);
    module->is_incomplete = module->ast->has_errors;
    table_put(arena, &loader->by_path, source->path, strlen(source->path), module);
    vector_push(arena, &loader->loading, module);
    vector_each (declaration, module->ast->declarations) {
        if ((*declaration)->kind != AST_IMPORT)
            continue;
        Module *imported = import_module(loader, module, (*declaration)->name);
        if (imported)
            vector_push(arena, &module->imports, imported);
        module->is_incomplete |= !imported || imported->ast->has_errors;
    }
    loader->loading.count--;
    vector_push(arena, &loader->program->modules, module);
}

static Module *known_module(const Loader *loader, const char *path)
{
    return table_get(&loader->by_path, path, strlen(path));
}

static Module *load_embedded(Loader *loader, const EmbeddedFile *file)
{
    Module *module = known_module(loader, file->path);
    if (module)
        return module;
    const char *name = path_name(file->path);
    module = arena_new(loader->context->arena, Module);
    module->name = symbol_from_bytes(loader->context, name, strlen(name) - strlen(EXTENSION));
    module->is_library = true;
    if (name == file->path + strlen(LIBRARY_FOLDER))
        module->exposure = EXPOSED_QUALIFIED;
    else if (text_starts_with(file->path, PRELUDE_FOLDER))
        module->exposure = EXPOSED_BARE;
    load(loader, module, source_from_text(loader->context->arena, file->path, file->text, file->size));
    return module;
}

/* A module of the library finds another in its own folder, or else in those that hold shared code. */
static Module *import_embedded(Loader *loader, const char *beside, const Module *importer, AstName name)
{
    static const char *const folders[] = {PRELUDE_FOLDER, LIBRARY_FOLDER, "stdlib/internal/", "stdlib/machines/"};
    const EmbeddedFile *file = name.name == importer->name ? NULL : embedded_find(beside);
    for (size_t i = 0; !file && i < COUNT_OF(folders); i++)
        file = embedded_find(arena_format(loader->context->arena, "%s%s" EXTENSION, folders[i], name.name));
    if (file)
        return load_embedded(loader, file);
    report_error(loader->context, name.span, "the library has no module `%s`", name.name);
    return NULL;
}

static Module *import_file(Loader *loader, const char *path, AstName name)
{
    Context *context = loader->context;
    Module *module = known_module(loader, path);
    if (module)
        return module;
    const Source *source = table_get(&loader->unsaved, path, strlen(path));
    if (!source)
        source = source_read(context->arena, path);
    if (!source) {
        Diagnostic *error =
            report_error(context, name.span, "cannot import `%s`: %s: %s", name.name, path, strerror(errno));
        error->hint = hint_for_habit(HABIT_MODULE, name.name);
        if (load_exposed_module(loader->program, name.name))
            report_hint(context, error, "the library's `%s` needs no import: remove this line", name.name);
        return NULL;
    }
    module = arena_new(context->arena, Module);
    module->name = name.name;
    load(loader, module, source);
    return module;
}

static void report_cycle(const Loader *loader, size_t first, AstName name)
{
    Text cycle = {.arena = loader->context->arena};
    for (size_t i = first; i < loader->loading.count; i++)
        text_format(&cycle, "%s -> ", path_name(loader->loading.items[i]->ast->source->path));
    Diagnostic *error = report_error(loader->context, name.span, "the imports form a cycle: %s%s" EXTENSION,
                                     text_string(&cycle), name.name);
    report_hint(loader->context, error, "move what they share into a file of its own");
}

static Module *import_module(Loader *loader, const Module *importer, AstName name)
{
    const char *own = importer->ast->source->path;
    const char *path =
        arena_format(loader->context->arena, "%.*s%s" EXTENSION, (int)(path_name(own) - own), own, name.name);
    Module *module =
        importer->is_library ? import_embedded(loader, path, importer, name) : import_file(loader, path, name);
    for (size_t i = 0; module && i < loader->loading.count; i++)
        if (loader->loading.items[i] == module) {
            report_cycle(loader, i, name);
            return NULL;
        }
    return module;
}

void load_library(Context *context, CheckedProgram *program)
{
    Loader loader = {.context = context, .program = program};
    load_embedded(&loader, embedded_find("stdlib/internal/Primitive.sio"));
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (is_library_module(file->path))
            load_embedded(&loader, file);
}

void load_draft(Context *context, CheckedProgram *program, const Draft *draft)
{
    Loader loader = {.context = context, .program = program, .unsaved = draft->unsaved};
    program->main = arena_new(context->arena, Module);
    load(&loader, program->main, draft->main);
}
