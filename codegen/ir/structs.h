/* Two passes that make large structs cheap to move, whichever compiler is given the IR. They change it in place, in
 * this order, and run before the state is moved into the instance. */
#pragma once

#include "codegen/ir/ir.h"

/* Passes large structs to functions by their addresses. */
void ir_pass_by_pointer(Ir *ir);

/* Copies and builds large structs one scalar at a time. */
void ir_copy_by_member(Ir *ir);
