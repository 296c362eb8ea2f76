/* Random arguments and inputs for a function that wires streams, and what those streams then give.
 * The program's arena owns everything. */
#pragma once

#include "compiler/graph/elaborate.h"
#include "compiler/interp/interpret.h"
#include "compiler/laws/generate.h"

/* The tapes of a trial. Those before TAPE_PARAMETERS are its user's. */
enum { TAPE_TYPES, TAPE_REWRITE, TAPE_PARAMETERS };

typedef struct {
    Choices choices;
    Generator generator;
    Evaluator *evaluator;
    Table values; /* For each type, those that events hold. */
    SymbolList names;
    VECTOR(WiringArgument) arguments; /* Beside `names`. */
    VECTOR(Feed) feeds;               /* One for each hole among them. */
} Trial;

Trial *trial_create(Program *program, uint64_t seed);

/* The names of a closed lambda's parameters. */
SymbolList trial_parameter_names(Program *program, const Expr *lambda);

/* Draws an argument for each name. `is_ordered` says which streams are; if it is NULL, all are or none is. */
void trial_draw_arguments(Trial *trial, const Type *function, SymbolList names, const bool *is_ordered);

/* NULL if the function refuses the arguments, as it does a window's size of 0. */
const Operator *trial_wire(Trial *trial, const Expr *function);

/* Draws the events of every hole, about this many each: ties, and where the hole allows, ticks, disorder and events
 * without a time. An ordered one ends with a watermark, which is its final clock. */
void trial_draw_events(Trial *trial, size_t length);

/* Replaces the events in `result`, within that many steps. */
Failure trial_run(Trial *trial, const Operator *stream, uint64_t fuel, EventList *result);

/* The same for two results exactly if a rule of that class may make one of the other, but for a chance in 2^64.
 * If `is_rough`, the last digits of Floats and the sign of zero do not count. */
uint64_t trial_digest(Trial *trial, const Type *type, EventList events, RuleClass rule_class, bool is_rough);

/* As `3 at 2ms, tick at 5ms, 4`. */
const char *trial_show_events(Trial *trial, const Type *type, EventList events);
