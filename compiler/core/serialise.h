/* Reads and writes the evaluator's values through a codec, by their type. Ownership is as in value.h. */
#pragma once

#include "compiler/core/codec.h"
#include "compiler/core/evaluate.h"

void value_write(Evaluator *evaluator, const Codec *codec, SioWriter *writer, const Type *type, Value value);

/* If the cursor has failed, the result is fit only to be released. */
Value value_read(Evaluator *evaluator, const Codec *codec, AnyCursor *cursor, const Type *type);

/* The String that `show` gives. */
Value value_show(Evaluator *evaluator, const Type *type, Value value);

/* The Maybe that `Json.decode` gives. */
Value value_decode(Evaluator *evaluator, const Type *type, Value text);
