/* Lowers the primitives of compiler/core/primitives.def. */
#pragma once

#include "codegen/lower/lowering.h"

/* Adds what statements it needs, and gives the result. step_borrows() says which operands it consumes. */
const IrExpr *lower_primitive(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands);

/* Whether that result is an expression that reads and changes no memory. */
bool primitive_is_pure(const Step *step);
