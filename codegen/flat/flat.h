/* Flat code: core with its higher-order structure compiled away. Functions are first-order, and each step names its
 * result, so that ownership can say where counts change. The program's arena owns all of it. */
#pragma once

#include "compiler/core/program.h"

typedef struct Variable Variable;
typedef struct Block Block;
typedef struct FlatFunction FlatFunction;
typedef VECTOR(Variable *) VariableList;

/* A value with a name. A field of a tuple or record is a variable too, so that it can be moved out on its own. */
struct Variable {
    const Type *type;
    Symbol name; /* May be NULL. */
    bool is_named_by_user;
    const Expr *literal; /* If it is a number, a text or an empty list. Nothing defines or counts such a variable. */
    Variable *parent;    /* If it is the parent's field `index`. */
    size_t index;
    Variable **fields; /* Made on demand. */
    bool is_borrowed;  /* Something else keeps it alive throughout the function. Set on the outermost variable. */
    size_t uses;       /* Of it and its fields; kept on the outermost variable. */
    size_t slot;       /* For ownership: its place in sets of live variables, from 1. */
};

/* How counts change at one point: the retains, then the releases. Neither lists a tuple or record. */
typedef struct {
    VariableList retains, releases;
} Counts;

typedef enum {
    STEP_PRIMITIVE,
    STEP_CONSTRUCT,
    STEP_LIST,
    STEP_CALL,
    STEP_CLOSURE,  /* The operands are captured, and `function` takes them and one more. */
    STEP_INVOKE,   /* A closure, and its argument. */
    STEP_CONSTANT, /* What `function` gives, computed once. */
    STEP_CASE,     /* On the one operand. */
} StepKind;

typedef struct {
    bool is_default;
    size_t tag;
    VariableList fields;
    Block *block;
    bool takes_subject; /* The subject dies here and its fields move out; `unused` are those to release. */
    Counts unused;
} Branch;

typedef struct {
    StepKind kind;
    Span span;
    Variable *result;
    VariableList operands;
    Primitive operation;
    const Type *written; /* Of a primitive's first operand as the term had it: `show` follows its order of fields. */
    size_t index;        /* The tag of a constructor, or the stream of an emit. */
    FlatFunction *function;
    VECTOR(Branch) branches;
    Counts before, after;
    bool is_jump; /* A tail call within the function's loop. */
} Step;

struct Block {
    Counts entry;
    VECTOR(Step *) steps;
    Counts exit;
    Variable *result;
};

typedef VECTOR(FlatFunction *) FunctionList;

/* Of its parameters. Where it is inferred, each parameter says. */
typedef enum { CONVENTION_INFERRED, CONVENTION_OWNS, CONVENTION_BORROWS } Convention;

/* Its caller owns its result. */
struct FlatFunction {
    Symbol name;
    const char *purpose; /* For dumps; may be NULL. */
    Span span;
    VariableList parameters;
    const Type *result_type;
    Block body;
    Convention convention;
    FunctionList loop; /* The functions, itself included, that reach each other by tail calls; or none. */
};

Variable *variable_new(Arena *arena, const Type *type, Symbol name);
Variable *variable_field(Arena *arena, Variable *parent, size_t index);
Variable *variable_root(Variable *variable);

static inline bool type_is_product(const Type *type)
{
    return type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD;
}

/* Whether it is a pointer to a counted cell. */
bool type_is_boxed(const Type *type);

/* Whether a value of it may hold a count. `memo` starts zeroed. */
bool type_is_counted(Arena *arena, Table *memo, const Type *type);

/* Whether the step only looks at that operand, rather than consuming it. */
bool step_borrows(const Step *step, size_t operand);

/* Whether its result still belongs to something else, so that what is kept of it must be retained. */
bool step_result_is_borrowed(const Step *step);

/* The step that gives the block's result as its last act, or NULL. */
Step *block_tail(const Block *block);
