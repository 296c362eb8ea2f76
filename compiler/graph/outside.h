/* A program's parameters and tables: what a node takes from outside before its first event. Wiring finds them. The
 * program's arena owns them. */
#pragma once

#include "compiler/core/evaluate.h"
#include "compiler/graph/graph.h"
#include "runtime/core/writer.h"

typedef struct Outside {
    Symbol name;
    const Type *type; /* Of a parameter, or of a table's rows. */
    Span span;
    const Operator *source; /* Of a table: it is bound like any source, but is in no graph. */
    const char *text;       /* A parameter's setting, or NULL; a table's URI, once it is bound. */
    bool is_fixed;          /* Wiring has used its value. */
} Outside;

/* By `--set` or the catalog. Add these to the program before it is wired; a later one wins. */
typedef struct Setting {
    Symbol name;
    const char *text;
    Span span; /* None for the command line. */
    /* Optional, for a setting whose text depends on the parameter's type. */
    const char *(*spell)(Arena *arena, const void *written, const Type *type);
    const void *written;
} Setting;

/* The one with that name, of PRIMITIVE_PARAMETER or PRIMITIVE_TABLE; or NULL. */
Outside *outside_find(const Program *program, Primitive kind, const char *name, size_t size);

/* Visits the terms of an operator's functions and of its inner graph, and those of each definition that they use, once.
 */
typedef void TermVisitor(void *data, const Expr *term);
void operator_each_term(Program *program, const Operator *op, bool enters_library, TermVisitor *visit, void *data);

/* Those that an operator's functions, or those of its inner graph, may read. */
typedef VECTOR(Outside *) OutsideList;
OutsideList outsides_read_by(Program *program, const Operator *op);

/* The one that this term reads, if it is a `parameter` or a `table` of a wired program; or NULL. */
Outside *outside_of_term(const Program *program, const Expr *term);

/* While wiring, inside evaluator_try(). The first notes a use of one of those primitives that is left to the node, and
 * gives it back with its name as a literal. The second is the evaluator's `reach`. */
const Expr *outside_note(Evaluator *evaluator, const Expr *primitive);
Value outside_fix(Evaluator *evaluator, const Expr *primitive, const Value *operands);

/* After wiring: reports each setting that names no parameter, or does not fit its type. Gives the first, or NULL. */
const Setting *outside_check_settings(Program *program);

/* Writes the value of a parameter's setting, which has no variable, in the wire format. */
void outside_put_setting(Program *program, const Outside *parameter, SioWriter *writer);

/* How the runtime is to read a parameter's text: one of its SIO_COLUMN_ kinds. */
int outside_text_kind(Program *program, const Outside *parameter);
