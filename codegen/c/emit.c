#include "codegen/c/emit.h"

#include "codegen/c/printer.h"

static const char settings[] =
    "#ifndef _GNU_SOURCE\n"
    "#define _GNU_SOURCE\n"
    "#endif\n"
    "#define _FILE_OFFSET_BITS 64\n"
    "#define _TIME_BITS 64\n"
    "#define SIO_STANDALONE\n"
    "\n"
    "/* A fused multiply-add rounds differently, and every processor must give the same answer. */\n"
    "#ifdef __clang__\n"
    "#pragma STDC FP_CONTRACT OFF\n"
    "#else\n"
    "#pragma GCC optimize(\"fp-contract=off\")\n"
    "#endif\n"
    "\n";

static const char generated_part[] =
    "/* ==== The generated part ==== */\n"
    "\n"
    "/* A program may compare a value with itself, or recur for ever. That is no fault of this C. */\n"
    "#pragma GCC diagnostic ignored \"-Wpragmas\"\n"
    "#pragma GCC diagnostic ignored \"-Wtautological-compare\"\n"
    "#pragma GCC diagnostic ignored \"-Winfinite-recursion\"\n"
    "\n";

const char *emit_c(const Ir *ir, const char *heading)
{
    Arena *arena = ir->arena;
    Printer printer = {.arena = arena, .types = {.arena = arena}, .code = {.arena = arena}};
    function_name(&printer, ir->main);

    Text file = {.arena = arena};
    print_comment(&file, heading);
    text_append(&file, settings);
    print_runtime(&file, printer.runtime);
    text_append(&file, generated_part);
    text_append(&file, text_string(&printer.types));
    text_append_bytes(&file, printer.code.bytes, printer.code.size - 1);
    return text_string(&file);
}
