#include "compiler/core/primitive.h"

#include <string.h>

static const PrimitiveInfo primitives[] = {
#define PRIMITIVE(id, name, arity, form, function, float_function) {name, arity, FORM_##form, function, float_function},
#include "compiler/core/primitives.def"
#undef PRIMITIVE
};

const PrimitiveInfo *primitive_info(Primitive primitive)
{
    return &primitives[primitive];
}

bool primitive_find(const char *name, Primitive *found)
{
    for (Primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++)
        if (strcmp(primitives[primitive].name, name) == 0) {
            *found = primitive;
            return true;
        }
    return false;
}
