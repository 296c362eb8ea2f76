/* Lowers flat functions to the IR. */
#pragma once

#include "codegen/lower/lowering.h"

/* Lowers it, and all that it calls, once. */
const IrFunction *lower_function(Lowering *lowering, const FlatFunction *flat);

/* Fills in `function` as an update of `state`, which stands for the first parameter and is given the result. */
void lower_update(Lowering *lowering, const FlatFunction *flat, IrFunction *function, const IrExpr *state);

/* A function of the library, at the type that has this parameter. */
const IrFunction *lower_library(Lowering *lowering, const char *module, const char *name, const Type *parameter);
