#include "codegen/c/emit.h"

#include <string.h>

#include "codegen/c/printer.h"

static const char settings[] =
    "#ifndef _GNU_SOURCE\n"
    "#define _GNU_SOURCE\n"
    "#endif\n"
    "#define _FILE_OFFSET_BITS 64\n"
    "#define _TIME_BITS 64\n"
    "\n"
    "/* A fused multiply-add rounds differently, and every processor must give the same answer. */\n"
    "#ifdef __clang__\n"
    "#pragma STDC FP_CONTRACT OFF\n"
    "#else\n"
    "#pragma GCC optimize(\"fp-contract=off\")\n"
    "/* Loading two fields as one vector stalls if they have just been stored apart. */\n"
    "#pragma GCC optimize(\"no-tree-slp-vectorize\")\n"
    "#endif\n"
    "#ifdef __FAST_MATH__\n"
    "#error -ffast-math and -Ofast change the answers of a program\n"
    "#endif\n"
    "\n";

static const char before_runtime[] =
    "/* On ARMv6, Thumb code is a quarter smaller but cannot use the FPU, so only a small runtime has it. */\n"
    "#if defined(__OPTIMIZE_SIZE__) && __ARM_ARCH == 6 && !defined(__ARM_PCS_VFP) && !defined(__clang__)\n"
    "#define SIO_RUNTIME_IS_THUMB\n"
    "#pragma GCC push_options\n"
    "#pragma GCC target(\"thumb\")\n"
    "#endif\n"
    "\n";

static const char after_runtime[] = "#ifdef SIO_RUNTIME_IS_THUMB\n"
                                    "#pragma GCC pop_options\n"
                                    "#endif\n"
                                    "\n";

static const char generated_part[] =
    "/* ==== The generated part ==== */\n"
    "\n"
    "/* A program may compare a value with itself, ignore one, or recur for ever. That is no fault of this C. */\n"
    "#pragma GCC diagnostic ignored \"-Wpragmas\"\n"
    "#pragma GCC diagnostic ignored \"-Wtautological-compare\"\n"
    "#pragma GCC diagnostic ignored \"-Winfinite-recursion\"\n"
    "#pragma GCC diagnostic ignored \"-Wreturn-type\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
    "#pragma GCC diagnostic ignored \"-Wunused-but-set-parameter\"\n"
    "\n";

CUnit emit_c(const Ir *ir)
{
    Arena *arena = ir->arena;
    Printer printer = {.arena = arena, .types = {.arena = arena}, .code = {.arena = arena}};
    vector_each (root, ir->roots)
        function_name(&printer, *root);
    text_append_bytes(&printer.types, printer.code.bytes, printer.code.size - 1);
    return (CUnit){text_string(&printer.types), printer.origins, runtime_parts(arena, printer.runtime),
                   ir->has_foreign};
}

/* For #line. Clang forgets the file's path at the first one. */
static void print_own_name(Text *file, const char *name)
{
    const char *file_name = arena_format(file->arena, "%s.c", name);
    text_append(file, "#ifdef __clang__\n#define " THIS_FILE " ");
    print_string(file, file_name, strlen(file_name));
    text_append(file, "\n#else\n#define " THIS_FILE " __BASE_FILE__\n#endif\n\n");
}

const char *emit_c_file(Arena *arena, const CUnit *unit, const char *name, const char *heading, CFileForm form)
{
    Text file = {.arena = arena};
    print_comment(&file, heading);
    if (form == C_LIBRARY)
        text_append(&file, "#define SIO_IS_LIBRARY\n#define SIO_FEATURES 0\n");
    if (form != C_WITHOUT_RUNTIME) {
        text_append(&file, "#define SIO_STANDALONE\n");
        runtime_say_what_is_held(&file, unit->runtime);
    }
    text_append(&file, settings);
    runtime_paste(&file, unit->runtime.headers);
    if (form != C_WITHOUT_RUNTIME) {
        text_append(&file, before_runtime);
        runtime_paste(&file, unit->runtime.sources);
        text_append(&file, after_runtime);
    }
    text_append(&file, generated_part);
    print_own_name(&file, name);
    print_with_lines(&file, unit, form != C_WHOLE_WITHOUT_LINES && form != C_LIBRARY);
    return text_string(&file);
}

const char *emit_c_module(Arena *arena, const EmbeddedFile *source)
{
    Text file = {.arena = arena};
    RuntimeParts parts = runtime_parts_of(arena, source);
    text_append(&file, settings);
    runtime_paste(&file, parts.headers);
    runtime_paste(&file, parts.sources);
    return text_string(&file);
}
