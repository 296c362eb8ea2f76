/* Gives meaning to types as they are written, in signatures, annotations and declarations. */
#pragma once

#include "compiler/types/checker.h"

typedef struct {
    Shape shape;
    uint8_t arity;
    const char *doc; /* NULL for those that only the library may name, which come last. */
} BuiltinType;

enum { BUILTIN_TYPE_COUNT = 10 };
extern const BuiltinType builtin_types[BUILTIN_TYPE_COUNT];

/* A signature's type. Variables that no signature around it has named are new, and are added to `introduced`. */
CheckedType *written_scheme(Checker *checker, const AstScheme *scheme, CheckedTypeList *introduced);

/* Makes a variable that was written stand for any type. False if what was written has decided it. */
bool written_quantify(Checker *checker, CheckedType *variable);

/* A type in a declaration, whose only variables are the declaration's parameters. */
CheckedType *written_in_declaration(Checker *checker, const TypeDefinition *owner, const AstType *type);

/* Refuses the events, in the types read so far, that hold streams. The data types in them must be complete. */
void written_check_events(Checker *checker);

/* Works out the alias's `type`, unless that is done. */
void written_alias(Checker *checker, TypeDefinition *alias);
