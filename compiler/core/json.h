/* The evaluator's values as JSON, by their type. Ownership is as in value.h. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/core/evaluate.h"
#include "runtime/core/writer.h"
#include "runtime/format/json/json.h"

void value_write_json(Evaluator *evaluator, SioWriter *writer, const Type *type, Value value);

/* If the cursor has failed, the result is fit only to be released. */
Value value_read_json(Evaluator *evaluator, SioJson *json, const Type *type);

/* Whether every value of this type is written as an array. */
bool json_is_array(const Type *type);

/* The String that `show` gives. */
Value value_show(Evaluator *evaluator, const Type *type, Value value);

/* The Maybe that `Json.decode` gives. */
Value value_decode(Evaluator *evaluator, const Type *type, Value text);

/* A record's fields as sio_json_next_field takes them, in the order written. */
Text json_field_names(Arena *arena, const Type *record);

/* Whether a string such as "NA" is Nothing in that Maybe. */
bool json_has_null_words(const Type *maybe);
