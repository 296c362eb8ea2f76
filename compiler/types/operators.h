/* The types of the built-in operators. */
#pragma once

#include "compiler/types/checker.h"

/* Of a function of its two operands, with fresh variables. */
CheckedType *operator_type(Checker *checker, AstOperator builtin, Span span);
