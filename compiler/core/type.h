/* The concrete types of core. They are interned in the program, which owns them.
 *
 * Records that differ only in the order in which their fields were written are distinct here, because output
 * follows that order, but they are one type to the language and have one layout: compare with type_same(). */
#pragma once

#include "compiler/base/context.h"

typedef struct Program Program;
typedef struct Type Type;
typedef VECTOR(const Type *) TypeList;

typedef enum {
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_STRING,
    TYPE_BYTES,
    TYPE_TIME,
    TYPE_LIST,         /* parts: the item */
    TYPE_TUPLE,        /* parts: its items; () has none */
    TYPE_RECORD,       /* parts: its fields, sorted by the bytes of their names */
    TYPE_DATA,         /* parts: the type's arguments */
    TYPE_FUNCTION,     /* parts: the parameter and the result */
    TYPE_STREAM,       /* parts: the value */
    TYPE_WINDOW_MAKER, /* parts: the value */
    TYPE_SINK,
    TYPE_LAZY,      /* parts: the value, which is computed when first forced */
    TYPE_WORLD,     /* The token that orders the effects of stdlib/machines/. It has no bits. */
    TYPE_UNDECIDED, /* What inference left free. No value has it. */
    TYPE_VARIABLE,  /* Only in the general form of a rule. */
} TypeKind;

/* The library's data types that have a format or a layout of their own. */
typedef enum { DATA_PLAIN, DATA_BOOL, DATA_MAYBE, DATA_MAP, DATA_SET, DATA_JSON, DATA_ROLLING } DataRole;

enum { TAG_FALSE, TAG_TRUE };
enum { TAG_NOTHING, TAG_JUST };

typedef enum { CONSTRAINT_NONE, CONSTRAINT_ORD, CONSTRAINT_NUM, CONSTRAINT_APPEND } Constraint;

typedef struct {
    Symbol name;
    TypeList fields;
} Constructor;

struct Type {
    TypeKind kind;
    uint32_t id; /* Dense, in order of creation. */
    TypeList parts;
    const Type *canonical; /* The same with every record's fields in sorted order. */
    Symbol name;           /* Of a data type or variable; of a record or tuple, an alias for it, or NULL. */
    uint32_t size;         /* Its nodes as a tree, with the fields of data that is not recursive; saturates. */
    bool has_function;     /* A value of it may hold a function. */
    bool has_undecided;
    bool is_wiring; /* It mentions Stream, WindowMaker or Sink, so it exists only while compiling. */

    /* TYPE_RECORD; and a TYPE_VARIABLE that must have fields, whose types are its parts. */
    const Symbol *field_names; /* Beside `parts`. */
    const size_t *written;     /* Indexes into `parts`, in the order written. */

    /* TYPE_DATA */
    const struct TypeDefinition *definition;
    DataRole role;
    bool is_recursive; /* Its declaration refers to itself, perhaps through others. */
    VECTOR(Constructor) constructors;

    /* TYPE_VARIABLE */
    size_t index;
    Constraint constraint;
};

/* A list of the types given, in the program's arena. */
#define TYPES(program, ...)                                                                                            \
    type_list(program, (const Type *[]){__VA_ARGS__}, sizeof((const Type *[]){__VA_ARGS__}) / sizeof(const Type *))
TypeList type_list(Program *program, const Type *const *types, size_t count);

/* The one type with this kind, parts, fields and definition; a variable is always new. A data type comes without its
 * constructors, and `is_new` asks the caller to add them. The functions below are short ways to call it. */
Type *type_intern(Program *program, Type shape, bool *is_new);

/* Passes has_function and the like up from its parts and fields. True if that changed anything. */
bool type_inherit(Type *type);

const Type *type_simple(Program *program, TypeKind kind);                 /* A kind without parts. */
const Type *type_wrap(Program *program, TypeKind kind, const Type *part); /* A kind with one part. */
const Type *type_tuple(Program *program, TypeList parts);
const Type *type_record(Program *program, const Symbol *names, TypeList fields); /* Both in the order written. */
const Type *type_function(Program *program, const Type *parameter, const Type *result);
const Type *type_bool(Program *program);
const Type *type_maybe(Program *program, const Type *value);
const Type *type_with_parts(Program *program, const Type *type, TypeList parts); /* Like it in all else. */

static inline bool type_same(const Type *a, const Type *b)
{
    return a->canonical == b->canonical;
}

static inline bool type_has_role(const Type *type, DataRole role)
{
    return type->kind == TYPE_DATA && type->role == role;
}

/* Where a record's field is in `parts`, or SIZE_MAX. */
size_t type_field_index(const Type *record, const char *name);

/* What a function gives after that many arguments. */
const Type *type_result(const Type *function, size_t argument_count);

/* As users write it. */
const char *type_show(Program *program, const Type *type);

/* Of its structure and names alone, so equal types hash alike in every compilation. */
uint64_t type_hash(Program *program, const Type *type);
