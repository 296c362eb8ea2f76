/* Types as inference sees them, with variables. The context's arena owns them. They share parts, so a walk that
 * must be quick remembers the nodes that it has seen.
 *
 * There are no rows: `{ r | temp :: a }` is the variable r, which must be a record with that field. A variable thus
 * stands for a whole record, and the order in which its fields were written survives every function. */
#pragma once

#include "grammar/ast.h"

typedef struct CheckedType CheckedType;
typedef struct TypeDefinition TypeDefinition;
typedef VECTOR(CheckedType *) CheckedTypeList;

/* How deep a type may be, and how many parts it may have when written out. */
enum { TYPE_DEPTH_LIMIT = 2500, TYPE_SIZE_LIMIT = 100000 };

typedef enum {
    SHAPE_VARIABLE, /* parts, beside field_names: the fields that it must have */
    SHAPE_INT,
    SHAPE_FLOAT,
    SHAPE_STRING,
    SHAPE_BYTES,
    SHAPE_TIME,
    SHAPE_LIST,         /* parts: the item */
    SHAPE_TUPLE,        /* parts: its items */
    SHAPE_RECORD,       /* parts, beside field_names: its fields, in the order written */
    SHAPE_DATA,         /* data; parts: its arguments */
    SHAPE_FUNCTION,     /* parts: the parameter and the result */
    SHAPE_STREAM,       /* parts: the value */
    SHAPE_WINDOW_MAKER, /* parts: the value */
    SHAPE_SINK,
    SHAPE_LAZY, /* parts: the value */
    SHAPE_WORLD,
    SHAPE_UNDECIDED, /* Nothing in the program decides it. */
    SHAPE_ERROR,     /* Of something already reported. It fits every type. */
} Shape;

/* What a variable asks of the type that it stands for, as a set of bits. */
enum {
    NEEDS_ORD = 1,
    NEEDS_NUM = 2, /* Always with NEEDS_ORD. */
    NEEDS_APPEND = 4,
    NEEDS_EVENT = 8, /* An event holds it, so it mentions no stream. No signature states this. */
};

struct CheckedType {
    Shape shape;
    unsigned needs;
    CheckedType *link; /* What a variable turned out to be: read every type through checked_resolve(). */
    CheckedTypeList parts;
    AstName *field_names;
    const TypeDefinition *data;
    const TypeDefinition *alias;   /* Optional: the name under which it was written... */
    CheckedType **alias_arguments; /* ...and one type for each of that name's parameters. */
    Symbol name;                   /* Optional: what a signature calls a variable. */
    bool is_quantified;            /* A variable of some definition, rule or data type, which stands for any type. */
    Span origin;                   /* Optional: the text that gave rise to it. */

    /* The checker's own. */
    uint32_t level; /* No variable in it belongs to a definition nested deeper than this. */
    uint32_t rank;  /* Of a variable: no chain of links to it is longer. */
    uint64_t visit; /* The last walk that saw it, which may have left something here: */
    union {
        CheckedType *partner;
        struct {
            uint32_t size, height;
        };
    };
};

static inline CheckedType *checked_resolve(const CheckedType *type)
{
    while (type->link)
        type = type->link;
    return (CheckedType *)type;
}
