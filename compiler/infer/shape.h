/* What a sample has shown at one place in its rows, and the type that is then chosen for that place. Every format
 * fills the same tree. The arena owns it, and the texts must last as long. */
#pragma once

#include "compiler/base/table.h"
#include "compiler/base/vector.h"
#include "runtime/io/row.h"

typedef enum {
    SHAPE_INT = SIO_COLUMN_INT,
    SHAPE_FLOAT = SIO_COLUMN_FLOAT,
    SHAPE_BOOL = SIO_COLUMN_BOOL,
    SHAPE_TIME = SIO_COLUMN_TIME,
    SHAPE_STRING = SIO_COLUMN_STRING,
    SHAPE_BYTES = SIO_COLUMN_BYTES,
    SHAPE_JSON = SIO_COLUMN_JSON,
    SHAPE_MAP,
    SHAPE_LIST,
    SHAPE_RECORD,
} ShapeKind;

typedef struct Shape {
    const char *name; /* Of the field, or else of the list or the source that holds it. */
    bool is_unnamed;  /* Its name was made up, and says nothing. */

    size_t nulls, truths, lists, objects;
    VECTOR(SioSlice) texts; /* Each string, number or cell, as it was written. */
    size_t quoted;          /* How many of those were strings of JSON. */
    struct Shape *item;     /* Of its lists. */
    VECTOR(struct Shape *) fields;
    Table field_by_name;
    size_t holders, last_holder; /* How many of its parent's objects have it, and the number of the last. */

    ShapeKind kind;
    bool is_optional;
} Shape;

Shape *shape_create(Arena *arena, const char *name);

/* The field of that name, which is noted as present in the record's latest object. */
Shape *shape_field(Arena *arena, Shape *record, SioSlice name);

/* Keeps a copy of the text. */
void shape_add_text(Arena *arena, Shape *shape, SioSlice text);
