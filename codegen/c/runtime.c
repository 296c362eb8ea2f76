#include "codegen/c/runtime.h"

#include <string.h>

#include "codegen/ir/exports.h"
#include "compiler/base/text.h"

#define INCLUDE "#include \""

typedef struct {
    const char *name, *header;
    RuntimeLibrary library;
    bool is_connector;
} Module;

enum { SHARED, STATIC };

#define LIBRARY(...)                                                                                                   \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define NO_LIBRARY                                                                                                     \
    {                                                                                                                  \
        0                                                                                                              \
    }

static const Module modules[] = {
#define MODULE(name, header, library) {#name, header, library, false},
#include "runtime/core/modules.def"
#define MODULE(header) header
#define NO_MODULE ""
#define CONNECTOR(name, schemes, module, library, ...) {#name, module, library, true},
#include "runtime/io/connectors.def"
};

typedef struct {
    Arena *arena;
    Table seen;
    RuntimeParts parts;
} Bundle;

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : line + strlen(line);
}

static void add_header(Bundle *bundle, const EmbeddedFile *header);

/* NULL if the line includes no file of the runtime. */
static const EmbeddedFile *included_by(Arena *arena, const char *line)
{
    if (!text_starts_with(line, INCLUDE))
        return NULL;
    return embedded_find(arena_string(arena, line + strlen(INCLUDE), strcspn(line + strlen(INCLUDE), "\"")));
}

/* A table is pasted wherever it is included, each time for other macros. */
static bool is_table(const EmbeddedFile *file)
{
    return strcmp(strrchr(file->path, '.'), ".def") == 0;
}

static void add_needs(Bundle *bundle, const EmbeddedFile *file)
{
    for (const char *line = file->text; *line; line = next_line(line)) {
        const EmbeddedFile *included = included_by(bundle->arena, line);
        if (included && !is_table(included))
            add_header(bundle, included);
    }
}

static void add_library(Bundle *bundle, const EmbeddedFile *header)
{
    for (const Module *module = modules; module < modules + COUNT_OF(modules); module++)
        if (module->library.flags && strcmp(module->header, header->path) == 0) {
            vector_push(bundle->arena, &bundle->parts.libraries, module->library);
            bundle->parts.needs_shared |= !module->library.has_archive;
        }
}

const RuntimeLibrary *runtime_library_at(size_t index)
{
    for (const Module *module = modules; module < modules + COUNT_OF(modules); module++)
        if (module->library.flags && index-- == 0)
            return &module->library;
    return NULL;
}

static void add_header(Bundle *bundle, const EmbeddedFile *header)
{
    if (!header || table_get_pointer(&bundle->seen, header))
        return;
    table_put_pointer(bundle->arena, &bundle->seen, header, header);
    add_needs(bundle, header);
    add_library(bundle, header);
    vector_push(bundle->arena, &bundle->parts.headers, header);
    const EmbeddedFile *source =
        embedded_find(arena_format(bundle->arena, "%.*sc", (int)strlen(header->path) - 1, header->path));
    if (source)
        vector_push(bundle->arena, &bundle->parts.sources, source);
}

void runtime_paste(Text *out, FileList files)
{
    vector_each (file, files) {
        text_format(out, "/* ---- %s ---- */\n", (*file)->path);
        for (const char *line = (*file)->text; *line; line = next_line(line)) {
            const EmbeddedFile *included = included_by(out->arena, line);
            if (included && is_table(included))
                text_append(out, included->text);
            else if (!included && !text_starts_with(line, "#pragma once"))
                text_append_bytes(out, line, (size_t)(next_line(line) - line));
        }
        text_append(out, "\n");
    }
}

static bool holds(RuntimeParts parts, const EmbeddedFile *header)
{
    vector_each (held, parts.headers)
        if (*held == header)
            return true;
    return false;
}

void runtime_say_what_is_held(Text *out, RuntimeParts parts)
{
    for (const Module *module = modules; module < modules + COUNT_OF(modules); module++)
        if (!module->is_connector)
            text_format(out, "#define SIO_HOLDS_%s %d\n", module->name, holds(parts, embedded_find(module->header)));
}

RuntimeParts runtime_parts(Arena *arena, SymbolList names)
{
    Bundle bundle = {.arena = arena};
    add_header(&bundle, embedded_find("runtime/core/arithmetic.h")); /* The C printer uses it for operators. */
    vector_each (name, names) {
        const Export *export = export_find(*name);
        if (export)
            add_header(&bundle, embedded_find(export->header));
    }
    for (size_t i = 0; i < bundle.parts.sources.count; i++)
        add_needs(&bundle, bundle.parts.sources.items[i]);
    return bundle.parts;
}

RuntimeParts runtime_parts_of(Arena *arena, const EmbeddedFile *source)
{
    Bundle bundle = {.arena = arena};
    add_needs(&bundle, source);
    bundle.parts.sources.count = 0;
    vector_push(arena, &bundle.parts.sources, source);
    return bundle.parts;
}

Command runtime_libraries(Arena *arena, RuntimeParts parts)
{
    Command flags = {0};
    vector_each (library, parts.libraries)
        command_add(arena, &flags, library->flags);
    command_add(arena, &flags, "-lm -lpthread");
    return flags;
}
