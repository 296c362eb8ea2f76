/* Gives the operators of a program as written their numbers and their unique names. The arena owns the names. */
#pragma once

#include "compiler/graph/graph.h"

/* Every operator has an origin with a bare name. Where that repeats, `map#2` is the second in the source text. */
void names_assign(Program *program, const Graph *graph);
