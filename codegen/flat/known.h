/* Inside the specialiser: what is known of a value while compiling, and the code being written for the rest. */
#pragma once

#include "codegen/flat/specialise.h"

typedef enum {
    KNOWN_VARIABLE, /* Nothing more, unless the variable is a literal. */
    KNOWN_DATA,     /* Its constructor; the parts are its fields. */
    KNOWN_CLOSURE,  /* Its lambda; the parts are its captures, then the arguments given so far. */
    KNOWN_DEFERRED, /* It is a list that has not been made yet, in case it never need be. */
} KnownKind;

typedef struct Known Known;
typedef VECTOR(Known *) KnownList;

/* A block that is being written. */
typedef struct {
    Block *block;
    bool is_open;
} BlockScope;

/* A call of the library that has been put off. `make`, given the same arguments, carries it out. */
typedef struct {
    Symbol name;
    Span span;
    Known *make;
    KnownList arguments;
} Deferred;

struct Known {
    KnownKind kind;
    const Type *type;
    Symbol name;
    size_t tag;
    const Expr *lambda;
    const Global *global; /* If the lambda is the body of one. */
    KnownList parts;      /* None of them is deferred. */
    const Deferred *deferred;
    size_t weight;      /* Its nodes as a tree; saturates. */
    bool has_closure;   /* Here or in a part. */
    Variable *variable; /* Holds it at run time: always for KNOWN_VARIABLE, else while `scope` is open. */
    const BlockScope *scope;
};

/* A flat function that is yet to be written: `callee` applied to `arguments`, all in terms of its parameters. */
typedef struct PendingCopy {
    FlatFunction *function;
    Known *callee;
    KnownList arguments;
    const struct PendingCopy *asker;
} PendingCopy;

/* Where code is going. */
typedef struct {
    const PendingCopy *task;
    BlockScope *scope;
    Table inlined; /* The lambdas that have been inlined in this function. */
    size_t inlined_size, depth;
    bool is_in_user_code;
} Writer;

struct Specialiser {
    Program *program;
    Arena *arena;
    Writer writer;
    Table copies;    /* By the shapes of a callee and its arguments. */
    Table constants; /* By global. */
    Table counted;
    VECTOR(PendingCopy *) tasks;
    FunctionList unfinished;
};

Known *known_variable(Specialiser *specialiser, Variable *variable);
Known *known_literal(Specialiser *specialiser, const Expr *literal);
Known *known_make(Specialiser *specialiser, Known known);
KnownList known_join(Specialiser *specialiser, KnownList first, KnownList second);

/* Adds a step to the current block. Its operands are the residuals of these values. */
Known *known_step(Specialiser *specialiser, Step step, const Type *type, KnownList operands);

/* The variable that holds the value at run time, after whatever steps it takes to build it. */
Variable *known_residual(Specialiser *specialiser, Known *known);

/* Calls the copy of `callee` that is made for what is known of the functions in it and in its arguments. */
Known *known_call(Specialiser *specialiser, Span span, Known *callee, KnownList arguments);

/* Keeps only the value's shape: its closures and the data that holds them. All else becomes a variable. */
Known *known_generalise(Specialiser *specialiser, Known *known);

/* Appends the variables of a generalised value. */
void known_leaves(Specialiser *specialiser, Known *known, KnownList *leaves);

/* A generalised value with other leaves, which it takes in order from `*leaves`. */
Known *known_with_leaves(Specialiser *specialiser, Known *known, Variable ***leaves);

/* The result of a primitive if its operands decide it, or NULL. */
Known *known_fold(Specialiser *specialiser, const Expr *primitive, KnownList operands);

/* specialise.c */

Known *known_global(Specialiser *specialiser, Span span, Global *global);
Known *known_apply(Specialiser *specialiser, Span span, Known *function, KnownList arguments);

/* fusion.c */

/* The result of a call that can be fused with its last argument, or put off; else NULL. */
Known *fusion_call(Specialiser *specialiser, Span span, const Known *function, KnownList given);

/* The same value, made now if it was put off. The second makes it only if the local is used more than once. */
Known *fusion_force(Specialiser *specialiser, Known *known);
Known *fusion_bind(Specialiser *specialiser, Known *value, const Local *local, const Expr *scope);
