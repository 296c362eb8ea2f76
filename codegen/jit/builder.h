/* Inside the libgccjit emitter. Types, globals and functions are made when first mentioned, so what `main` does not
 * reach is left out. Every pointer is a `void *` until it is followed, so no type is recursive. */
#pragma once

#include "codegen/c/names.h"
#include "codegen/ir/ir.h"
#include "codegen/jit/jit.h"
#include "codegen/jit/library.h"

typedef struct {
    gcc_jit_type *type;
    gcc_jit_field **fields;
    size_t size, alignment; /* libgccjit has no sizeof. */
} Shape;

typedef struct {
    const JitLibrary *gcc;
    gcc_jit_context *context;
    Arena *arena;
    bool has_debug_info;
    Table made;    /* The Shape, lvalue or function of each type, variable and function, by its address. */
    Table imports; /* Functions of the runtime, by name and signature. */
    Names globals, locals;
    VECTOR(const IrFunction *) functions;
    VECTOR(const IrVariable *) initialised;
    SymbolList runtime; /* The names that it uses of the runtime. */

    /* Where code is being added. */
    gcc_jit_function *function;
    gcc_jit_block *block;
    gcc_jit_location *location;
} Builder;

/* types.c */

const Shape *jit_shape(Builder *builder, const IrType *type);
gcc_jit_type *jit_type(Builder *builder, const IrType *type);

/* As C's assignment or cast would convert it. */
gcc_jit_rvalue *jit_convert(Builder *builder, gcc_jit_rvalue *value, const IrType *from, const IrType *to);

/* expressions.c. These may add statements and blocks, to be run before their result is used. */

gcc_jit_rvalue *jit_integer(Builder *builder, const IrType *type, int64_t value);
gcc_jit_rvalue *jit_value(Builder *builder, const IrExpr *expr, const IrType *wanted);
gcc_jit_lvalue *jit_place(Builder *builder, const IrExpr *expr);

/* calls.c */

gcc_jit_rvalue *jit_call(Builder *builder, const IrExpr *call);
gcc_jit_rvalue *jit_call_runtime(Builder *builder, const IrExpr *call);

/* functions.c */

gcc_jit_function *jit_function(Builder *builder, const IrFunction *function);
gcc_jit_lvalue *jit_variable(Builder *builder, const IrVariable *variable);
gcc_jit_lvalue *jit_local(Builder *builder, const char *name, const IrType *type);
void jit_assign(Builder *builder, gcc_jit_lvalue *place, const IrExpr *value, const IrType *type);

gcc_jit_block *jit_block(Builder *builder);

/* Ends the current block with a test. Code goes on in a new block for `true`; gives another for `false`. */
gcc_jit_block *jit_branch(Builder *builder, const IrExpr *condition);

/* Ends the current block with a jump, and goes on in `next`. */
void jit_jump(Builder *builder, gcc_jit_block *target, gcc_jit_block *next);

/* Builds `main`, and all that it reaches. */
void jit_program(Builder *builder, const Ir *ir);
