/* Checks that the patterns of a match cover every value, and warns of those that no value reaches. */
#pragma once

#include "compiler/types/checker.h"

/* The clauses of a definition or of a `case`, which messages call `subject`. */
void coverage_of_clauses(Checker *checker, AstClauseList clauses, Span span, const char *subject);

/* A pattern that must always match, as that of a lambda or a `let` must. */
void coverage_of_pattern(Checker *checker, AstPattern *pattern, const char *subject);
