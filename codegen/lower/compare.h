/* Comparing values of any type without functions. Both operands are borrowed. */
#pragma once

#include "codegen/lower/lowering.h"

/* IR_EQUAL, IR_LESS or IR_LESS_EQUAL, each false if a NaN decides it. */
const IrExpr *compare_test(Lowering *lowering, const Type *type, const IrExpr *left, IrOperator test,
                           const IrExpr *right);

/* -1, 0 or 1, with NaN last. */
const IrExpr *compare_order(Lowering *lowering, const Type *type, const IrExpr *left, const IrExpr *right);

/* True only if nothing could tell the two apart, and quick to say no. The type may have functions. */
const IrExpr *compare_same(Lowering *lowering, const Type *type, const IrExpr *left, const IrExpr *right);
