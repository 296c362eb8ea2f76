/* How one node is compiled and started, from its catalog entry, the command line and the environment.
 * The context's arena owns it. */
#pragma once

#include "codegen/toolchain/cache.h"
#include "codegen/toolchain/target.h"
#include "codegen/toolchain/toolchain.h"

typedef struct {
    const Target *target; /* NULL for this machine, when no target is named. */
    Command compiler;
    Command flags, link_flags;
    Command emulator;     /* Empty unless it is foreign, and about to be run. */
    const char *packages; /* That hold the compiler, if sio chose it. */
    const char *to_add;   /* The target for `sio target add`, if sio chose a cross compiler and its libraries. */
    const char *sysroot;
    bool is_static;
    bool has_usual_level; /* No flag of the user's says how much to optimise. */
} Recipe;

/* These report what is missing. A node that is about to be run is built for this machine if its own tools are. */
Recipe recipe_to_build(Context *context, const DeployedNode *node, const BuildOptions *options);
Recipe recipe_to_run(Context *context, const DeployedNode *node, const BuildOptions *options);

/* From 0 to 3: that of the last -O. */
int recipe_level(const Recipe *recipe);

/* Whether it asks for debugging information, or for anything else that needs symbols. */
bool recipe_is_for_debugging(const Recipe *recipe);

/* The flags that link it, given whether it needs a library that cannot be linked statically. */
Command recipe_link_flags(Arena *arena, const Recipe *recipe, bool needs_shared);

/* Of the compiler and all that steers it. False if its results must not be kept. */
bool recipe_key(Arena *arena, const Recipe *recipe, CacheKey *key);
