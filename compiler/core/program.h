/* A checked program, seen as monomorphic core. Definitions are specialised to concrete types on demand, each
 * once, so nothing after this module meets polymorphism. The context's arena owns everything. */
#pragma once

#include "compiler/core/expr.h"

/* How many definitions and expressions a specialised program may have. */
enum { DEFINITION_LIMIT = 100000, PROGRAM_SIZE_LIMIT = 2000000 };

/* What a walk over a term notes of a local as it goes. All zero between walks. */
struct LocalNote {
    uint32_t binders, shadows; /* How many of its binders enclose the place: in a search, and in a substitution. */
    bool is_listed;
};

/* One definition at one type. */
struct Global {
    Symbol name;
    Symbol module; /* NULL for the main file. */
    Span span;
    const Type *type;
    bool is_library;
    bool is_public;            /* A name that the library offers to programs, so it answers for every argument. */
    bool is_recursive;         /* It may call itself, perhaps through others. Only functions do. */
    bool is_top_level;         /* Users can name it: it is no lifted local, nor made by the compiler. */
    const Expr *body;          /* Read it through global_body(). */
    struct Instance *instance; /* How to make the body. */
};

/* Only built-in rules regroup, which is to add Floats in another order. */
typedef enum { RULE_EXACT, RULE_REORDER, RULE_RESHAPE, RULE_REGROUP, RULE_CLASS_COUNT } RuleClass;

#define RULE_CLASS_NAMES "reorder", "reshape", "regroup" /* From RULE_REORDER on. */

/* A set of classes, with the bit `1 << class` for each. */
typedef unsigned RuleClasses;

/* A rewrite rule, whose sides are closed lambdas over its parameters (see rule_side). */
typedef struct {
    Symbol name;
    Span span, text; /* Of its name, and of all of it. */
    const char *doc; /* The comment above it, or NULL. */
    RuleClass rule_class;
    bool is_library;
    SymbolList parameters;
    bool *must_be_ordered; /* For each parameter: `when ordered` names it. */
    TypeList variables;    /* A TYPE_VARIABLE for each of its type variables; `index` is the place here. */
    struct RuleDefinition *definition;
} Rule;

typedef enum { RULE_LEFT, RULE_RIGHT } RuleSide;

struct Program {
    Context *context;
    VECTOR(Global *) sinks;            /* The main file's top-level Sinks, in the order written. */
    VECTOR(Rule *) rules;              /* The library's, then the program's. */
    const char *name;                  /* Of the main file, without its folder and extension. */
    ExprList foreigns;                 /* A PRIMITIVE_FOREIGN for each C function that it uses. */
    VECTOR(struct Outside *) outsides; /* These two are in graph/outside.h. */
    VECTOR(const struct Setting *) settings;
    Table types;
    Table record_fields;  /* For each record that has been read; see codec_field_names. */
    Table zones, regexes; /* From each spelling to its table; see precompile/precompile.h. */
    uint32_t type_count, local_count;
    VECTOR(struct LocalNote) notes; /* By the id of each local. */
    struct Instantiator *instantiator;
    VECTOR(struct FlatFunction *) flat_functions; /* The specialiser lists here what it makes, for `--dump flat`. */
    struct Evaluator *rule_evaluator;             /* Kept between rewrites, with the code that it has prepared. */
};

/* Parses and checks `main`, its imports and the library. NULL if there were errors. */
Program *program_load(Context *context, const Source *main);

/* The same for a program that has been checked, with no errors, in this context. */
struct CheckedProgram;
Program *program_from_checked(Context *context, const struct CheckedProgram *checked);

/* A closed term. Past a limit it reports an error and still returns a term of the right type, so callers need
 * only look at the context's error count when they finish. */
const Expr *global_body(Program *program, Global *global);

/* A definition of the library, public or not, at the type whose first parameters have these types. They must
 * decide its type variables. */
Global *program_library(Program *program, const char *module, const char *name, TypeList parameter_types);

bool program_library_has(const Program *program, const char *module, const char *name);

/* The function of that module of the library that has the same name and takes the same parameters; or NULL. */
Global *program_counterpart(Program *program, Global *global, const char *module);

/* Of the text of the user's files. */
uint64_t program_text_hash(const Program *program);

/* Names a closed term, so that it is computed once. */
Global *program_constant(Program *program, Symbol name, const Expr *term);

/* `\parameters -> side`, with these types for the rule's variables; its own `variables` give the general form.
 * NULL if the types break a constraint. */
const Expr *rule_side(Program *program, const Rule *rule, RuleSide side, TypeList types);
