/* Runs a library on an emulated board for `sio run`. The board has no files, so this process reads the node's sources
 * and writes its sinks, as the interpreter would, and passes the values back and forth. The program's arena owns it
 * all. */
#pragma once

#include "codegen/toolchain/library_build.h"

/* For a process of its own; it gives the exit status. `instance` may be NULL. The board's UART calls that port on
 * loopback, unless it is 0. */
int board_run(Program *program, const Deployment *deployment, const LibraryBuild *build, const char *instance,
              unsigned port);
