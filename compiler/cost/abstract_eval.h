/* Runs terms on shapes instead of values, to tell what they cost and what they give. A call through a tag, or to a
 * function that the catalog names, answers with the catalog's estimates; the rest is guessed from the code.
 * The program's arena owns everything.
 *
 * abstract_eval.c walks terms, primitive_costs.c knows the primitives and the library's loops, and overrides.c applies
 * the catalog. */
#pragma once

#include "compiler/catalog/binding.h"
#include "compiler/cost/abstract_value.h"

/* Seconds on a node of speed 1. */
typedef struct {
    double mean;
    double surcharges[ARITHMETIC_COUNT]; /* What the mean rises by where arithmetic is done that way. */
    double guessed;                      /* The part of the mean that no estimate covers. */
    double longest;                      /* For an event that takes the slowest branch each time. */
} Work;

typedef VECTOR(const Estimate *) DemandList;

/* What the calls so far have added up to. */
typedef struct {
    Work work;
    bool has_guessed_odds; /* Of some test that no estimate covers. */
    DemandList demands;    /* The entries with `node` or `needs` whose code was run. */
} Tally;

typedef struct {
    Program *program;
    const Bindings *bindings;
    ShapePool pool;
    Tally tally;
    double envelope;    /* The bytes beside the value in the event being worked on, which `size` includes. */
    bool assumes_items; /* A list that may be empty is taken not to be. */
    size_t fuel;        /* Steps left. Without them, each term gives what its type suggests. */
    VECTOR(const Global *) active;
    Table constants, subjects, milestones;
} Estimator;

/* Starts a fresh tally, with fresh fuel. */
void estimator_reset(Estimator *estimator);

const Shape *estimate_term(Estimator *estimator, const Expr *closed);

/* `result` is the type of what the call gives. */
const Shape *estimate_call(Estimator *estimator, const Shape *function, const Shape *const *arguments, size_t count,
                           const Type *result);

static inline Work work_guess(double seconds)
{
    return (Work){.mean = seconds, .guessed = seconds, .longest = seconds};
}

/* Adds that many times `more`. */
void work_add(Work *work, Work more, double times);

/* The work since the tally was `before`, which it is set back to. */
Work work_take(Estimator *estimator, Work before);

void estimator_demand(Estimator *estimator, const Estimate *estimate);

/* primitive_costs.c */
const Shape *estimate_primitive(Estimator *estimator, const Expr *call, const Shape *const *operands);

/* NULL unless this is one of the library's functions that are costed without their code. */
const Shape *estimate_library(Estimator *estimator, const Global *global, const Shape *const *arguments, size_t count);

/* The length of the longest list or table among these; 0 if there is none. */
double longest_collection(const Shape *const *shapes, size_t count);

/* overrides.c: what a call of this tag or global gives, and costs, if its code gave `inside` and the tally now holds
 * only the code's work. */
const Shape *subject_answer(Estimator *estimator, const Expr *callee, const Shape *inside);

/* With the `items`, `keys`, `fields` and `size` that the estimate gives. */
const Shape *shape_as_estimated(ShapePool *pool, const Shape *shape, const Estimate *estimate, double envelope);
