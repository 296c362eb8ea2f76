#include "codegen/toolchain/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/toolchain/elf_needs.h"
#include "compiler/base/text.h"

static const char script[] =
    "#!/bin/sh\n"
    "# Starts a node with the libraries beside it. On another processor, set SIO_EMULATOR, such as to qemu-aarch64.\n"
    "own=$(readlink -f -- \"$0\")\n"
    "loader=$own.lib/${own##*/}\n"
    "[ ! -f \"$own.keys\" ] || export SIO_KEYS=\"${SIO_KEYS:-$own.keys}\"\n"
    "exec ${SIO_EMULATOR-} \"$loader\" --library-path \"$own.lib\" \"$loader.program\" \"$@\"\n";

typedef struct {
    Arena *arena;
    SymbolList folders; /* To look in, in the linker's order. */
    unsigned machine;
    const char *into;
} Bundler;

static void add_folders(Bundler *bundler, const char *list)
{
    for (size_t size; list && (size = strcspn(list, ":\n")) > 0; list += size + (list[size] == ':'))
        vector_push(bundler->arena, &bundler->folders, arena_string(bundler->arena, list, size));
}

static void find_folders(Bundler *bundler, const Recipe *recipe, const ForeignCode *foreign)
{
    static const char label[] = "\nlibraries: =";
    Arena *arena = bundler->arena;
    Command question = {0};
    const Command parts[] = {recipe->flags, recipe->link_flags, foreign->flags, foreign->libraries};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        vector_each (word, parts[i]) {
            if (text_starts_with(*word, "-L"))
                add_folders(bundler, *word + strlen("-L"));
            else if (**word != '-' && strrchr(*word, '/'))
                add_folders(bundler, arena_string(arena, *word, (size_t)(strrchr(*word, '/') - *word)));
        }
    command_add(arena, &question, "env LC_ALL=C");
    command_join(arena, &question, recipe->compiler);
    command_join(arena, &question, recipe->flags);
    command_add(arena, &question, "-print-search-dirs");
    const char *found = strstr(process_output(arena, question), label);
    add_folders(bundler, found ? found + strlen(label) : NULL);
    add_folders(bundler, getenv("LD_LIBRARY_PATH"));
    add_folders(bundler, arena_format(arena, "%s/usr/local/lib", recipe->sysroot ? recipe->sysroot : ""));
}

static const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* With no bytes if there is none for the node's processor. */
static Blob find_library(const Bundler *bundler, const char *name)
{
    vector_each (folder, bundler->folders) {
        Blob file = file_read(bundler->arena, arena_format(bundler->arena, "%s/%s", *folder, base_name(name)));
        if (elf_needs(bundler->arena, file).machine == bundler->machine)
            return file;
    }
    return (Blob){0};
}

static void put(Context *context, const char *folder, const char *name, Blob contents)
{
    const char *path = arena_format(context->arena, "%s/%s", folder, name);
    if (!context->error_count &&
        !(folder_create(context->arena, folder) && file_replace(context->arena, path, contents, 0777)))
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
}

/* Returns the name of one that is not found, or NULL. The loader is a library too, which others ask for by name. */
static const char *put_libraries(Context *context, const Bundler *bundler, ElfNeeds needs, const char *name)
{
    Table seen = {0};
    SymbolList wanted = {0};
    vector_push(bundler->arena, &wanted, base_name(needs.loader));
    vector_each (library, needs.libraries)
        vector_push(bundler->arena, &wanted, *library);
    for (size_t index = 0; index < wanted.count; index++) {
        const char *library = base_name(wanted.items[index]);
        if (table_get(&seen, library, strlen(library)))
            continue;
        table_put(bundler->arena, &seen, library, strlen(library), library);
        Blob file = find_library(bundler, library);
        if (!file.bytes)
            return library;
        put(context, bundler->into, index == 0 ? name : library, file);
        SymbolList more = elf_needs(bundler->arena, file).libraries;
        vector_each (next, more)
            vector_push(bundler->arena, &wanted, *next);
    }
    return NULL;
}

void bundle_remove(Arena *arena, const char *folder, const char *name)
{
    scratch_remove(arena_format(arena, "%s/%s.bundle", folder, name));
}

void bundle_write(Context *context, const Recipe *recipe, const ForeignCode *foreign, const char *folder,
                  const char *name, Severity severity)
{
    Arena *arena = context->arena;
    Blob executable = file_read(arena, arena_format(arena, "%s/%s", folder, name));
    ElfNeeds needs = elf_needs(arena, executable);
    if (!needs.loader)
        return;
    const char *bundle = arena_format(arena, "%s/%s.bundle", folder, name);
    Bundler bundler = {arena, .machine = needs.machine, .into = arena_format(arena, "%s/%s.lib", bundle, name)};
    find_folders(&bundler, recipe, foreign);
    const char *missing = put_libraries(context, &bundler, needs, name);
    put(context, bundler.into, arena_format(arena, "%s.program", name), executable);
    put(context, bundle, name, (Blob){script, strlen(script)});
    if (!missing)
        return;
    bundle_remove(arena, folder, name);
    Diagnostic *diagnostic = (severity == SEVERITY_ERROR ? report_error : report_warning)(
        context, (Span){0}, "cannot find %s, so the libraries of `%s` cannot go with it", missing, name);
    report_hint(context, diagnostic, "name its folder by -L in the node's `flags`");
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

SymbolList bundle_files(Arena *arena, const char *folder, const char *name)
{
    SymbolList files = {0};
    struct dirent **entries;
    int count =
        scandir(arena_format(arena, "%s/%s.bundle/%s.lib", folder, name, name), &entries, is_visible, alphasort);
    if (count < 0)
        return files;
    vector_push(arena, &files, name);
    for (int index = 0; index < count; index++) {
        vector_push(arena, &files, arena_format(arena, "%s.lib/%s", name, entries[index]->d_name));
        free(entries[index]);
    }
    free(entries);
    return files;
}
