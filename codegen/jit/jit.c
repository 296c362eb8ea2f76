#include "codegen/jit/jit.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "codegen/c/runtime.h"
#include "codegen/jit/builder.h"

/* The runtime, with out-of-line copies of its inline functions. See cmake/Jit.cmake. */
extern const char jit_archive[], jit_archive_end[];

typedef int Main(int argc, char **argv);

static Builder build(const JitUnit *unit, const char *archive)
{
    const JitLibrary *gcc = unit->library;
    Builder builder = {gcc, gcc->context_acquire(), unit->ir->arena, .has_debug_info = unit->has_debug_info};
    gcc_jit_context *context = builder.context;
    gcc->context_set_bool_print_errors_to_stderr(context, false);
    gcc->context_set_bool_allow_unreachable_blocks(context, true);
    gcc->context_set_int_option(context, GCC_JIT_INT_OPTION_OPTIMIZATION_LEVEL, unit->level);
    gcc->context_set_bool_option(context, GCC_JIT_BOOL_OPTION_DEBUGINFO, unit->has_debug_info);
    static const char *const options[] = {"-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing", "-w"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        gcc->context_add_command_line_option(context, options[i]);
    jit_program(&builder, unit->ir);

    gcc->context_add_driver_option(context, archive);
    gcc->context_add_driver_option(context, "-Wl,--gc-sections");
    vector_each (flag, unit->link_flags)
        gcc->context_add_driver_option(context, *flag);
    Command libraries = runtime_libraries(builder.arena, runtime_parts(builder.arena, builder.runtime));
    vector_each (library, libraries)
        gcc->context_add_driver_option(context, *library);
    return builder;
}

/* Gives what went wrong, or NULL. */
static const char *compile_in(const char *folder, const JitUnit *unit, enum gcc_jit_output_kind kind,
                              const char *output)
{
    const JitLibrary *gcc = unit->library;
    Arena *arena = unit->ir->arena;
    const char *archive = arena_format(arena, "%s/runtime.a", folder);
    if (!file_write_bytes(archive, jit_archive, (size_t)(jit_archive_end - jit_archive)))
        return arena_format(arena, "cannot write %s: %s", archive, strerror(errno));
    gcc_jit_context *context = build(unit, archive).context;
    gcc->context_compile_to_file(context, kind, output);
    const char *error = gcc->context_get_first_error(context);
    error = error ? arena_format(arena, "libgccjit failed: %s", error) : NULL;
    gcc->context_release(context);
    return error;
}

/* So that a request to stop waits until the temporary files are gone. Gives the mask as it was. */
static sigset_t hold_signals(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&held, signals[i]);
    sigprocmask(SIG_BLOCK, &held, &before);
    return before;
}

static int compile(const JitUnit *unit, enum gcc_jit_output_kind kind, const char *output)
{
    hold_signals();
    Arena *arena = unit->ir->arena;
    const char *folder = scratch_create(arena);
    const char *error = folder ? compile_in(folder, unit, kind, output)
                               : arena_format(arena, "cannot make a temporary folder: %s", strerror(errno));
    if (folder)
        scratch_remove(folder);
    if (error)
        fprintf(stderr, "error: %s\n", error);
    return error ? 1 : 0;
}

int jit_write(const JitUnit *unit, const char *executable)
{
    return compile(unit, GCC_JIT_OUTPUT_KIND_EXECUTABLE, executable);
}

/* A child compiles, since libgccjit ignores each signal for a moment, which would discard one that is held. */
static bool write_library(const JitUnit *unit, const char *path)
{
    sigset_t before = hold_signals();
    Process compiler = process_fork((ProcessOptions){0});
    if (compiler.is_this) {
        setenv("TMPDIR", unit->scratch, true);
        _exit(compile(unit, GCC_JIT_OUTPUT_KIND_DYNAMIC_LIBRARY, path));
    }
    if (compiler.id)
        process_wait(&compiler);
    else
        fprintf(stderr, "error: cannot start libgccjit: %s\n", strerror(errno));
    sigprocmask(SIG_SETMASK, &before, NULL);
    return compiler.id && process_succeeded(&compiler);
}

int jit_run(const JitUnit *unit, Command arguments)
{
    const char *path = arena_format(unit->ir->arena, "%s/node-%d.so", unit->scratch, (int)getpid());
    if (!write_library(unit, path))
        return 1;
    void *library = dlopen(path, RTLD_NOW);
    unlink(path);
    Main *main = library ? (Main *)dlsym(library, "main") : NULL;
    if (!main) {
        fprintf(stderr, "error: cannot load what libgccjit made: %s\n", dlerror());
        return 1;
    }
    return main((int)arguments.count, command_words(unit->ir->arena, arguments));
}
