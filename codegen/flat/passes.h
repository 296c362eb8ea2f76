/* The passes that finish flat code, in the order that they run. They change it in place. */
#pragma once

#include "codegen/flat/flat.h"

/* Drops steps whose results nothing needs, and counts the uses of each variable. */
void flat_remove_dead_steps(FlatFunction *function);

/* Makes loops of the functions that reach themselves by tail calls. No earlier function may call these. */
void flat_find_loops(Arena *arena, FunctionList functions);

/* Marks the variables that need no count of their own. `counted`, here and below, is the memo of type_is_counted(). */
void flat_find_borrowing(Arena *arena, Table *counted, FunctionList functions);

/* Says where counts change, so that each value is released at its last use and can be updated in place there. */
void flat_place_counts(Arena *arena, Table *counted, FlatFunction *function);
