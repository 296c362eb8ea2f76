/* Turns a deployment's nodes into programs, with the system's compiler, a cross compiler or libgccjit.
 * The program's arena owns all that is given back. */
#pragma once

#include "codegen/jit/jit.h"
#include "compiler/graph/deployment.h"

typedef struct {
    const char *target, *linking; /* These override the catalog, and may be NULL. */
    bool uses_jit;
    bool no_cache;
    bool is_measured; /* A node that is only run must still be as fast as one that is built. */
    bool bundles_all; /* Even a node that is meant to be dynamic gets its libraries, as an image needs them. */
} BuildOptions;

/* How to start a node on this machine. */
typedef struct {
    Command command;
    const JitUnit *unit; /* If not NULL there is no file: a child process passes the command to jit_run(). */
    bool needs_folder;   /* It uses the scratch folder after it has started. */
    const struct LibraryBuild *board; /* If not NULL there is no command: the node is to run on an emulated board. */
} Launch;

/* Writes FOLDER/NODE.c and builds FOLDER/NODE for each node, several at once. One that is meant to be static, and
 * cannot be, also gets a bundle (bundle.h). A library gets its sources instead (library_build.h). It gives each
 * library's report, and NULL for other nodes; or NULL if there were errors. */
const char *const *toolchain_build(Program *program, const Deployment *deployment, const BuildOptions *options,
                                   const char *folder);

/* Gets each node ready to run here, using a scratch folder. One launch for each, or NULL if there were errors. */
const Launch *toolchain_prepare(Program *program, const Deployment *deployment, const BuildOptions *options,
                                const char *folder);

/* For the interpreter: builds and loads the user's own C, if the program has any. False if there were errors. */
bool toolchain_load_foreign(Program *program, const Deployment *deployment, void **library);
