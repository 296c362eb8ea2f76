/* Finds when a function needs only aggregates of a window. The window can then be aggregated incrementally, and its
 * values need not be stored. The program's arena owns the result. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/program.h"

typedef struct {
    const Expr *summary;  /* A closed Summary of stdlib/machines/Summaries.sio. */
    const Type *type;     /* Of what it makes. */
    const Expr *function; /* The same function, of a value with that in the place of the list. */
} Summarised;

/* The list lies at `path` in the function's parameter, down through tuples and records. Overlapping windows need
 * summaries that can be combined. False if the function needs the list itself. */
bool summary_find(Program *program, const Expr *function, IndexList path, bool must_combine, Summarised *found);

/* The type with another at that path. */
const Type *type_with_part(Program *program, const Type *type, IndexList path, const Type *part);
