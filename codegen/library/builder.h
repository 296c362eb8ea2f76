/* Inside the lowering of a library: what its files share. The lowering's arena owns everything. */
#pragma once

#include "codegen/library/library.h"
#include "codegen/node/placed.h"

/* The first members of the options. Those of the ports follow. */
enum { OPTION_CONTEXT, OPTION_ON_LATE, OPTION_INSTANCE, OPTION_IS_REPLAY };

typedef struct {
    Node node; /* First, so that the node's hooks can find the rest. */
    Library *library;
    const IrExpr *options;
    const IrExpr **has_ended; /* For each source. */
    Table owners;             /* From some of the functions to the PlacedOperator that each is for. */
    size_t readers;           /* How many parameters have a built-in value. */
} Builder;

/* Adds a root that takes the program and an argument, and gives that argument as a pointer to `type`. */
IrFunction *builder_entry(Builder *builder, const char *name, const IrType *type, const IrExpr **argument);

/* clock.c: sio_entry_advance and sio_entry_step. */
void clock_declare(Builder *builder);

/* Starts an entry that may emit events. It returns at once if a link is full. */
void builder_require_room(const Builder *builder, IrBlock *block);

/* saving.c: sio_entry_save and sio_entry_load, and the library's identity. It gives the first. */
const IrFunction *saving_declare(Builder *builder);

/* bounds.c */

/* The most bytes that one call of the function writes to links or saved states; or infinity. If that is so, or if it
 * may allocate, the library is marked as unbounded. */
double bounds_of(Builder *builder, const IrFunction *function);

/* What the fixed windows take of the heap; and the size of a value; where a pointer has that many bytes. */
size_t bounds_of_windows(Builder *builder, size_t pointer);
size_t size_of(const IrType *type, size_t pointer);
