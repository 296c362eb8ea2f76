/* Changing the counts of values, whatever their type, and building lists of them. */
#pragma once

#include "codegen/lower/lowering.h"

void count_retain(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value);
void count_release(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value);

/* Frees a cell, but nothing that it holds. */
void count_free(IrBlock *block, const IrExpr *cell);

/* The SioItems of a list, String or Bytes. */
const IrExpr *slice_items(Lowering *lowering, const Type *sequence);

/* An empty sequence with room for that many. */
const IrExpr *slice_reserve(Lowering *lowering, const Type *sequence, const IrExpr *count);

/* Moves an item to one end of the sequence in the variable `slice`. The item is evaluated after room is made. */
void slice_push(Lowering *lowering, IrBlock *block, const Type *sequence, const IrExpr *slice, const IrExpr *item,
                bool at_front);
