/* What a term computes, in a form that does not depend on how it is written. The term is evaluated symbolically, so
 * names, layout, `let` and the splitting of a function into several make no difference. The library's functions go by
 * their names, so a newer library makes none either. Checkpoints hold these hashes: changing how they are made makes
 * users confirm an upgrade that changes nothing. Start with `Signer signer = {.program = program}`; the program's arena
 * owns everything. */
#pragma once

#include "compiler/core/program.h"

typedef struct {
    uint64_t hash;
    uint64_t form;  /* The same hash, but ignoring numeric literals. */
    uint64_t reads; /* A Bloom filter of the sources, fields and aggregates that it is made from. */
} Signature;

typedef struct Symbolic Symbolic;

typedef struct {
    Program *program;
    Table globals, cycle; /* The values of definitions; and of those in the recursion in hand. */
    size_t fuel, variables, depth, recursions;
} Signer;

/* A value of which nothing is known but its signature. */
const Symbolic *symbolic_opaque(Signer *signer, Signature signature);

/* One that comes from outside under that name. */
const Symbolic *symbolic_input(Signer *signer, const char *name);

const Symbolic *symbolic_pair(Signer *signer, const Symbolic *first, const Symbolic *second);

/* A closed function applied to one value, or to two. */
const Symbolic *symbolic_call(Signer *signer, const Expr *function, const Symbolic *first, const Symbolic *second);

/* Of a tuple or a record of that type. */
const Symbolic *symbolic_field(Signer *signer, const Symbolic *value, const Type *type, size_t index);

/* The same value, with these reads added to each part of it that has none. */
const Symbolic *symbolic_fill(Signer *signer, const Symbolic *value, uint64_t reads);

Signature symbolic_signature(Signer *signer, const Symbolic *value);

/* Of a closed term. */
Signature term_signature(Signer *signer, const Expr *term);
