/* How the values of a type lie in the columns of a CSV file. The program's arena owns the result. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/type.h"

typedef enum {
    COLUMN_SCALAR, /* An Int, Float, Bool, String, Bytes or Time. */
    COLUMN_DATA,   /* A constructor's name if it has no arguments, else JSON text. */
    COLUMN_JSON,   /* Lists, Maps, Sets, (), and a record, tuple or Maybe inside a Maybe. */
} ColumnKind;

typedef struct {
    const char *name; /* `temp`, `pos.lat`, `1` for a tuple's first part, `value` for a bare value. */
    IndexList path;   /* Indexes into `parts`, from the row's type down through records and tuples. */
    const Type *type; /* Without the Maybe of an optional column. */
    ColumnKind kind;
    bool is_optional;   /* The path ends at a Maybe, whose Nothing is an empty cell. */
    bool is_positional; /* No field names it, so it goes by its place if the header lacks its name. */
} Column;

typedef VECTOR(Column) ColumnList;

/* At least one, in the order written. */
ColumnList columns_of(Program *program, const Type *row);

/* Whether a value of this type is spread over its parts' columns. */
bool columns_spread(const Type *type);
