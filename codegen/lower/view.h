/* Maps and Sets are compared, read and written as the lists of what they hold, since their trees may differ. */
#pragma once

#include "codegen/lower/lowering.h"

/* The type of that list, or NULL if this is no Map or Set. */
const Type *view_type(Lowering *lowering, const Type *type);

/* Borrows the value, and gives a variable that owns the list. */
const IrExpr *view_to_list(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value);

/* Ends a reader: returns the value made of the list, or zero if reading the list failed. */
void view_return(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *list, const IrExpr *has_failed);
