/* Runs compilers, one for each processor, for whatever the cache does not hold. The context's arena owns the tasks. */
#pragma once

#include <stdio.h>

#include "codegen/jit/jit.h"
#include "codegen/toolchain/cache.h"
#include "codegen/toolchain/recipe.h"

typedef struct {
    const char *subject; /* For messages: "the node `edge`". */
    const Recipe *recipe;
    const char *output;
    bool is_executable;
    bool is_kept; /* In the cache, under the key. */
    CacheKey key;
    const char *hint; /* If it fails. */

    /* Either of these makes the output. */
    Command command;
    const JitUnit *unit;

    Process process;
    FILE *messages;
    const char *source, *text; /* If not NULL, a file to write first, unless the cache has the output. */
} Task;

typedef VECTOR(Task) TaskList;

/* False if there were errors, now or before. */
bool tasks_run(Context *context, const Cache *cache, TaskList tasks);
