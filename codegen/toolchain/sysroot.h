/* The libraries for other processors that `sio target add` keeps in sio's own folder, and the cross compilers that the
 * system lacks. There is a folder for each of Debian's architectures. The arena owns the paths. */
#pragma once

#include "codegen/toolchain/target.h"
#include "compiler/base/context.h"

/* These give NULL if it has not been added. */
const char *sysroot_find(Arena *arena, const CrossTools *tools);
const char *sysroot_compiler(Arena *arena, const CrossTools *tools);

/* What was there before stays until the new one is whole. These give false after reporting an error. */
bool sysroot_add(Context *context, const CrossTools *tools);
bool sysroot_remove(Context *context, const CrossTools *tools);
