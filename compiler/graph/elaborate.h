/* Evaluates the stream level of a program into its graph. The program's arena owns the result. */
#pragma once

#include "compiler/graph/graph.h"

/* The graph as written, in which every operator has an origin of its own. NULL if there were errors. */
const Graph *elaborate_program(Program *program);

/* An argument for elaborate_stream(). Exactly one field is set. */
typedef struct {
    const Expr *term;       /* Any value but streams, window makers included. */
    const Operator *stream; /* A Stream. */
    OperatorList streams;   /* A list of Streams. */
} WiringArgument;

/* The stream that a closed function gives for these arguments: how a rule's sides become operators. Nothing is
 * tagged and no origin is made. A term's free locals are left in place, as are window sizes that are such locals,
 * so a pattern is a rule's side applied to locals and holes. NULL, with no diagnostic, if the wiring fails. */
const Operator *elaborate_stream(Program *program, const Expr *function, const WiringArgument *arguments, size_t count);
