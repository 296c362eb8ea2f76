/* Reads and parses the modules of a program: the whole library, then the main file and all that it imports. */
#pragma once

#include "compiler/types/checked.h"

/* Fills the program's `modules` and `main`, and each module's `imports`. */
void load_modules(Context *context, CheckedProgram *program, const Source *main);

/* The library's module that programs may name so, or NULL. */
Module *load_exposed_module(const CheckedProgram *program, Symbol name);
