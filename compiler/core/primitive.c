#include "compiler/core/primitive.h"

#include <string.h>

/* The form and the two functions. */
#define INFO_CALL(result, function, ...) FORM_CALL, #function, NULL
#define INFO_MAYBE(result, function, ...) FORM_MAYBE, #function, NULL
#define INFO_NUMERIC(for_ints, for_floats) FORM_CALL, #for_ints, #for_floats
#define INFO_SPECIAL() FORM_SPECIAL, NULL, NULL
#define INFO_EFFECT() FORM_EFFECT, NULL, NULL
#define INFO_ON_MAP() FORM_ON_MAP, NULL, NULL
#define INFO_OUTSIDE() FORM_OUTSIDE, NULL, NULL
#define INFO_WIRING() FORM_WIRING, NULL, NULL

static const PrimitiveInfo primitives[] = {
#define PRIMITIVE(id, name, arity, form, implementation, nanoseconds, spelling, traits)                                \
    {name, arity, INFO_##form implementation, nanoseconds, traits},
#include "compiler/core/primitives.def"
#undef PRIMITIVE
};

const PrimitiveInfo *primitive_info(Primitive primitive)
{
    return &primitives[primitive];
}

bool primitive_find(const char *name, Primitive *found)
{
    for (Primitive primitive = 0; (size_t)primitive < PRIMITIVE_COUNT; primitive++)
        if (strcmp(primitives[primitive].name, name) == 0) {
            *found = primitive;
            return true;
        }
    return false;
}
