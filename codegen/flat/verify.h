/* The verifiers of flat code. Each returns NULL, or the first fault in the given arena. */
#pragma once

#include "codegen/flat/flat.h"

/* Checks that each variable is defined once and used in its scope, and that calls and branches are well typed. */
const char *flat_verify(Arena *arena, const FlatFunction *function);

/* Once counts are placed: checks that every path gives up exactly the references that it takes. `counted` is the memo
 * of type_is_counted(). */
const char *flat_verify_counts(Arena *arena, Table *counted, const FlatFunction *function);
