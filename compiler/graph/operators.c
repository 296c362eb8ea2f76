#include "compiler/graph/operators.h"

#include <stdint.h>
#include <string.h>

#define BRACED(...)                                                                                                    \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }

static const OperatorInfo operators[] = {
#define OPERATOR(id, name, primitives, machine, inputs, roles, values, times, state, traits)                           \
    {name,          BRACED primitives, machine, INPUTS_##inputs, BRACED roles, VALUES_##values,                        \
     TIMES_##times, STATE_##state,     traits},
#include "compiler/graph/operators.def"
#undef OPERATOR
};

const OperatorInfo *operator_kind_info(OperatorKind kind)
{
    return &operators[kind];
}

bool operator_kind_find(const char *primitive, OperatorKind *found)
{
    for (size_t kind = 0; kind < OPERATOR_KIND_COUNT; kind++)
        for (size_t i = 0; i < MOST_SPELLINGS && operators[kind].primitives[i]; i++)
            if (strcmp(operators[kind].primitives[i], primitive) == 0) {
                *found = (OperatorKind)kind;
                return true;
            }
    return false;
}

size_t operator_kind_find_role(OperatorKind kind, ArgumentRole role)
{
    for (size_t i = 0; i < MOST_ARGUMENTS; i++)
        if (operators[kind].roles[i] == role)
            return i;
    return SIZE_MAX;
}

size_t operator_kind_role_count(OperatorKind kind)
{
    size_t unused = operator_kind_find_role(kind, ROLE_NONE);
    return unused == SIZE_MAX ? MOST_ARGUMENTS : unused;
}

bool operator_kind_is_stateless(OperatorKind kind)
{
    return operators[kind].state == STATE_NONE && operators[kind].machine &&
           !operator_kind_has(kind, TRAIT_FROM_PLANNER);
}

bool role_is_function(ArgumentRole role)
{
    switch (role) {
    case ROLE_NONE:
    case ROLE_DURATION:
    case ROLE_TOLERANCE:
    case ROLE_COUNT:
    case ROLE_HANDLER:
    case ROLE_MAKER:
    case ROLE_VALUE:
        break;
    case ROLE_FUNCTION:
    case ROLE_TEST:
    case ROLE_STATE_TEST:
    case ROLE_STEP:
    case ROLE_EVENT_TIME:
    case ROLE_KEY:
        return true;
    }
    return false;
}
