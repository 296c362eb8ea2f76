/* The lets of a translated body that are not yet plain core, and the passes that make them so. */
#pragma once

#include "compiler/core/instantiate/instantiate.h"

typedef enum {
    LET_PLAIN,
    LET_PROMISE, /* A local definition, to be evaluated only on the paths that use it. */
    LET_PART,    /* Takes a part out of the promise just around it, and goes wherever that goes. */
    LET_JUMP,    /* A lambda that is only ever called, and at most once. */
    LET_GROUP,   /* A tuple of lambdas, in which its own local is in scope. Only its fields are used. */
} LetKind;

/* The smallest region (regions.h) that holds a local's uses, and whether it is sure to come to one. */
typedef struct {
    struct Region *region;
    bool is_sure;
} Uses;

typedef struct LetNote {
    LetKind kind;
    const void *block; /* Tells the locals of one block, as one scope sees it, from all others. */
    Uses uses;
    bool is_finite;   /* It is safe to evaluate, and to call whatever functions it holds, even if nothing uses it. */
    SymbolList names; /* Of a group's members. */
} LetNote;

/* usage.c */

LetNote *note_of(Instantiator *instantiator, const Local *local);
LetNote *find_note(const Instantiator *instantiator, const Local *local); /* NULL if it has none yet. */
LetKind kind_of(const Instantiator *instantiator, const Local *local);

/* `\() -> body`, and a call of the local that is bound to one. */
const Expr *make_thunk(Program *program, const Expr *body);
const Local *new_jump(Instantiator *instantiator, Symbol name, const Type *result);
const Expr *jump_to(Program *program, Span span, const Local *jump);

/* How a term uses some locals, as a set of bits. With USED_ALWAYS, the others may be missing. */
enum { USED_DIRECTLY = 1, USED_IN_LAMBDA = 2, USED_ALWAYS = 4 };

typedef struct {
    const Local *local;
    size_t arity;
} Callee;

typedef struct {
    Instantiator *instantiator;
    LocalList locals;
    Arena *scratch; /* Optional: where to remember answers, for a caller who will ask about the parts too. */
    Table known;
    VECTOR(Callee) callees; /* The local functions in scope that always use them. */
} UsageQuery;

unsigned usage_in(UsageQuery *query, const Expr *expr);

/* Binds a local definition, and the parts that a pattern takes from it: plainly if the body is sure to use them,
 * and otherwise as a promise. */
const Expr *promise(Instantiator *instantiator, Let whole, LetList parts, const Expr *body);
LocalList promised_locals(Arena *arena, Let whole, LetList parts);
const Expr *bind_with_parts(Program *program, Let whole, LetList parts, const Expr *body);

/* speculation.c: what may be evaluated on a path that does not use it. */

/* It takes a few steps, whatever its data. */
bool is_cheap(Instantiator *instantiator, const Expr *expr, bool is_library);

/* It ends, in a time that its data bounds; and so do the functions that it holds. */
bool is_finite(Instantiator *instantiator, const Expr *expr, bool is_library);

/* let_sinking.c and lift.c */

const Expr *place_promises(Instantiator *instantiator, const Expr *body, bool is_library);
const Expr *lift_groups(Instantiator *instantiator, const Expr *body, const Module *module);
