/* The low-level IR: typed structs, functions and structured control flow, and nothing else. Emitters turn it into C
 * text or calls of a code generator, and write only what the roots reach. The arena owns all of it.
 *
 * A value that has no bits is NULL. The builders pass over such values, so their callers need no special case.
 * Names are hints, which emitters make legal and unique. Expressions are trees: one used twice runs twice. */
#pragma once

#include "compiler/base/context.h"

typedef struct Ir Ir;
typedef struct IrType IrType;
typedef struct IrExpr IrExpr;
typedef struct IrBlock IrBlock;
typedef struct IrFunction IrFunction;
typedef VECTOR(const IrType *) IrTypeList;
typedef VECTOR(const IrExpr *) IrExprList;

typedef enum {
    IR_VOID,
    IR_BOOL,
    IR_CHAR, /* Only behind pointers that the runtime gives or takes. */
    IR_BYTE,
    IR_TAG, /* C's int. */
    IR_INT, /* 64 bits, and its arithmetic wraps. */
    IR_SIZE,
    IR_FLOAT,
    IR_POINTER,
    IR_CODE, /* A pointer to a function. */
    IR_STRUCT,
    IR_UNION,
} IrTypeKind;

typedef struct {
    const char *name;
    const IrType *type;
    int64_t tag; /* In a union: what the struct's member before the union holds while this member is in use. */
} IrMember;

struct IrType {
    Ir *ir;
    IrTypeKind kind;
    const IrType *target;  /* What a pointer points to, or code returns. */
    IrTypeList parameters; /* Of code. */
    const char *name;
    VECTOR(IrMember) members;
    bool is_runtime; /* The runtime defines this struct, under exactly these names. With no members it is opaque. */
};

typedef struct {
    const char *name;
    const IrType *type;
    bool is_global;
    const IrExpr *initial; /* Of a global that never changes: its value. Any other starts as zero. */
} IrVariable;

typedef enum {
    IR_ADD,
    IR_SUBTRACT,
    IR_MULTIPLY,
    IR_DIVIDE,  /* Of Floats. */
    IR_BIT_AND, /* Of Ints, or of Bools. */
    IR_BIT_OR,
    IR_BIT_XOR,
    IR_EQUAL,
    IR_UNEQUAL,
    IR_LESS,
    IR_LESS_EQUAL,
    IR_AND, /* Short-circuit. */
    IR_OR,
} IrOperator;

typedef enum {
    IR_INTEGER, /* Of any scalar or pointer type but Float. */
    IR_REAL,
    IR_STRING, /* A pointer to constant bytes, followed by a NUL. */
    IR_SIZEOF,
    IR_VARIABLE,
    IR_FUNCTION,
    IR_MEMBER,
    IR_ELEMENT, /* operands[0][operands[1]] */
    IR_DEREFERENCE,
    IR_ADDRESS,
    IR_CAST,
    IR_NEGATE,
    IR_NOT,
    IR_BINARY,
    IR_CHOOSE,   /* Its operands have no effects, and may all be evaluated but for reads through pointers. */
    IR_COMPOUND, /* A struct or union: an operand for each member, or NULL for zero. With none, all is zero. */
    IR_CALL,     /* Of operands[0]. */
    IR_RUNTIME,  /* A call of a function of the runtime or of libm. */
} IrExprKind;

struct IrExpr {
    IrExprKind kind;
    const IrType *type;
    IrExprList operands;
    size_t depth;
    union {
        int64_t integer;
        double real;
        struct {
            const char *bytes;
            size_t size;
        } string;
        const IrType *sized;
        const IrVariable *variable;
        const IrFunction *function;
        size_t member;
        IrOperator operation;
        const char *runtime;
    };
};

typedef enum { IR_DECLARE, IR_ASSIGN, IR_EVALUATE, IR_IF, IR_SWITCH, IR_WHILE, IR_CONTINUE, IR_RETURN } IrStatementKind;

typedef struct {
    int64_t value;
    IrBlock *block;
} IrCase;

typedef struct {
    IrStatementKind kind;
    Span span;
    const IrExpr *target; /* What is declared or assigned. */
    const IrExpr *value;  /* Or the condition. NULL in a declaration that later assignments fill on every path. */
    IrBlock *body, *otherwise;
    VECTOR(IrCase) cases; /* They do not fall through, and `otherwise` takes the other values. */
} IrStatement;

struct IrBlock {
    Ir *ir;
    VECTOR(IrStatement *) statements;
};

struct IrFunction {
    const char *name;   /* Of two words or more, the first of them the compiler's own; or `main`. */
    const char *symbol; /* If it is the user's, in C: the name that it is linked by. It then has no body. */
    const char *comment;
    bool is_inline; /* It should be compiled into each caller. It does not recur. */
    bool is_cold;   /* It seldom runs, and should stay out of its callers. */
    Span span;
    const IrType *result;
    IrExprList parameters;
    bool is_callback; /* Its first parameter is the context. */
    IrBlock *body;
};

struct Ir {
    Arena *arena;
    const IrType *scalars[IR_FLOAT + 1];
    Table types;
    Span span; /* Given to each statement as it is added. */
    const IrFunction *main;
    VECTOR(const IrFunction *) roots; /* What is called from outside: `main`, or the entries of a library. */
    const IrExpr
        *context;     /* What to give the runtime for callbacks. It becomes the state of the instance (instance.h). */
    bool has_foreign; /* Some function has a `symbol`. */
};

#define IR_LIST(...) ((IrExprList){(const IrExpr *[]){__VA_ARGS__}, COUNT_OF(((const IrExpr *[]){__VA_ARGS__})), 0})
#define IR_NO_OPERANDS ((IrExprList){0})

Ir *ir_create(Arena *arena);

/* Types. All but new structs are interned. */
const IrType *ir_scalar(Ir *ir, IrTypeKind kind);
const IrType *ir_pointer(const IrType *target);
const IrType *ir_any_pointer(Ir *ir);
const IrType *ir_code(const IrType *result, IrTypeList parameters);
const IrType *ir_handle(Ir *ir, const char *name); /* A pointer to an opaque struct of the runtime. */
IrType *ir_struct(Ir *ir, IrTypeKind kind, const char *name);
size_t ir_add_member(IrType *type, const char *name, const IrType *member);

/* How many scalars it is made of, or some number above `most`. */
size_t ir_scalar_count(const IrType *type, size_t most);

/* Whether it is a struct that C passes through memory, and not in two registers. */
bool ir_is_large(const IrType *type);

/* Expressions */
const IrExpr *ir_integer(const IrType *type, int64_t value);
const IrExpr *ir_int(Ir *ir, int64_t value);
const IrExpr *ir_size(Ir *ir, size_t value);
const IrExpr *ir_bool(Ir *ir, bool value);
const IrExpr *ir_real(Ir *ir, double value);
const IrExpr *ir_bytes(Ir *ir, const char *bytes, size_t size);
const IrExpr *ir_string(Ir *ir, const char *string); /* A null pointer for NULL. */
const IrExpr *ir_zero(const IrType *type);
const IrExpr *ir_sizeof(const IrType *type);
const IrExpr *ir_global(const char *name, const IrType *type, const IrExpr *initial); /* Named as functions are. */
const IrExpr *ir_function_address(const IrFunction *function);
const IrExpr *ir_member(const IrExpr *whole, size_t member); /* Through a pointer, too. */
const IrExpr *ir_element(const IrExpr *pointer, const IrExpr *index);
const IrExpr *ir_dereference(const IrExpr *pointer);
const IrExpr *ir_address(const IrExpr *place);
const IrExpr *ir_cast(const IrType *type, const IrExpr *value);
const IrExpr *ir_negate(const IrExpr *value);
const IrExpr *ir_not(const IrExpr *value);
const IrExpr *ir_binary(const IrExpr *left, IrOperator operation, const IrExpr *right);
const IrExpr *ir_choose(const IrExpr *condition, const IrExpr *then, const IrExpr *otherwise);
const IrExpr *ir_compound(const IrType *type, IrExprList members);
const IrExpr *ir_call(const IrFunction *function, IrExprList arguments);
const IrExpr *ir_call_code(const IrExpr *code, IrExprList arguments);
const IrExpr *ir_runtime(const IrType *result, const char *name, IrExprList arguments);

bool ir_is_place(const IrExpr *expr); /* Whether it has an address. */
bool ir_is_same_place(const IrExpr *a, const IrExpr *b);
const IrFunction *ir_callee(const IrExpr *expr); /* If it is a direct call; else NULL. */

/* Functions */

/* Its statements, with those of the inline functions that it calls. A branch that ends in a cold call does not count,
 * so that an unused tap never keeps operators from being fused. */
size_t ir_function_size(const IrFunction *function);

IrFunction *ir_function(const char *name, const IrType *result);
const IrExpr *ir_parameter(IrFunction *function, const char *name, const IrType *type);

/* Gives a function that is called through a pointer its first parameter, which is the context. */
void ir_make_callback(IrFunction *function);

/* Statements. A value of type void, being a call, is evaluated for its effects. */
const IrExpr *ir_declare(IrBlock *block, const char *name, const IrType *type);
void ir_redeclare(IrBlock *block, const IrExpr *variable); /* For a pass that replaces its declaration. */
const IrExpr *ir_let(IrBlock *block, const char *name, const IrExpr *value);
const IrExpr *ir_once(IrBlock *block, const char *name, const IrExpr *value); /* ir_let, unless it is a plain place. */
void ir_assign(IrBlock *block, const IrExpr *target, const IrExpr *value);
void ir_increase(IrBlock *block, const IrExpr *target, int64_t amount);
void ir_evaluate(IrBlock *block, const IrExpr *value);
void ir_perform(IrBlock *block, const char *runtime, IrExprList arguments); /* A call that returns nothing. */
IrStatement *ir_if(IrBlock *block, const IrExpr *condition);
IrBlock *ir_when(IrBlock *block, const IrExpr *condition); /* The body of an `if`, which a constant does without. */
IrStatement *ir_switch(IrBlock *block, const IrExpr *value);
IrBlock *ir_case(IrStatement *choice, int64_t value);
IrBlock *ir_while(IrBlock *block, const IrExpr *condition);

/* If the block ends by declaring a Bool and setting it in an `if` that && or || could stand for, takes those two
 * statements back and gives that expression. Else NULL. */
const IrExpr *ir_take_logic(IrBlock *block);

/* Whether evaluating it later, or not at all, could make no difference while its variables stay the same. */
bool ir_is_pure(const IrExpr *expr);

void ir_continue(IrBlock *block);
void ir_return(IrBlock *block, const IrExpr *value);

/* Visits each statement, and then the blocks within it. What the visitor adds to `block` goes before that statement. It
 * removes the statement by making it an IR_EVALUATE of nothing. */
typedef void IrVisitor(void *data, IrBlock *block, IrStatement *statement);
void ir_each_statement(IrBlock *block, IrVisitor *visit, void *data);
