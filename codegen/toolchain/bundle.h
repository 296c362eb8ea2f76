/* A node that cannot be linked statically, with all that it needs to run from any folder of any Linux on its processor:
 *
 *     NODE.bundle/NODE                   a script that starts it
 *     NODE.bundle/NODE.lib/NODE          the dynamic loader, under the name that the process is to have
 *     NODE.bundle/NODE.lib/NODE.program  the executable; and beside it each library that it was linked with
 *
 * The context's arena owns the strings. */
#pragma once

#include "codegen/toolchain/recipe.h"

/* Writes FOLDER/NAME.bundle if FOLDER/NAME is dynamic. If a library is not found there is no bundle, which is reported
 * with that severity. */
void bundle_write(Context *context, const Recipe *recipe, const ForeignCode *foreign, const char *folder,
                  const char *name, Severity severity);

void bundle_remove(Arena *arena, const char *folder, const char *name);

/* The paths of its program's files within NAME.bundle, with the script first; none if there is no bundle. */
SymbolList bundle_files(Arena *arena, const char *folder, const char *name);
