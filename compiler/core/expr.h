/* Core terms: strict, monomorphic and immutable. The program's arena owns them, and they may be shared.
 *
 * There is no local recursion (such functions are lifted to globals), no nested pattern, and no laziness but
 * `delay` and `force`. A local is known by its address; a closed term may be put anywhere without renaming. */
#pragma once

#include "compiler/core/primitive.h"
#include "compiler/core/type.h"

typedef struct Expr Expr;
typedef struct Global Global;
typedef VECTOR(const Expr *) ExprList;

typedef struct {
    Symbol name; /* The user's where there is one. Not unique. */
    const Type *type;
    uint32_t id;
} Local;

typedef VECTOR(const Local *) LocalList;

typedef enum {
    EXPR_INT, /* An Int or a Time. */
    EXPR_FLOAT,
    EXPR_TEXT, /* A String or Bytes. */
    EXPR_LOCAL,
    EXPR_GLOBAL,
    EXPR_LAMBDA,
    EXPR_APPLY, /* With any number of arguments: fewer or more than the lambda has parameters. */
    EXPR_LET,
    EXPR_CONSTRUCT, /* A data value, tuple or record. */
    EXPR_FIELD,     /* Of a tuple or record. */
    EXPR_CASE,      /* On a data value; `if` is a case on Bool. */
    EXPR_LIST,
    EXPR_PRIMITIVE, /* With all of its operands. */
    EXPR_TAG,       /* Means its term, and says which operator was given it. Estimates travel this way. */
} ExprKind;

typedef struct {
    size_t tag;
    LocalList fields; /* One for each field of the constructor. */
    const Expr *body;
} Arm;

typedef VECTOR(Arm) ArmList;

/* What a rule made by splitting a function: steps [from, to) of its `count`, which run in order, each on what the
 * one before let through or gave. Between them, the pieces answer for the estimates of the whole. */
typedef struct {
    const Expr *whole; /* The EXPR_TAG as written, or the EXPR_GLOBAL of a named function. */
    size_t from, to, count;
} Piece;

struct Expr {
    ExprKind kind;
    const Type *type;
    Span span;
    uint32_t size; /* Its nodes, not counting the bodies of globals; saturates. */
    union {
        int64_t integer;
        double real;
        struct {
            const char *bytes;
            size_t size;
        } text;
        const Local *local;
        Global *global;
        struct {
            LocalList parameters; /* At least one. */
            LocalList captures;   /* Its free locals, in order of first use. */
            const Expr *body;
        } lambda;
        struct {
            const Expr *function;
            ExprList arguments;
        } apply;
        struct {
            const Local *local;
            const Expr *value, *body;
        } let;
        struct {
            size_t tag;      /* 0 for tuples and records. */
            ExprList fields; /* For a record, in the order of the type's parts. */
        } construct;
        struct {
            const Expr *of;
            size_t index;
        } field;
        struct {
            const Expr *subject;
            ArmList arms;          /* By rising tag. */
            const Expr *otherwise; /* NULL exactly if every constructor has an arm. */
        } match;
        ExprList items;
        struct {
            Primitive operation;
            ExprList operands;
            size_t stream; /* For the emit primitives: which stream they write to. */
            Symbol name;   /* For PRIMITIVE_OPERATOR: which one, such as `streamMap`. */
        } primitive;
        struct {
            const struct Origin *origin;
            size_t argument; /* Which of that operator's arguments this was. */
            const Expr *term;
            const Piece *piece; /* NULL unless the term is only part of that argument, or of a function in it. */
        } tag;
    };
};

/* A list of the terms given, in the program's arena. */
#define EXPRS(program, ...)                                                                                            \
    expr_list_of(program, (const Expr *[]){__VA_ARGS__}, sizeof((const Expr *[]){__VA_ARGS__}) / sizeof(const Expr *))
ExprList expr_list_of(Program *program, const Expr *const *terms, size_t count);

const Local *local_new(Program *program, Symbol name, const Type *type);

/* The type of a function with those parameters. */
const Type *type_taking(Program *program, LocalList parameters, const Type *result);

/* Copies a filled-in node to the arena, and works out its size and captures, and its type if that is NULL and
 * follows from its parts. The functions below are short ways to call it. */
const Expr *expr_make(Program *program, Expr node);

const Expr *expr_int(Program *program, Span span, int64_t value);
const Expr *expr_float(Program *program, Span span, double value);
const Expr *expr_local(Program *program, Span span, const Local *local);
const Expr *expr_global(Program *program, Span span, Global *global);
const Expr *expr_lambda(Program *program, Span span, LocalList parameters, const Expr *body);
const Expr *expr_apply(Program *program, Span span, const Expr *function, ExprList arguments);
const Expr *expr_let(Program *program, const Local *local, const Expr *value, const Expr *body);
const Expr *expr_construct(Program *program, Span span, const Type *type, size_t tag, ExprList fields);
const Expr *expr_field(Program *program, Span span, const Expr *of, size_t index);
const Expr *expr_if(Program *program, Span span, const Expr *condition, const Expr *then, const Expr *otherwise);
const Expr *expr_primitive(Program *program, Span span, const Type *type, Primitive operation, ExprList operands);

/* The name by which the library declares the primitive of an EXPR_PRIMITIVE. */
static inline const char *expr_primitive_name(const Expr *expr)
{
    return expr->primitive.name ? expr->primitive.name : primitive_info(expr->primitive.operation)->name;
}

/* Like expr_apply(), but adds to the arguments of a function that is itself an application. */
const Expr *expr_call(Program *program, Span span, const Expr *function, ExprList arguments);

const Expr *expr_text(Program *program, Span span, const char *bytes, size_t size); /* A String. */
const Expr *expr_bool(Program *program, Span span, bool value);
const Expr *expr_unit(Program *program, Span span);
const Expr *expr_unreachable(Program *program, Span span, const Type *type);

/* The term at a type that differs from its own at most in the order of fields. What `show` and a sink write follows
 * that order, so a term that takes another's place takes its type too, as in expr_map() and expr_substitute(). */
const Expr *expr_retype(Program *program, const Expr *expr, const Type *type);

/* A term's direct parts, in order of evaluation. */
size_t expr_child_count(const Expr *expr);
const Expr *expr_child(const Expr *expr, size_t index);
LocalList expr_binders(const Expr *expr, size_t index); /* What the term binds in that part. */

/* The term with `change` applied to each direct part; itself if none changed. */
const Expr *expr_map(Program *program, const Expr *expr, const Expr *(*change)(void *data, const Expr *child),
                     void *data);

bool locals_contain(LocalList locals, const Local *local);

/* In order of first use. */
LocalList expr_free_locals(Program *program, const Expr *expr);

/* Replaces `locals[i]` by `terms[i]`, which must be closed or free only in locals that `expr` does not bind. */
const Expr *expr_substitute(Program *program, const Expr *expr, LocalList locals, ExprList terms);
