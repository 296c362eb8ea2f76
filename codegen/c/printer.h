/* Inside the C emitter. Types, globals and functions are written when first mentioned, so each comes before its
 * uses, and what the roots do not reach is left out. */
#pragma once

#include "codegen/c/emit.h"
#include "codegen/c/names.h"

typedef struct {
    Arena *arena;
    Text types, code;
    Table names; /* Of types, members, variables and functions, by their addresses. */
    Table defined, unfinished, read;
    Names tags, globals, *locals;
    SymbolList runtime; /* The names that it uses of the runtime, with repeats. */
    LineOriginList origins;
    bool has_lines; /* The function being printed comes from source text, and is no helper. */
} Printer;

/* types.c */

/* `type name`, or the type alone if the name is empty. */
void print_declarator(Printer *printer, Text *out, const IrType *type, const char *name);
const char *member_name(Printer *printer, const IrType *type, size_t member);

/* expressions.c */

void print_value(Printer *printer, Text *out, const IrExpr *expr);
void print_initialiser(Printer *printer, Text *out, const IrExpr *expr);

/* functions.c */

const char *variable_name(Printer *printer, const IrVariable *variable);
const char *function_name(Printer *printer, const IrFunction *function);

/* lines.c */

/* The macro that names NODE.c itself. */
#define THIS_FILE "SIO_THIS_FILE"

/* At most once in a line. It does nothing unless the span is in the user's program. */
void mark_origin(Printer *printer, Text *out, Span span);

/* Appends the code to a file's text, with its marks turned into directives, or dropped. */
void print_with_lines(Text *out, const CUnit *unit, bool has_directives);
