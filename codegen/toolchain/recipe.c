#include "codegen/toolchain/recipe.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/toolchain/sysroot.h"
#include "compiler/base/text.h"
#include "runtime/core/feature.h"

/* The x87's wide registers round differently from every other processor. */
#ifdef __i386__
#define HOST_FLAGS "-msse2 -mfpmath=sse"
#else
#define HOST_FLAGS ""
#endif

static const char *last_flag(const Recipe *recipe, const char *start)
{
    const char *found = NULL;
    vector_each (flag, recipe->flags)
        found = text_starts_with(*flag, start) ? *flag : found;
    return found;
}

int recipe_level(const Recipe *recipe)
{
    char level = last_flag(recipe, "-O")[2];
    return level >= '0' && level <= '3' ? level - '0' : level == 'g' || !level ? 1 : 2;
}

bool recipe_is_for_debugging(const Recipe *recipe)
{
    const char *debug = last_flag(recipe, "-g");
    return (debug && strcmp(debug, "-g0") != 0) || last_flag(recipe, "-fsanitize") || last_flag(recipe, "-pg");
}

Command recipe_link_flags(Arena *arena, const Recipe *recipe, bool needs_shared)
{
    Command flags = {0};
    command_add(arena, &flags, recipe->is_static && !needs_shared ? "-static" : NULL);
    command_add(arena, &flags, recipe_is_for_debugging(recipe) ? NULL : "-s -Wl,--gc-sections");
    command_join(arena, &flags, recipe->link_flags);
    return flags;
}

/* Choosing */

static const CrossTools *cross_tools(const Target *target, const DeployedNode *node)
{
    return node->has_fpu || !target->soft_float.triple ? &target->tools : &target->soft_float;
}

static bool is_native(const Target *target, const DeployedNode *node)
{
    return !target || (target == target_of_host() && cross_tools(target, node) == &target->tools);
}

/* An SDK's environment puts its cross compiler in CC. */
static bool builds_for(Arena *arena, Command compiler, const Target *target)
{
    Command question = {0};
    command_join(arena, &question, compiler);
    command_add(arena, &question, "-dumpmachine");
    return compiler.count && text_starts_with(process_output(arena, question), target->family);
}

/* Flags for this machine's processor, or its sanitizers, would only break another machine's compiler. */
static void add_environment(Arena *arena, Command *flags, const char *variable, bool is_for_this_compiler)
{
    Command words = {0};
    command_add(arena, &words, getenv(variable));
    vector_each (word, words)
        if (is_for_this_compiler ||
            (!text_starts_with(*word, "-m") && !strstr(*word, "-sanitize") && !text_starts_with(*word, "-fsanitize") &&
             !text_starts_with(*word, "-fcf-protection")))
            vector_push(arena, flags, *word);
}

static void add_features(Arena *arena, Command *flags, Command features)
{
    static const char *const names[] = {
#define FEATURE(id, name) name,
#include "runtime/core/features.def"
    };
    unsigned bits = 0;
    vector_each (feature, features)
        for (size_t bit = 0; bit < COUNT_OF(names); bit++)
            bits |= (unsigned)(strcmp(*feature, names[bit]) == 0) << bit;
    if (features.count)
        command_add(arena, flags,
                    arena_format(arena, "-DSIO_FEATURES=%u%s", bits,
                                 bits & SIO_FEATURE_SPEED ? "" : " -Os -fomit-frame-pointer"));
}

/* A call past the PLT is one instruction on x86, but three on ARM. */
static void add_size_flags(Arena *arena, Command *flags, const Target *target)
{
    command_add(arena, flags, target == target_find("x86_64") ? "-fno-plt" : NULL);
}

/* Linkers align RELRO by one of the two sizes of page, which one depending on their age. */
static void add_layout_flags(Arena *arena, Command *flags, const Target *target)
{
    command_add(arena, flags, "-Wl,-z,relro,-z,now");
    if (target && target->largest_page)
        command_add(arena, flags,
                    arena_format(arena, "-Wl,-z,max-page-size=%u,-z,common-page-size=%u", target->largest_page,
                                 target->largest_page));
}

/* Debian's cross compiler has a C library of its own, which -B puts after that of the libraries beside it. ARMv7
 * without an FPU has the libraries of ARMv6. */
static void choose_cross_tools(Arena *arena, Recipe *recipe, const CrossTools *tools)
{
    const char *usual = arena_format(arena, "%s-gcc", tools->triple), *added = sysroot_compiler(arena, tools);
    const char *root = recipe->sysroot ? NULL : sysroot_find(arena, tools);
    recipe->compiler = (Command){0};
    vector_push(arena, &recipe->compiler, added && !program_find(arena, usual) ? added : usual);
    command_add(arena, &recipe->flags, tools->flags);
    recipe->packages = tools->packages;
    recipe->to_add = recipe->sysroot ? NULL : tools == &recipe->target->tools ? recipe->target->name : "armv6";
    if (!root)
        return;
    recipe->sysroot = root;
    vector_push(arena, &recipe->flags, arena_format(arena, "-B%s/lib/%s", root, tools->triple));
    vector_push(arena, &recipe->flags, arena_format(arena, "-B%s/usr/lib/%s", root, tools->triple));
}

static Recipe recipe_for(Arena *arena, const DeployedNode *node, const Target *target, NodeTools own)
{
    Recipe recipe = {target, .sysroot = own.sysroot};
    command_add(arena, &recipe.flags, "-O2 -fno-math-errno");
    add_features(arena, &recipe.flags, node->tools.features);
    command_join(arena, &recipe.compiler, own.compiler);
    command_add(arena, &recipe.compiler, own.compiler.count ? NULL : getenv("CC"));
    bool is_usual = is_native(target, node) || (!own.compiler.count && builds_for(arena, recipe.compiler, target));
    if (!is_usual && !own.compiler.count) {
        choose_cross_tools(arena, &recipe, cross_tools(target, node));
    } else if (!recipe.compiler.count) {
        command_add(arena, &recipe.compiler, "cc");
        command_add(arena, &recipe.flags, HOST_FLAGS);
        recipe.packages = "gcc libc6-dev";
    }
    if (recipe.sysroot)
        vector_push(arena, &recipe.flags, arena_format(arena, "--sysroot=%s", recipe.sysroot));
    add_layout_flags(arena, &recipe.link_flags, target ? target : target_of_host());
    add_environment(arena, &recipe.flags, "CFLAGS", is_usual);
    add_environment(arena, &recipe.link_flags, "LDFLAGS", is_usual);
    command_join(arena, &recipe.flags, own.flags);
    recipe.has_usual_level = last_flag(&recipe, "-O") == recipe.flags.items[0];
    command_add(arena, &recipe.flags, "-ffp-contract=off");
    if (!recipe_is_for_debugging(&recipe))
        add_size_flags(arena, &recipe.flags, target ? target : target_of_host());
    recipe.is_static = own.linking ? strcmp(own.linking, "static") == 0 : target && !last_flag(&recipe, "-fsanitize");
    return recipe;
}

static const Target *target_of(const DeployedNode *node, const BuildOptions *options)
{
    return target_find(options->target ? options->target : node->target);
}

/* A catalog's compiler is for the catalog's target, and no other. */
static NodeTools tools_of(const DeployedNode *node, const BuildOptions *options, const Target *target)
{
    NodeTools tools = !node->target || target_find(node->target) == target ? node->tools : (NodeTools){0};
    tools.linking = options->linking ? options->linking : node->tools.linking;
    return tools;
}

static void require_compiler(Context *context, const DeployedNode *node, const Recipe *recipe)
{
    const char *name = recipe->compiler.items[0];
    if (program_find(context->arena, name))
        return;
    Diagnostic *error =
        report_error(context, (Span){0}, "cannot find the C compiler `%s` for the node `%s`%s%s", name, node->name,
                     recipe->target ? ", which is " : "", recipe->target ? recipe->target->name : "");
    if (recipe->to_add)
        report_hint(context, error,
                    "get it with `sio target add %s` or `apt install %s`, or name another in the node's `compiler`",
                    recipe->to_add, recipe->packages);
    else if (recipe->packages)
        report_hint(context, error, "install it with `apt install %s`, or name another in %s", recipe->packages,
                    recipe->target ? "the node's `compiler`" : "CC; `sio run --backend interp` needs none");
    else
        report_hint(context, error, "%s names it",
                    node->tools.compiler.count ? "the node's `compiler`" : "the variable CC");
}

Recipe recipe_to_build(Context *context, const DeployedNode *node, const BuildOptions *options)
{
    const Target *target = target_of(node, options);
    Recipe recipe = recipe_for(context->arena, node, target, tools_of(node, options, target));
    if (!options->uses_jit) {
        require_compiler(context, node, &recipe);
    } else if (!is_native(target, node)) {
        Diagnostic *error = report_error(
            context, (Span){0}, "the jit back end builds for this machine only, and cannot cross-compile `%s` for %s",
            node->name, target->name);
        report_hint(context, error, "use `--backend cc`");
    }
    return recipe;
}

static Command emulator_for(Arena *arena, const DeployedNode *node, const Recipe *recipe)
{
    const Target *target = recipe->target;
    const char *path = program_find(arena, target->emulator);
    path = path ? path : program_find(arena, arena_format(arena, "%s-static", target->emulator));
    Command command = {0};
    if (!path)
        return command;
    vector_push(arena, &command, path);
    if (target->emulated_cpu)
        command_add(arena, &command, arena_format(arena, "-cpu %s", target->emulated_cpu));
    vector_push(arena, &command, "-L");
    vector_push(arena, &command,
                recipe->sysroot ? recipe->sysroot : arena_format(arena, "/usr/%s", cross_tools(target, node)->triple));
    return command;
}

/* What stops a foreign node from being emulated, or NULL. */
static const char *obstacle_to(Arena *arena, const Recipe *recipe, const BuildOptions *options)
{
    if (options->uses_jit)
        return "the jit back end builds for this machine only, and cannot cross-compile";
    if (!recipe->emulator.count)
        return arena_format(arena, "`%s` is missing (`apt install qemu-user`)", recipe->target->emulator);
    if (program_find(arena, recipe->compiler.items[0]))
        return NULL;
    return arena_format(arena, "`%s` is missing%s", recipe->compiler.items[0],
                        recipe->to_add ? arena_format(arena, " (`sio target add %s`)", recipe->to_add) : "");
}

Recipe recipe_to_run(Context *context, const DeployedNode *node, const BuildOptions *options)
{
    Arena *arena = context->arena;
    const Target *target = target_of(node, options);
    NodeTools tools = tools_of(node, options, target);
    if (!is_native(target, node)) {
        Recipe recipe = recipe_for(arena, node, target, tools);
        recipe.emulator = emulator_for(arena, node, &recipe);
        const char *obstacle = obstacle_to(arena, &recipe, options);
        if (obstacle && options->target)
            report_error(context, (Span){0}, "cannot run the node `%s` as %s: %s", node->name, target->name, obstacle);
        if (!obstacle || options->target)
            return recipe;
        report_warning(context, (Span){0}, "the node `%s` is built for this machine, not %s: %s", node->name,
                       target->name, obstacle);
        tools = (NodeTools){.linking = options->linking};
    }
    Recipe recipe = recipe_for(arena, node, NULL, tools);
    if (!options->uses_jit)
        require_compiler(context, node, &recipe);
    return recipe;
}

/* Identity */

/* A static node holds the C library, so a new library must give a new node. */
static void add_c_library(Arena *arena, const Recipe *recipe, CacheKey *key)
{
    const Target *target = recipe->target ? recipe->target : target_of_host();
    const char *root = recipe->sysroot ? recipe->sysroot : "";
    const char *triples[] = {".", target ? target->tools.triple : NULL, target ? target->soft_float.triple : NULL};
    for (size_t i = 0; i < COUNT_OF(triples) && triples[i]; i++) {
        cache_key_add_file(key, arena_format(arena, "%s/usr/lib/%s/libc.a", root, triples[i]));
        cache_key_add_file(key, arena_format(arena, "%s/usr/%s/lib/libc.a", root, triples[i]));
    }
}

bool recipe_key(Arena *arena, const Recipe *recipe, CacheKey *key)
{
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH",
                                            "GCC_EXEC_PREFIX"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        cache_key_add_text(key, getenv(variables[i]));
    vector_each (word, recipe->compiler)
        cache_key_add_file(key, program_find(arena, *word));
    const Command parts[] = {recipe->compiler, recipe->flags, recipe->link_flags};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        vector_each (word, parts[i]) {
            cache_key_add_text(key, *word);
            cache_key_add_file(key, *word + (**word == '@'));
        }
    cache_key_add_text(key, recipe->target ? recipe->target->name : NULL);
    add_c_library(arena, recipe, key);
    /* These read or write files beside the result. */
    return !last_flag(recipe, "-fprofile") && !last_flag(recipe, "--coverage") && !last_flag(recipe, "-save-temps") &&
           !last_flag(recipe, "-gsplit-dwarf");
}
