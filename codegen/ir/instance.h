/* Moves a program's variables into an instance of the runtime, so that the program has no mutable global. Lowering can
 * then go on treating them as globals. The IR's arena owns what is made. */
#pragma once

#include "codegen/ir/ir.h"

/* Changes all that the roots reach, in place, and checks each call of the runtime against exports.def. `entry` takes
 * the instance, and is the first of the program's functions to run. It gives the struct that holds the variables. */
const IrType *ir_move_into_instance(Ir *ir, IrFunction *entry);
