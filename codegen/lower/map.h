/* Maps, which the runtime keeps in forms of its own (runtime/core/map.h). */
#pragma once

#include "codegen/lower/lowering.h"

/* The address of the SioMapType for a type of Map. */
const IrExpr *map_type(Lowering *lowering, const Type *map);

/* The result of a primitive whose form is FORM_ON_MAP. */
const IrExpr *map_primitive(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands);
