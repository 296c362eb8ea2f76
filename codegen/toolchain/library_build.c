#include "codegen/toolchain/library_build.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/toolchain/firmware.h"
#include "compiler/core/verify.h"

#define CROSS_COMPILER "arm-none-eabi-gcc"
#define EMULATOR "qemu-system-arm"
#define PACKAGES "gcc-arm-none-eabi picolibc-arm-none-eabi"

enum { RAM_START = 0x20000000, EMULATED_FLASH = 4 << 20 };

/* How deep the calls through pointers are taken to nest. A bounded library makes them only to allocate. */
enum { BOUNDED_INDIRECTIONS = 1, OTHER_INDIRECTIONS = 4 };

static const char *compiler_of(const DeployedNode *node)
{
    return node->tools.compiler.count ? node->tools.compiler.items[0] : CROSS_COMPILER;
}

const char *library_obstacle(Arena *arena, const DeployedNode *node)
{
    if (!program_find(arena, compiler_of(node)))
        return arena_format(arena, "`%s` is missing (`apt install " PACKAGES "`)", compiler_of(node));
    return program_find(arena, EMULATOR) ? NULL : "`" EMULATOR "` is missing (`apt install " EMULATOR "`)";
}

static bool is_limited(double most)
{
    return most > 0 && isfinite(most);
}

static size_t emulated_ram(const DeployedNode *node)
{
    double most = node->needs.most_memory;
    return (size_t)(is_limited(most) ? fmin(most, node->core->memory) : node->core->memory) / 8 * 8;
}

/* For a trial, which compiles much sooner with -O0. What a build reports is always measured at the usual level. */
static const char *level_in_environment(Arena *arena)
{
    Command words = {0};
    const char *level = "";
    command_add(arena, &words, getenv("CFLAGS"));
    vector_each (word, words)
        level = text_starts_with(*word, "-O") ? *word : level;
    return level;
}

/* CC and the rest of CFLAGS are for this machine, so only the catalog changes the command. */
static Task cross_task(Program *program, const Library *library, const ForeignCode *foreign, const char *scratch,
                       const char *text, const char *link_flags)
{
    Arena *arena = program->context->arena;
    const DeployedNode *node = library->node;
    Recipe *recipe = arena_new(arena, Recipe);
    command_join(arena, &recipe->compiler, node->tools.compiler);
    command_add(arena, &recipe->compiler, node->tools.compiler.count ? NULL : CROSS_COMPILER);
    command_add(arena, &recipe->flags, node->core->flags);
    command_add(arena, &recipe->flags, "-mthumb --specs=picolibc.specs -Os -fno-math-errno -ffp-contract=off -pipe");
    command_add(arena, &recipe->flags, verifiers_are_on() ? "-Wall -Wextra -Werror" : NULL);
    command_join(arena, &recipe->flags, node->tools.flags);
    command_add(arena, &recipe->link_flags,
                arena_format(arena, "-Wl,--defsym=__flash=0,--defsym=__flash_size=%d", EMULATED_FLASH));
    command_add(arena, &recipe->link_flags, link_flags);
    Task task = {arena_format(arena, "the node `%s`", node->name),
                 recipe,
                 arena_format(arena, "%s/%s.elf", scratch, node->name),
                 .hint = "if a header or library is missing: `apt install " PACKAGES "`",
                 .source = arena_format(arena, "%s/%s.c", scratch, node->name),
                 .text = text};
    task.is_kept = recipe_key(arena, recipe, &task.key) && !library->ir->has_foreign;
    cache_key_add_text(&task.key, text);
    const char *words[] = {task.source, "-o", task.output};
    const Command parts[] = {
        recipe->compiler, {words, COUNT_OF(words), 0}, recipe->flags, recipe->link_flags, foreign->flags,
        foreign->files,   foreign->libraries};
    for (size_t i = 0; i < (library->ir->has_foreign ? COUNT_OF(parts) : 4); i++)
        command_join(arena, &task.command, parts[i]);
    command_add(arena, &task.command, "-lm");
    return task;
}

static void write_file(Context *context, const char *folder, const Library *library, const char *extension,
                       const char *text)
{
    const char *path = arena_format(context->arena, "%s/%s.%s", folder, library->node->name, extension);
    if (!context->error_count && !file_write(path, text))
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
}

/* To be measured, it is linked alone with all of its functions. */
LibraryBuild library_build(Program *program, const Deployment *deployment, size_t node, const char *folder,
                           const char *scratch)
{
    Context *context = program->context;
    Arena *arena = context->arena;
    LibraryBuild build = {.library = library_lower(program, deployment, node, false)};
    const Library *library = build.library;
    if (context->error_count)
        return build;
    write_file(context, folder, library, "h", library_header(library));
    write_file(context, folder, library, "c", library_source(library, false));
    write_file(context, folder, library, "cmake", library_cmake(library, &deployment->foreign));
    if (library->node->core && program_find(arena, compiler_of(library->node)))
        build.task =
            cross_task(program, library, &deployment->foreign, scratch, library_source(library, true),
                       arena_format(arena, "-nostartfiles -Wl,--defsym=__ram=%d,--defsym=__ram_size=%d,-e,%s_create",
                                    RAM_START, EMULATED_FLASH, library->prefix));
    else if (library->node->core)
        report_hint(context,
                    report_warning(context, (Span){0},
                                   "the flash and the stack of `%s` were not measured, since `%s` is missing",
                                   library->node->name, compiler_of(library->node)),
                    "install it with `apt install " PACKAGES "`");
    return build;
}

LibraryBuild library_prepare(Program *program, const Deployment *deployment, size_t node, const char *scratch)
{
    Context *context = program->context;
    LibraryBuild build = {.library = library_lower(program, deployment, node, true)};
    const DeployedNode *own = build.library->node;
    if (build.library->peers.count > 1)
        report_hint(context,
                    report_error(context, (Span){0}, "an emulated board has one UART, but `%s` sends to %zu nodes",
                                 own->name, build.library->peers.count),
                    "try the plan with `--backend interp`; `sio build` has no such limit");
    if (context->error_count)
        return build;
    size_t ram = emulated_ram(own), stack = ram / 32 * 8;
    build.task = cross_task(
        program, build.library, &deployment->foreign, scratch, library_with_harness(build.library),
        arena_format(context->arena,
                     "%s -ffunction-sections --oslib=semihost "
                     "-Wl,--defsym=__stack=%zu,--defsym=__ram=%zu,--defsym=__ram_size=%d,--defsym=__ram_end=%zu",
                     level_in_environment(context->arena), RAM_START + stack, RAM_START + stack, EMULATED_FLASH,
                     RAM_START + ram));
    return build;
}

Command library_emulator(Arena *arena, const LibraryBuild *build)
{
    const Microcontroller *core = build->library->node->core;
    Command command = {0};
    command_add(arena, &command,
                arena_format(arena,
                             EMULATOR " -M %s -display none -monitor none -semihosting-config enable=on,target=native",
                             core->machine));
    if (core->arithmetic == ARITHMETIC_M0)
        command_add(arena, &command,
                    arena_format(arena, "-global nrf51-soc.sram-size=%.0f -global nrf51-soc.flash-size=%d",
                                 core->memory, EMULATED_FLASH));
    command_add(arena, &command, "-kernel");
    vector_push(arena, &command, build->task.output);
    return command;
}

/* Reporting */

static FirmwareSize measure(Arena *arena, const LibraryBuild *build)
{
    Command question = {0}, listing = {0};
    command_join(arena, &question, build->task.recipe->compiler);
    command_add(arena, &question, "-print-prog-name=objdump");
    const char *objdump = process_output(arena, question);
    vector_push(arena, &listing, arena_string(arena, objdump, strcspn(objdump, "\n")));
    command_add(arena, &listing, "-td --no-show-raw-insn");
    vector_push(arena, &listing, build->task.output);
    return firmware_measure(arena, file_read(arena, build->task.output), process_output(arena, listing),
                            arena_format(arena, "%s_", build->library->prefix),
                            build->library->unbounded ? OTHER_INDIRECTIONS : BOUNDED_INDIRECTIONS);
}

static void check_limit(Context *context, const DeployedNode *node, const char *key, size_t size, double most)
{
    if (is_limited(most) && (double)size > most)
        report_hint(
            context,
            report_error(context, (Span){0}, "`%s` needs %zu bytes of %s, and has %.0f", node->name, size, key, most),
            "raise its `%s` in the catalog, or pin some of its operators to another node", key);
}

static void report_firmware(Text *out, FirmwareSize size, const Library *library)
{
    text_format(out, "  flash       %zu bytes, if all of its functions are used\n", size.flash);
    text_format(out, "  static RAM  %zu bytes\n", size.static_ram);
    text_format(out, "  stack       %s%zu bytes, and that of your callbacks",
                size.recursive || library->unbounded ? "about " : "", size.stack);
    if (size.recursive)
        text_format(out, "; not bounded, since `%s` calls itself", size.recursive);
    text_append(out, "\n");
}

const char *library_report(Context *context, const LibraryBuild *build)
{
    const Library *library = build->library;
    const DeployedNode *node = library->node;
    Text out = {.arena = context->arena};
    FirmwareSize size = build->task.output ? measure(context->arena, build) : (FirmwareSize){0};
    if (build->task.output)
        report_firmware(&out, size, library);
    text_format(&out, "  heap        %zu bytes", library->memory[0]);
    if (!node->core)
        text_format(&out, " (%zu with 64-bit pointers)", library->memory[1]);
    if (library->unbounded)
        text_format(&out, " or more; not bounded by construction, since %s\n", library->unbounded);
    else
        text_append(&out, "; bounded by construction, so it allocates nothing after it starts\n");
    check_limit(context, node, "flash", size.flash, node->needs.most_flash);
    check_limit(context, node, "memory", size.static_ram + size.stack + library->memory[0], node->needs.most_memory);
    return text_string(&out);
}
