/* Prints flat code for `sio build --dump flat`. The program's arena owns the text. */
#pragma once

#include "codegen/flat/flat.h"

/* Variables and functions get numbers, since their names are only hints. */
const char *flat_dump(Program *program, FunctionList functions);
