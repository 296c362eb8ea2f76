/* Clauses taken apart into the tests that they make, and grouped by those, for match.c to compile. The scope's arena
 * owns them. */
#pragma once

#include "compiler/core/instantiate/instantiate.h"

/* A value under examination. Its term is cheap to repeat. */
typedef struct Subject {
    const Expr *term;
    struct Subject **fields; /* Of a tuple or record, made when first needed, so that all clauses share them. */
} Subject;

/* A pattern that may fail: a constructor, a literal, or a list of some size. */
typedef struct {
    Subject *subject;
    const AstPattern *pattern;
    AstPatternList parts; /* A constructor's arguments; or a list's first items, and then its tail if it is open. */
    bool is_open;
} Test;

typedef struct {
    const Binding *binding;
    const Subject *subject;
} Capture;

/* What remains to be done before a clause is taken. */
typedef struct {
    const AstClause *clause;
    VECTOR(Test) tests;
    VECTOR(Capture) captures;
} Row;

typedef VECTOR(Row *) RowList;

/* Rows whose tests of one subject ask the same thing. */
typedef struct {
    Test test;
    RowList rows;
    VECTOR(AstPatternList) parts; /* Beside the rows. */
} RowBranch;

typedef VECTOR(RowBranch *) BranchList;

Subject *subject_new(Scope *scope, const Expr *term);
bool test_is_of_list(const Test *test);

/* One for each clause, as yet with no tests. */
RowList rows_new(Scope *scope, AstClauseList clauses);
void row_add_pattern(Scope *scope, Row *row, Subject *subject, const AstPattern *pattern);

/* Gives each row its pattern for that place, as a match on a new local. NULL if they all ignore the place. */
const Local *rows_add_place(Scope *scope, RowList rows, const AstPatternList *lists, size_t place, const Type *type);

/* Moves the leading rows that test the same subject as the first into branches, no two of which a value can take. */
BranchList rows_take_branches(Scope *scope, RowList *rows);
