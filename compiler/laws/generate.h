/* Random terms of any type. The first choice is always the simplest. The program's arena owns them. */
#pragma once

#include "compiler/core/program.h"
#include "compiler/laws/choices.h"

typedef struct {
    Program *program;
    Choices *choices;
    ExprList literals; /* Of the rule in hand, since it is at those that it may go wrong. */
    Table visited;     /* The terms whose literals those include. */
    const Type
        *beyond_reach; /* Set if it was asked for a type of which it can make no value. Its terms are then no use. */
} Generator;

/* Adds the literals of a term, and of the user's functions that it calls. */
void generator_learn(Generator *generator, const Expr *term);

/* A closed term. Functions are small expressions in all that they take; window makers are of every kind. */
const Expr *generate_term(Generator *generator, const Type *type);

/* A type for each of a rule's variables. */
TypeList generate_types(Generator *generator, TypeList variables);
