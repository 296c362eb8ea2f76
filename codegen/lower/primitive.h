/* Lowers the primitives of compiler/core/primitives.def. */
#pragma once

#include "codegen/lower/lowering.h"

/* Adds what statements it needs, and gives the result. step_borrows() says which operands it consumes. */
const IrExpr *lower_primitive(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands);
