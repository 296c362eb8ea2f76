/* A graph as a program. The program's arena owns the text. */
#pragma once

#include "compiler/graph/graph.h"

/* Definitions of the sinks, and of the streams and helpers that they need. They are valid in place of the sinks of
 * the main file, whose types and functions it names. */
const char *show_graph(Program *program, const Graph *graph);

/* One stream as an expression on one line. A hole is shown by its `endpoint`. */
const char *show_stream(Program *program, const Operator *stream);

/* A window maker with literal sizes, or a duration. */
const char *show_size(Program *program, const Expr *size);
