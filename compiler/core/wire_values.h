/* The evaluator's values in the wire format, as codegen/lower/wire.c has compiled code write and read them. Ownership
 * is as in value.h. */
#pragma once

#include "compiler/core/evaluate.h"
#include "runtime/core/wire.h"

void value_put(Evaluator *evaluator, SioWriter *writer, const Type *type, Value value);

/* The bytes must be those of a value of that type. */
Value value_get(Evaluator *evaluator, SioReader *reader, const Type *type);
