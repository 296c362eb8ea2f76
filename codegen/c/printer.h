/* Inside the C emitter. Types, globals and functions are written when first mentioned, so each comes before its
 * uses, and what `main` does not reach is left out. */
#pragma once

#include "codegen/ir/ir.h"
#include "compiler/base/text.h"

/* The identifiers of one scope. */
typedef struct {
    Table taken; /* Each to the next number to try after it. */
} Names;

typedef struct {
    Arena *arena;
    Text types, code;
    Table names; /* Of types, members, variables and functions, by their addresses. */
    Table defined, unfinished, read;
    Names tags, globals, *locals;
    SymbolList runtime; /* The names that it uses of the runtime, with repeats. */
} Printer;

/* names.c */

/* A legal identifier like `hint`, which no keyword, system macro or other name of that scope clashes with. */
const char *name_claim(Arena *arena, Names *scope, const char *hint);

/* The same for a hint that starts with a word of the compiler's own, and so can clash with no macro. */
const char *name_claim_global(Arena *arena, Names *scope, const char *hint);

void print_string(Text *out, const char *bytes, size_t size);
void print_comment(Text *out, const char *comment);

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

/* runtime.c */

/* Pastes in the headers that declare these names, all that they need, and their code. */
void print_runtime(Text *out, SymbolList names);
