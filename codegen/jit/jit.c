#include "codegen/jit/jit.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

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

/* To the executable if one is named, else to `*result`. Gives what went wrong, or NULL. */
static const char *compile_in(const char *folder, const JitUnit *unit, const char *executable, gcc_jit_result **result)
{
    const JitLibrary *gcc = unit->library;
    Arena *arena = unit->ir->arena;
    const char *archive = arena_format(arena, "%s/runtime.a", folder);
    if (!file_write_bytes(archive, jit_archive, (size_t)(jit_archive_end - jit_archive)))
        return arena_format(arena, "cannot write %s: %s", archive, strerror(errno));
    gcc_jit_context *context = build(unit, archive).context;
    if (executable)
        gcc->context_compile_to_file(context, GCC_JIT_OUTPUT_KIND_EXECUTABLE, executable);
    else
        *result = gcc->context_compile(context);
    const char *error = gcc->context_get_first_error(context);
    error = error ? arena_format(arena, "libgccjit failed: %s", error) : NULL;
    gcc->context_release(context);
    return error;
}

/* Signals wait until the temporary files are gone, and the handlers are as they were before libgccjit set its own. */
static bool compile(const JitUnit *unit, const char *executable, gcc_jit_result **result)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction handlers[COUNT_OF(signals)];
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaddset(&held, signals[i]);
        sigaction(signals[i], NULL, &handlers[i]);
    }
    sigprocmask(SIG_BLOCK, &held, &before);
    Arena *arena = unit->ir->arena;
    const char *folder = scratch_create(arena);
    const char *error = folder ? compile_in(folder, unit, executable, result)
                               : arena_format(arena, "cannot make a temporary folder: %s", strerror(errno));
    if (folder)
        scratch_remove(folder);
    if (error)
        fprintf(stderr, "error: %s\n", error);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &handlers[i], NULL);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !error;
}

int jit_write(const JitUnit *unit, const char *executable)
{
    gcc_jit_result *none = NULL;
    return compile(unit, executable, &none) ? 0 : 1;
}

static void set_temporary_folder(const char *folder)
{
    if (folder)
        setenv("TMPDIR", folder, true);
    else
        unsetenv("TMPDIR");
}

int jit_run(const JitUnit *unit, Command arguments)
{
    gcc_jit_result *result = NULL;
    const char *usual = getenv("TMPDIR");
    usual = usual ? arena_format(unit->ir->arena, "%s", usual) : NULL;
    set_temporary_folder(unit->scratch);
    if (!compile(unit, NULL, &result))
        return 1;
    set_temporary_folder(usual);
    Main *main = (Main *)unit->library->result_get_code(result, "main");
    return main((int)arguments.count, command_words(unit->ir->arena, arguments));
}
