/* How values lie in memory. Numbers, tuples, records and data that is not recursive are plain C values; what has no
 * bits, such as (), is left out. Recursive data is a pointer to a counted cell, or, for a constructor without fields,
 * just its tag in place of the pointer. A Map is the runtime's (map.h). All zeros is a value that is safe to release.
 *
 * A tuple or record counts here as having one constructor. Nothing here changes a count. */
#pragma once

#include "codegen/lower/lowering.h"
#include "compiler/base/components.h"

enum { CELL_COUNT };
enum { CLOSURE_DESTROY = 1, CLOSURE_CODE };
enum { LAZY_THUNK = 1, LAZY_VALUE };
enum { SLICE_START = 1, SLICE_LENGTH };

const IrType *layout_of(Lowering *lowering, const Type *type);

/* The struct that a boxed value points to. */
const IrType *layout_cell(Lowering *lowering, const Type *type);

size_t constructor_count(const Type *type);
TypeList constructor_fields(const Type *type, size_t tag);

/* `fields` has an entry for each field, with bits or not. */
const IrExpr *layout_make(Lowering *lowering, IrBlock *block, const Type *type, size_t tag,
                          const IrExpr *const *fields);
const IrExpr *layout_field(Lowering *lowering, const Type *type, const IrExpr *value, size_t tag, size_t index);

/* Follows fields down through records and tuples, and sets `*type` to that of the last. */
const IrExpr *layout_path(Lowering *lowering, const Type **type, const IrExpr *value, IndexList path);

/* A Bool if there are two constructors. There must be more than one. */
const IrExpr *layout_tag(Lowering *lowering, const Type *type, const IrExpr *value);

/* Branches on the constructor, and gives the block for each. */
IrBlock **layout_branches(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value);

/* Whether a value of recursive data points to a cell. */
const IrExpr *layout_has_cell(Lowering *lowering, const Type *type, const IrExpr *value);

/* A pointer to a new cell with these members, whose count is the first. */
const IrExpr *layout_allocate(Lowering *lowering, IrBlock *block, const IrExpr *contents);

const IrExpr *layout_maybe(Lowering *lowering, const Type *maybe, const IrExpr *is_just, const IrExpr *value);

/* The place of an item of a list, String or Bytes. */
const IrExpr *layout_item(Lowering *lowering, const Type *sequence, const IrExpr *slice, const IrExpr *index);

/* A loop from 0 up to `length`. Gives its body, in which `*index` is the turn. */
IrBlock *layout_each(IrBlock *block, const IrExpr *length, const IrExpr **index);
