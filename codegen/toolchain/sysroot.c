#include "codegen/toolchain/sysroot.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "codegen/c/runtime.h"

/* NULL if the user has no home. */
static const char *folder_of(Arena *arena, const CrossTools *tools)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data == '/')
        return arena_format(arena, "%s/sio/targets/%s", data, tools->architecture);
    return home && *home == '/' ? arena_format(arena, "%s/.local/share/sio/targets/%s", home, tools->architecture)
                                : NULL;
}

static const char *find(Arena *arena, const CrossTools *tools, const char *name)
{
    const char *folder = folder_of(arena, tools), *path = folder ? arena_format(arena, "%s/%s", folder, name) : NULL;
    return path && access(path, X_OK) == 0 ? path : NULL;
}

const char *sysroot_find(Arena *arena, const CrossTools *tools)
{
    return find(arena, tools, "root");
}

const char *sysroot_compiler(Arena *arena, const CrossTools *tools)
{
    return find(arena, tools, arena_format(arena, "bin/%s-gcc", tools->triple));
}

static bool fetch(Context *context, const CrossTools *tools, const char *folder)
{
    Arena *arena = context->arena;
    const char *words[] = {"sh",
                           "-c",
                           embedded_find("codegen/toolchain/fetch.sh")->text,
                           "sio",
                           folder,
                           tools->architecture,
                           arena_format(arena, "%s-gcc", tools->triple),
                           arena_string(arena, tools->packages, strcspn(tools->packages, " ")),
                           "libc6-dev"};
    Command command = {0};
    command_join(arena, &command, (Command){words, COUNT_OF(words), 0});
    const RuntimeLibrary *library;
    for (size_t index = 0; (library = runtime_library_at(index)); index++)
        command_add(arena, &command, library->package);
    Process process = process_start(arena, command, (ProcessOptions){.is_quiet = true});
    if (process.id)
        process_wait(&process);
    if (process.id && process_succeeded(&process))
        return true;
    report_hint(context, report_error(context, (Span){0}, "cannot fetch the packages for %s", tools->architecture),
                "check the network, and that this system's package sources carry that architecture; or give the node a "
                "`sysroot`");
    return false;
}

bool sysroot_add(Context *context, const CrossTools *tools)
{
    Arena *arena = context->arena;
    const char *folder = folder_of(arena, tools);
    if (!folder) {
        report_error(context, (Span){0}, "there is no folder to keep it in; set HOME or XDG_DATA_HOME");
        return false;
    }
    if (!program_find(arena, "apt-get") || !program_find(arena, "dpkg-deb")) {
        report_hint(context, report_error(context, (Span){0}, "this needs apt, as Debian and Ubuntu have it"),
                    "elsewhere, give the node a `sysroot` that holds the board's libraries");
        return false;
    }
    const char *partial = arena_format(arena, "%s" PARTIAL_FILE "XXXXXX", folder);
    bool has_folder = folder_create(arena, arena_string(arena, folder, (size_t)(strrchr(folder, '/') - folder))) &&
                      mkdtemp((char *)partial);
    bool is_fetched = has_folder && fetch(context, tools, partial);
    if (is_fetched)
        scratch_remove(folder);
    if (!has_folder || (is_fetched && rename(partial, folder) != 0))
        report_error(context, (Span){0}, "cannot write %s: %s", folder, strerror(errno));
    if (has_folder)
        scratch_remove(partial);
    return !context->error_count;
}

bool sysroot_remove(Context *context, const CrossTools *tools)
{
    const char *folder = folder_of(context->arena, tools);
    scratch_remove(folder);
    if (access(folder, F_OK) == 0)
        report_error(context, (Span){0}, "cannot remove all of %s", folder);
    return !context->error_count;
}
