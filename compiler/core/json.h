/* The evaluator's values as JSON, by their type. Ownership is as in value.h. */
#pragma once

#include "compiler/core/evaluate.h"

/* The String that `show` gives. */
Value value_show(Evaluator *evaluator, const Type *type, Value value);

/* The Maybe that `Json.decode` gives. */
Value value_decode(Evaluator *evaluator, const Type *type, Value text);
