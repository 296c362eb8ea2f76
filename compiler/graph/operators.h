/* The columns of operators.def, which is static. Passes ask these rather than compare kinds, and switch over a column
 * without a `default`, so that a new value does not compile until every pass handles it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
#define OPERATOR(id, ...) OPERATOR_##id,
#include "compiler/graph/operators.def"
#undef OPERATOR
} OperatorKind;

enum {
    OPERATOR_KIND_COUNT = 0
#define OPERATOR(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of this sum. */
#include "compiler/graph/operators.def"
#undef OPERATOR
};

/* The streams that it takes. The events of an operator with two have the times of the first. */
typedef enum { INPUTS_NONE, INPUTS_ONE, INPUTS_TWO, INPUTS_LIST } InputShape;

/* What an argument is for. The arguments are the primitive's operands, less its streams. Below, `a` is the type of the
 * input's values and `s` that of the state. */
typedef enum {
    ROLE_NONE,       /* There is no such argument. */
    ROLE_DURATION,   /* A positive Float literal. */
    ROLE_TOLERANCE,  /* A duration that may be 0. */
    ROLE_COUNT,      /* A positive Int literal. */
    ROLE_MAKER,      /* A window maker: an EXPR_PRIMITIVE whose sizes are literals. */
    ROLE_VALUE,      /* Any other term that is never applied to the input, such as the first state. */
    ROLE_FUNCTION,   /* The function that computes the output, in the way that the `values` column says. */
    ROLE_HANDLER,    /* Any other term that sees the input. The `values` column must be OPAQUE. */
    ROLE_TEST,       /* a -> Bool */
    ROLE_STATE_TEST, /* a -> s -> Bool */
    ROLE_STEP,       /* s -> a -> s */
    ROLE_EVENT_TIME, /* a -> Time */
    ROLE_KEY,        /* a -> k */
} ArgumentRole;

/* How the values that it emits derive from its input's. Field pruning and the hashes of states both follow this. */
typedef enum {
    VALUES_OPAQUE,            /* In some way that is not listed. This is always safe: every field counts as read. */
    VALUES_READ,              /* From outside the program. */
    VALUES_PASSED,            /* They are the input's own. */
    VALUES_MAPPED,            /* f x */
    VALUES_MAPPED_MAYBE,      /* What is inside `f x`, if that is a Just. */
    VALUES_MAPPED_WITH_STATE, /* snd (f state x) */
    VALUES_ACCUMULATED,       /* The state, after its first ROLE_STEP. */
    VALUES_ITEMS,             /* The items of each list. */
    VALUES_LABELLED,          /* (label, x), where the label does not depend on x. */
    VALUES_WINDOWS,           /* Lists of the input's values. */
    VALUES_SPANS,             /* Records with such a list in the field `values`. */
    VALUES_PAIRS,             /* (left, right) */
    VALUES_WITH_LATEST,       /* (left, Maybe right) */
    VALUES_MATCHES,           /* (left, right), from values of the type (Maybe left, Maybe right). */
    VALUES_LEFT_MATCHES,      /* (left, Maybe right), from the same. */
    VALUES_KEYED,             /* (key, a result of the inner graph) */
    VALUES_WRAPPED,           /* With the numbering that puts the results of replicas back in order. */
} ValueFlow;

/* Where the times of its events come from. This decides the Facts of its output. */
typedef enum {
    TIMES_KEPT,      /* Each event has the time of the one that caused it. */
    TIMES_SORTED,    /* It sorts its input by time, drops what has none, and emits in time order. */
    TIMES_ARRIVAL,   /* Events have their arrival times if the input is live, and otherwise none. */
    TIMES_ASSIGNED,  /* It gives every event a new time, in order. */
    TIMES_ARBITRARY, /* It gives events new times, or none, in any order. */
    TIMES_WINDOWED,  /* The window maker decides. */
    TIMES_MERGED,    /* It interleaves its inputs in time order. */
    TIMES_SAMPLED,   /* It takes its inputs in time order, and emits at the times of the first. */
    TIMES_ZIPPED,    /* It pairs its inputs by position, and emits at the times of the first. */
    TIMES_KEYED,     /* The inner graph decides. */
    TIMES_GIVEN,     /* Whoever makes the operator supplies its Facts. */
} TimeFlow;

/* What it keeps between events. */
typedef enum {
    STATE_NONE,
    STATE_ACCUMULATOR, /* Only what the user's functions compute. */
    STATE_VALUES,      /* It may keep values of its input. */
    STATE_INTERNAL,    /* Only keys, clocks or sequence numbers, which the compiler describes separately. */
} StateKind;

typedef enum {
    /* Time */
    TRAIT_IMMEDIATE = 1 << 0,          /* It emits all that a value causes before it takes the next. */
    TRAIT_IGNORES_WATERMARKS = 1 << 1, /* It does nothing with a watermark but pass it on. */
    TRAIT_WITHIN_CLOCK = 1 << 2,       /* No event is later than its stream's final clock, if none of its input is. */
    TRAIT_MAKES_WATERMARKS = 1 << 3,   /* Its watermarks do not come from those of its input. */
    TRAIT_USES_ARRIVAL_TIMES = 1 << 4, /* It stamps live events with the time at which they reach the node. */
    TRAIT_FIRES_ON_SILENCE = 1 << 5,   /* It has deadlines that a silence fires, but the end does not. */
    TRAIT_DROPS_TICKS = 1 << 6,        /* With TIMES_KEPT: its output has no ticks. */
    TRAIT_DROPS_UNTIMED = 1 << 7,      /* With TIMES_KEPT: its output is always timed. */

    /* State */
    TRAIT_NEVER_IDLE = 1 << 8,         /* A key's state stays once it has had a value, unless time closes it. */
    TRAIT_STATE_ONLY_SELECTS = 1 << 9, /* Its state chooses, orders or times values, and never changes one. */
    TRAIT_SIZED_BY_DURATION = 1 << 10, /* A saved state is of no use if its duration has changed. */

    /* Rates and costs */
    TRAIT_MAY_DROP = 1 << 11,     /* A catalog may give it a selectivity. */
    TRAIT_ONE_FOR_ONE = 1 << 12,  /* Its metrics can share its input's count of values. */
    TRAIT_COST_IN_TAGS = 1 << 13, /* Its estimates stay with its last function, wherever a rule moves that. */

    /* Planning */
    TRAIT_FROM_PLANNER = 1 << 14,      /* The planner adds it, and it does not change what a stream means. */
    TRAIT_SERVES_REPLICAS = 1 << 15,   /* It is one of those that surround a replicated stage. */
    TRAIT_SEES_ALL_REPLICAS = 1 << 16, /* Its state depends on the number of replicas. */

    /* Implementation */
    TRAIT_IS_TIMER = 1 << 17, /* The interpreter and compiled nodes run the same Timer of the library. */

    TRAITS_OF_ALARM = TRAIT_IS_TIMER | TRAIT_FIRES_ON_SILENCE,
    TRAITS_OF_EVENTWISE = TRAIT_IMMEDIATE | TRAIT_IGNORES_WATERMARKS | TRAIT_WITHIN_CLOCK,
    TRAITS_OF_REPLICATION = TRAIT_FROM_PLANNER | TRAIT_SERVES_REPLICAS,
} OperatorTrait;

enum { MOST_ARGUMENTS = 4, MOST_SPELLINGS = 3 };

typedef struct {
    const char *name;
    const char *primitives[MOST_SPELLINGS];
    const char *machine;
    InputShape inputs;
    ArgumentRole roles[MOST_ARGUMENTS]; /* An operator with fewer arguments than roles lacks the first ones. */
    ValueFlow values;
    TimeFlow times;
    StateKind state;
    unsigned traits;
} OperatorInfo;

const OperatorInfo *operator_kind_info(OperatorKind kind);

/* The kind that the library's primitive of this name makes. */
bool operator_kind_find(const char *primitive, OperatorKind *found);

size_t operator_kind_role_count(OperatorKind kind);

/* The index of the first argument with this role, or SIZE_MAX. */
size_t operator_kind_find_role(OperatorKind kind, ArgumentRole role);

/* Whether users write it, and each event that it emits depends on one event of its input alone. */
bool operator_kind_is_stateless(OperatorKind kind);

static inline bool operator_kind_has(OperatorKind kind, OperatorTrait trait)
{
    return operator_kind_info(kind)->traits & trait;
}

/* As plans show it: "filterAcc". */
static inline const char *operator_kind_name(OperatorKind kind)
{
    return operator_kind_info(kind)->name;
}

/* Whether the argument is a literal, which is worked out and checked while compiling. */
static inline bool role_is_size(ArgumentRole role)
{
    return role == ROLE_DURATION || role == ROLE_TOLERANCE || role == ROLE_COUNT;
}

/* Whether the argument is a function that is applied to the input's values. */
bool role_is_function(ArgumentRole role);
