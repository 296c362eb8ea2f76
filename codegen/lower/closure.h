/* Functions as values, and values that are computed when first forced. */
#pragma once

#include "codegen/lower/lowering.h"

/* A closure of `target`, whose last parameter it lacks. It consumes the captures. */
const IrExpr *closure_make(Lowering *lowering, IrBlock *block, const FlatFunction *flat, const IrFunction *target,
                           const IrExpr *const *captures);

/* A call, which consumes the closure and the argument. */
const IrExpr *closure_invoke(Lowering *lowering, const Type *type, const IrExpr *closure, const IrExpr *argument);

/* Consumes the closure. */
const IrExpr *lazy_make(Lowering *lowering, IrBlock *block, const Type *lazy, const IrExpr *closure);

/* A call whose result still belongs to the lazy value. */
const IrExpr *lazy_force(Lowering *lowering, const Type *lazy, const IrExpr *value);
