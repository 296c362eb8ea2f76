/* A term made ready for the evaluator: each local is a slot of a frame, and is moved out of it by its last use. So a
 * frame is empty when its function ends, and a value that is used once is not shared. The arena owns all code. */
#pragma once

#include "compiler/core/program.h"
#include "compiler/core/value.h"

typedef struct Code Code;

typedef enum {
    CODE_TERM,    /* Does what `term` does, with `parts` for its children. */
    CODE_PASS,    /* Reads a local, and leaves it a thunk if it is one. */
    CODE_THUNK,   /* Puts `term` off. Like a lambda, it has `parts` that read its captures, and a body. */
    CODE_FORCE,   /* Forces parts[0]. */
    CODE_RELEASE, /* Releases a slot that this path does not use, then runs parts[0]. */
} CodeKind;

typedef struct {
    Value value;
    bool is_known;
} Constant;

typedef struct {
    size_t field_count;
    const Code *body;
} CodeArm;

struct Code {
    CodeKind kind;
    const Expr *term;
    const Code **parts;
    size_t count;
    size_t slot;         /* That it reads, releases or binds; a case binds its fields from there on. */
    bool is_last;        /* It is a local's last use, or a call that is the last thing its function does. */
    bool is_library;     /* It was written in the library. */
    int items;           /* Of a primitive that gives a sequence: its Items. */
    Constant *constant;  /* Of a global. */
    const CodeArm *arms; /* Of a case, by tag. */

    /* Of a lambda or thunk, whose frame starts with its captures, and then its parameters. */
    const Code *body;
    LocalList captures;
    size_t arity, frame_size;
    Symbol name; /* If it is the value of a local definition. */
};

/* A thunk for a closed term. `constants` maps each Global to its Constant, and gains those that it lacks. */
const Code *code_prepare(Program *program, Table *constants, const Expr *term, bool is_library);

Constant *code_constant(Arena *arena, Table *constants, const Global *global);
