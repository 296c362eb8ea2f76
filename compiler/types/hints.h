/* Advice for common slips, and for habits from other languages. Each gives static text, or NULL if it has none. */
#pragma once

#include "compiler/types/checked.h"

/* For two types that clash. `function`, which is optional, is what was being called. */
const char *hint_for_types(const CheckedProgram *program, const CheckedType *expected, const CheckedType *found,
                           const AstExpr *function);

/* For a type that is compared, or is asked for a field, and cannot be. */
const char *hint_for_operand(const CheckedProgram *program, const CheckedType *type);
const char *hint_for_access(const CheckedProgram *program, const CheckedType *type);

/* For `x.name`, where other languages have such a method. The type is optional, and the arena owns the text. */
const char *hint_for_method(Arena *arena, const CheckedProgram *program, const CheckedType *type, const char *name);

/* For `x[index]`. Never NULL. */
const char *hint_for_index(const CheckedType *type, const AstExpr *index);

/* For a name that does not exist; or for a false friend, which does, with another meaning. */
typedef enum { HABIT_VALUE, HABIT_TYPE, HABIT_CONSTRAINT, HABIT_MODULE, HABIT_FALSE_FRIEND } HabitKind;

const char *hint_for_habit(HabitKind kind, const char *name);
