/* Finds when a function needs only aggregates of a window. The window can then be aggregated incrementally, and its
 * values need not be stored. The program's arena owns the result. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/program.h"

typedef enum {
    SUMMARY_FOLDED,   /* For windows that do not overlap. */
    SUMMARY_COMBINED, /* For those that do. */
    SUMMARY_ROLLING,  /* For those too, if they keep their values: it can also sort them, or give their deviation. */
} SummaryKind;

typedef struct {
    const Expr *summary;  /* A closed Summary of stdlib/machines/Summaries.sio, or an Aggregate of Rolling.sio. */
    size_t count;         /* Of the aggregates in it. */
    const Type *type;     /* Of what it makes. */
    const Expr *function; /* The same function, of a value with that in the place of the list. */
} Summarised;

/* The list lies at `path` in the function's parameter, down through tuples and records. False if the function needs the
 * list itself. */
bool summary_find(Program *program, const Expr *function, IndexList path, SummaryKind kind, Summarised *found);

/* The type with another at that path. */
const Type *type_with_part(Program *program, const Type *type, IndexList path, const Type *part);
