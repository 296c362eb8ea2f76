/* How the values of a type lie in the columns of a CSV file. The program's arena owns the result. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/type.h"

typedef struct {
    const char *name; /* `temp`, `pos.lat`, `1` for a tuple's first part; empty for a value that is not spread. */
    IndexList path;   /* Indexes into `parts`, from the row's type down through records and tuples. */
    const Type *type; /* Without the Maybe of an optional column. */
    int64_t kind;     /* One of the runtime's SIO_COLUMN_ kinds. */
    bool is_optional; /* The path ends at a Maybe, whose Nothing is an empty cell. */
} Column;

typedef VECTOR(Column) ColumnList;

/* At least one, in the order written. */
ColumnList columns_of(Program *program, const Type *row);

/* Whether a value of this type is spread over its parts' columns. */
bool columns_spread(const Type *type);

/* Its kind in a typed row (runtime/io/row.h). */
int64_t column_typed_kind(const Column *column);
