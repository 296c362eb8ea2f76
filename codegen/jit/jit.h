/* Compiles the low-level IR with libgccjit, for this machine, against a copy of the runtime that was compiled when sio
 * was. libgccjit keeps memory, replaces signal handlers and may exit, so compile only in a child process. */
#pragma once

#include "codegen/ir/ir.h"
#include "compiler/base/process.h"

typedef struct JitLibrary JitLibrary;

typedef struct {
    const JitLibrary *library;
    const Ir *ir;
    int level; /* Of optimisation, from 0 to 3. */
    bool has_debug_info;
    Command link_flags;
    const char *scratch; /* For jit_run(): a folder that the parent removes, even if the child is killed. */
} JitUnit;

/* NULL after an error, if libgccjit is missing now or was when sio was built. The context's arena owns it. */
const JitLibrary *jit_load(Context *context);

/* Writes an executable, and gives 0. Both of these print why they fail, and then give 1. */
int jit_write(const JitUnit *unit, const char *executable);

/* Has a child compile a library, loads it into this process, calls `main`, and gives its result. */
int jit_run(const JitUnit *unit, Command arguments);
