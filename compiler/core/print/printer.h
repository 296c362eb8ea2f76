/* The inside of print.h. The program's arena owns everything. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/core/program.h"

/* How tightly a term holds together. One that is looser than its place gets brackets. */
typedef enum {
    LEVEL_CASE, /* It would take in any alternatives that follow. */
    LEVEL_OPEN, /* It reaches as far as it can: a lambda, `if` or `let`. */
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARISON,
    LEVEL_JOIN,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
    LEVEL_COMPOSITION,
    LEVEL_APPLICATION,
    LEVEL_ARGUMENT,
    LEVEL_ATOM, /* A field may be taken from it. */
} Level;

typedef struct {
    Program *program;
    Arena *arena;
    Text text;
    Table used;  /* The locals that occur, and the globals that have been looked into. */
    Table taken; /* The symbols that a new local must not hide. */
    Table names; /* From each local in scope, and each lifted function being printed, to its symbol. */
} TermPrinter;

/* print.c */

void print_term(TermPrinter *printer, const Expr *expr, Level place);
void print_infix(TermPrinter *printer, const Expr *left, const char *spelling, const Expr *right, Level level,
                 Level place);
void print_call(TermPrinter *printer, const char *function, ExprList arguments, Level place);

/* Opens a bracket if the level needs one here. Returns the place of whatever ends the term. */
Level print_open(TermPrinter *printer, Level level, Level place);
void print_close(TermPrinter *printer, Level level, Level place);

/* Names a local and prints the name, which is good until it is released. Returns what it was called before. */
Symbol print_binder(TermPrinter *printer, const Local *local);
void release_binder(TermPrinter *printer, const void *local, Symbol before);

const Expr *without_tags(const Expr *expr);
bool is_local(const Expr *expr, const Local *local);

/* primitives.c */

void print_primitive(TermPrinter *printer, const Expr *expr, Level place);
void print_literal(TermPrinter *printer, const Expr *expr, Level place);

/* The library's name for a primitive that is written as a plain call, or NULL. */
const char *primitive_spelling(const Expr *expr);

/* cases.c */

void print_case(TermPrinter *printer, const Expr *expr, Level place);
