/* Prints the IR for `sio build --dump ir`. The IR's arena owns the text. */
#pragma once

#include "codegen/ir/ir.h"

/* The globals and functions that `main` reaches, and then their types. A name that repeats gets a number. */
const char *ir_dump(const Ir *ir);
