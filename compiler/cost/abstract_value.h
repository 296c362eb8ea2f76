/* What the model expects of a value: how long its lists are, how likely each constructor is, and how big it is.
 * Shapes are interned, so equal ones are the same pointer. The pool's arena owns them. */
#pragma once

#include "compiler/core/expr.h"

typedef enum {
    SHAPE_ATOM,     /* A number, or something that the model does not look inside. */
    SHAPE_COUNT,    /* An Int whose mean is `number`, and that lies within 1 of that. */
    SHAPE_TEXT,     /* Like a list of bytes. */
    SHAPE_LIST,     /* number: its mean length; parts: its typical item */
    SHAPE_TABLE,    /* A Map or Set, as the list of its entries. */
    SHAPE_PRODUCT,  /* parts: the fields; number: as part of a choice, how likely it is */
    SHAPE_CHOICE,   /* parts: a product for each constructor */
    SHAPE_FUNCTION, /* `code` is a lambda, global or tag; parts: what it has captured, then its arguments so far */
} ShapeKind;

typedef struct Shape Shape;
typedef VECTOR(const Shape *) ShapeList;

struct Shape {
    ShapeKind kind;
    uint32_t count;
    double number;
    double bytes;    /* On a link. */
    double text;     /* Those of them that are copied as they are. */
    double memory;   /* On a node. */
    double cells;    /* The allocations that it takes to make one. */
    double distinct; /* How many different values it takes, if it is a key or the name of a device; else 0. */
    const Expr *code;
    const Shape *parts[];
};

typedef struct {
    Arena *arena;
    Table shapes, of_type;
} ShapePool;

/* What is assumed where neither the catalog nor the code says. */
enum { GUESSED_INT_BYTES = 3, GUESSED_TEXT_BYTES = 12, GUESSED_ITEMS = 10, GUESSED_KEYS = 100 };

/* The bytes of an unsigned varint. */
double varint_bytes(double value);

const Shape *shape_atom(ShapePool *pool, double bytes);
const Shape *shape_count(ShapePool *pool, double mean);
const Shape *shape_sequence(ShapePool *pool, ShapeKind kind, double length, const Shape *item);
const Shape *shape_with_distinct(ShapePool *pool, const Shape *shape, double distinct);
const Shape *shape_product(ShapePool *pool, const Shape *const *parts, size_t count);
const Shape *shape_function(ShapePool *pool, const Expr *code, const Shape *const *parts, size_t count);
const Shape *shape_construct(ShapePool *pool, const Type *type, size_t tag, const Shape *const *fields, size_t count);
const Shape *shape_of_type(ShapePool *pool, const Type *type);

static inline bool shape_is_sequence(const Shape *shape)
{
    return shape->kind == SHAPE_TEXT || shape->kind == SHAPE_LIST || shape->kind == SHAPE_TABLE;
}

/* Of a Bool or Maybe: how likely True or Just is, and the same shape with that changed. */
double shape_odds(const Shape *shape);
const Shape *shape_with_odds(ShapePool *pool, const Shape *shape, double odds);

/* The same, with one part replaced. */
const Shape *shape_with_part(ShapePool *pool, const Shape *shape, size_t index, const Shape *part);

/* A value that is `first` with that probability, and otherwise `second`. */
const Shape *shape_mix(ShapePool *pool, const Shape *first, const Shape *second, double odds);

/* What `before` becomes after that many steps, if one step makes it `after`. */
const Shape *shape_extrapolate(ShapePool *pool, const Shape *before, const Shape *after, double steps);

/* With nothing known of its counts and constructors, as for state that has had time to change. */
const Shape *shape_forget(ShapePool *pool, const Shape *shape);

/* With that length for each sequence of that kind that is not inside another. */
const Shape *shape_with_length(ShapePool *pool, const Shape *shape, ShapeKind kind, double length);

/* With its parts scaled so that it takes that many bytes on a link. */
const Shape *shape_with_bytes(ShapePool *pool, const Shape *shape, double bytes);
