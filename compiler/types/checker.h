/* The state that the parts of the checker share. It lives while the library or one program is checked, and all that it
 * makes is in the context's arena.
 *
 * Each module in turn has its names declared (names.h), its types declared (data.h), the names in its code resolved
 * (resolve.h) and its types inferred (infer.h). */
#pragma once

#include "compiler/types/checked.h"

/* A variable's level is how deeply nested the definition is that may quantify it. */
enum {
    LEVEL_GROUND,    /* Of a type without variables. */
    LEVEL_OUTERMOST, /* Nothing quantifies these: the whole program decides them. */
    LEVEL_TOP,       /* Of top-level definitions, rules and data types. */
};

typedef struct {
    Symbol name;
    CheckedType *type;
} TypeName;

typedef VECTOR(TypeName) TypeScope;

/* A place where the variables of a definition or data type are given types. */
typedef struct {
    AstName name;
    CheckedTypeList variables, arguments;
} Specialisation;

/* A node as it was before the unification in progress changed it. */
typedef struct {
    CheckedType *node;
    CheckedType before;
} TypeChange;

typedef struct {
    Span span;
    CheckedType *type;
    bool is_too_large; /* It is an integer literal that only a Float can hold. */
} TypedPlace;

typedef struct Slip Slip;

typedef struct {
    Context *context;
    Arena *arena;
    CheckedProgram *program;
    Module *module;
    Symbol hole; /* As in Draft. */

    uint32_t level;
    TypeScope type_scope; /* The variables of the signatures around the place being checked. */
    CheckedType *error_type;
    CheckedTypeList variables;         /* All there are, to settle those that nothing decides. */
    VECTOR(TypedPlace) places;         /* Of all expressions, to be looked over once their types are final. */
    VECTOR(TypedPlace) written_events; /* What written stream types hold, until that has been checked. */
    VECTOR(Specialisation) specialisations;
    VECTOR(TypeChange) trail;
    const AstExpr *blamed;   /* The last expression that had the wrong type. */
    const AstExpr *headless; /* The last pipeline that had no input, which its later steps cannot make up for. */
    VECTOR(Slip *) slips;    /* See slips.h. */
    Table slips_by_type;

    /* Walks over types are bounded. Once one passes a limit, all later walks do nothing. */
    uint64_t visit;
    size_t fuel;
    Span place; /* What is being checked. */
    const Diagnostic *exhaustion;
} Checker;
