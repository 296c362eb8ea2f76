/* What the parts of lowering share while they build the IR of one node. The program's arena owns it all.
 *
 * Code for a type (counting, comparing, codecs) is made when first asked for, as a helper function. */
#pragma once

#include "codegen/flat/specialise.h"
#include "codegen/ir/ir.h"

typedef struct Lowering Lowering;

/* Lowers one of the machines' effects, which only the node knows how to carry out. */
typedef const IrExpr *LowerEffect(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands);

/* A value that is computed when first needed, and released when the node ends. */
typedef struct {
    const Type *type;
    const IrExpr *place;
} Kept;

/* A variable whose expression has been given a name. */
typedef struct {
    const Variable *variable;
    const IrExpr *before;
} Renamed;

struct Lowering {
    Program *program;
    Arena *arena;
    Ir *ir;
    Specialiser *specialiser;
    Table layouts, counted, helpers, functions, values;
    VECTOR(Renamed) renamed; /* In the branches that are being lowered. */
    const IrType *slice, *items, *map_type, *closure;
    VECTOR(Kept) kept;
    LowerEffect *lower_effect;
    void *node;
};

Lowering *lowering_create(Program *program, LowerEffect *lower_effect, void *node);

/* Finds the helper named by `verb` for this type, or starts it. Returns whether it is new, and so still to be given
 * parameters and a body. Its body may ask for it again. */
bool helper_start(Lowering *lowering, const char *verb, const Type *type, const IrType *result, IrFunction **helper);

/* A short name for a type, in one word: `ListInt`. */
const char *type_word(Arena *arena, const Type *type);

static inline const IrType *scalar(const Lowering *lowering, IrTypeKind kind)
{
    return ir_scalar(lowering->ir, kind);
}

/* A call of the runtime that gives a scalar. */
static inline const IrExpr *ask(const Lowering *lowering, IrTypeKind kind, const char *runtime, IrExprList arguments)
{
    return ir_runtime(scalar(lowering, kind), runtime, arguments);
}
