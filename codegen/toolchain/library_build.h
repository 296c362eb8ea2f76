/* Builds a node that is a library. Its sources are the product; one for a Cortex-M is also linked, to measure it or to
 * run it. The context's arena owns all that is given back. */
#pragma once

#include "codegen/library/library.h"
#include "codegen/toolchain/tasks.h"

typedef struct LibraryBuild {
    const Library *library;
    Task task; /* With no output, nothing is compiled. */
} LibraryBuild;

/* What stops that node from running on an emulated board here, or NULL. */
const char *library_obstacle(Arena *arena, const DeployedNode *node);

/* The first writes NODE.c, NODE.h and NODE.cmake in the folder. The second makes firmware with the harness in it. Both
 * leave their task to be run, and keep what is only needed for now in the scratch folder. */
LibraryBuild library_build(Program *program, const Deployment *deployment, size_t node, const char *folder,
                           const char *scratch);
LibraryBuild library_prepare(Program *program, const Deployment *deployment, size_t node, const char *scratch);

/* Once the task of library_build() has run: the lines that say what the library takes. It reports an error if that is
 * more than the catalog allows. */
const char *library_report(Context *context, const LibraryBuild *build);

/* Starts the emulator on the firmware of library_prepare(), but for its serial port. */
Command library_emulator(Arena *arena, const LibraryBuild *build);
