/* The operations that the library cannot define itself. The table is static. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
#define PRIMITIVE(id, ...) PRIMITIVE_##id,
#include "compiler/core/primitives.def"
#undef PRIMITIVE
} Primitive;

enum {
    PRIMITIVE_COUNT = 0
#define PRIMITIVE(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of this sum. */
#include "compiler/core/primitives.def"
#undef PRIMITIVE
};

enum { MOST_OPERANDS = 6 };

typedef enum {
    FORM_CALL,    /* Calls a runtime function, which borrows the operands and returns an owned result. */
    FORM_MAYBE,   /* The same, but it returns whether it wrote a result through a last, pointer, parameter. */
    FORM_SPECIAL, /* The evaluator and the lowering each have a case for it. */
    FORM_ON_MAP,  /* Works on a Map as a compiled node keeps it, so only the lowering has a case for it. */
    FORM_EFFECT,  /* An effect of a machine, which only a compiled node can carry out. */
    FORM_OUTSIDE, /* Takes its value from outside the program. */
    FORM_WIRING,  /* Makes a stream, a window maker or a sink, while compiling. */
} PrimitiveForm;

typedef enum {
    IS_CHEAP = 1 << 0,            /* It takes a few steps, so it may be evaluated on a path that does not need it. */
    IS_CHEAP_ON_SCALARS = 1 << 1, /* The same, if its first operand is a number, a Time or a Bool. */
    IS_UNCHECKED = 1 << 2,        /* It is undefined for some operands, such as an index out of range. */
    IS_CONSUMING = 1 << 3,        /* It takes over its operands, and so can change one in place. Others borrow them. */
    IS_EMITTING = 1 << 4,         /* It takes over only the operand before the World. */
    IS_BORROWING = 1 << 5,        /* Its result is borrowed from an operand. */

    /* Of window makers */
    IS_BY_COUNT = 1 << 6,
    IS_BY_TIME = 1 << 7,      /* It needs timed input, and its windows have a start and an end. */
    IS_SORTING = 1 << 8,      /* It takes its values in time order. */
    IS_CLOSING = 1 << 9,      /* The passing of time closes each window, which is emitted at its last nanosecond. */
    IS_OVERLAPPING = 1 << 10, /* A value may be in several windows. */
    IS_TRAILING = 1 << 11,    /* It emits a window for each value, at that value's time. */

    IS_PRECOMPILED = 1 << 12, /* Its operand must be known while compiling, and it gives a constant table. */
} PrimitiveTrait;

typedef struct {
    const char *name;
    size_t arity;
    PrimitiveForm form;
    const char *function;
    const char *float_function; /* Used instead if there is one, and the first operand is a Float. */
    double nanoseconds;
    unsigned traits;
} PrimitiveInfo;

const PrimitiveInfo *primitive_info(Primitive primitive);
bool primitive_find(const char *name, Primitive *found);

static inline bool primitive_has(Primitive primitive, PrimitiveTrait trait)
{
    return primitive_info(primitive)->traits & trait;
}
