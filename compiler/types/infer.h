/* Infers the types of resolved code: Hindley-Milner, with levels. What is expected of an expression is handed down
 * into it, so that a mistake is reported where it is made. These are the parts that call each other. */
#pragma once

#include "compiler/types/explain.h"

/* infer_expr.c */

void infer_expr(Checker *checker, AstExpr *expr, Expected expected);

/* With nothing expected of it. */
CheckedType *infer_freely(Checker *checker, AstExpr *expr);

/* Records the expression's type. */
void infer_assign(Checker *checker, AstExpr *expr, CheckedType *type);

/* Reports an expression whose type is not the one expected. */
Diagnostic *infer_expect(Checker *checker, const AstExpr *expr, Expected expected, CheckedType *found);

CheckedType *infer_literal(Checker *checker, const AstLiteral *literal, Span span);

/* The type of a field of a record. */
CheckedType *infer_field(Checker *checker, CheckedType *record, AstName field);

/* Clauses whose patterns match values of those types. */
void infer_clauses(Checker *checker, AstClauseList clauses, CheckedTypeList parameters, Expected result);

/* infer_call.c */

/* A name or an operator, with fresh types for its variables. */
CheckedType *infer_name(Checker *checker, AstExpr *expr);

/* An application, a binary expression or a section. */
void infer_call(Checker *checker, AstExpr *expr, Expected expected);

/* infer_pattern.c */

void infer_pattern(Checker *checker, AstPattern *pattern, CheckedType *type);

/* infer_block.c */

void infer_groups(Checker *checker, DefinitionGroupList groups);
void infer_rule(Checker *checker, Definition *rule);
