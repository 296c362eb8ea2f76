/* Reads and parses the modules of a program: the whole library, then the main file and all that it imports. */
#pragma once

#include "compiler/types/checked.h"

/* Each adds to the program's `modules`, and fills their `imports`. The second also sets `main`. */
void load_library(Context *context, CheckedProgram *program);
void load_draft(Context *context, CheckedProgram *program, const Draft *draft);

/* The library's module that programs may name so, or NULL. */
Module *load_exposed_module(const CheckedProgram *program, Symbol name);
