/* Makes two types equal by deciding variables. It does all of that or nothing, so a failure spoils no other type. */
#pragma once

#include "compiler/types/checker.h"

typedef enum {
    CONFLICT_DIFFERENT,
    CONFLICT_NEED,     /* `culprit` cannot meet `need`, which `variable` has. */
    CONFLICT_FIELD,    /* `culprit` lacks `field`, which `variable` has. */
    CONFLICT_INFINITE, /* `variable` would have to hold itself. */
    CONFLICT_ESCAPE,   /* `culprit`, of a signature, would decide `variable`, which is from outside that signature. */
} ConflictKind;

typedef struct {
    ConflictKind kind;
    CheckedType *expected, *found; /* The innermost parts that clash. */
    CheckedType *variable, *culprit;
    unsigned need;
    AstName field;
    Symbol inside; /* The innermost field of a record in which they clash, or NULL. */
} Conflict;

/* If it cannot, it says why in `conflict`, which is optional. */
bool unify_types(Checker *checker, CheckedType *expected, CheckedType *found, Conflict *conflict);

/* The needs that the type cannot meet, whatever its parts. */
unsigned unify_unmet_needs(const CheckedType *type);

/* A variable that asks only for this field. */
CheckedType *unify_with_field(Checker *checker, AstName field, CheckedType *type);

/* Hands the type's variables to the definition at `level`, so that none nested deeper quantifies them. */
void unify_level(Checker *checker, CheckedType *type, uint32_t level);
