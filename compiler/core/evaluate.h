/* The one evaluator of core. It wires streams while compiling, and is the reference meaning of a term at run time.
 * The program's arena owns it; values are owned as value.h says.
 *
 * Work can fail at any depth, so every function that takes an evaluator or its heap must be called from inside
 * evaluator_try(), unless it returns a Failure itself. */
#pragma once

#include "compiler/core/program.h"
#include "compiler/core/value.h"

typedef struct Evaluator Evaluator;

/* Gives the meaning of a wiring primitive, written at `site` or called from there. It borrows the operands, which
 * may be thunks unless their type is wiring. */
typedef Value (*Wire)(void *data, const Expr *primitive, const Value *operands, Span site);

/* Gives the value of a primitive of FORM_OUTSIDE. It borrows the operands. */
typedef Value (*Reach)(Evaluator *evaluator, const Expr *primitive, const Value *operands);

struct Evaluator {
    Program *program;
    Heap heap;
    uint64_t fuel;           /* Steps left. Callers may set it, and the heap's room, at any time. */
    Wire wire;               /* Optional. */
    Reach reach;             /* Optional. */
    void *wire_data;         /* For either. */
    const Span *site;        /* The user's call that wiring is now inside, if any. */
    Table constants;         /* From each Global met to its Constant. */
    Table prepared;          /* From each term given to its Code. */
    Table collections;       /* From each type of Map or Set to its `toList` and `fromList`. */
    Table constructor_names; /* From a data type to their list, for messages. */
    uintptr_t stack_end;
};

/* With no limit on fuel or memory, for use on the thread that calls this. */
Evaluator *evaluator_create(Program *program);

/* Lets it use no more than this much stack, from here. */
void evaluator_limit_stack(Evaluator *evaluator, size_t size);

/* Runs `work`, and says what cut it short. Calls may nest, and the evaluator stays usable. */
Failure evaluator_try(Evaluator *evaluator, void (*work)(void *data), void *data);

/* Ends "... ran out of stack" and the like. */
const char *failure_describe(Failure failure);

/* Takes a step of fuel, and checks the stack. Whatever recurses over a value calls it. */
void evaluator_step(Evaluator *evaluator);

/* Of a closed term. */
Value evaluate(Evaluator *evaluator, const Expr *term);
Value evaluate_global(Evaluator *evaluator, Global *global);
Failure evaluate_safely(Evaluator *evaluator, const Expr *term, Value *result);

/* Borrows the function, and consumes the arguments. */
Value evaluate_call(Evaluator *evaluator, Value function, const Value *arguments, size_t count);

/* A thunk for a term. Forcing it fails if the term is not closed. */
Value evaluate_later(Evaluator *evaluator, const Expr *term);

/* The value itself, if it is no thunk. */
Value evaluate_force(Evaluator *evaluator, Value value);
