/* Writes the low-level IR as one C file that needs only libc. The IR's arena owns the text. */
#pragma once

#include "codegen/ir/ir.h"

/* `heading` becomes the file's first comment. The parts of the runtime that the code uses come next, then the code. */
const char *emit_c(const Ir *ir, const char *heading);
