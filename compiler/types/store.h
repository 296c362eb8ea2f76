/* Makes types, and walks over them: to copy, to gather variables, to measure and to settle what is left open. */
#pragma once

#include "compiler/types/checker.h"

/* Pays for one step of a walk, at that depth. False once a limit is passed, which it reports. */
bool store_step(Checker *checker, size_t depth);

CheckedType *store_variable(Checker *checker, unsigned needs, Span origin);
CheckedTypeList store_variables(Checker *checker, size_t count);
CheckedType *store_compound(Checker *checker, Shape shape, CheckedTypeList parts, Span origin);
CheckedType *store_simple(Checker *checker, Shape shape, Span origin);
CheckedType *store_wrap(Checker *checker, Shape shape, CheckedType *part, Span origin);
CheckedType *store_function(Checker *checker, CheckedType *parameter, CheckedType *result);
CheckedType *store_curried(Checker *checker, CheckedTypeList parameters, CheckedType *result);
CheckedType *store_data(Checker *checker, const TypeDefinition *data, CheckedTypeList arguments, Span origin);
CheckedType *store_bool(Checker *checker, Span origin);
CheckedType *store_maybe(Checker *checker, CheckedType *value, Span origin);

/* Where the field is in a record's or a variable's `parts`, or SIZE_MAX. It looks first at `likely`. */
size_t store_field_index(const CheckedType *type, Symbol name, size_t likely);

/* The type with fresh variables, which it puts in `arguments`, for those given. All of these are at `level`. */
CheckedType *store_instantiate(Checker *checker, CheckedType *type, CheckedTypeList variables, uint32_t level, Span use,
                               CheckedTypeList *arguments);

/* The variables of the types that are at `level` or deeper, each once, in order of appearance. */
CheckedTypeList store_gather(Checker *checker, CheckedTypeList types, uint32_t level);

typedef bool TypeVisitor(void *state, const CheckedType *type);

/* Shows the visitor each part of the type once. It goes inside those for which the visitor returns true. */
void store_walk(Checker *checker, CheckedType *type, TypeVisitor *visitor, void *state);

/* Refuses a type that is past the limits. Calls in a row share their work, unless `is_first`. */
void store_measure(Checker *checker, CheckedType *type, bool is_first);

/* Decides every variable that is still open: Int for a number, and a record of just its fields for one with fields. */
void store_settle(Checker *checker);
