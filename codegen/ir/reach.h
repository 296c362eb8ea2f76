/* Finds the part of the IR that its roots reach, for the printer and the verifier. The IR's arena owns the lists. */
#pragma once

#include "codegen/ir/ir.h"

/* Each is in order of first use. */
typedef struct {
    VECTOR(const IrFunction *) functions;
    VECTOR(const IrVariable *) globals;
} IrReach;

IrReach ir_reach(const Ir *ir);
