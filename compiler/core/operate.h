/* What each primitive does to the evaluator's values. */
#pragma once

#include "compiler/core/code.h"
#include "compiler/core/evaluate.h"

/* Consumes the operands of that primitive's code, and returns an owned result. */
Value operate(Evaluator *evaluator, const Code *code, const Value *operands);
