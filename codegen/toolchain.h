/* Builds a node's C file with the system's compiler. The context's arena owns the commands. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/plan/deployment.h"

/* Writes FOLDER/NODE.c for each node and builds FOLDER/NODE from it, several at once, with $CC and $CFLAGS.
 * False if there were errors. */
bool toolchain_build(Program *program, const Deployment *deployment, const char *folder);
