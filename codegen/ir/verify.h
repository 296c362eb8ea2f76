/* The verifier of the IR. It does not check the arguments of calls into the runtime against their declarations. */
#pragma once

#include "codegen/ir/ir.h"

/* Checks the scopes and types of all that `main` reaches. NULL, or the first fault in the IR's arena. */
const char *ir_verify(const Ir *ir);
