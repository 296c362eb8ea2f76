/* The operations that the library cannot define itself. The table is static. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
#define PRIMITIVE(id, name, arity, form, function, float_function) PRIMITIVE_##id,
#include "compiler/core/primitives.def"
#undef PRIMITIVE
    PRIMITIVE_COUNT
} Primitive;

typedef enum {
    FORM_CALL,    /* Calls a runtime function, which borrows the operands and returns an owned result. */
    FORM_MAYBE,   /* The same, but it returns whether it wrote a result through a last, pointer, parameter. */
    FORM_SPECIAL, /* Each back end knows how. */
    FORM_OUTSIDE, /* Takes its value from outside the program. */
    FORM_WIRING,  /* Makes a stream, a window maker or a sink, while compiling. */
} PrimitiveForm;

typedef struct {
    const char *name;
    size_t arity;
    PrimitiveForm form;
    const char *function;
    const char *float_function; /* Used instead if there is one, and the first operand is a Float. */
} PrimitiveInfo;

const PrimitiveInfo *primitive_info(Primitive primitive);
bool primitive_find(const char *name, Primitive *found);
