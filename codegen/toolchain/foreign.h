/* The user's own C, for the interpreter. The program's arena owns the text. */
#pragma once

#include "compiler/graph/deployment.h"

/* Whether the program calls a C function, or has a driver for a source or sink. */
bool foreign_is_used(Program *program, const Deployment *deployment);

/* C source for the tables that compiler/interp/foreign.h describes, which refer to all of those. */
const char *foreign_tables(Program *program, const Deployment *deployment);
